//! Model-based search of a scenario's settings, by cross-validation on the rows that are not for testing.
//!
//! Each proposal follows from the seed and the errors so far, and each run is in a ledger. A search that starts
//! again therefore retraces its steps at no cost, and goes on where it stopped.

mod model;
mod space;

use std::sync::Arc;

pub use model::Model;
use rand::RngExt;
use serde::Serialize;
pub use space::Range;

use super::{Job, Record, Runner, Subject, job::Setting, plan::Pick, stats::mean};
use crate::{
    Error, Result,
    engine::Source,
    memory::free_memory,
    random::{normal, stream},
    search::{Limits, Registry, Scenario, scenario::require},
};

/// The trials that are drawn at random before there is a model.
const OPENING: usize = 6;
const CANDIDATES: usize = 600;

pub struct Tuning<'a> {
    pub subject: Arc<Subject>,
    pub source: Source,
    pub changes: Vec<String>,
    pub limits: Limits,
    /// By default those of [`Range::usual`] that `changes` leaves open.
    pub ranges: Vec<Range>,
    pub seed: u64,
    /// Draws every trial at random, as a yardstick.
    pub is_random: bool,
    pub registry: &'a Registry,
}

#[derive(Clone, Serialize)]
pub struct Trial {
    pub settings: Vec<String>,
    /// The mean over the folds. A trial with a failed run has an infinite one, which JSON shows as null.
    pub error: f64,
    pub folds: Vec<f64>,
}

#[derive(Serialize)]
pub struct Tuned {
    /// The first is the scenario as it was given.
    pub trials: Vec<Trial>,
    pub best: usize,
    /// How much the lowest of many noisy errors flatters itself.
    pub bias: f64,
    pub corrected_error: f64,
}

impl Tuned {
    /// The bias is that of Tibshirani and Tibshirani (2009): how far the winner lies above each fold's own minimum.
    pub fn new(trials: Vec<Trial>) -> Option<Self> {
        let best = (0..trials.len()).filter(|&trial| trials[trial].error.is_finite());
        let best = best.min_by(|&a, &b| trials[a].error.total_cmp(&trials[b].error))?;
        let lowest = |fold: usize| trials.iter().map(|trial| trial.folds[fold]).fold(f64::INFINITY, f64::min);
        let bias =
            mean(&trials[best].folds.iter().enumerate().map(|(fold, own)| own - lowest(fold)).collect::<Vec<_>>());
        Some(Self { corrected_error: trials[best].error + bias, trials, best, bias })
    }
}

impl Tuning<'_> {
    pub fn scenario(&self, settings: &[String]) -> Result<Scenario> {
        self.source
            .parse(&[&self.changes, settings].concat(), self.registry)?
            .limited(self.limits)
            .checked(self.registry)
    }

    fn jobs(&self, settings: &[String]) -> Result<Vec<Job>> {
        let setting = Setting::new(&self.subject, "trial", self.scenario(settings)?, Pick::Best, self.registry);
        Ok((0..self.subject.folds).map(|fold| Job { setting: setting.clone(), seed: self.seed, fold }).collect())
    }

    fn settings_at(&self, point: &[f64]) -> Vec<String> {
        self.ranges.iter().zip(point).map(|(range, &place)| range.at(place)).collect()
    }

    /// Settles the ranges, and refuses a search that could not start.
    pub fn checked(mut self) -> Result<Self> {
        let scenario = self.scenario(&[])?;
        require(scenario.stop != Limits::default(), "the scenario would never stop", "Pass --evaluations.")?;
        if self.ranges.is_empty() {
            let is_open = |range: &Range| {
                self.changes.iter().all(|change| change.split('=').next().map(str::trim) != Some(&range.key))
            };
            self.ranges = Range::usual(&scenario).into_iter().filter(is_open).collect();
        }
        require(
            !self.ranges.is_empty(),
            "the scenario has no usual settings to search",
            "Name some with --range KEY=LOW..HIGH.",
        )?;
        self.jobs(&[])?[0].check(self.registry, free_memory())?;
        self.propose(&[], &[], &[])?;
        Ok(self)
    }

    /// The most promising point that the scenario accepts, and that has not been tried if there is such a one.
    fn propose(&self, points: &[Vec<f64>], errors: &[f64], tried: &[Trial]) -> Result<Vec<f64>> {
        let stream = &mut stream(self.seed, points.len() as u64, 0, "tuning");
        let mut candidates: Vec<Vec<f64>> =
            (0..CANDIDATES).map(|_| self.ranges.iter().map(|_| stream.random()).collect()).collect();
        let is_modelled = !self.is_random && points.len() >= OPENING;
        if let Some(model) = is_modelled.then(|| Model::fit(points, errors)).flatten() {
            // Uniform draws alone seldom come near the best points.
            let mut order: Vec<_> = (0..points.len()).collect();
            order.sort_by(|&a, &b| errors[a].total_cmp(&errors[b]));
            for (candidate, near) in candidates.iter_mut().step_by(2).zip(order[..3].iter().cycle()) {
                *candidate = points[*near]
                    .iter()
                    .map(|place| (place + 0.12 * f64::from(normal(stream))).clamp(0.0, 1.0))
                    .collect();
            }
            let mut rated: Vec<_> =
                candidates.into_iter().map(|point| (model.expected_improvement(&point), point)).collect();
            rated.sort_by(|a, b| b.0.total_cmp(&a.0));
            candidates = rated.into_iter().map(|rated| rated.1).collect();
        }
        candidates.sort_by_cached_key(|point| {
            let settings = self.settings_at(point);
            tried.iter().any(|trial| trial.settings == settings)
        });
        let check = |point: &Vec<f64>| self.scenario(&self.settings_at(point)).map(|_| point.clone());
        let accepted = candidates.iter().find_map(|point| check(point).ok());
        accepted.map_or_else(|| check(&candidates[0]).map_err(|error| error.within("--range")), Ok)
    }

    /// Nothing if it was interrupted. `ended` hears of each trial.
    pub fn search(
        &self,
        count: usize,
        runner: &mut Runner<'_>,
        mut ended: impl FnMut(&Trial),
    ) -> Result<Option<Tuned>> {
        let mut trials = Vec::new();
        let mut points = Vec::new();
        let mut errors = Vec::new();
        let mut failure = String::new();
        for number in 0..count {
            let point = if number == 0 { Vec::new() } else { self.propose(&points, &errors, &trials)? };
            let settings = self.settings_at(&point);
            let jobs = self.jobs(&settings)?;
            let mut folds = Vec::new();
            runner.run(&jobs, |_, _| {})?;
            for job in &jobs {
                folds.push(match runner.records.0.get(&job.id()) {
                    None => return Ok(None),
                    Some(Record::Done(run)) => run.error,
                    Some(Record::Failed(cause)) => {
                        failure.clone_from(cause);
                        f64::INFINITY
                    }
                });
            }
            let trial = Trial { settings, error: folds.iter().sum::<f64>() / folds.len() as f64, folds };
            if number > 0 {
                points.push(point);
                errors.push(trial.error);
            }
            ended(&trial);
            trials.push(trial);
        }
        Tuned::new(trials)
            .map(Some)
            .ok_or_else(|| Error::failure(format!("every trial failed: {failure}"), "Mend that, and try again."))
    }
}
