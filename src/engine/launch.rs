//! Taking the run in a locked folder to its limits. A new run, a resume and a fork all end here.

use std::time::Duration;

use super::{
    Options, Outcome, Summary,
    actors::{Goal, drive},
    recording::Recording,
    run::{Run, State},
};
use crate::{
    Error, Result,
    data::Dataset,
    memory::{free_memory, require_memory},
    search::{Registry, Scenario, StopReason},
    store::{Era, Folder, Manifest, Recovery},
};

/// Refuses settings that do not suit the table, and a search that does not fit in memory.
pub(super) fn check_fits(scenario: &Scenario, dataset: &Dataset, registry: &Registry) -> Result<()> {
    // The search keeps these rows a second time, in the kernel's layout.
    let values = dataset.training.features.len() + dataset.validation.features.len();
    let bytes = (values * size_of::<f32>()) as u64;
    let rows = dataset.training.len() + dataset.validation.len();
    let what = format!("the search's copies of {rows} rows of {} inputs", dataset.encoding.inputs());
    require_memory(bytes, &what, "Use fewer rows, or --ignore the columns with the most categories.")?;
    scenario.check_with(dataset, registry, free_memory().saturating_sub(bytes))
}

/// Takes the run in `folder` to the limits in `manifest`. Whatever can refuse it comes before the first write.
pub(super) fn carry_on(folder: Folder, mut manifest: Manifest, dataset: Dataset, options: &Options) -> Result<Outcome> {
    if let Some(locked) = &options.locked {
        locked(&folder);
    }
    let mut recovery = folder.recover(&*options.notify)?;
    let scenario = manifest.scenarios(&options.registry)?.pop().expect("a run has an era");
    // A run that has nothing left to do needs no GPU, so the lack of one is reported later.
    let adapter = options.adapter_for(&scenario, &dataset, manifest.last_era().adapter.as_ref());
    let era = Era::new(0, &scenario, adapter.clone().unwrap_or_default(), &options.registry);
    let handover = hand_over(&mut manifest, era, &recovery, &folder, options)?;
    let run = Run::new(manifest, dataset, options)?;
    let state = run.state(recovery.snapshot.as_ref())?;
    let at_least = handover.as_ref().map_or(recovery.last_generation(), |(generation, _)| *generation);
    if let Some(outcome) = finished(&folder, &recovery, &run, &state).filter(|_| state.generation() == Some(at_least)) {
        (options.notify)(
            "The run has reached its limit. To extend it, pass a higher --generations, --evaluations or --time.",
        );
        return Ok(outcome);
    }

    adapter?;
    run.open_gpus(state.next_generation(), options)?;
    if let Some(gap) = &recovery.gap {
        (options.notify)(&format!("{}. Recomputing it from an older snapshot.", gap.cause()));
    }
    if let Some((generation, maker)) = handover {
        (options.notify)(&format!(
            "The run was computed by {maker}, so it goes another way from here on. \
             Carrying on from its snapshot of generation {generation}."
        ));
        folder.cut_after(generation)?;
        recovery = folder.recover(&|_| {})?;
    }
    if run.manifest != folder.manifest()? {
        folder.write_manifest(&run.manifest)?;
    }
    let saved = state.generation().filter(|_| folder.has_model());
    let sink = Box::new(Recording::open(folder, recovery, &run, &state, options)?);
    Ok(drive(&run, state, Goal::Limits { at_least, saved }, sink, options)?.into_outcome())
}

/// If what follows the snapshot cannot be repeated, or the run moves to another device, begins `era`
/// there. It then returns the snapshot's generation, and what computed the run.
fn hand_over(
    manifest: &mut Manifest,
    era: Era,
    recovery: &Recovery,
    folder: &Folder,
    options: &Options,
) -> Result<Option<(u64, String)>> {
    let start = recovery.snapshot.as_ref().map(|snapshot| snapshot.header.generation);
    let maker = match (
        manifest.foreign(start.map_or(0, |start| start + 1), u64::MAX, &options.registry),
        &manifest.last_era().adapter,
    ) {
        (Some(foreign), _) => foreign.maker,
        (None, last) if *last == era.adapter => return Ok(None),
        (None, last) => last.as_ref().map_or("the CPU".into(), ToString::to_string),
    };
    // A GPU may fail before the first generation, and then there is nothing to carry on from.
    if manifest.eras.len() == 1 && folder.last_generation()?.is_none() {
        manifest.eras.clear();
        manifest.begin_era(era, &options.registry)?;
        return Ok(None);
    }
    let (Some(start), None) = (start, &recovery.gap) else {
        let lacking = || format!("{} has no sound snapshot", folder.root().display());
        return Err(Error::failure(
            recovery.gap.as_ref().map_or_else(lacking, |gap| gap.cause().into()),
            format!("The run was computed by {maker}. Use the bohta that made it on the same device, or train anew."),
        ));
    };
    manifest.begin_era(Era { after: start, ..era }, &options.registry)?;
    Ok(Some((start, maker)))
}

/// The stored outcome of a run that has nothing left to do.
fn finished(folder: &Folder, recovery: &Recovery, run: &Run, state: &State) -> Option<Outcome> {
    let header = &recovery.snapshot.as_ref()?.header;
    let summary: Summary = serde_json::from_value(header.summary.clone()).ok()?;
    run.scenario().stop.reached(&state.coordinator, Duration::from_secs_f64(state.seconds))?;
    summary.stop_reason.filter(|&reason| reason != StopReason::Interrupted && folder.has_model_of(header))?;
    Some(Outcome { summary, model: folder.model().ok()? })
}
