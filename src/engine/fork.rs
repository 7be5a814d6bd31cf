//! Asking "what if": a copy of a run up to some generation, carried on with other settings.

use std::path::Path;

use super::{
    Changes, Options, Outcome,
    changes::{HOUSEKEEPING, is_under, kept_like},
    launch::{carry_on, check_fits},
    replay::check_reached,
    status,
};
use crate::{
    Error, Result,
    search::{Limits, StopReason},
    store::{Era, Folder, Origin},
};

/// The population, its networks and their scores mean nothing under other values of these.
const FIXED: [&str; 9] = [
    "population",
    "policy.candidates",
    "recipes.folds",
    "network",
    "objective",
    "front",
    "data",
    "continuation",
    "horizon",
];

/// Runs on from generation `at` of the run in `root`, in the new folder `out`. The parent is only read.
pub fn fork(root: &Path, at: u64, out: &Path, changes: &Changes, options: &Options) -> Result<Outcome> {
    branch(root, at, out, None, changes, options)
}

/// A [`fork`] that draws on another `seed` from there on. The rows and their split stay the same.
pub fn replicate(root: &Path, at: u64, out: &Path, seed: u64, changes: &Changes, options: &Options) -> Result<Outcome> {
    branch(root, at, out, Some(seed), changes, options)
}

fn branch(
    root: &Path,
    at: u64,
    out: &Path,
    seed: Option<u64>,
    changes: &Changes,
    options: &Options,
) -> Result<Outcome> {
    let parent = Folder::open(root, options.disk.clone())?;
    let registry = &options.registry;
    let mut manifest = parent.manifest()?;
    check_reached(&parent, at, "--at")?;
    Folder::check_vacant(out)?;

    let scenarios = manifest.scenarios(registry)?;
    let mut newest = scenarios[scenarios.len() - 1].clone();
    if let Some(limits) = where_time_ran_out(root, changes, options) {
        newest.stop = limits;
    }
    let then = kept_like(scenarios[manifest.era_of(at + 1)].clone(), &newest);
    let (scenario, keys) = changes.apply(&then, registry)?;
    if let Some(key) = keys.iter().find(|key| is_under(key, &FIXED)) {
        let mend = "A fork can change the portfolio, its members' settings, the policies, recipes.work, refine, stop and journal. \
                    Train anew for the rest.";
        return Err(Error::input(format!("{key} cannot change in the middle of a run"), mend));
    }
    if let Some(limit) = scenario.stop.generations.filter(|&limit| limit < at) {
        let cause = format!("the limit of {limit} generations lies before the fork at {at}");
        return Err(Error::input(cause, "Limits count from the start of the parent, so pass a higher --generations."));
    }
    let dataset = parent.dataset(&manifest)?;
    check_fits(&scenario, &dataset, registry)?;
    let later = &manifest.eras[manifest.era_of(at + 1)..];
    let adapter = options.adapter_for(&scenario, &dataset, later[0].adapter.as_ref())?;
    if let Some(missing) = later[0].adapter.as_ref().filter(|_| options.device.is_none() && later[0].adapter != adapter)
    {
        (options.notify)(&format!("The parent used {missing}, which is not at hand."));
    }
    let stays = options.device.is_none() || later.iter().all(|era| era.adapter == adapter);
    let era = Era { seed, ..Era::new(at, &scenario, adapter, registry) };
    let settings = era.settings();
    let changed = keys.iter().filter(|key| !is_under(key, &HOUSEKEEPING));
    let changed = changed.filter_map(|key| Some(format!("{key}={}", settings.get(key)?)));
    let changed = changed.chain(seed.map(|seed| format!("seed={seed}"))).collect();
    manifest.origin = Some(Origin { parent: parent.name(), at, changes: changed });
    // Unchanged, it follows its parent through the parent's own later eras.
    if stays
        && seed.is_none()
        && changes.keys().all(|key| is_under(key, &HOUSEKEEPING))
        && manifest.is_reproducible(at + 1, u64::MAX, registry)
    {
        manifest.amend(&kept_like(newest, &scenario));
    } else {
        manifest.begin_era(era, registry)?;
    }

    let folder = Folder::create(out, options.disk.clone())?;
    folder.write_dataset(&dataset)?;
    parent.copy_until(at, &folder)?;
    folder.write_manifest(&manifest)?;
    carry_on(folder, manifest, dataset, options)
}

/// A time limit falls on another generation each time, so a fork that sets no limit of its own stops
/// where its parent did.
fn where_time_ran_out(root: &Path, changes: &Changes, options: &Options) -> Option<Limits> {
    let summary = status(root, &Options { notify: Options::default().notify, ..options.clone() }).ok()?.summary;
    (summary.stop_reason == Some(StopReason::Time) && !changes.keys().any(|key| is_under(key, &["stop"])))
        .then_some(Limits { generations: Some(summary.generations), ..Limits::default() })
}
