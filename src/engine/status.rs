//! A look at a live, stopped or crashed run that recomputes nothing.

use std::path::Path;

use serde::Serialize;

use super::{Options, Summary};
use crate::{
    Error, Result,
    search::{Limits, StopReason, scenario::Journal},
    store::{Folder, Origin},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    Running,
    Finished,
    /// Saved on Ctrl-C, SIGTERM or SIGHUP.
    Interrupted,
    /// Its process ended without saving.
    Crashed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub state: Condition,
    /// As of the newest snapshot.
    #[serde(flatten)]
    pub summary: Summary,
    /// The history runs ahead of the snapshots.
    pub last_generation: u64,
    pub disk_bytes: u64,
    /// What the journal, the history and the snapshots would add in an hour, before any thinning.
    pub disk_bytes_per_hour: u64,
    /// The stopping rule in force.
    pub limits: Limits,
    /// The time up to `last_generation`.
    pub seconds_used: f64,
    /// While it runs, until the first limit at the pace so far. A rule that waits for progress to end may stop it sooner.
    pub seconds_left: Option<f64>,
    /// While it runs, the time since it saved the model that `predict` uses.
    pub model_age_seconds: Option<f64>,
    /// Nothing unless it is a fork.
    pub origin: Option<Origin>,
}

impl Status {
    /// Counts the time that the generation at work has taken so far.
    pub fn pass(&mut self, seconds: f64) {
        self.seconds_used += seconds;
        self.seconds_left = self.seconds_left.map(|left| (left - seconds).max(0.0));
    }
}

/// When the first limit will be reached, for a run that had taken `seconds` by `generation`.
fn expected_end(limits: &Limits, summary: &Summary, generation: u64, seconds: f64) -> Option<f64> {
    let at_pace = |limit: Option<u64>, done: u64, seconds: f64| Some(seconds * limit? as f64 / done as f64);
    let ends = [
        limits.time.map(|time| time.as_secs_f64()),
        // Generation 0 takes time too.
        at_pace(limits.generations.map(|limit| limit.saturating_add(1)), generation + 1, seconds),
        at_pace(limits.evaluations, summary.evaluations, summary.seconds),
        at_pace(limits.rows_scored, summary.rows_scored, summary.seconds),
    ];
    ends.into_iter().flatten().filter(|end| end.is_finite()).reduce(f64::min)
}

pub fn status(root: &Path, options: &Options) -> Result<Status> {
    let folder = Folder::open(root, options.disk.clone())?;
    let manifest = folder.manifest()?;
    let is_running = folder.has_writer();
    let header = folder.newest(u64::MAX, &*options.notify, |generation| folder.snapshot_header(generation))?;
    let header = header.ok_or_else(|| {
        let mend = if is_running { "It is only starting, so ask again soon." } else { "`bohta resume` makes one." };
        Error::failure(format!("{} has no snapshot", root.display()), mend)
    })?;
    let mut summary: Summary = serde_json::from_value(header.summary).map_err(|error| {
        Error::input(format!("{} has a summary that this bohta cannot read: {error}", root.display()), "Upgrade bohta.")
    })?;
    let last_generation = folder.last_generation()?.unwrap_or(0);
    let state = match summary.stop_reason.filter(|_| last_generation == header.generation) {
        _ if is_running => Condition::Running,
        None => Condition::Crashed,
        Some(StopReason::Interrupted) => Condition::Interrupted,
        Some(_) => Condition::Finished,
    };
    if matches!(state, Condition::Running | Condition::Crashed) {
        summary.stop_reason = None;
    }

    let journal: Journal = manifest.last_era().part("journal");
    let limits: Limits = manifest.last_era().part("stop");
    let timed = folder.last_time()?.filter(|&(generation, _)| generation > summary.generations);
    let (generation, seconds_used) =
        timed.map_or((summary.generations, summary.seconds), |(generation, seconds)| (generation, seconds.into()));
    let end = expected_end(&limits, &summary, generation, seconds_used).filter(|_| is_running);
    let saved_at = folder.model_saved_at().filter(|_| is_running);
    let every = journal.snapshot_every.as_secs_f64().max(summary.seconds / (summary.generations + 1) as f64);
    let per_second =
        header.logged_bytes as f64 / summary.seconds + folder.snapshot_bytes(header.generation) as f64 / every;
    Ok(Status {
        state,
        summary,
        last_generation,
        disk_bytes: folder.bytes()?,
        disk_bytes_per_hour: (3600.0 * per_second) as u64,
        limits,
        seconds_used,
        seconds_left: end.map(|end| (end - seconds_used).max(0.0)),
        model_age_seconds: saved_at.map(|time| time.elapsed().unwrap_or_default().as_secs_f64()),
        origin: manifest.origin,
    })
}
