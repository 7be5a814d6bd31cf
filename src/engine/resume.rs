//! Carrying a run on from what its folder holds. A new run and a fork start in the same way.

use std::{path::Path, time::Duration};

use super::{
    Changes, Options, Outcome, REVISION, Summary,
    actors::{Goal, drive},
    changes::{HOUSEKEEPING, is_under},
    recording::Recording,
    run::{Run, State},
    train::free_memory,
};
use crate::{
    Error, Result,
    data::Dataset,
    network::Model,
    search::StopReason,
    store::{Folder, Lock, Manifest, Recovery},
};

/// Carries on an interrupted run, or extends a finished one. The result is that of an unbroken run.
pub fn resume(root: &Path, changes: &Changes, options: &Options) -> Result<Outcome> {
    let folder = Folder::open(root, options.disk.clone())?;
    // A folder of a newer format must not even get a lock file.
    folder.manifest()?;
    let lock = Lock::take(root)?;
    let mut manifest = folder.manifest()?;
    let stored = manifest.scenarios(&options.registry)?;
    let (scenario, keys) = changes.apply(&stored[stored.len() - 1], &options.registry)?;
    if let Some(key) = keys.iter().find(|key| !is_under(key, &HOUSEKEEPING)) {
        let mend = "Only stop.*, journal.limit and journal.snapshot_every can. `bohta fork` changes the others.";
        return Err(Error::input(format!("{key} cannot change in a resumed run"), mend));
    }
    let dataset = folder.dataset(&manifest)?;
    scenario.check_with(&dataset, &options.registry, free_memory())?;
    manifest.amend(&scenario);
    carry_on((folder, lock), manifest, dataset, options)
}

/// Takes the run in `folder` to the limits in `manifest`. Whatever can refuse it comes before the first write.
pub(super) fn carry_on(
    (folder, lock): (Folder, Lock),
    mut manifest: Manifest,
    dataset: Dataset,
    options: &Options,
) -> Result<Outcome> {
    let mut recovery = folder.recover(&*options.notify)?;
    let handover = hand_over(&mut manifest, &recovery, (&folder, options))?;
    let run = Run::new(manifest, dataset, options)?;
    let state = run.state(recovery.snapshot.as_ref())?;
    let at_least = handover.unwrap_or(recovery.last_generation());
    if let Some(outcome) = finished(&folder, &recovery, &run, &state).filter(|_| state.generation() == Some(at_least)) {
        (options.notify)(
            "The run has reached its limit. To extend it, pass a higher --generations, --evaluations or --time.",
        );
        return Ok(outcome);
    }

    if let Some(gap) = &recovery.gap {
        (options.notify)(&format!("{}. Recomputing it from an older snapshot.", gap.cause()));
    }
    if let Some(generation) = handover {
        (options.notify)(&format!(
            "The run was made by another engine revision than this one ({REVISION}), whose arithmetic may differ. \
             Carrying on from its snapshot of generation {generation}."
        ));
        folder.cut_after(generation)?;
        recovery = folder.recover(&|_| {})?;
    }
    if run.manifest != folder.manifest()? {
        folder.write_manifest(&run.manifest)?;
    }
    let saved = state.generation().filter(|_| Folder::model_path(folder.root()).exists());
    let sink = Box::new(Recording::open((folder, lock), recovery, (&run, &state), options)?);
    Ok(drive(&run, state, Goal::Limits { at_least, saved }, sink, options)?.into_outcome())
}

/// If this engine cannot repeat what follows the snapshot, begins an era there and returns its generation.
fn hand_over(
    manifest: &mut Manifest,
    recovery: &Recovery,
    (folder, options): (&Folder, &Options),
) -> Result<Option<u64>> {
    let start = recovery.snapshot.as_ref().map(|snapshot| snapshot.header.generation);
    if manifest.is_reproducible(start.map_or(0, |start| start + 1), u64::MAX) {
        return Ok(None);
    }
    let (Some(start), None) = (start, &recovery.gap) else {
        let lacking = || format!("{} has no sound snapshot", folder.root().display());
        return Err(Error::failure(
            recovery.gap.as_ref().map_or_else(lacking, |gap| gap.cause().into()),
            "Another engine revision made the run, so this one cannot recompute it. Use the bohta that made it.",
        ));
    };
    let scenarios = manifest.scenarios(&options.registry)?;
    manifest.begin_era(start, &scenarios[scenarios.len() - 1], &options.registry)?;
    Ok(Some(start))
}

/// The stored outcome of a run that has nothing left to do.
fn finished(folder: &Folder, recovery: &Recovery, run: &Run, state: &State) -> Option<Outcome> {
    let header = &recovery.snapshot.as_ref()?.header;
    let summary: Summary = serde_json::from_value(header.summary.clone()).ok()?;
    run.scenario().stop.reached(&state.coordinator, Duration::from_secs_f64(state.seconds))?;
    summary.stop_reason.filter(|&reason| reason != StopReason::Interrupted && folder.has_model_of(header))?;
    Some(Outcome { summary, model: Model::load(&Folder::model_path(folder.root())).ok()? })
}
