//! Dense layers, and their forward pass, losses and gradients on vector instructions.
//!
//! Knows nothing of genomes or threads. Vector lanes run across rows, every product is a fused
//! multiply-add, and every sum has a fixed order, so all instruction sets give the same bits.

mod backward;
mod blocks;
mod descent;
mod forward;
mod isa;
mod layers;
mod loss;
mod math;
mod orthogonal;
pub mod plain;
mod product;
mod sums;
#[cfg(test)]
mod tests;

pub use blocks::{BLOCK_ROWS, Blocks, Span};
pub use descent::{Descent, Moments, Rule};
pub use isa::Isa;
pub use layers::{Activation, Layer, Network};
pub use loss::{ClassCounts, Loss, macro_f1, mean_loss, softmax};

use blocks::{Strip, grow};
use fearless_simd::dispatch;
use loss::Tally;
use nalgebra::DMatrix;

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

    /// The last layer's values, before any softmax, with one column for each column of `features`.
    pub fn apply(&mut self, network: &Network, features: &DMatrix<f32>) -> DMatrix<f32> {
        let (scratch, mut packed) = (grow(&mut self.strips, 2 * network.widest()), Blocks::default());
        let mut values = Vec::with_capacity(network.outputs() * features.ncols());
        for first in (0..features.ncols()).step_by(BLOCK_ROWS) {
            packed.gather(features, first..features.ncols().min(first + BLOCK_ROWS), |_| (0.0, 0.0));
            for block in packed.all().blocks() {
                let outputs = dispatch!(self.isa.level(), simd => forward::run(simd, network, block, scratch));
                for lane in 0..block.rows {
                    values.extend(outputs.iter().map(|strip| strip.0[lane]));
                }
            }
        }
        DMatrix::from_vec(network.outputs(), features.ncols(), values)
    }
}
