//! Carrying a run on, in its own folder or as a fork in a new one.

use std::{path::Path, sync::Arc, time::Duration};

use super::{
    Options, Outcome, REVISION, Summary,
    actors::{Ending, Goal, Sink, drive},
    replay::explain,
    run::{Run, State},
    train::{era, free_memory},
};
use crate::{
    Error, Result,
    network::Model,
    search::{Limits, Scenario, Step, StopReason, messages::Transcript},
    store::{Folder, Lock, Manifest, Recovery, Snapshot, Writer},
};

/// The population, its networks and their scores mean nothing under other values of these.
const FIXED: [&str; 6] = ["population", "network", "objective", "data", "continuation", "horizon"];

#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Totals since the run began. If any is set, they replace the stopping rule.
    pub limits: Limits,
    /// `KEY=VALUE` changes to the scenario.
    pub settings: Vec<String>,
}

impl Changes {
    /// The changed scenario, and the keys that change what it computes or journals.
    fn apply(&self, text: &str, options: &Options) -> Result<(Scenario, Vec<String>)> {
        let old = Scenario::parse(text, &[""; 0], &options.registry)?;
        let new = Scenario::parse(text, &self.settings, &options.registry)?.limited(self.limits);
        let mut keys = old.differences(&new);
        keys.retain(|key| !key.starts_with("stop.") && key != "journal.limit" && key != "journal.snapshot_every");
        Ok((new.checked(&options.registry)?, keys))
    }
}

/// Carries on an interrupted run, or extends a finished one. The result is that of an unbroken run.
pub fn resume(root: &Path, changes: &Changes, options: &Options) -> Result<Outcome> {
    let folder = Folder::open(root, options.disk.clone())?;
    // A folder of a newer format must not even get a lock file.
    folder.manifest()?;
    let lock = Lock::take(root)?;
    let stored = folder.manifest()?;
    let (scenario, keys) = changes.apply(&stored.last_era().scenario, options)?;
    if let Some(key) = keys.first() {
        let mend = "Only stop.*, journal.limit and journal.snapshot_every can. `bohta fork` changes the others.";
        return Err(Error::input(format!("{key} cannot change in a resumed run"), mend));
    }
    let (dataset, mut recovery) = (folder.dataset()?, folder.recover(&*options.notify)?);
    scenario.check_with(&dataset, &options.registry, free_memory())?;
    let start = recovery.snapshot.as_ref().map(|snapshot| snapshot.header.generation);
    let mut at_least = recovery.reached.max(folder.last_generation()?).unwrap_or(0).max(stored.last_era().after);

    let mut manifest = stored.clone();
    let is_foreign = !manifest.is_reproducible(start.map_or(0, |start| start + 1), u64::MAX);
    if is_foreign {
        at_least = start.filter(|_| recovery.gap.is_none()).ok_or_else(|| unrepeatable(root, &recovery))?;
        manifest.begin_era(era(at_least, &scenario));
    }
    manifest.set_scenario(&scenario);
    let run = Run::new(manifest, dataset, options)?;
    let state = run.state(recovery.snapshot.as_ref())?;
    if let Some(outcome) =
        finished(&folder, recovery.snapshot.as_ref(), (&run, &state)).filter(|_| start == Some(at_least))
    {
        (options.notify)(
            "The run has reached its limit. To extend it, pass a higher --generations, --evaluations or --time.",
        );
        return Ok(outcome);
    }

    if let Some(gap) = &recovery.gap {
        (options.notify)(&format!("{}. Recomputing it from an older snapshot.", gap.cause()));
    }
    if is_foreign {
        (options.notify)(&other_revision(at_least));
        folder.copy_until(at_least, &folder)?;
        recovery = folder.recover(&|_| {})?;
    }
    if run.manifest != stored {
        folder.write_manifest(&run.manifest)?;
    }
    let sink = Journal::open((folder, lock), recovery, (&run, &state), options)?;
    outcome_of(drive(&run, state, Goal::Limits { at_least }, sink, options))
}

/// Runs on from generation `at` of the run in `root`, in the new folder `out`. The parent is only read.
pub fn fork(root: &Path, mut at: u64, out: &Path, changes: &Changes, options: &Options) -> Result<Outcome> {
    let parent = Folder::open(root, options.disk.clone())?;
    let mut manifest = parent.manifest()?;
    super::replay::check_reached(&parent, at, "--at")?;
    Folder::check_vacant(out)?;
    let start = parent.newest(at, &*options.notify, |generation| parent.snapshot(generation).map(|_| generation))?;
    if !manifest.is_reproducible(start.map_or(0, |start| start + 1), at) {
        at = start.ok_or_else(|| unrepeatable(root, &Recovery::default()))?;
        (options.notify)(&other_revision(at));
    }

    let (mut scenario, keys) = changes.apply(&manifest.eras[manifest.era_of(at + 1)].scenario, options)?;
    if let Some(key) = keys.iter().find(|key| FIXED.iter().any(|fixed| key.split('.').next() == Some(fixed))) {
        let mend = "A fork can change the portfolio, its members' settings, refine, stop and journal. Train anew for the rest.";
        return Err(Error::input(format!("{key} cannot change in the middle of a run"), mend));
    }
    // A parent that is itself a fork has later settings, and these are the limits that it ran to.
    let (last, _) = changes.apply(&manifest.last_era().scenario, options).unwrap_or((scenario.clone(), Vec::new()));
    if keys.is_empty() && manifest.is_reproducible(at + 1, u64::MAX) {
        scenario = last;
    } else {
        scenario.stop = last.stop;
        let newcomers = scenario.portfolio.members.iter().filter(|member| !manifest.roster.contains(member));
        manifest.roster.extend(newcomers.cloned().collect::<Vec<_>>());
        manifest.begin_era(era(at, &scenario));
    }
    manifest.set_scenario(&scenario);
    if let Some(limit) = scenario.stop.generations.filter(|&limit| limit < at) {
        let cause = format!("the limit of {limit} generations lies before the fork at {at}");
        return Err(Error::input(cause, "Limits count from the start of the parent, so pass a higher --generations."));
    }
    let dataset = parent.dataset()?;
    scenario.check_with(&dataset, &options.registry, free_memory())?;

    let (folder, lock) = Folder::create(out, options.disk.clone())?;
    folder.write_dataset(&dataset)?;
    parent.copy_until(at, &folder)?;
    folder.write_manifest(&manifest)?;
    let (run, recovery) = (Run::new(manifest, dataset, options)?, folder.recover(&|_| {})?);
    let state = run.state(recovery.snapshot.as_ref())?;
    let sink = Journal::open((folder, lock), recovery, (&run, &state), options)?;
    outcome_of(drive(&run, state, Goal::Limits { at_least: at }, sink, options))
}

impl Manifest {
    /// Drops the eras that `era` overrides.
    fn begin_era(&mut self, era: crate::store::Era) {
        self.eras.truncate(self.era_of(era.after) + 1);
        self.eras.push(era);
    }

    fn set_scenario(&mut self, scenario: &Scenario) {
        let last = self.eras.len() - 1;
        self.eras[last].scenario = scenario.to_table().to_string();
    }
}

/// The stored outcome of a run that has nothing left to do.
fn finished(folder: &Folder, snapshot: Option<&Snapshot>, (run, state): (&Run, &State)) -> Option<Outcome> {
    let header = &snapshot?.header;
    let summary: Summary = serde_json::from_value(header.summary.clone()).ok()?;
    run.scenario().stop.reached(&state.coordinator, Duration::from_secs_f64(state.seconds))?;
    summary.stop_reason.filter(|&reason| reason != StopReason::Interrupted && folder.has_model_of(header))?;
    Some(Outcome { summary, model: Model::load(&Folder::model_path(folder.root())).ok()? })
}

fn other_revision(generation: u64) -> String {
    format!(
        "The run was made by another engine revision than this one ({REVISION}), whose arithmetic may differ. \
         Carrying on from its snapshot of generation {generation}."
    )
}

fn unrepeatable(root: &Path, recovery: &Recovery) -> Error {
    let cause =
        recovery.gap.as_ref().map_or(format!("{} has no sound snapshot", root.display()), |gap| gap.cause().into());
    let mend = "Another engine revision made the run, so this one cannot recompute it. Use the bohta that made it.";
    Error::failure(cause, mend)
}

pub(super) fn outcome_of(ending: Result<Ending>) -> Result<Outcome> {
    Ok(ending?.outcome.expect("a run to its limits has an outcome"))
}

/// The run folder as the recorder's sink.
pub(super) struct Journal {
    writer: Writer,
    run: Arc<Run>,
}

impl Journal {
    pub fn open(
        locked: (Folder, Lock),
        recovery: Recovery,
        (run, state): (&Arc<Run>, &State),
        options: &Options,
    ) -> Result<Box<dyn Sink>> {
        let start = (state.coordinator.counts(), run.scenario().journal.limit.as_u64());
        Ok(Box::new(Self { writer: Writer::new(locked, recovery, start, options.notify.clone())?, run: run.clone() }))
    }
}

impl Sink for Journal {
    fn record(&mut self, generations: Vec<(Transcript, Step)>) -> Result<()> {
        match self.writer.record(&generations)? {
            Some((recomputed, mismatch)) => Err(explain(recomputed, mismatch, &self.run.manifest.roster)),
            None => Ok(()),
        }
    }

    fn keeps_snapshots(&self) -> bool {
        true
    }

    fn save(&mut self, snapshot: Snapshot, model: &[u8]) -> Result<()> {
        self.writer.save(snapshot, model)
    }

    fn close(&mut self) -> Result<()> {
        self.writer.sync()
    }
}
