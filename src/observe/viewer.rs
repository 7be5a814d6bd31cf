//! All that the page and `/metrics` know of a run. It comes from the folder alone, so a run in this
//! process, a run in another and a finished one are the same to it, and no viewer can hold up a search.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde::Serialize;

use super::{
    Genes, Timeline, Vitals,
    ledger::{Ledger, identity},
    prometheus,
    studio::Studio,
};
use crate::{
    Error, Result,
    engine::{
        Options, Status,
        replay::{Checkpoints, Improvements},
    },
    search::Step,
    store::Folder,
};

pub struct Viewer {
    root: PathBuf,
    options: Options,
    /// Nothing until the folder holds a run.
    ledger: Mutex<Option<Ledger>>,
    /// Apart, so that recorded data never waits for recomputation. It goes with its run's identity.
    studio: Mutex<Option<(String, Studio)>>,
}

/// Who an overview is for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    /// A file that may be sent on, and so names no path.
    Report,
    Watching,
    /// The server belongs to the search, and will close with it.
    Searching,
    /// That search is over, and the server is about to close.
    Parting,
}

#[derive(Default, Serialize)]
struct Overview<'a> {
    occasion: Option<Occasion>,
    name: String,
    /// The folder as it must be typed in a shell.
    typed: Option<String>,
    /// Nothing if there is no run at that path, or not yet.
    identity: Option<&'a str>,
    vitals: Option<Vitals>,
    /// For how long a live run has given no sign of life, if that is too long.
    silent_seconds: Option<f64>,
    status: Option<Status>,
    timeline: Option<&'a Timeline>,
    checkpoints: Option<&'a Checkpoints>,
    improved: Option<Improvements>,
    genes: Option<Genes>,
    roster: &'a [String],
    eras: Vec<serde_json::Value>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the page's data is plain")
}

impl Viewer {
    /// The folder need not hold a run yet. `options` are for recomputing.
    pub fn new(root: &Path, options: Options) -> Self {
        Self { root: root.into(), options, ledger: None.into(), studio: None.into() }
    }

    /// Refuses a folder that holds no run.
    pub fn open(root: &Path, options: Options) -> Result<Self> {
        Folder::open(root, options.disk.clone())?.manifest()?;
        Ok(Self::new(root, options))
    }

    /// The run as a whole, as JSON.
    pub fn overview(&self) -> Result<String> {
        self.overview_for(Occasion::Watching)
    }

    pub(super) fn overview_for(&self, occasion: Occasion) -> Result<String> {
        let path = self.root.display().to_string();
        let typed = shlex::try_quote(&path).map_or_else(|_| path.clone(), Into::into);
        let bare = Overview {
            occasion: Some(occasion),
            name: path,
            typed: (occasion != Occasion::Report).then_some(typed),
            ..Overview::default()
        };
        let held = self.refreshed()?;
        let Some(ledger) = &*held else { return Ok(to_json(&bare)) };
        let vitals = Vitals::read(&self.root);
        let mut status = ledger.status.clone();
        Ok(to_json(&Overview {
            name: ledger.folder.name(),
            identity: Some(&ledger.identity),
            silent_seconds: vitals.as_ref().zip(status.as_mut()).and_then(|(vitals, status)| vitals.update(status)),
            vitals,
            timeline: Some(&ledger.timeline),
            checkpoints: Some(&ledger.checkpoints),
            improved: status.as_ref().map(|status| ledger.checkpoints.improvements(&status.summary)),
            status,
            genes: ledger.genes.genes(),
            roster: &ledger.manifest.roster,
            eras: ledger.eras(),
            ..bare
        }))
    }

    /// In the Prometheus text format.
    pub fn metrics(&self) -> Result<String> {
        Ok(match &*self.refreshed()? {
            Some(Ledger { manifest, timeline, status, .. }) => {
                prometheus::text(&manifest.roster, timeline, status.as_ref(), Vitals::read(&self.root).as_ref())
            }
            None => prometheus::text(&[], &Timeline::default(), None, None),
        })
    }

    /// What was recorded of one generation, as JSON.
    pub fn frame(&self, generation: u64) -> Result<String> {
        let identity = self.identity()?;
        let has_it = |ledger: &Ledger| ledger.identity == identity && ledger.last() >= Some(generation);
        let is_known = locked(&self.ledger).as_ref().is_some_and(has_it);
        let mut ledger = if is_known { locked(&self.ledger) } else { self.refreshed()? };
        let frame = ledger.as_mut().map(|ledger| ledger.frame(generation)).transpose()?.flatten();
        let missing = || format!("{} has no generation {generation}", self.root.display());
        frame.map(|frame| to_json(&frame)).ok_or_else(|| Error::input(missing(), "Pick an earlier one."))
    }

    /// The front of one generation as JSON, or how far recomputing it got within `patience`.
    pub fn front(&self, generation: u64, patience: Duration) -> Result<String> {
        self.in_studio(|studio| studio.front(generation, patience)).map(|front| to_json(&front))
    }

    /// Of the run that the folder holds at this moment.
    pub(super) fn identity(&self) -> Result<String> {
        let folder = Folder::open(&self.root, self.options.disk.clone())?;
        Ok(identity(&folder, &folder.manifest()?))
    }

    /// As of the last overview.
    pub(super) fn status(&self) -> Option<Status> {
        locked(&self.ledger).as_ref()?.status.clone()
    }

    pub(super) fn in_studio<T>(&self, work: impl FnOnce(&mut Studio) -> Result<T>) -> Result<T> {
        let identity = self.identity()?;
        let mut held = locked(&self.studio);
        let studio = match held.take().filter(|(known, _)| *known == identity) {
            Some((_, studio)) => studio,
            None => Studio::open(&self.root, &self.options)?,
        };
        work(&mut held.insert((identity, studio)).1)
    }

    fn refreshed(&self) -> Result<MutexGuard<'_, Option<Ledger>>> {
        let mut held = locked(&self.ledger);
        let known = held.take();
        if let Ok(folder) = Folder::open(&self.root, self.options.disk.clone()) {
            *held = Some(Ledger::read(folder, known, &self.options)?);
        }
        Ok(held)
    }
}

/// The roster, and the newest generation's row of the history.
pub fn latest_step(root: &Path, options: &Options) -> Result<(Vec<String>, Option<Step>)> {
    let folder = Folder::open(root, options.disk.clone())?;
    let mut latest = None;
    folder.history_after(None, u64::MAX, |step| latest = Some(step))?;
    Ok((folder.manifest()?.roster, latest))
}
