//! A scenario: every choice in a method, as TOML. Each published method is one, not a code path.

mod check;
mod front;
mod leader;
mod migrate;
mod settings;

use std::collections::BTreeMap;

pub use check::{require, require_within};
pub use front::FrontLimits;
pub use leader::{Condition, Leader, Rule, predict};
pub use migrate::{Migrated, RETIRED_METHODS, migrate};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub use settings::*;
use toml::{Table, Value};

use super::{Limits, Registry};
use crate::{Error, Result};

macro_rules! built_in {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../scenarios/", $name, ".toml")))),*] };
}

/// Each name with its commented TOML, whose first line says what it is.
pub const BUILT_IN: &[(&str, &str)] = built_in!(
    "auto",
    "bohta",
    "bohta-p",
    "bohta-i",
    "bohta-enhanced",
    "nsga2",
    "nsde",
    "omopso",
    "sgd",
    "rmsprop",
    "adam",
    "pso",
    "firefly",
    "cuckoo",
    "cma"
);
pub const DEFAULT: &str = "auto";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub population: usize,
    pub policy: Policy,
    pub portfolio: Portfolio,
    pub network: Network,
    pub objective: Objective,
    #[serde(skip_serializing_if = "FrontLimits::is_empty")]
    pub front: FrontLimits,
    pub data: Data,
    pub continuation: Continuation,
    pub recipes: Recipes,
    pub refine: Refine,
    pub stop: Limits,
    pub horizon: Horizon,
    pub journal: Journal,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader: Option<Leader>,
    /// Each sub-algorithm's own table, by its name.
    #[serde(skip)]
    pub methods: Table,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            population: 65,
            policy: Policy::default(),
            portfolio: Portfolio::default(),
            network: Network::default(),
            objective: Objective::default(),
            front: FrontLimits::default(),
            data: Data::default(),
            continuation: Continuation::default(),
            recipes: Recipes::default(),
            refine: Refine::default(),
            stop: Limits { patience: Some(5), ..Limits::default() },
            horizon: Horizon::default(),
            journal: Journal::default(),
            leader: None,
            methods: Table::new(),
        }
    }
}

/// What the search of recipes is called among the revisions.
const RECIPES: &str = "recipes";

/// Nothing if this program lacks that sub-algorithm or part of the search.
pub fn revision_of(method: &str, registry: &Registry) -> Option<u32> {
    if method == RECIPES { Some(super::recipes::REVISION) } else { registry.revision(method) }
}

pub fn built_in(name: &str) -> Result<&'static str> {
    BUILT_IN.iter().find(|scenario| scenario.0 == name).map(|scenario| scenario.1).ok_or_else(|| {
        let names: Vec<_> = BUILT_IN.iter().map(|scenario| scenario.0).collect();
        Error::input(format!("there is no scenario \"{name}\""), format!("The built-in ones are {}.", names.join(", ")))
    })
}

impl Scenario {
    /// A built-in scenario with some `KEY=VALUE` changes.
    pub fn named(name: &str, changes: &[&str]) -> Result<Self> {
        Self::parse(built_in(name)?, changes, &Registry::default())
    }

    /// Reads and checks a scenario's text, after applying each `KEY=VALUE` of `changes`.
    pub fn parse(text: &str, changes: &[impl AsRef<str>], registry: &Registry) -> Result<Self> {
        let mut table: Table = text.parse().map_err(|error: toml::de::Error| {
            Error::input(
                format!("the scenario is not valid TOML: {}", error.to_string().trim_end()),
                "Correct that line.",
            )
        })?;
        // Asking for a number of stages is asking for fixed ones.
        let growth = table.get_mut("continuation").and_then(|continuation| continuation.get_mut("growth"));
        if let Some(growth) = growth.filter(|growth| growth.as_str() == Some("adaptive"))
            && changes.iter().any(|change| change.as_ref().trim_start().starts_with("continuation.stages"))
        {
            *growth = "linear".into();
        }
        for change in changes {
            apply(&mut table, change.as_ref())?;
        }
        migrate::refuse_retired(&table)?;
        let members = table.get("portfolio").and_then(|portfolio| portfolio.get("members")?.as_array().cloned());
        for member in members.iter().flatten().filter_map(Value::as_str) {
            registry.get(member)?;
        }
        let methods = registry.names().into_iter().filter_map(|name| table.remove_entry(name)).collect();
        Self { methods, ..parse_table(table.into(), "")? }.checked(registry)
    }

    /// Refuses what makes no sense, and writes out the members' defaults, so that a stored run never
    /// depends on the defaults of a later release.
    pub fn checked(mut self, registry: &Registry) -> Result<Self> {
        self.check()?;
        for name in self.portfolio.members.iter().chain(self.methods.keys()).cloned().collect::<Vec<_>>() {
            let table = (registry.get(&name)?.resolve)(&self)?;
            self.methods.insert(name, table.into());
        }
        Ok(self)
    }

    pub fn to_table(&self) -> Table {
        let mut table = Table::try_from(self).expect("a checked scenario is plain data");
        table.extend(self.methods.clone());
        table
    }

    /// The dotted keys whose values differ.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        fn walk(path: &str, tables: [&Table; 2], keys: &mut Vec<String>) {
            for key in tables[0].keys().chain(tables[1].keys().filter(|key| !tables[0].contains_key(*key))) {
                match tables.map(|table| table.get(key)) {
                    [Some(Value::Table(a)), Some(Value::Table(b))] => walk(&format!("{path}{key}."), [a, b], keys),
                    [a, b] => keys.extend((a != b).then(|| format!("{path}{key}"))),
                }
            }
        }
        let mut keys = Vec::new();
        walk("", [&self.to_table(), &other.to_table()], &mut keys);
        keys
    }

    /// Replaces the stopping rule, unless `limits` is empty.
    pub fn limited(self, limits: Limits) -> Self {
        if limits == Limits::default() { self } else { Self { stop: limits, ..self } }
    }

    /// Takes a horizon from the stopping rule, unless the scenario has its own.
    pub fn fix_horizon(&mut self) {
        if self.horizon == Horizon::default() {
            let generations = self.stop.generations.unwrap_or(Horizon::DEFAULT_GENERATIONS);
            let evaluations = self.stop.evaluations;
            self.horizon = Horizon { generations: evaluations.is_none().then_some(generations), evaluations };
        }
    }

    /// Whether the journal has each new genome. A recipe is a few numbers, and is what a user studies.
    pub fn keeps_genomes(&self) -> bool {
        self.journal.genomes || self.policy.candidates == Candidates::Recipes
    }

    /// Each sub-algorithm and part of the search that it names, with the revision that this program has of it.
    pub fn revisions(&self, registry: &Registry) -> BTreeMap<String, u32> {
        let recipes = (self.policy.candidates == Candidates::Recipes).then_some(RECIPES);
        let names = self.portfolio.members.iter().map(String::as_str).chain(recipes);
        names.filter_map(|name| Some((name.to_owned(), revision_of(name, registry)?))).collect()
    }

    /// The fewest offspring that each member of the portfolio gets.
    pub fn floors(&self) -> Vec<usize> {
        let floor = |member: &String| (self.portfolio.floor.of(member) * self.population as f64 + 1e-9) as usize;
        self.portfolio.members.iter().map(floor).collect()
    }
}

/// Sets one dotted key. A value that is not TOML is text, so that `30s` and `tanh` need no quotes.
fn apply(table: &mut Table, change: &str) -> Result<()> {
    let refuse =
        |why: &str| Error::input(format!("--set {change}: {why}"), "Write KEY=VALUE, such as portfolio.floor=0.1.");
    let (key, text) = change.split_once('=').ok_or_else(|| refuse("there is no ="))?;
    let mut table = table;
    let mut path = key.split('.').map(str::trim);
    let last = path.next_back().unwrap_or_default();
    for part in path {
        let inner = table.entry(part).or_insert_with(|| Table::new().into());
        table = inner.as_table_mut().ok_or_else(|| refuse(&format!("{part} is a single value, so set it whole")))?;
    }
    let text = text.trim();
    let word = |word: &str| Value::from(word.trim());
    // A shell strips the quotes from ["nsga2", "nsde"].
    let words =
        text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).map(|list| list.split(',').map(word).collect());
    table.insert(last.into(), text.parse().unwrap_or_else(|_| words.map_or_else(|| word(text), Value::Array)));
    Ok(())
}

/// Reads the table called `name`, and names the key of any mistake in it.
pub(super) fn parse_table<T: DeserializeOwned>(table: Value, name: &str) -> Result<T> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let key = format!("{name}.{}", error.path());
        Error::input(
            format!("scenario key {}: {}", key.trim_matches('.'), error.inner().message()),
            "Correct the key or its value. `bohta scenario NAME` prints a scenario with its keys explained.",
        )
    })
}
