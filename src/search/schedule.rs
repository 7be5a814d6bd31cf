//! Which training rows each generation sees: nested continuation stages, and mini-batches within them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Candidate, Counts, Setup,
    messages::Subset,
    scenario::{Continuation, Growth},
};
use crate::{data::stratified_order, kernel::BLOCK_ROWS};

/// One continuation stage. The estimates are made on the population when the subset grows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub rows: usize,
    pub first_generation: u64,
    pub rows_scored_before: u64,
    /// The largest change in a member's loss on going to the next stage (continuation paper, eq. 4).
    pub intolerance: Option<f32>,
    /// The share of pairs of members whose order the next stage reversed.
    pub flipped_pairs: Option<f32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Schedule {
    pub stages: Vec<Stage>,
    pub subset: Subset,
    /// The generation that began this epoch, which seeds its order, and the batches taken since.
    epoch: (u64, usize),
    trend: Trend,
    #[serde(skip)]
    order: Option<Arc<[u32]>>,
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
        let (continuation, all) = (&setup.scenario.continuation, setup.problem.training.len());
        let rows = match continuation.growth {
            Growth::Adaptive if self.stages.is_empty() => Trend::first_rows(setup),
            Growth::Adaptive => self.subset.stage_rows << usize::from(self.trend.should_grow()),
            Growth::Linear | Growth::Geometric => {
                let stage = ((progress * continuation.stages as f64 + 1e-9) as usize).min(continuation.stages - 1);
                (continuation.share(stage) * all as f64).round() as usize
            }
        };
        // A last sliver is not worth a stage of its own.
        if continuation.growth == Growth::Adaptive && 5 * rows > 4 * all { all } else { rows.clamp(1, all) }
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
                intolerance: None,
                flipped_pairs: None,
            });
            self.trend = Trend::default();
        }
        if grown || self.ends_epoch(setup) {
            (self.epoch, self.order) = ((generation, 0), None);
        }
        self.subset = Subset::leading(rows);
        let batches = self.batches(setup);
        if batches > 1 {
            let order = self.order.get_or_insert_with(|| {
                let (targets, task) = (&setup.problem.training.targets.as_slice()[..rows], setup.problem.task);
                stratified_order(targets, task, &mut setup.stream(self.epoch.0, 0, "batches")).into()
            });
            // Even batches, because selecting on a last one of two or three rows would be a lottery.
            let (start, end) = (self.epoch.1 * rows / batches, (self.epoch.1 + 1) * rows / batches);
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
    pub fn wants_probe(&self, setup: &Setup, counts: &Counts) -> bool {
        setup.scenario.continuation.growth == Growth::Adaptive
            && self.subset.stage_rows < setup.problem.training.len()
            && counts.generations >= self.trend.next_probe
    }

    pub fn note_probe(&mut self, generation: u64, inside: f32, beyond: f32) {
        self.trend.note(generation, inside, beyond);
    }
}

/// The adaptive schedule's evidence: the leader's loss inside the stage and beyond it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Trend {
    next_probe: u64,
    last: Option<(f32, f32)>,
    doubts: u32,
}

impl Trend {
    fn first_rows(setup: &Setup) -> usize {
        (setup.problem.training.len() / 32).max(4 * BLOCK_ROWS).next_multiple_of(BLOCK_ROWS)
    }

    fn should_grow(&self) -> bool {
        self.doubts >= 1
    }

    fn note(&mut self, generation: u64, inside: f32, beyond: f32) {
        if let Some((was_inside, was_beyond)) = self.last {
            let confirmed = was_beyond - beyond > 0.5 * (was_inside - inside).max(0.0);
            self.doubts = if confirmed { 0 } else { self.doubts + 1 };
        }
        self.last = Some((inside, beyond));
        self.next_probe = generation + (generation / 4).max(10);
    }
}
