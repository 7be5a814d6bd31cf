//! When a run ends. Limits only stop a run; they never change what it does on the way.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::search::{Candidate, Coordinator, Id};

/// A gain counts if it passes this share of the best loss, and also the next share of a constant answer's loss.
const LEAST_GAIN: f32 = 0.01;
const LEAST_GAIN_OF_CONSTANT: f32 = 0.001;

/// A scenario's `[stop]` table. The first limit reached ends the run; with none it runs until interrupted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Epochs in a row, on all training rows, without a lower mean validation loss of the front.
    pub patience: Option<u64>,
    /// Generations in a row, on all training rows, over which the best loss fell by under 1%.
    pub stall: Option<u64>,
    pub generations: Option<u64>,
    pub evaluations: Option<u64>,
    /// A row in a gradient step counts three times.
    pub rows_scored: Option<u64>,
    #[serde(with = "humantime_serde")]
    pub time: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopReason {
    #[serde(rename = "generation limit")]
    Generations,
    #[serde(rename = "evaluation limit")]
    Evaluations,
    #[serde(rename = "time limit")]
    Time,
    #[serde(rename = "early stopping")]
    Patience,
    #[serde(rename = "no more progress")]
    Stall,
    #[serde(rename = "interrupted")]
    Interrupted,
    #[serde(rename = "row limit")]
    Rows,
}

impl fmt::Display for StopReason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl Limits {
    pub fn reached(&self, coordinator: &Coordinator, elapsed: Duration) -> Option<StopReason> {
        let counts = coordinator.counts();
        let reasons = [
            (self.generations.map(|limit| counts.generations >= limit), StopReason::Generations),
            (self.evaluations.map(|limit| counts.evaluations >= limit), StopReason::Evaluations),
            (self.rows_scored.map(|limit| counts.rows_scored >= limit), StopReason::Rows),
            (self.patience.map(|limit| coordinator.stale_epochs() >= limit), StopReason::Patience),
            (self.stall.map(|limit| coordinator.stalled_generations() >= limit), StopReason::Stall),
            (self.time.map(|limit| elapsed >= limit), StopReason::Time),
        ];
        reasons.into_iter().find(|(reached, _)| *reached == Some(true)).map(|(_, reason)| reason)
    }
}

/// Follows the front's mean validation loss from epoch to epoch (thesis §6.1.1).
#[derive(Clone, Debug, Default)]
pub(super) struct Watch {
    pub lowest: Option<f32>,
    pub stale_epochs: u64,
    /// The last front's validation losses. A member that stays need not be scored again.
    pub known: Vec<(Id, f32)>,
    /// The share by which the best loss has fallen since its last gain that counted.
    pub fallen: f32,
    pub stalled_generations: u64,
    /// Any front member's lowest validation loss, and the epochs on all rows since it was reached.
    pub record: Option<(f32, u64)>,
}

impl Watch {
    /// A loss that falls only on the training rows is no progress. Validation is noisier, so it gets twice as long.
    pub fn stalled_generations(&self) -> u64 {
        self.stalled_generations.max(self.record.map_or(0, |(_, epochs)| epochs / 2))
    }

    /// Notes the best loss among one generation's parents and among its survivors, as shares of a constant
    /// answer's. The two are on the same rows under the same penalty.
    pub fn note_best(&mut self, before: f32, after: f32, last_stage: bool) {
        self.fallen += before - after;
        if last_stage && self.fallen <= (LEAST_GAIN * after).max(LEAST_GAIN_OF_CONSTANT) {
            self.stalled_generations += 1;
        } else {
            self.fallen = 0.0;
            self.stalled_generations = 0;
        }
    }

    fn loss_of(&self, id: Id) -> Option<f32> {
        self.known.iter().find(|known| known.0 == id).map(|known| known.1)
    }

    pub fn unknown(&self, front: &[Candidate]) -> Vec<Candidate> {
        front.iter().filter(|member| self.loss_of(member.id).is_none()).cloned().collect()
    }

    /// Ends an epoch and returns its mean. Patience runs only once the subset has stopped growing.
    pub fn judge(&mut self, front: &[Candidate], validated: &[Candidate], last_stage: bool) -> f32 {
        self.known.retain(|known| front.iter().any(|member| member.id == known.0));
        self.known.extend(validated.iter().map(|member| (member.id, member.score.loss)));
        let lowest = self.known.iter().map(|known| known.1).fold(f32::INFINITY, f32::min);
        let unbeaten = self.record.filter(|&(record, _)| record <= lowest).map(|(record, epochs)| (record, epochs + 1));
        self.record = last_stage.then(|| unbeaten.unwrap_or((lowest, 0)));
        let sum: f32 = self.known.iter().map(|known| known.1).sum();
        let mean = if front.is_empty() { f32::INFINITY } else { sum / front.len() as f32 };
        if last_stage && self.lowest.is_some_and(|lowest| lowest <= mean) {
            self.stale_epochs += 1;
        } else {
            self.lowest = last_stage.then_some(mean);
            self.stale_epochs = 0;
        }
        mean
    }
}
