//! All that stays the same while a search runs, shared by every party to it.

use super::{
    Problem, Registry, Request, Scenario,
    messages::{Job, Steps},
};
use crate::{
    helpers::Helpers,
    kernel::{Ensemble, Isa},
    random::{Stream, stream},
};
use nalgebra::DMatrix;
use std::{ops::Range, sync::Arc};

pub struct Setup {
    pub seed: u64,
    pub scenario: Scenario,
    pub problem: Arc<Problem>,
    /// Every sub-algorithm that has taken part in the run, which a fork may have changed.
    pub roster: Vec<String>,
    pub registry: Registry,
    pub isa: Isa,
    pub helpers: Helpers,
}

impl Setup {
    /// The number that stands in the ids of each portfolio member's offspring.
    pub fn makers(&self) -> impl Iterator<Item = u16> {
        self.scenario.portfolio.members.iter().map(|name| {
            self.roster.iter().position(|known| known == name).expect("the roster has every member") as u16 + 1
        })
    }

    /// A rough count of a request's multiply-adds, by which to share its job out.
    pub fn effort(&self, job: &Job, request: &Request) -> f64 {
        /// Compiling a genome costs about as much as scoring this many rows.
        const COMPILING: usize = 64;
        let trained = match request.steps.as_deref() {
            // Fits go to a queue of their own.
            None | Some(Steps::Fit(_)) => 0,
            Some(Steps::Epochs(training) | Steps::Annealed(training)) => {
                training.epochs.saturating_mul(job.rows.trained)
            }
        };
        let rows = (COMPILING + self.problem.rows_of(job)) as f64 + 4.0 * trained as f64;
        (request.genome.genes.len() + 64) as f64 * rows
    }

    pub fn outputs(&self, ensemble: &Ensemble, features: &DMatrix<f32>, rows: Range<usize>) -> DMatrix<f32> {
        self.helpers.outputs(self.isa, ensemble, features, rows)
    }

    pub fn stream(&self, generation: u64, slot: usize, purpose: &str) -> Stream {
        stream(self.seed, generation, slot as u64, purpose)
    }
}
