//! Networks, and their forward pass, losses and gradients on vector instructions.
//!
//! Knows nothing of genomes or threads. Vector lanes run across rows, every product is a fused
//! multiply-add, and every sum has a fixed order, so all instruction sets give the same bits.

mod blocks;
mod ensemble;
mod forward;
pub mod gpu;
mod isa;
mod layers;
mod lockstep;
mod loss;
mod math;
mod network;
pub mod plain;
mod predict;
mod product;
mod tally;
#[cfg(test)]
mod tests;
mod training;

pub use blocks::{BLOCK_ROWS, Blocks, Span};
pub use ensemble::{Ensemble, Weighted};
pub use isa::Isa;
pub(crate) use isa::dispatch;
pub use layers::{
    curve::Curve,
    dense::{Activation, Layer},
    link::{Exponential, Link},
    lookup::Lookup,
};
pub use loss::{ClassCounts, Loss, macro_f1, mean_loss};
pub use math::exponentiate;
pub use network::Network;
pub use predict::Overflow;
pub use tally::{STRETCH_ROWS, Subtotal};
pub use training::{
    Basis, BlockGradient, CurveSettings, Descent, Extras, Learner, LookupSettings, Moments, Rule, ScaleSettings, Tape,
    flushed,
};

use blocks::{Strip, grow};
use tally::{Tally, rows_of_class};

/// Runs networks over rows. It holds only scratch space: no result depends on an earlier call.
pub struct Kernel {
    isa: Isa,
    strips: Vec<Strip>,
}

impl Kernel {
    pub fn new(isa: Isa) -> Self {
        Self { isa, strips: Vec::new() }
    }

    /// Each network's mean loss, which is infinite if it overflowed.
    pub fn score(&mut self, networks: &[Network], rows: Span<'_>, loss: Loss) -> Vec<f32> {
        self.subtotals(&networks.iter().collect::<Vec<_>>(), rows, loss).iter().map(Subtotal::mean).collect()
    }

    /// All the networks pass over a block of rows while it is in cache.
    pub fn subtotals(&mut self, networks: &[&Network], rows: Span<'_>, loss: Loss) -> Vec<Subtotal> {
        let Some(first) = networks.first() else { return Vec::new() };
        let outputs = first.outputs();
        let widest = networks.iter().map(|network| network.widest()).fold(1, usize::max);
        let scratch = grow(&mut self.strips, 2 * widest);
        let classes = if loss == Loss::MaeOverF1 { outputs } else { 0 };
        let mut tallies: Vec<_> = networks.iter().map(|_| Tally::new(classes)).collect();
        let mut members = vec![0; classes];
        let mut subtotals = Vec::with_capacity(networks.len());
        dispatch!(self.isa.level(), simd => {
            for block in rows.blocks() {
                for (class, members) in members.iter_mut().enumerate() {
                    *members = rows_of_class(simd, block.targets, class, block);
                }
                for (network, tally) in networks.iter().zip(&mut tallies) {
                    tally.add(simd, loss, forward::run(simd, network, block, scratch), block, &members);
                }
            }
            for tally in &mut tallies {
                subtotals.push(tally.finish());
            }
        });
        subtotals
    }
}
