//! The one training loop: shuffle the rows, gather a batch, take a step.

use std::{ops::ControlFlow, sync::Arc};

use rand::seq::SliceRandom;

use super::Assistants;
use crate::{
    data::Rows,
    kernel::{BlockGradient, Blocks, Descent, Isa, Loss, Rule, Tape},
    random::Stream,
    search::problem::label,
};

/// Steps between two looks at whether the work is still wanted.
const STEPS_PER_LOOK: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RateSchedule {
    Constant,
    /// It climbs for a few steps while the moments fill, holds, and falls in a line to zero.
    Annealed,
}

impl RateSchedule {
    fn share(self, step: usize, steps: usize) -> f32 {
        const WARM_UP: f32 = 0.03;
        const FALL: f32 = 0.7;
        let done = (step as f32 + 0.5) / steps as f32;
        match self {
            Self::Constant => 1.0,
            Self::Annealed => (done / WARM_UP).min((1.0 - done) / FALL).min(1.0),
        }
    }
}

/// What to train on, and for how long.
pub struct Lesson<'a> {
    pub rows: &'a Arc<Rows>,
    /// The only inputs that the network reads, if they are few, and else none.
    pub few_inputs: &'a [u32],
    pub class_weights: Option<&'a [f32]>,
    /// The places of the rows to train on.
    pub order: Vec<u32>,
    pub batch: usize,
    /// The rest of an epoch's rows are passed over, which spares a noisy step on a handful.
    pub steps_per_epoch: usize,
    pub steps: usize,
    pub loss: Loss,
    pub rule: Rule,
    pub rate: f32,
    pub schedule: RateSchedule,
    /// They know no class weights.
    pub assistants: Option<&'a dyn Assistants>,
}

pub struct Trainer {
    pub descent: Descent,
    /// Once this says so, training stops at once. Whoever set it must throw the generation away.
    pub is_abandoned: Arc<dyn Fn() -> bool + Send + Sync>,
    batch: Blocks,
    pub(super) isa: Isa,
    /// For shared steps, its own or another trainer's.
    pub(super) tape: Tape,
    pub(super) gradients: Vec<BlockGradient>,
}

impl Trainer {
    pub fn new(isa: Isa) -> Self {
        Self {
            descent: Descent::new(isa),
            is_abandoned: Arc::new(|| false),
            batch: Blocks::default(),
            isa,
            tape: Tape::default(),
            gradients: Vec::new(),
        }
    }

    /// Trains the network that the descent has taken up, and returns how many rows went through its steps.
    /// `after_step` sees the number of steps taken, and may end the training.
    pub fn train(
        &mut self,
        mut lesson: Lesson<'_>,
        shuffler: &mut Stream,
        mut after_step: impl FnMut(usize, &Descent) -> ControlFlow<()>,
    ) -> u64 {
        let mut trained_rows = 0;
        lesson.few_inputs.clone_into(&mut self.batch.wanted);
        self.gradients.clear();
        for step in 0..lesson.steps {
            if step % STEPS_PER_LOOK == 0 && (self.is_abandoned)() {
                break;
            }
            let place = step % lesson.steps_per_epoch;
            if place == 0 {
                lesson.order.shuffle(shuffler);
            }
            let batch = &lesson.order[place * lesson.batch..lesson.order.len().min((place + 1) * lesson.batch)];
            trained_rows += batch.len() as u64;
            let rate = lesson.rate * lesson.schedule.share(step, lesson.steps);
            match lesson.assistants.filter(|assistants| assistants.are_present()) {
                Some(assistants) => self.step_with(assistants, &lesson, batch, rate),
                None => self.step_alone(&lesson, batch, rate),
            }
            if after_step(step + 1, &self.descent).is_break() {
                break;
            }
        }
        trained_rows
    }

    fn step_alone(&mut self, lesson: &Lesson<'_>, batch: &[u32], rate: f32) {
        let rows = lesson.rows;
        let batch = batch.iter().map(|&row| row as usize);
        self.batch.gather_taught(&rows.features, rows.soft_targets.as_ref(), batch, |row| {
            label(rows, lesson.class_weights, row)
        });
        self.descent.step(self.batch.all(), lesson.loss, lesson.rule, rate);
    }
}
