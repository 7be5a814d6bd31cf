//! From a plan to its checked list of jobs.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    job::{Job, Setting, Subject, run_id},
    plan::{Method, MethodEntry, PlanFile, Seeds, changes, entries},
    tables::{TableEntry, resolve},
};
use crate::{
    Error, Result,
    data::{MetaFeatures, Roles},
    engine::Source,
    memory::free_memory,
    search::{Limits, Metric, Registry, scenario::require},
};

const MOST_RUNS: usize = 10_000_000;

/// What a study is to hold, as its folder stores it. Its results can be read without the plan or the tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    pub name: String,
    pub seeds: Vec<u64>,
    pub methods: Vec<Method>,
    pub tables: Vec<Sheet>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    pub name: String,
    /// A hash of the file, which several tasks may share.
    pub file_hash: u64,
    /// 1 is a hold-out split.
    pub folds: usize,
    pub features: MetaFeatures,
    /// For each method, a hash of the table and all its settings.
    pub settings: Vec<u64>,
}

/// Where a run stands in a [`Design`].
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub table: usize,
    pub method: usize,
    pub seed: u64,
    pub fold: usize,
    pub id: u64,
}

impl Design {
    /// Seed by seed, so that an unfinished study can be compared as far as it has got.
    pub fn places(&self) -> Vec<Place> {
        let mut places = Vec::new();
        for &seed in &self.seeds {
            for (table, sheet) in self.tables.iter().enumerate() {
                for (method, &setting) in sheet.settings.iter().enumerate() {
                    let place = |fold| Place { table, method, seed, fold, id: run_id(setting, seed, fold) };
                    places.extend((0..sheet.folds).map(place));
                }
            }
        }
        places
    }

    /// A sentence for each kind of change that puts earlier results out of use.
    pub fn changes_from(&self, earlier: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        let mut changed = BTreeSet::new();
        for old in &earlier.tables {
            let Some(new) = self.tables.iter().find(|table| table.name == old.name) else { continue };
            if new.file_hash != old.file_hash {
                changes.push(format!("The table {:?} has changed, so its earlier results no longer count.", old.name));
                continue;
            }
            let stale =
                earlier.methods.iter().zip(&old.settings).filter(|(_, setting)| !new.settings.contains(setting));
            changed.extend(
                stale
                    .map(|(method, _)| &method.name)
                    .filter(|&name| self.methods.iter().any(|method| method.name == *name)),
            );
        }
        if !changed.is_empty() {
            changes.push(format!("The settings or the engine behind {changed:?} have changed, so the earlier results concerned no longer count."));
        }
        changes
    }
}

/// What the command line changes in a plan.
#[derive(Clone, Debug, Default)]
pub struct Narrowing {
    pub manifest: Option<PathBuf>,
    pub tables: Vec<String>,
    /// Names of entries under `methods`.
    pub methods: Vec<String>,
    pub seeds: Option<u32>,
}

pub struct Study {
    pub design: Design,
    pub keep_runs: bool,
    /// By table and method.
    settings: Vec<Vec<Arc<Setting>>>,
}

/// A method before it meets a table.
struct Variant<'a> {
    entry: &'a MethodEntry,
    source: Arc<Source>,
    /// The run whose recipes it starts from.
    from: Option<PathBuf>,
    method: Method,
    changes: Vec<String>,
}

impl Study {
    /// Reads a plan and all its tables, and checks every setting against every table.
    pub fn read(path: &Path, narrowing: &Narrowing, registry: &Registry) -> Result<Self> {
        let plan = PlanFile::read(path)?;
        Self::check(&plan, path, narrowing, registry).map_err(|error| error.within(path.display()))
    }

    fn check(plan: &PlanFile, path: &Path, narrowing: &Narrowing, registry: &Registry) -> Result<Self> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let manifest =
            narrowing.manifest.clone().or_else(|| plan.manifest.as_ref().map(|manifest| folder.join(manifest)));
        let mut tables: Vec<TableEntry> = entries(&plan.tables, "tables", "name")?;
        let named: Vec<_> = tables.iter().map(|table| table.name.clone()).collect();
        // A table that is not asked for need not be there.
        if narrowing.tables.iter().all(|name| named.contains(name)) {
            tables.retain(|table| narrowing.tables.is_empty() || narrowing.tables.contains(&table.name));
        }
        let tables = resolve(tables, manifest.as_deref(), folder)?;
        let methods: Vec<MethodEntry> = entries(&plan.methods, "methods", "scenario")?;
        for name in methods.iter().flat_map(|method| method.on.keys()) {
            let is_known = named.contains(name) || tables.iter().any(|table| table.name == *name);
            require(is_known, format!("`on` names {name:?}, which is not one of the tables"), "Correct the name.")?;
        }
        let tables = narrowed(tables, "table", &narrowing.tables, |table| table.name.clone())?;
        let methods = narrowed(methods, "method", &narrowing.methods, MethodEntry::family)?;
        let variants = variants(&methods, folder)?;
        distinct("table", tables.iter().map(|table| &table.name))?;
        distinct("method", variants.iter().map(|variant| &variant.method.name))?;

        let folds = |table: &TableEntry| table.folds.or(plan.folds).unwrap_or(1);
        let each_seed = tables.iter().map(folds).fold(0, usize::saturating_add).saturating_mul(variants.len());
        let seeds = seeds(narrowing.seeds.map(Seeds::Count).as_ref().unwrap_or(&plan.seeds), each_seed)?;
        let mut sheets = Vec::new();
        let mut settings = Vec::new();
        for table in &tables {
            let (sheet, own) = check_table(plan, table, folds(table), seeds[0], &variants, registry)
                .map_err(|error| error.within(format!("table {:?}", table.name)))?;
            sheets.push(sheet);
            settings.push(own);
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        let methods = variants.into_iter().map(|variant| variant.method).collect();
        Ok(Self { design: Design { name, seeds, methods, tables: sheets }, keep_runs: plan.keep_runs, settings })
    }

    /// Runs that two methods have in common come once.
    pub fn jobs(&self) -> Vec<Job> {
        let mut seen = BTreeSet::new();
        let places = self.design.places().into_iter().filter(|place| seen.insert(place.id));
        places
            .map(|at| Job { setting: self.settings[at.table][at.method].clone(), seed: at.seed, fold: at.fold })
            .collect()
    }
}

fn narrowed<T>(mut all: Vec<T>, kind: &str, wanted: &[String], name: impl Fn(&T) -> String) -> Result<Vec<T>> {
    let names: Vec<_> = all.iter().map(&name).collect();
    if let Some(stranger) = wanted.iter().find(|wanted| !names.contains(wanted)) {
        return Err(Error::input(format!("it has no {kind} {stranger:?}"), format!("It has {}.", names.join(", "))));
    }
    all.retain(|one| wanted.is_empty() || wanted.contains(&name(one)));
    Ok(all)
}

fn distinct<T: Ord + std::fmt::Debug>(kind: &str, all: impl Iterator<Item = T>) -> Result<()> {
    let mut seen = BTreeSet::new();
    for one in all {
        if let Some(twin) = seen.replace(one) {
            return Err(Error::input(
                format!("the {kind} {twin:?} comes twice"),
                "Remove one, or give it another `name`.",
            ));
        }
    }
    require(!seen.is_empty(), format!("it has no {kind}s"), "Give at least one.")
}

fn seeds(seeds: &Seeds, runs_each: usize) -> Result<Vec<u64>> {
    let count = match seeds {
        Seeds::Count(count) => *count as usize,
        Seeds::These(seeds) => seeds.len(),
    };
    require(
        count.saturating_mul(runs_each.max(1)) <= MOST_RUNS,
        format!("it has over {MOST_RUNS} runs"),
        "Divide it into several.",
    )?;
    let seeds = if let Seeds::These(seeds) = seeds { seeds.clone() } else { (0..count as u64).collect() };
    distinct("seed", seeds.iter())?;
    Ok(seeds)
}

fn variants<'a>(entries: &'a [MethodEntry], folder: &Path) -> Result<Vec<Variant<'a>>> {
    let mut variants = Vec::new();
    for entry in entries {
        let within = |error: Error| error.within(format!("method {:?}", entry.family()));
        let source = Arc::new(Source::read(&entry.scenario, folder).map_err(within)?);
        let from = entry.from.as_ref().map(|run| folder.join(run));
        let methods = entry.methods().map_err(within)?.into_iter();
        variants.extend(methods.map(|(method, changes)| Variant {
            entry,
            source: source.clone(),
            from: from.clone(),
            method,
            changes,
        }));
    }
    Ok(variants)
}

fn check_table(
    plan: &PlanFile,
    table: &TableEntry,
    folds: usize,
    seed: u64,
    variants: &[Variant<'_>],
    registry: &Registry,
) -> Result<(Sheet, Vec<Arc<Setting>>)> {
    let TableEntry { name, file, .. } = table.clone();
    let test_fraction = if folds > 1 { 0.0 } else { plan.test_fraction.unwrap_or(Roles::default().test_fraction) };
    require(
        folds > 1 || (folds == 1 && test_fraction > 0.0),
        "it would have no test rows",
        "Raise folds or test_fraction.",
    )?;
    let roles = table.roles(test_fraction);
    let subject = Arc::new(Subject::open(&name, &file.unwrap_or_default(), &table.reading()?, roles, folds)?);

    let memory = free_memory();
    let check = |variant: &Variant<'_>| {
        let Variant { entry, source, from, method, .. } = variant;
        let own = entry.on.get(&name).map(changes).unwrap_or_default();
        let metric = table.metric.map(Metric::setting).into_iter().collect();
        let all = [plan.changes(), changes(&table.set), metric, entry.fixed(), own, variant.changes.clone()].concat();
        let budget: Limits = entry.budget.unwrap_or(plan.budget);
        let scenario = source.parse(&all, registry)?.limited(budget);
        let scenario =
            from.iter().try_fold(scenario, |scenario, run| scenario.starting_from(run))?.checked(registry)?;
        require(scenario.stop != Limits::default(), "it would never stop", "Give the plan a [budget].")?;
        let job = Job { setting: Setting::new(&subject, &method.name, scenario, plan.member, registry), seed, fold: 0 };
        job.check(registry, memory)?;
        Ok(job.setting)
    };
    let checked = variants.iter().map(|variant| {
        check(variant).map_err(|error: Error| error.within(format!("method {:?}", variant.method.name)))
    });
    let settings: Vec<_> = checked.collect::<Result<_>>()?;
    require(
        settings.windows(2).all(|pair| pair[0].metric() == pair[1].metric()),
        "its methods have different values of objective.metric, so their scores could not be compared",
        "Give the table one `metric`, and take that key out of the methods.",
    )?;
    let features = MetaFeatures::of(&subject.whole()?.0);
    let hashes = settings.iter().map(|setting| setting.hash).collect();
    Ok((Sheet { name, file_hash: subject.file_hash(), folds, features, settings: hashes }, settings))
}
