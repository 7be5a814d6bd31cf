//! Carrying a run on from what its folder holds.

use std::path::Path;

use super::{
    Changes, Options, Outcome,
    changes::{HOUSEKEEPING, is_under},
    launch::{carry_on, check_fits},
};
use crate::{Error, Result, store::Folder};

/// Carries on an interrupted run, or extends a finished one. The result is that of an unbroken run.
pub fn resume(root: &Path, changes: &Changes, options: &Options) -> Result<Outcome> {
    // A folder of a newer format must not even get a lock file.
    Folder::open(root, options.disk.clone())?.manifest()?;
    let folder = Folder::lock(root, options.disk.clone())?;
    let mut manifest = folder.manifest()?;
    let stored = manifest.scenarios(&options.registry)?;
    let (scenario, keys) = changes.apply(&stored[stored.len() - 1], &options.registry)?;
    if let Some(key) = keys.iter().find(|key| !is_under(key, &HOUSEKEEPING)) {
        let mend = "Only stop.*, journal.limit and journal.snapshot_every can. `bohta fork` changes the others.";
        return Err(Error::input(format!("{key} cannot change in a resumed run"), mend));
    }
    let dataset = folder.dataset(&manifest)?;
    check_fits(&scenario, &dataset, &options.registry)?;
    manifest.amend(&scenario);
    carry_on(folder, manifest, dataset, options)
}
