//! The one training loop: shuffle the rows, gather a batch, take a step.

use std::{ops::ControlFlow, sync::Arc};

use rand::seq::SliceRandom;

use crate::{
    data::Rows,
    kernel::{Blocks, Descent, Isa, Loss, Rule},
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
    pub rows: &'a Rows,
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
}

pub struct Trainer {
    pub descent: Descent,
    /// Once this says so, training stops at once. Whoever set it must throw the generation away.
    pub is_abandoned: Arc<dyn Fn() -> bool + Send + Sync>,
    batch: Blocks,
}

impl Trainer {
    pub fn new(isa: Isa) -> Self {
        Self { descent: Descent::new(isa), is_abandoned: Arc::new(|| false), batch: Blocks::default() }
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
        for step in 0..lesson.steps {
            if step % STEPS_PER_LOOK == 0 && (self.is_abandoned)() {
                break;
            }
            let place = step % lesson.steps_per_epoch;
            if place == 0 {
                lesson.order.shuffle(shuffler);
            }
            let batch = lesson.order[place * lesson.batch..].iter().take(lesson.batch).map(|&row| row as usize);
            trained_rows += batch.len() as u64;
            let rows = lesson.rows;
            self.batch.gather_taught(&rows.features, rows.soft_targets.as_ref(), batch, |row| {
                label(rows, lesson.class_weights, row)
            });
            let rate = lesson.rate * lesson.schedule.share(step, lesson.steps);
            self.descent.step(self.batch.all(), lesson.loss, lesson.rule, rate);
            if after_step(step + 1, &self.descent).is_break() {
                break;
            }
        }
        trained_rows
    }
}
