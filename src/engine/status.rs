//! A look at a live, stopped or crashed run that recomputes nothing.

use std::path::Path;

use serde::Serialize;

use super::{Options, Summary};
use crate::{
    Error, Result,
    search::{StopReason, scenario::Journal},
    store::Folder,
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

    // The scenario is not parsed whole, since it may name sub-algorithms of another program.
    let table = manifest.last_era().scenario.parse::<toml::Table>().unwrap_or_default();
    let journal: Journal = table.get("journal").and_then(|journal| journal.clone().try_into().ok()).unwrap_or_default();
    let every = journal.snapshot_every.as_secs_f64().max(summary.seconds / (summary.generations + 1) as f64);
    let per_second =
        header.logged_bytes as f64 / summary.seconds + folder.snapshot_bytes(header.generation) as f64 / every;
    Ok(Status {
        state,
        summary,
        last_generation,
        disk_bytes: folder.bytes()?,
        disk_bytes_per_hour: (3600.0 * per_second) as u64,
    })
}
