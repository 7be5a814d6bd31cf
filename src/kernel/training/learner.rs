//! What the passes over a step's blocks read, so that several can be under way at once.

use super::{
    backward::{Tape, Weighed},
    dropout::{Dropout, Mask},
    inputs::{InputTrace, InputTraining},
    sums::SUM_WIDTH,
};
use crate::kernel::{Blocks, Isa, Loss, Network, blocks::Block};

/// A network, with all that its training adds to the passes.
#[derive(Default)]
pub struct Learner {
    pub(super) network: Network,
    /// For the hidden neurons.
    pub(super) dropout: Option<Dropout>,
    pub(super) inputs: Option<InputTraining>,
    /// For a network with an exponential link.
    pub(super) tweedie_power: f32,
}

/// One block's dropout, and what its passes leave for the curves and lookups.
#[derive(Default)]
pub(super) struct Trace {
    pub masks: Vec<Mask>,
    pub inputs: InputTrace,
}

impl Learner {
    /// Draws the next block's dropout.
    pub(super) fn draw(&mut self, trace: &mut Trace) {
        if let Some(dropout) = &mut self.dropout {
            let hidden = self.network.layers().rev().skip(1).map(|layer| layer.outputs).sum();
            dropout.draw(hidden, &mut trace.masks);
        }
        if let Some(inputs) = &mut self.inputs {
            inputs.draw(&mut trace.inputs);
        }
    }

    /// Adds a block's part to the gradients of the curves and lookups.
    pub(super) fn absorb(&mut self, isa: Isa, block: Block<'_>, trace: &Trace) {
        if let Some(inputs) = &mut self.inputs {
            isa.vectorise(
                #[inline(always)]
                || inputs.add_gradient(&self.network, block, &trace.inputs),
            );
        }
    }
}

/// One block's part of a step, worked out apart from the others. Added in order, such parts give the same bits as
/// one pass over all the blocks.
#[derive(Default)]
pub struct BlockGradient {
    /// One block.
    pub rows: Blocks,
    pub(super) trace: Trace,
    pub(super) dense: Vec<f32>,
}

impl BlockGradient {
    /// Its rows have only the `wanted` inputs, unless none are given.
    pub fn of_inputs(wanted: &[u32]) -> Self {
        let mut gradient = Self::default();
        gradient.rows.wanted = wanted.into();
        gradient
    }

    /// For the mean loss of a batch of `batch_rows` rows.
    pub fn work_out(&mut self, isa: Isa, learner: &Learner, loss: Loss, batch_rows: usize, tape: &mut Tape) {
        self.dense.clear();
        self.dense.resize(learner.network.values.len().next_multiple_of(SUM_WIDTH) + SUM_WIDTH, 0.0);
        for block in self.rows.all().blocks() {
            let rows = Weighed { block, loss, scale: 1.0 / batch_rows as f32 };
            tape.add_gradient(isa, learner, rows, &mut self.trace, &mut self.dense);
        }
    }
}
