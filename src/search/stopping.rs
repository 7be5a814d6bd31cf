//! When a run ends. Limits only stop a run; they never change what it does on the way.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Candidate, Coordinator, Id};

/// A scenario's `[stop]` table. The first limit reached ends the run; with none it runs until interrupted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Epochs in a row, on all training rows, without a lower mean validation loss of the front.
    pub patience: Option<u64>,
    pub generations: Option<u64>,
    pub evaluations: Option<u64>,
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
    #[serde(rename = "interrupted")]
    Interrupted,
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
            (self.patience.map(|limit| coordinator.stale_epochs() >= limit), StopReason::Patience),
            (self.time.map(|limit| elapsed >= limit), StopReason::Time),
        ];
        reasons.into_iter().find(|(reached, _)| *reached == Some(true)).map(|(_, reason)| reason)
    }
}

/// Follows the front's mean validation loss from epoch to epoch (thesis §6.1.1).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Watch {
    lowest: Option<f32>,
    pub stale_epochs: u64,
    /// The last front's validation losses. A member that stays need not be scored again.
    known: Vec<(Id, f32)>,
}

impl Watch {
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
        let sum: f32 = self.known.iter().map(|known| known.1).sum();
        let mean = if front.is_empty() { f32::INFINITY } else { sum / front.len() as f32 };
        if last_stage && self.lowest.is_some_and(|lowest| lowest <= mean) {
            self.stale_epochs += 1;
        } else {
            (self.lowest, self.stale_epochs) = (last_stage.then_some(mean), 0);
        }
        mean
    }
}
