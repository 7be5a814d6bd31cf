//! The quick half of a viewer: what has been read of a run's logs so far.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{GeneLog, Timeline};
use crate::{
    Result,
    engine::{
        Options, Status,
        replay::{Checkpoints, Dot, Records, Tally},
        status,
    },
    search::{Scenario, Step, scenario::Objective},
    store::{Era, Folder, Manifest},
};

pub struct Ledger {
    pub folder: Folder,
    pub manifest: Manifest,
    pub identity: String,
    pub timeline: Timeline,
    pub checkpoints: Checkpoints,
    pub genes: GeneLog,
    records: Records,
    /// Nothing until the first snapshot.
    pub status: Option<Status>,
}

/// What was recorded of one generation.
#[derive(Serialize)]
pub struct Frame {
    step: Step,
    /// The newest up to this generation.
    validation_loss: Option<f32>,
    /// These two are since the run began.
    tallies: Vec<Tally>,
    coordinator: Tally,
    population: Option<Vec<Dot>>,
}

/// Differs between any two runs, also if they have had the same folder or the same settings.
pub fn identity(folder: &Folder, manifest: &Manifest) -> String {
    let whole = json!([manifest, folder.begun_at()]);
    format!("{:016x}", xxh3_64(whole.to_string().as_bytes()))
}

impl Ledger {
    /// Reads what is new since `known`, or all if the folder now holds another run.
    pub fn read(folder: Folder, known: Option<Self>, options: &Options) -> Result<Self> {
        let manifest = folder.manifest()?;
        let identity = identity(&folder, &manifest);
        let is_starting = folder.snapshot_generations()?.is_empty() && folder.has_writer();
        let status = (!is_starting).then(|| status(folder.root(), options)).transpose()?;
        let reached = status.as_ref().map(|status| status.last_generation);
        // A resume may have cut the logs back.
        let known = known.filter(|known| known.identity == identity && known.last() <= reached);
        let mut ledger = known.unwrap_or_else(|| Self {
            records: Records::new(folder.clone()),
            folder,
            manifest,
            identity,
            timeline: Timeline::default(),
            checkpoints: Checkpoints::default(),
            genes: GeneLog::default(),
            status: None,
        });
        ledger.status = status;
        if let Some(reached) = reached {
            let Self { folder, timeline, .. } = &mut ledger;
            let counts = timeline.latest.as_ref().map(|step| step.counts);
            folder.history_after(counts, reached, |step| timeline.push(step))?;
            ledger.checkpoints.update(&ledger.folder)?;
            if ledger.breeds_recipes() {
                ledger.genes.read(&mut ledger.records, reached)?;
            }
        }
        Ok(ledger)
    }

    pub fn last(&self) -> Option<u64> {
        self.timeline.spans.last().map(|span| span.last)
    }

    pub fn breeds_recipes(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.summary.out_of_fold)
    }

    pub fn frame(&mut self, generation: u64) -> Result<Option<Frame>> {
        let (mut so_far, counts) = self.timeline.before(generation);
        let mut last = None;
        self.folder.history_after(counts, generation, |step| so_far.add(last.insert(step)))?;
        let Some(step) = last.filter(|step| step.counts.generations == generation) else { return Ok(None) };
        // A recipe keeps the score that it had at birth.
        let rescored_in = if self.breeds_recipes() { 0 } else { self.timeline.stage_start(generation) };
        Ok(Some(Frame {
            step,
            validation_loss: so_far.validation_loss.map(|[.., last]| last),
            tallies: so_far.period.tallies,
            coordinator: so_far.period.coordinator,
            population: self.records.population(generation, rescored_in)?,
        }))
    }

    /// What the page shows of each era's scenario.
    pub fn eras(&self) -> Vec<Value> {
        self.manifest.eras.iter().map(|era| settings(era, &self.manifest.roster)).collect()
    }
}

fn settings(era: &Era, roster: &[String]) -> Value {
    let objective: Objective = era.part("objective");
    let scenario =
        Scenario { population: era.part("population"), portfolio: era.part("portfolio"), ..Scenario::default() };
    let floors: BTreeMap<_, _> = scenario.portfolio.members.iter().zip(scenario.floors()).collect();
    let floor = |name| floors.get(name).map_or(0.0, |&floor| floor as f64 / scenario.population as f64);
    json!({
        "after": era.after,
        "floors": roster.iter().map(floor).collect::<Vec<_>>(),
        "loss": objective.loss,
        "size": objective.size,
    })
}
