//! Runs side by side: their results, the settings that differ, and whether replicates can tell those from luck.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    Error, Result,
    engine::{Condition, Options, Status, status, summary::Member},
    search::Metric,
    store::{Folder, Manifest, Origin},
    study::stats::{Spread, mean, paired_t, welch_t},
};

type Settings = BTreeMap<String, String>;

/// What `bohta compare RUN RUN... --json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct RunComparison {
    pub runs: Vec<ComparedRun>,
    /// Those that are not the same in all runs.
    pub settings: Vec<Setting>,
    /// Runs that differ in nothing but their seeds, in the order of each group's first run.
    pub groups: Vec<Group>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ComparedRun {
    pub name: String,
    pub origin: Option<Origin>,
    /// The one that its newest generations draw on.
    pub seed: u64,
    /// Its place among the groups.
    pub group: usize,
    pub state: Condition,
    /// These and the members are as of its newest snapshot.
    pub generations: u64,
    pub evaluations: u64,
    pub seconds: f64,
    pub metric: Metric,
    pub best: Member,
    pub chosen: Member,
}

#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    pub key: String,
    /// One for each run. Nothing where it has no such key.
    pub values: Vec<Option<String>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// The runs that count. One that only repeats another's bits is left out.
    pub runs: Vec<String>,
    /// These two are of `best`.
    pub validation_loss: Option<Sample>,
    pub test_score: Option<Sample>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Sample {
    #[serde(flatten)]
    pub spread: Spread,
    /// Its mean less the first group's, if the two measure the same.
    pub difference: Option<f64>,
    /// By a paired t-test if both groups have the same seeds, and else by Welch's. It takes two runs in each.
    pub p: Option<f64>,
    pub is_paired: bool,
}

/// The keys that change nothing that a generation computes.
fn is_housekeeping(key: &str) -> bool {
    key.starts_with("stop.") || key.starts_with("journal.")
}

struct Entry {
    name: String,
    manifest: Manifest,
    status: Status,
}

impl Entry {
    fn settings(&self) -> Settings {
        let summary = &self.status.summary;
        let own = [
            ("table", summary.table.clone()),
            ("target", summary.target.clone()),
            ("scenario", summary.scenario.clone()),
            ("seed", self.manifest.last_seed().to_string()),
        ];
        self.manifest.last_era().settings().into_iter().chain(own.map(|(key, value)| (key.into(), value))).collect()
    }

    /// Each change in what it computes by, with the generation after which it holds.
    fn course(&self) -> Vec<(u64, Settings)> {
        let computing = |settings: Settings| settings.into_iter().filter(|(key, _)| !is_housekeeping(key)).collect();
        let mut course: Vec<(u64, Settings)> =
            self.manifest.eras.iter().map(|era| (era.after, computing(era.settings()))).collect();
        course.dedup_by(|later, earlier| later.1 == earlier.1);
        course
    }

    fn measures_like(&self, other: &Self) -> bool {
        let own = &self.status.summary;
        let other = &other.status.summary;
        own.table == other.table && own.target == other.target && own.metric() == other.metric()
    }

    /// Out of fold and on validation rows, the losses are of other rows and weigh the classes otherwise.
    fn validates_like(&self, other: &Self) -> bool {
        self.measures_like(other) && self.status.summary.out_of_fold == other.status.summary.out_of_fold
    }

    fn replicates(&self, other: &Self) -> bool {
        let has_ended = |entry: &Self| entry.status.state == Condition::Finished;
        let is_as_long = self.status.summary.generations == other.status.summary.generations
            || (self.status.limits == other.status.limits && has_ended(self) && has_ended(other));
        self.measures_like(other) && is_as_long && self.course() == other.course()
    }

    fn best(&self) -> &Member {
        &self.status.summary.front[self.status.summary.best]
    }
}

impl RunComparison {
    /// Reads only what the runs have saved, so they may be live.
    pub fn new(roots: &[PathBuf], options: &Options) -> Result<Self> {
        if roots.is_empty() {
            return Err(Error::input("there are no runs to compare", "Give the folders of two or more."));
        }
        let read = |(root, name): (&PathBuf, String)| {
            let manifest = Folder::open(root, options.disk.clone())?.manifest()?;
            Ok(Entry { name, manifest, status: status(root, options)? })
        };
        let entries: Vec<_> = roots.iter().zip(names(roots)).map(read).collect::<Result<_>>()?;
        let mut warnings = caveats(&entries);
        let mut groups: Vec<Vec<&Entry>> = Vec::new();
        let mut runs = Vec::new();
        for entry in &entries {
            let group = groups.iter().position(|group| entry.replicates(group[0])).unwrap_or(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            let digest = &entry.status.summary.digest;
            match groups[group].iter().find(|other| other.status.summary.digest == *digest) {
                Some(twin) => {
                    warnings.push(format!("{} equals {} bit for bit, and counts once.", entry.name, twin.name))
                }
                None => groups[group].push(entry),
            }
            runs.push(ComparedRun::of(entry, group));
        }
        if groups.len() > 1 && groups.iter().any(|group| group.len() < 2) {
            let advice =
                "One run of a setting cannot tell a difference from luck. `bohta fork --seed` makes replicates.";
            warnings.push(advice.into());
        }
        let groups = groups.iter().map(|group| Group::of(group, &groups[0])).collect();
        Ok(Self { runs, settings: differing(&entries), groups, warnings })
    }
}

impl ComparedRun {
    fn of(entry: &Entry, group: usize) -> Self {
        let summary = &entry.status.summary;
        Self {
            name: entry.name.clone(),
            origin: entry.manifest.origin.clone(),
            seed: entry.manifest.last_seed(),
            group,
            state: entry.status.state,
            generations: summary.generations,
            evaluations: summary.evaluations,
            seconds: summary.seconds,
            metric: summary.metric(),
            best: entry.best().clone(),
            chosen: summary.front[summary.chosen].clone(),
        }
    }
}

impl Group {
    fn of(own: &[&Entry], first: &[&Entry]) -> Self {
        let is_other = !std::ptr::eq(own[0], first[0]);
        let losses_compare = is_other && own[0].validates_like(first[0]);
        let scores_compare = is_other && own[0].measures_like(first[0]);
        Self {
            runs: own.iter().map(|entry| entry.name.clone()).collect(),
            validation_loss: Sample::of(own, losses_compare.then_some(first), |best| best.scores.validation_loss),
            test_score: Sample::of(own, scores_compare.then_some(first), |best| best.scores.test_score),
        }
    }
}

impl Sample {
    fn of(own: &[&Entry], against: Option<&[&Entry]>, measure: impl Fn(&Member) -> Option<f64>) -> Option<Self> {
        let by_seed = |group: &[&Entry]| -> Option<(Vec<_>, Vec<f64>)> {
            let mut group = group.to_vec();
            let seeds = |entry: &Entry| [entry.manifest.seed, entry.manifest.last_seed()];
            group.sort_by_key(|entry| seeds(entry));
            group.into_iter().map(|entry| Some((seeds(entry), measure(entry.best())?))).collect()
        };
        let (seeds, values) = by_seed(own)?;
        let mut sample = Self { spread: Spread::of(&values)?, difference: None, p: None, is_paired: false };
        if let Some((other_seeds, others)) = against.and_then(by_seed) {
            sample.difference = Some(mean(&values) - mean(&others));
            sample.is_paired = seeds == other_seeds;
            let test = match sample.is_paired {
                true => paired_t(&values.iter().zip(&others).map(|(own, other)| own - other).collect::<Vec<_>>()),
                false => welch_t(&values, &others),
            };
            sample.p = test.map(|test| test.p);
        }
        Some(sample)
    }
}

fn differing(entries: &[Entry]) -> Vec<Setting> {
    let all: Vec<_> = entries.iter().map(Entry::settings).collect();
    let keys: BTreeSet<_> = all.iter().flat_map(Settings::keys).collect();
    let setting =
        |key: &String| Setting { key: key.clone(), values: all.iter().map(|own| own.get(key).cloned()).collect() };
    let differs = |setting: &Setting| setting.values.iter().any(|value| *value != setting.values[0]);
    keys.into_iter().map(setting).filter(differs).collect()
}

/// Whatever makes the figures of two runs less alike than they look.
fn caveats(entries: &[Entry]) -> Vec<String> {
    let first = &entries[0];
    let mut warnings = Vec::new();
    let mut warn = |is_so: &dyn Fn(&Entry) -> bool, words: &str| {
        let names: Vec<_> = entries.iter().filter(|entry| is_so(entry)).map(|entry| &*entry.name).collect();
        warnings.extend((!names.is_empty()).then(|| format!("{}: {words}", names.join(", "))));
    };
    let name = &first.name;
    warn(&|entry| !entry.measures_like(first), &format!("another table, target or metric than {name}."));
    warn(
        &|entry| entry.measures_like(first) && !entry.validates_like(first),
        &format!("validated in another way than {name}, so compare only the test scores."),
    );
    warn(
        &|entry| entry.measures_like(first) && entry.manifest.seed != first.manifest.seed,
        &format!("trained with another seed than {name}, which also picks the held-out rows."),
    );
    warn(&|entry| entry.status.state != Condition::Finished, "not finished, so these are the figures last saved.");
    warnings
}

/// As much of the end of each path as tells it from the others.
fn names(roots: &[PathBuf]) -> Vec<String> {
    let roots: Vec<_> = roots.iter().map(|root| root.canonicalize().unwrap_or_else(|_| root.clone())).collect();
    let end = |root: &Path, parts: usize| -> PathBuf {
        root.iter().skip(root.iter().count().saturating_sub(parts)).collect()
    };
    let name = |root: &PathBuf| {
        let is_own = |&parts: &usize| roots.iter().all(|other| other == root || end(other, parts) != end(root, parts));
        end(root, (1..root.iter().count()).find(is_own).unwrap_or(usize::MAX)).display().to_string()
    };
    roots.iter().map(name).collect()
}
