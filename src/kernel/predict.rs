//! A network's outputs themselves, where the rest of the kernel wants only their loss.

use fearless_simd::dispatch;
use nalgebra::DMatrix;

use super::{BLOCK_ROWS, Blocks, Kernel, Network, blocks::grow, forward};

impl Kernel {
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
