//! A gradient step whose blocks of rows are shared with evaluators that have nothing else to do.

use std::sync::Arc;

use super::trainer::{Lesson, Trainer};
use crate::{
    data::Rows,
    kernel::{BLOCK_ROWS, BlockGradient, Isa, Learner, Loss, Tape},
    search::problem::label,
};

/// Whoever may help with one network's steps. Their help changes no bit.
pub trait Assistants {
    fn are_present(&self) -> bool;

    /// Has each task done once, by them or by `own`, and returns the results in order.
    fn share(&self, tasks: Vec<BlockTask>, own: &mut dyn FnMut(BlockTask) -> BlockGradient) -> Vec<BlockGradient>;
}

struct Step {
    learner: Learner,
    rows: Arc<Rows>,
    batch: Vec<u32>,
    loss: Loss,
}

pub struct BlockTask {
    step: Arc<Step>,
    pub place: usize,
    gradient: BlockGradient,
}

impl BlockTask {
    fn run(self, isa: Isa, tape: &mut Tape) -> BlockGradient {
        let Self { step, place, mut gradient } = self;
        let rows = &step.rows;
        let own = step.batch[place * BLOCK_ROWS..].iter().take(BLOCK_ROWS).map(|&row| row as usize);
        gradient.rows.gather_taught(&rows.features, rows.soft_targets.as_ref(), own, |row| label(rows, None, row));
        gradient.work_out(isa, &step.learner, step.loss, step.batch.len(), tape);
        gradient
    }
}

impl Trainer {
    pub(super) fn step_with(&mut self, assistants: &dyn Assistants, lesson: &Lesson<'_>, batch: &[u32], rate: f32) {
        self.gradients.resize_with(batch.len().div_ceil(BLOCK_ROWS), || BlockGradient::of_inputs(lesson.few_inputs));
        let learner = self.descent.begin_step(&mut self.gradients);
        let step = Arc::new(Step { learner, rows: lesson.rows.clone(), batch: batch.into(), loss: lesson.loss });
        let task = |(place, gradient)| BlockTask { step: step.clone(), place, gradient };
        let tasks = self.gradients.drain(..).enumerate().map(task).collect();
        self.gradients = assistants.share(tasks, &mut |task| self.assist(task));
        let step = Arc::into_inner(step).expect("every task has ended");
        self.descent.end_step(step.learner, &self.gradients, lesson.rule, rate);
    }

    pub(super) fn assist(&mut self, task: BlockTask) -> BlockGradient {
        task.run(self.isa, &mut self.tape)
    }
}
