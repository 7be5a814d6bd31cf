//! A study's records laid over its design: the tidy CSV, and the scores of one metric.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Design, Ledger, Measures, Record, Records, Scores,
    design::Place,
    ledger::{replace, unwritable},
    stats::mean,
};
use crate::{Result, data::inert};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// Test macro F1 or R², or the table's own metric
    Score,
    /// 1 − macro F1, or the mean squared error of a target scaled to [0, 1], or the error in the table's own metric
    Error,
    /// The same on the training rows
    TrainingError,
    /// Test error less training error
    Gap,
    /// Parameters
    Size,
    /// Of the whole front, by test score and size
    Hypervolume,
    /// Seconds
    Time,
}

impl Metric {
    /// In `results.csv`.
    pub fn column(self) -> &'static str {
        match self {
            Self::Score => "score",
            Self::Error => "error",
            Self::TrainingError => "training_error",
            Self::Gap => "gap",
            Self::Size => "parameters",
            Self::Hypervolume => "hypervolume",
            Self::Time => "seconds",
        }
    }

    pub fn higher_is_better(self) -> bool {
        matches!(self, Self::Score | Self::Hypervolume)
    }

    pub fn of(self, run: &Measures) -> f64 {
        match self {
            Self::Score => run.score,
            Self::Error => run.error,
            Self::TrainingError => run.training_error,
            Self::Gap => run.error - run.training_error,
            Self::Size => run.parameters as f64,
            Self::Hypervolume => run.hypervolume,
            Self::Time => run.seconds,
        }
    }
}

type Column = (&'static str, fn(&Measures) -> String);

fn optional(value: Option<f64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

const COLUMNS: &[Column] = &[
    ("score", |run| run.score.to_string()),
    ("error", |run| run.error.to_string()),
    ("training_error", |run| run.training_error.to_string()),
    ("gap", |run| Metric::Gap.of(run).to_string()),
    ("validation_score", |run| optional(run.validation_score)),
    ("score_picked_on_test", |run| run.score_picked_on_test.to_string()),
    ("hypervolume", |run| run.hypervolume.to_string()),
    ("parameters", |run| run.parameters.to_string()),
    ("widths", |run| format!("{:?}", run.widths)),
    ("generations", |run| run.generations.to_string()),
    ("evaluations", |run| run.evaluations.to_string()),
    ("rows_scored", |run| run.rows_scored.to_string()),
    ("predicted_saving", |run| optional(run.predicted_saving)),
    ("measured_saving", |run| optional(run.measured_saving)),
    ("stop_reason", |run| run.stop_reason.to_string()),
    ("digest", |run| run.digest.clone()),
    ("seconds", |run| run.seconds.to_string()),
];

pub struct Results {
    pub design: Design,
    pub records: Records,
    pub places: Vec<Place>,
}

impl Results {
    pub fn read(ledger: &Ledger) -> Result<Self> {
        Self::of(ledger.design()?, ledger)
    }

    fn of(design: Design, ledger: &Ledger) -> Result<Self> {
        Ok(Self { places: design.places(), design, records: ledger.records()? })
    }

    /// Keeps the results of a design that is about to be replaced, if it has any. After an upgrade, no plan may be
    /// able to name them again.
    pub fn set_aside(earlier: Design, ledger: &Ledger) -> Result<Option<PathBuf>> {
        let results = Self::of(earlier, ledger)?;
        let ids: Vec<u8> = results.runs().flat_map(|(place, _)| place.id.to_le_bytes()).collect();
        if ids.is_empty() {
            return Ok(None);
        }
        let folder = ledger.root().join("superseded");
        fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
        let path = folder.join(format!("results-{:016x}.csv", xxh3_64(&ids)));
        results.write(&path)?;
        Ok(Some(path))
    }

    /// Writes `results.csv`, and again if another shard has recorded more meanwhile, so the last one to end has it all.
    pub fn publish(ledger: &Ledger) -> Result<(Self, PathBuf)> {
        let path = ledger.root().join("results.csv");
        loop {
            let size = ledger.size()?;
            let results = Self::read(ledger)?;
            results.write(&path)?;
            let now = ledger.size()?;
            // Records that are still to come have a shard of their own to publish them.
            if now == size || !Self::read(ledger)?.has_ended() {
                return Ok((results, path));
            }
        }
    }

    fn has_ended(&self) -> bool {
        self.places.iter().all(|place| self.records.0.contains_key(&place.id))
    }

    /// The runs that have succeeded.
    pub fn runs(&self) -> impl Iterator<Item = (&Place, &Measures)> {
        self.places.iter().filter_map(|place| Some((place, self.records.measures(place.id)?)))
    }

    pub fn failures(&self) -> impl Iterator<Item = (&Place, &str)> {
        self.places.iter().filter_map(|place| match self.records.0.get(&place.id)? {
            Record::Failed(cause) => Some((place, cause.as_str())),
            Record::Done(_) => None,
        })
    }

    /// The runs by table and method.
    pub fn cells(&self) -> Vec<Vec<Vec<&Measures>>> {
        let mut cells = vec![vec![Vec::new(); self.design.methods.len()]; self.design.tables.len()];
        self.runs().for_each(|(place, run)| cells[place.table][place.method].push(run));
        cells
    }

    /// The sub-algorithms of some runs of one method on one table, each with its mean superiority.
    pub fn superiority(runs: &[&Measures]) -> Vec<(String, f64)> {
        let runs: Vec<_> = runs.iter().filter(|run| !run.members.is_empty()).collect();
        let of = |member: usize| {
            mean(&runs.iter().filter_map(|run| Some(run.members.get(member)?.superiority.into())).collect::<Vec<_>>())
        };
        let members = runs.first().into_iter().flat_map(|run| run.members.iter().enumerate());
        members.map(|(place, member)| (member.name.clone(), of(place))).collect()
    }

    pub fn scores(&self, metric: Metric) -> Scores {
        let Design { tables, methods, seeds, .. } = &self.design;
        let mut scores = Scores::new(metric);
        scores.methods = methods.iter().map(|method| method.name.clone()).collect();
        for (place, method) in methods.iter().enumerate() {
            for (key, level) in &method.factors {
                scores.factors.push((format!("{} {key}", method.family), level.clone(), place));
            }
        }
        let mut values = vec![vec![vec![0.0; seeds.len()]; methods.len()]; tables.len()];
        for (seed, places) in self.places.chunk_by(|a, b| a.seed == b.seed).enumerate().take(seeds.len()) {
            for place in places {
                let value = self.records.measures(place.id).map_or(f64::NAN, |run| metric.of(run));
                values[place.table][place.method][seed] += value / tables[place.table].folds as f64;
            }
        }
        for (table, values) in tables.iter().zip(values) {
            scores.add(table.name.clone(), seeds.iter().map(u64::to_string).collect(), values);
        }
        scores
    }

    /// One row for each run of the design, whether it has been made or not.
    fn write(&self, path: &Path) -> Result<()> {
        let Design { tables, methods, .. } = &self.design;
        let mut factors = Vec::new();
        for (key, _) in methods.iter().flat_map(|method| &method.factors) {
            if !factors.contains(&key) {
                factors.push(key);
            }
        }
        let mut csv = csv::Writer::from_writer(Vec::new());
        let mut row = |cells: Vec<String>| csv.write_record(cells).expect("memory takes every row");
        let titles = ["dataset", "method", "seed", "fold", "run", "status", "scenario"].into_iter().map(String::from);
        let measured = COLUMNS.iter().map(|column| column.0).chain(["failure"]).map(String::from);
        row(titles.chain(factors.iter().map(|key| format!("set.{key}"))).chain(measured).collect());

        let mut places = self.places.clone();
        places.sort_by_key(|place| (place.table, place.method));
        for Place { table, method, seed, fold, id } in places {
            let method = &methods[method];
            let text = |text: &str| inert(text).into_owned();
            let (status, run, failure) = match self.records.0.get(&id) {
                Some(Record::Done(run)) => ("done", Some(run), ""),
                Some(Record::Failed(cause)) => ("failed", None, cause.as_str()),
                None => ("missing", None, ""),
            };
            let mut cells = vec![text(&tables[table].name), text(&method.name), seed.to_string(), fold.to_string()];
            cells.extend([Ledger::label(id), status.into(), text(&method.scenario)]);
            let level =
                |key: &&String| method.factors.iter().rfind(|factor| factor.0 == **key).map(|factor| text(&factor.1));
            cells.extend(factors.iter().map(|key| level(key).unwrap_or_default()));
            cells.extend(COLUMNS.iter().map(|(_, cell)| run.map(|run| cell(run)).unwrap_or_default()));
            cells.push(text(failure));
            row(cells);
        }
        replace(path, &csv.into_inner().expect("memory takes every row"))
    }
}
