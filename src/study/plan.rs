//! A plan file, and the methods that its grids stand for.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use toml::{Table, Value};

use crate::{Error, FrontLimits, Result, engine::Source, search::Limits};

const MOST_METHODS: usize = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanFile {
    pub seeds: Seeds,
    pub manifest: Option<PathBuf>,
    #[serde(default)]
    pub tables: Vec<Value>,
    pub methods: Vec<Value>,
    pub folds: Option<usize>,
    pub test_fraction: Option<f64>,
    #[serde(default)]
    pub budget: Limits,
    pub max_parameters: Option<usize>,
    pub max_columns: Option<usize>,
    pub max_bytes: Option<usize>,
    #[serde(default)]
    pub set: Table,
    #[serde(default)]
    pub member: Pick,
    #[serde(default)]
    pub keep_runs: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number of seeds, or a list of them such as [1, 2, 3]")]
pub enum Seeds {
    Count(u32),
    These(Vec<u64>),
}

/// The member of each front that a study reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pick {
    #[default]
    Best,
    Chosen,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MethodEntry {
    pub scenario: PathBuf,
    name: Option<String>,
    pub budget: Option<Limits>,
    pub from: Option<PathBuf>,
    #[serde(default)]
    set: Table,
    #[serde(default)]
    grid: Table,
    #[serde(default)]
    vary: Table,
    /// Settings for single tables, by their names.
    #[serde(default)]
    pub on: BTreeMap<String, Table>,
}

/// One point of a grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Method {
    pub name: String,
    /// The entry of the plan that it comes from.
    pub family: String,
    pub scenario: String,
    /// Each varied key with its value here.
    pub factors: Vec<(String, String)>,
}

impl PlanFile {
    /// The changes to the scenario of every run.
    pub fn changes(&self) -> Vec<String> {
        let Self { max_parameters, max_columns, max_bytes, .. } = *self;
        [FrontLimits { max_parameters, max_columns, max_bytes }.changes(), changes(&self.set)].concat()
    }

    pub fn read(path: &Path) -> Result<Self> {
        toml::from_str(&Source::text_of(path)?).map_err(|error| {
            Error::input(error.to_string().trim_end(), "Correct that. docs/studies.md lists the keys of a plan.")
                .within(path.display())
        })
    }
}

/// Reads the entries of a list, where plain text stands for a table with only the key `short`.
pub fn entries<T: DeserializeOwned>(list: &[Value], name: &str, short: &str) -> Result<Vec<T>> {
    let read = |(place, entry): (usize, &Value)| {
        let entry =
            if entry.is_str() { Table::from_iter([(short.into(), entry.clone())]).into() } else { entry.clone() };
        entry.try_into().map_err(|error: toml::de::Error| {
            let cause = format!("entry {} of {name}: {}", place + 1, error.to_string().trim_end().replace('\n', " "));
            Error::input(cause, "Correct that. docs/studies.md lists the keys of a plan.")
        })
    };
    list.iter().enumerate().map(read).collect()
}

/// Each dotted key with its value. A quoted key with a dot in it takes a table whole.
fn flatten(table: &Table) -> Vec<(String, &Value)> {
    let mut keys = Vec::new();
    for (key, value) in table {
        match value.as_table().filter(|_| !key.contains('.')) {
            Some(inner) => {
                keys.extend(flatten(inner).into_iter().map(|(rest, value)| (format!("{key}.{rest}"), value)))
            }
            None => keys.push((key.clone(), value)),
        }
    }
    keys
}

/// As `--set` would give them.
pub fn changes(table: &Table) -> Vec<String> {
    flatten(table).into_iter().map(|(key, value)| format!("{key}={value}")).collect()
}

fn levels<'a>(table: &'a Table, name: &str) -> Result<Vec<(String, &'a [Value])>> {
    let list = |(key, value): (String, &'a Value)| match value.as_array() {
        Some(levels) if !levels.is_empty() => Ok((key, &levels[..])),
        _ => Err(Error::input(
            format!("{name}.{key} is not a list of values"),
            "Write it as [30, 65], or move it to `set`.",
        )),
    };
    flatten(table).into_iter().map(list).collect()
}

impl MethodEntry {
    pub fn family(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.scenario.file_stem().unwrap_or_default().to_string_lossy().into())
    }

    /// The keys of `set`.
    pub fn fixed(&self) -> Vec<String> {
        changes(&self.set)
    }

    /// Every point of the grid, as it is and with each single change of `vary`, beside the changes that make it.
    pub fn methods(&self) -> Result<Vec<(Method, Vec<String>)>> {
        let grid = levels(&self.grid, "grid")?;
        let vary = levels(&self.vary, "vary")?;
        let singles = vary.iter().flat_map(|(key, levels)| levels.iter().map(move |level| Some((key, level))));
        let singles: Vec<_> = [None].into_iter().chain(singles).collect();
        if grid.iter().fold(singles.len(), |size, (_, levels)| size.saturating_mul(levels.len())) > MOST_METHODS {
            return Err(Error::input(
                format!("its grid has over {MOST_METHODS} points"),
                "Use `vary`, or `bohta tune`.",
            ));
        }
        let mut points = vec![Vec::new()];
        for (key, levels) in &grid {
            let extend =
                |point: &Vec<_>| levels.iter().map(|level| [&point[..], &[(key, level)]].concat()).collect::<Vec<_>>();
            points = points.iter().flat_map(extend).collect();
        }
        let points = points.iter().flat_map(|point| singles.iter().map(|single| [point, single.as_slice()].concat()));
        Ok(points.map(|point| self.method(&point)).collect())
    }

    fn method(&self, point: &[(&String, &Value)]) -> (Method, Vec<String>) {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let factors: Vec<_> = point.iter().map(|&(key, value)| (key.clone(), text(value))).collect();
        let name = factors.iter().fold(self.family(), |name, (key, level)| format!("{name} {key}={level}"));
        let method = Method { name, family: self.family(), scenario: self.scenario.display().to_string(), factors };
        (method, point.iter().map(|(key, value)| format!("{key}={value}")).collect())
    }
}
