//! Dense layers, and their forward pass, losses and gradients on vector instructions.
//!
//! Knows nothing of genomes or threads. Vector lanes run across rows, every product is a fused
//! multiply-add, and every sum has a fixed order, so all instruction sets give the same bits.

mod backward;
mod blocks;
mod descent;
mod forward;
pub mod gpu;
mod isa;
mod layers;
mod loss;
mod math;
mod orthogonal;
pub mod plain;
mod predict;
mod product;
mod sums;
#[cfg(test)]
mod tests;

pub use blocks::{BLOCK_ROWS, Blocks, Span};
pub use descent::{Descent, Moments, Rule};
pub use isa::Isa;
pub use layers::{Activation, Layer, Network};
pub use loss::{ClassCounts, Loss, macro_f1, mean_loss, softmax};
pub use predict::Overflow;

use blocks::{Strip, grow};
use fearless_simd::dispatch;
use loss::Tally;

/// Runs networks over rows. It holds only scratch space: no result depends on an earlier call.
pub struct Kernel {
    isa: Isa,
    strips: Vec<Strip>,
}

impl Kernel {
    pub fn new(isa: Isa) -> Self {
        Self { isa, strips: Vec::new() }
    }

    /// Each network's mean loss, which is infinite if it overflowed. All pass over a block while it is in cache.
    pub fn score(&mut self, networks: &[Network], rows: Span<'_>, loss: Loss) -> Vec<f32> {
        let scratch = grow(&mut self.strips, 2 * networks.iter().map(Network::widest).max().unwrap_or(0));
        let mut tallies: Vec<_> = networks.iter().map(|network| Tally::new(loss, network.outputs())).collect();
        dispatch!(self.isa.level(), simd => {
            for block in rows.blocks() {
                for (network, tally) in networks.iter().zip(&mut tallies) {
                    tally.add(simd, forward::run(simd, network, block, scratch), block);
                }
            }
        });
        tallies.into_iter().map(|tally| tally.finish(rows.len())).collect()
    }
}
