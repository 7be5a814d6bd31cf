//! The temporal dynamics of thesis §8.4: who bred, and whose offspring survived, as the run went on.

use serde::Serialize;

use super::Replay;
use crate::{
    Result,
    search::{Step, superiority},
};

#[derive(Clone, Debug, Serialize)]
pub struct Dynamics {
    pub sub_algorithms: Vec<String>,
    /// Equal parts of the run, without generation 0.
    pub periods: Vec<Period>,
    pub whole: Period,
}

/// The levels are those of its last generation.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Period {
    pub first_generation: u64,
    pub last_generation: u64,
    /// One for each sub-algorithm.
    pub tallies: Vec<Tally>,
    pub stage: u32,
    pub subset_rows: u32,
    pub best_loss: f32,
    pub hypervolume: f32,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub offspring: u64,
    pub survivors: u64,
    /// The generations in which it made the most offspring. A tie is split.
    pub superiority: f64,
}

impl Period {
    fn add(&mut self, step: &Step, members: usize) {
        if self.tallies.is_empty() {
            self.first_generation = step.counts.generations;
            self.tallies = vec![Tally::default(); members];
        }
        let bred = step.shares.iter().map(|share| share.offspring);
        for (tally, share) in self.tallies.iter_mut().zip(&step.shares) {
            tally.offspring += u64::from(share.offspring);
            tally.survivors += u64::from(share.survivors);
            tally.superiority += superiority(share.offspring, bred.clone());
        }
        self.last_generation = step.counts.generations;
        self.stage = step.stage;
        self.subset_rows = step.subset_rows;
        self.best_loss = step.best_loss;
        self.hypervolume = step.hypervolume;
    }
}

impl Replay {
    /// The run in at most `parts` periods.
    pub fn dynamics(&self, parts: u64) -> Result<Dynamics> {
        let sub_algorithms = self.manifest.roster.clone();
        let parts = parts.max(1).min(self.last);
        let mut periods = vec![Period::default(); parts as usize];
        let mut whole = Period::default();
        self.history(|step| -> Result<()> {
            if let Some(before) = step.counts.generations.checked_sub(1) {
                periods[(before * parts / self.last) as usize].add(step, sub_algorithms.len());
                whole.add(step, sub_algorithms.len());
            }
            Ok(())
        })?;
        Ok(Dynamics { sub_algorithms, periods, whole })
    }
}
