//! All that the page and `/metrics` know of a run. It comes from the folder alone, so a run in this
//! process, a run in another and a finished one are the same to it, and no viewer can hold up a search.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{
    Timeline, Vitals, page, prometheus,
    studio::{Front, Pick, Studio},
};
use crate::{
    Error, Result,
    engine::{
        Options, Status,
        replay::{Dot, Records, Tally},
        status,
    },
    search::{Scenario, Step, scenario::Objective},
    store::{Era, Folder, Manifest},
};

pub struct Viewer {
    root: PathBuf,
    options: Options,
    /// Nothing until the folder holds a run.
    ledger: Mutex<Option<Ledger>>,
    /// Apart, so that recorded data never waits for recomputation.
    studio: Mutex<Option<(Manifest, Studio)>>,
}

/// What has been read of a run so far.
struct Ledger {
    folder: Folder,
    manifest: Manifest,
    timeline: Timeline,
    records: Records,
    /// Nothing until the first snapshot.
    status: Option<Status>,
}

/// What was recorded of one generation.
#[derive(Serialize)]
struct Frame {
    step: Step,
    /// The newest up to this generation.
    validation_loss: Option<f32>,
    /// Since the run began.
    tallies: Vec<Tally>,
    population: Option<Vec<Dot>>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn to_json(value: &impl Serialize) -> String {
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
        #[derive(Serialize)]
        struct Overview<'a> {
            folder: String,
            /// The same, as it must be typed in a shell.
            typed: String,
            vitals: Option<Vitals>,
            status: Option<&'a Status>,
            timeline: Option<&'a Timeline>,
            roster: &'a [String],
            eras: Vec<serde_json::Value>,
        }
        let ledger = self.refreshed()?;
        let folder = self.root.display().to_string();
        let manifest = ledger.as_ref().map(|ledger| &ledger.manifest);
        Ok(to_json(&Overview {
            typed: shlex::try_quote(&folder).map_or_else(|_| folder.clone(), Into::into),
            folder,
            vitals: Vitals::read(&self.root),
            status: ledger.as_ref().and_then(|ledger| ledger.status.as_ref()),
            timeline: ledger.as_ref().map(|ledger| &ledger.timeline),
            roster: manifest.map_or(&[], |manifest| &manifest.roster),
            eras: manifest.iter().flat_map(|run| run.eras.iter().map(|era| settings(era, &run.roster))).collect(),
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
        let has_it = |ledger: &Option<Ledger>| ledger.as_ref().and_then(Ledger::last) >= Some(generation);
        let is_known = has_it(&locked(&self.ledger));
        let mut ledger = if is_known { locked(&self.ledger) } else { self.refreshed()? };
        let frame = ledger.as_mut().map(|ledger| ledger.frame(generation)).transpose()?.flatten();
        let missing = || format!("{} has no generation {generation}", self.root.display());
        frame.map(|frame| to_json(&frame)).ok_or_else(|| Error::input(missing(), "Pick an earlier one."))
    }

    /// The front of one generation as JSON, or how far recomputing it got within `patience`.
    pub fn front(&self, generation: u64, patience: Duration) -> Result<String> {
        self.in_studio(|studio| studio.front(generation, patience)).map(|front| to_json(&front))
    }

    pub(super) fn saved_front(&self) -> Result<String> {
        self.in_studio(Studio::saved_front).map(|front| to_json(&front))
    }

    pub(super) fn member(&self, generation: u64, pick: Pick) -> Result<String> {
        self.in_studio(|studio| studio.member(generation, pick)).map(|profile| to_json(&profile))
    }

    /// The page with the answers for up to `frames` generations inside it, and their number.
    /// `advance` hears how many are done, of how many.
    pub fn report(&self, frames: u64, mut advance: impl FnMut(usize, usize)) -> Result<(String, usize)> {
        let mut answers = BTreeMap::from([("run".to_owned(), self.overview()?)]);
        let last = locked(&self.ledger).as_ref().and_then(Ledger::last).unwrap_or(0);
        let generations = self.in_studio(|studio| studio.frames.spread(last, frames))?;
        for (done, &generation) in generations.iter().enumerate() {
            advance(done, generations.len());
            answers.insert(format!("frame/{generation}"), self.frame(generation)?);
            let front = match self.in_studio(|studio| studio.front(generation, Duration::MAX)) {
                // What another engine revision or another program computed still has its recorded part.
                Err(error) if error.is_input() => continue,
                front => front?,
            };
            let Front::Ready { members, .. } = &front else { continue };
            for place in 0..members.len() {
                answers.insert(format!("member/{generation}/{place}"), self.member(generation, Pick::Front(place))?);
            }
            answers.insert(format!("front/{generation}"), to_json(&front));
        }
        // A network that stays on the front for many frames is held once.
        let mut texts = Vec::new();
        let mut places = BTreeMap::new();
        let paths = answers.iter().map(|(path, text)| {
            let place = *places.entry(text).or_insert_with(|| {
                texts.push(text);
                texts.len() - 1
            });
            (path, place)
        });
        let paths: BTreeMap<_, _> = paths.collect();
        Ok((page::html(&json!({ "generations": generations, "paths": paths, "texts": texts })), generations.len()))
    }

    fn in_studio<T>(&self, work: impl FnOnce(&mut Studio) -> Result<T>) -> Result<T> {
        let manifest = Folder::open(&self.root, self.options.disk.clone())?.manifest()?;
        let mut held = locked(&self.studio);
        let studio = match held.take().filter(|(known, _)| *known == manifest) {
            Some((_, studio)) => studio,
            None => Studio::open(&self.root, &self.options)?,
        };
        work(&mut held.insert((manifest, studio)).1)
    }

    fn refreshed(&self) -> Result<MutexGuard<'_, Option<Ledger>>> {
        let mut held = locked(&self.ledger);
        let known = held.take();
        let Ok(folder) = Folder::open(&self.root, self.options.disk.clone()) else { return Ok(held) };
        let manifest = folder.manifest()?;
        let is_starting = folder.snapshot_generations()?.is_empty() && folder.has_writer();
        let status = (!is_starting).then(|| status(&self.root, &self.options)).transpose()?;
        // The folder may have been removed and used again, or cut back by a resume.
        let reached = status.as_ref().map(|status| status.last_generation);
        let known = known.filter(|known| known.manifest == manifest && known.last() <= reached);
        let (mut timeline, records) = known
            .map_or_else(|| (Timeline::default(), Records::new(folder.clone())), |old| (old.timeline, old.records));
        if let Some(reached) = reached {
            folder
                .history_after(timeline.latest.as_ref().map(|step| step.counts), reached, |step| timeline.push(step))?;
        }
        *held = Some(Ledger { folder, manifest, timeline, records, status });
        Ok(held)
    }
}

impl Ledger {
    fn last(&self) -> Option<u64> {
        self.timeline.spans.last().map(|span| span.last)
    }

    fn frame(&mut self, generation: u64) -> Result<Option<Frame>> {
        let (mut so_far, counts) = self.timeline.before(generation);
        let mut last = None;
        self.folder.history_after(counts, generation, |step| so_far.add(last.insert(step)))?;
        let Some(step) = last.filter(|step| step.counts.generations == generation) else { return Ok(None) };
        Ok(Some(Frame {
            step,
            validation_loss: so_far.validation_loss.map(|[.., last]| last),
            tallies: so_far.tallies,
            population: self.records.population(generation, self.timeline.stage_start(generation))?,
        }))
    }
}

/// The roster, and the newest generation's row of the history.
pub fn latest_step(root: &Path, options: &Options) -> Result<(Vec<String>, Option<Step>)> {
    let folder = Folder::open(root, options.disk.clone())?;
    let mut latest = None;
    folder.history_after(None, u64::MAX, |step| latest = Some(step))?;
    Ok((folder.manifest()?.roster, latest))
}

/// What the page shows of a scenario. It is not parsed whole, since it may name another program's sub-algorithms.
fn settings(era: &Era, roster: &[String]) -> serde_json::Value {
    fn part<T: DeserializeOwned + Default>(table: &toml::Table, key: &str) -> T {
        table.get(key).and_then(|part| part.clone().try_into().ok()).unwrap_or_default()
    }
    let table = &era.scenario.parse().unwrap_or_default();
    let objective: Objective = part(table, "objective");
    let scenario =
        Scenario { population: part(table, "population"), portfolio: part(table, "portfolio"), ..Scenario::default() };
    let floors: BTreeMap<_, _> = scenario.portfolio.members.iter().zip(scenario.floors()).collect();
    let floor = |name| floors.get(name).map_or(0.0, |&floor| floor as f64 / scenario.population as f64);
    json!({
        "after": era.after,
        "floors": roster.iter().map(floor).collect::<Vec<_>>(),
        "loss": objective.loss,
        "size": objective.size,
    })
}
