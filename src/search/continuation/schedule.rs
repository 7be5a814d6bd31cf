//! Which training rows each generation sees: nested continuation stages, and mini-batches within them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Probe, Trend};
use crate::data::stratified_order;
use crate::search::{
    Candidate, Counts, Setup,
    messages::{Entry, Exchange, Purpose, Subset},
    scenario::{Continuation, Growth, Horizon},
};

/// One continuation stage. The estimates are made on the population when the subset grows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub rows: usize,
    pub first_generation: u64,
    pub rows_scored_before: u64,
    /// What its evaluations would have cost without continuation.
    pub work_on_all_rows: u64,
    /// The largest change in a member's loss on going to the next stage (continuation paper, eq. 4).
    pub intolerance: Option<f32>,
    /// The share of pairs of members whose order the next stage reversed.
    pub flipped_pairs: Option<f32>,
}

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub stages: Vec<Stage>,
    pub subset: Subset,
    pub all_rows: usize,
    /// The generation that began this epoch, which seeds its order, and the batches taken since.
    pub epoch: (u64, usize),
    pub trend: Trend,
    /// This epoch's order of the rows, once it has been drawn.
    pub order: Option<Arc<[u32]>>,
}

impl Continuation {
    /// The share of the training rows in a stage, counting from 0.
    pub fn share(&self, stage: usize) -> f64 {
        let left = (self.stages - 1 - stage) as f64;
        if self.growth == Growth::Geometric { libm::pow(1.0 - self.fraction, left) } else { 1.0 - left * self.fraction }
    }

    /// The share of the work that fixed stages should save (continuation paper, eq. 5).
    pub fn predicted_saving(&self) -> Option<f64> {
        let mean = || (0..self.stages).map(|stage| self.share(stage)).sum::<f64>() / self.stages as f64;
        (self.growth != Growth::Adaptive).then(|| 1.0 - mean())
    }
}

impl Schedule {
    /// The rows that the next generation's stage should have.
    pub fn due_rows(&self, setup: &Setup, progress: f64) -> usize {
        let continuation = &setup.scenario.continuation;
        let all = setup.problem.known_rows();
        if continuation.growth == Growth::Adaptive {
            return self.trend.due_rows(self.subset.stage_rows, all, length(setup), progress);
        }
        let stage = ((progress * continuation.stages as f64 + 1e-9) as usize).min(continuation.stages - 1);
        ((continuation.share(stage) * all as f64).round() as usize).clamp(1, all)
    }

    /// Whether [`Self::advance`] would change the subset.
    pub fn would_change(&self, rows: usize) -> bool {
        rows != self.subset.stage_rows || self.subset.batch.is_some()
    }

    pub fn advance(&mut self, setup: &Setup, counts: Counts, rows: usize) {
        let generation = counts.generations;
        let grown = rows != self.subset.stage_rows;
        if grown {
            self.stages.push(Stage {
                rows,
                first_generation: generation,
                rows_scored_before: counts.rows_scored,
                work_on_all_rows: 0,
                intolerance: None,
                flipped_pairs: None,
            });
            self.trend = Trend::default();
        }
        if grown || self.ends_epoch(setup) {
            self.epoch = (generation, 0);
            self.order = None;
        }
        self.subset = Subset::leading(rows).penalised(self.subset.penalty);
        self.all_rows = setup.problem.known_rows();
        let batches = self.batches(setup);
        if batches > 1 {
            let order = self.order.get_or_insert_with(|| {
                let targets = &setup.problem.training.targets.as_slice()[..rows];
                let task = setup.problem.task;
                stratified_order(targets, task, &mut setup.stream(self.epoch.0, 0, "batches")).into()
            });
            // Even batches, because selecting on a last one of two or three rows would be a lottery.
            let start = self.epoch.1 * rows / batches;
            let end = (self.epoch.1 + 1) * rows / batches;
            self.subset.batch = Some(order[start..end].into());
        }
        self.epoch.1 += 1;
    }

    fn batches(&self, setup: &Setup) -> usize {
        match setup.scenario.data.batch {
            0 => 1,
            batch => self.subset.stage_rows.div_ceil(batch),
        }
    }

    pub fn ends_epoch(&self, setup: &Setup) -> bool {
        self.epoch.1 >= self.batches(setup)
    }

    /// Notes what the same members scored on the stage that just ended and on the new one.
    pub fn note_growth(&mut self, before: &[Candidate], after: &[Candidate]) {
        let losses = before.iter().zip(after).map(|(before, after)| (before.score.loss, after.score.loss));
        let losses: Vec<_> = losses.filter(|(before, after)| before.is_finite() && after.is_finite()).collect();
        let pairs = losses.iter().enumerate().flat_map(|(place, a)| losses[..place].iter().map(move |b| (a, b)));
        let flipped = pairs.filter(|(a, b)| (a.0 < b.0 && a.1 > b.1) || (a.0 > b.0 && a.1 < b.1)).count();
        let ended = self.stages.len() - 2;
        self.stages[ended].intolerance = losses.iter().map(|(before, after)| (before - after).abs()).reduce(f32::max);
        self.stages[ended].flipped_pairs =
            (losses.len() > 1).then(|| flipped as f32 / (losses.len() * (losses.len() - 1) / 2) as f32);
    }

    /// Whether the adaptive schedule wants the leader scored on the rows beyond the stage.
    pub fn wants_probe(&self, setup: &Setup, generation: u64) -> bool {
        setup.scenario.continuation.growth == Growth::Adaptive
            && self.subset.stage_rows < setup.problem.training.len()
            && self.trend.wants_probe(generation)
    }

    pub fn note_probe(&mut self, setup: &Setup, generation: u64, inside: f32, beyond: f32) {
        self.trend.note(Probe { generation, inside, beyond }, self.subset.stage_rows, length(setup));
    }

    /// Notes a counted exchange. A mini-batch costs the same in any stage, and a probe would not be needed.
    pub fn note_work(&mut self, exchange: &Exchange) {
        let all = self.all_rows as u64;
        let batched = self.subset.batch.is_some();
        if let Some(stage) = self.stages.last_mut().filter(|_| exchange.purpose != Purpose::Probe) {
            let scored = if batched { exchange.rows as u64 } else { all };
            let work = |entry: &Entry| scored + 3 * entry.trained_rows * all / stage.rows as u64;
            stage.work_on_all_rows += exchange.entries.iter().map(work).sum::<u64>();
        }
    }
}

/// The horizon in generations.
fn length(setup: &Setup) -> u64 {
    let Horizon { generations, evaluations } = setup.scenario.horizon;
    let by_evaluations = evaluations.map(|evaluations| evaluations / setup.scenario.population as u64);
    by_evaluations.or(generations).unwrap_or(Horizon::DEFAULT_GENERATIONS)
}
