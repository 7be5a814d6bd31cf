//! What a live search reports to the `metrics` recorder, if the program has installed one.

use std::time::{Duration, Instant};

use metrics::{Counter, Gauge, Histogram, counter, gauge, histogram};

use crate::search::{Step, messages::Purpose};

/// What a run is busy with. The gauge `bohta_phase` holds its number, which is 0 until the search begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Preparing,
    Searching,
    Distilling,
    Saving,
}

impl Phase {
    pub const ALL: [Self; 4] = [Self::Preparing, Self::Searching, Self::Distilling, Self::Saving];

    pub(super) fn of(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Distil => Self::Distilling,
            Purpose::Finish => Self::Saving,
            _ => Self::Searching,
        }
    }
}

/// Handles are thirty times cheaper than looking a name up.
pub struct Meters {
    counts: [Counter; 4],
    levels: [Gauge; 5],
    validation_loss: Gauge,
    /// Each sub-algorithm's share of the offspring, and its survivors.
    shares: Vec<[Gauge; 2]>,
    generation_time: Histogram,
    pub snapshot_time: Histogram,
    pub restarts: Counter,
    /// From sending a job to its last answer.
    job_time: Histogram,
    jobs_in_flight: Gauge,
    /// Summed over the evaluators.
    pub busy_nanoseconds: Counter,
    pub networks_trained: Counter,
    /// The seconds that were left of the time limit when this process took the search up.
    pub time_allowed: Gauge,
    phase: Gauge,
}

impl Meters {
    pub fn new(roster: &[String], threads: usize) -> Self {
        gauge!("bohta_evaluators").set(threads as f64);
        let counts = ["generations", "evaluations", "rows_scored", "non_finite"];
        let levels = ["best_loss", "hypervolume", "front_size", "stage", "subset_rows"];
        let share = |member: &String| {
            ["bohta_offspring_share", "bohta_survivors"].map(|name| gauge!(name, "sub_algorithm" => member.clone()))
        };
        Self {
            counts: counts.map(|name| counter!(format!("bohta_{name}_total"))),
            levels: levels.map(|name| gauge!(format!("bohta_{name}"))),
            validation_loss: gauge!("bohta_validation_loss"),
            shares: roster.iter().map(share).collect(),
            generation_time: histogram!("bohta_generation_seconds"),
            snapshot_time: histogram!("bohta_snapshot_seconds"),
            restarts: counter!("bohta_restarts_total"),
            job_time: histogram!("bohta_evaluation_seconds"),
            jobs_in_flight: gauge!("bohta_jobs_in_flight"),
            busy_nanoseconds: counter!("bohta_evaluator_busy_nanoseconds_total"),
            networks_trained: counter!("bohta_networks_trained_total"),
            time_allowed: gauge!("bohta_allowed_seconds"),
            phase: gauge!("bohta_phase"),
        }
    }

    pub fn enter(&self, phase: Phase) {
        self.phase.set(phase as u8);
    }

    /// Counts a job as in flight until the result is dropped, which a restart does too.
    pub fn job(&self) -> InFlight<'_> {
        self.jobs_in_flight.increment(1);
        InFlight(self, Instant::now())
    }

    pub fn note(&self, step: &Step, took: Duration) {
        let counts =
            [step.counts.generations, step.counts.evaluations, step.counts.rows_scored, step.counts.non_finite];
        self.counts.iter().zip(counts).for_each(|(counter, count)| counter.absolute(count));
        let levels: [f64; 5] = [
            step.best_loss.into(),
            step.hypervolume.into(),
            step.front_size.into(),
            step.stage.into(),
            step.subset_rows.into(),
        ];
        self.levels.iter().zip(levels).for_each(|(gauge, level)| gauge.set(level));
        if let Some(loss) = step.validation_loss {
            self.validation_loss.set(loss);
        }
        let offspring = step.shares.iter().map(|share| share.offspring).sum::<u32>().max(1);
        for ([part, survivors], share) in self.shares.iter().zip(&step.shares) {
            part.set(f64::from(share.offspring) / f64::from(offspring));
            survivors.set(share.survivors);
        }
        self.generation_time.record(took);
    }
}

pub struct InFlight<'a>(&'a Meters, Instant);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.jobs_in_flight.decrement(1);
        self.0.job_time.record(self.1.elapsed());
    }
}
