//! The temporal dynamics of thesis §8.4, who bred and whose offspring survived, and beside them who improved the result.

use serde::Serialize;

use super::Replay;
use crate::{
    Result,
    search::{Contribution, Step, superiority},
};

#[derive(Clone, Debug, Serialize)]
pub struct Dynamics {
    pub sub_algorithms: Vec<String>,
    /// Equal parts of the run, without generation 0.
    pub periods: Vec<Period>,
    /// The coordinator's work here includes generation 0.
    pub whole: Period,
}

/// The levels are those of its last generation.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Period {
    pub first_generation: u64,
    pub last_generation: u64,
    /// One for each sub-algorithm.
    pub tallies: Vec<Tally>,
    /// The first population, and all rescoring, validating, refining and distilling.
    pub coordinator: Tally,
    pub stage: u32,
    pub subset_rows: u32,
    pub best_loss: f32,
    pub hypervolume: f32,
    /// The newest that was taken in it.
    pub validation_loss: Option<f32>,
    pub diversity: Option<f32>,
    pub seconds: Option<f32>,
}

/// [`Contribution`] explains those after `superiority`, which are zero in a run of release 0.1.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub offspring: u64,
    pub survivors: u64,
    /// The generations in which it made the most offspring. A tie is split.
    pub superiority: f64,
    pub credit: f64,
    pub work: f64,
    pub gain: f64,
    /// The last generation in which it had one.
    pub last_gain: Option<u64>,
    /// After the last generation.
    pub weight: f32,
}

impl Tally {
    fn of(contribution: Option<&Contribution>, generation: u64) -> Self {
        let Contribution { credit, work, gain, weight } = contribution.copied().unwrap_or_default();
        let last_gain = (gain > 0.0).then_some(generation);
        Self { credit: credit.into(), work: work.into(), gain: gain.into(), last_gain, weight, ..Self::default() }
    }

    fn join(&mut self, later: &Self) {
        self.offspring += later.offspring;
        self.survivors += later.survivors;
        self.superiority += later.superiority;
        self.credit += later.credit;
        self.work += later.work;
        self.gain += later.gain;
        self.last_gain = later.last_gain.or(self.last_gain);
        self.weight = later.weight;
    }
}

impl Period {
    /// Takes in the next generation.
    pub fn add(&mut self, step: &Step) {
        let generation = step.counts.generations;
        if self.first_generation == 0 {
            self.first_generation = generation;
        }
        let bred = step.shares.iter().map(|share| share.offspring);
        self.make_room(step.shares.len());
        for (place, share) in step.shares.iter().enumerate() {
            self.tallies[place].join(&Tally {
                offspring: share.offspring.into(),
                survivors: share.survivors.into(),
                superiority: superiority(share.offspring, bred.clone()),
                ..Tally::of(step.contributions.get(place + 1), generation)
            });
        }
        self.coordinator.join(&Tally::of(step.contributions.first(), generation));
        self.last_generation = generation;
        self.stage = step.stage;
        self.subset_rows = step.subset_rows;
        self.best_loss = step.best_loss;
        self.hypervolume = step.hypervolume;
        self.validation_loss = step.validation_loss.or(self.validation_loss);
        self.diversity = step.diversity;
        self.seconds = step.seconds;
    }

    /// Takes in the period that follows it.
    pub fn join(&mut self, later: &Self) {
        self.make_room(later.tallies.len());
        self.tallies.iter_mut().zip(&later.tallies).for_each(|(own, later)| own.join(later));
        self.coordinator.join(&later.coordinator);
        *self = Self {
            first_generation: self.first_generation,
            tallies: std::mem::take(&mut self.tallies),
            coordinator: self.coordinator,
            validation_loss: later.validation_loss.or(self.validation_loss),
            ..*later
        };
    }

    /// The sum of one figure over the sub-algorithms and the coordinator.
    pub fn total(&self, figure: impl Fn(&Tally) -> f64) -> f64 {
        self.tallies.iter().chain([&self.coordinator]).map(figure).sum()
    }

    /// A fork may bring in further sub-algorithms.
    fn make_room(&mut self, members: usize) {
        self.tallies.resize(self.tallies.len().max(members), Tally::default());
    }
}

impl Replay {
    /// The run in at most `parts` periods.
    pub fn dynamics(&self, parts: u64) -> Result<Dynamics> {
        let sub_algorithms = self.manifest.roster.clone();
        let parts = parts.max(1).min(self.last);
        let mut whole = Period::default();
        whole.make_room(sub_algorithms.len());
        let mut periods = vec![whole.clone(); parts as usize];
        self.history(|step| -> Result<()> {
            whole.add(step);
            if let Some(before) = step.counts.generations.checked_sub(1) {
                periods[(before * parts / self.last) as usize].add(step);
            }
            Ok(())
        })?;
        Ok(Dynamics { sub_algorithms, periods, whole })
    }
}
