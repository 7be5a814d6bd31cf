//! `bohta train`

use std::path::{Path, PathBuf};

use clap::{Args, builder::TypedValueParser};

use super::{
    flags::ReadFlags,
    output::{Done, Out},
    session::Session,
};
use crate::{
    Error, Result,
    data::{Roles, Table, Task},
    engine::{Plan, train},
    search::{Registry, Scenario, scenario},
};

#[derive(Args)]
pub struct Train {
    /// A CSV file, - for standard input, or iris, wine, breast-cancer, penguins or concrete
    data: PathBuf,
    /// The column to predict [default: the last]
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
    /// [default: inferred from the target]
    #[arg(long, value_parser = tasks())]
    task: Option<Task>,
    /// A built-in scenario (see `bohta scenario`) or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = scenario::DEFAULT)]
    scenario: PathBuf,
    /// Change one key of the scenario; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// One seed gives one result
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The share of the rows kept for testing; 0 keeps none
    #[arg(long, value_name = "F", default_value_t = Roles::default().test_fraction)]
    test_fraction: f64,
    /// Your own test rows
    #[arg(long, value_name = "FILE", conflicts_with = "test_fraction")]
    test: Option<PathBuf>,
    /// The folder to save the run in [default: a new one under runs/]
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    /// Columns to read as categories, whatever they look like
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    /// Columns to read as numbers, even if they look like identifiers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    numeric: Vec<String>,
    /// Let letter case tell categories and labels apart
    #[arg(long)]
    keep_case: bool,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    reading: ReadFlags,
}

fn tasks() -> impl TypedValueParser<Value = Task> {
    let names = clap::builder::PossibleValuesParser::new(["classification", "regression"]);
    names.map(|name| if name == "regression" { Task::Regression } else { Task::Classification })
}

impl Train {
    pub fn run(self, registry: Registry, out: Out<'_>) -> Done {
        let scenario = read_scenario(&self.scenario, &self.set, &registry)?.limited(self.session.limits.limits());
        let table = Table::open(&self.data, &self.reading.options())?;
        let test = self.test.map(|test| Table::open(&test, &self.reading.options())).transpose()?;
        let scenario_name = stem(&self.scenario);
        let folder = self.out.unwrap_or_else(|| vacant_folder(&format!("{}-{scenario_name}", stem(&self.data))));
        let Self { target, ignore, categorical, numeric, keep_case, task, test_fraction, seed, .. } = self;
        let roles = Roles { target, ignore, categorical, numeric, keep_case, task, test_fraction };
        let plan =
            Plan { table: &table, test: test.as_ref(), roles, scenario, scenario_name, seed, out: Some(&folder) };
        let data = Some(&*self.data).filter(|data| *data != Path::new("-"));
        self.session.run((registry, out), (&folder, data), |options| train(&plan, options))
    }
}

/// A built-in scenario wins over a file of its name, which may well be the program itself.
pub(super) fn read_scenario(source: &Path, changes: &[String], registry: &Registry) -> Result<Scenario> {
    let looks_like_file = source.extension().is_some() || source.components().count() > 1;
    if scenario::built_in(&source.to_string_lossy()).is_ok() || !(source.is_file() || looks_like_file) {
        return Scenario::parse(scenario::built_in(&source.to_string_lossy())?, changes, registry);
    }
    let bytes = std::fs::read(source).map_err(|error| Error::unreadable(source, &error))?;
    // PowerShell writes UTF-16 for `bohta scenario NAME > FILE`.
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    if text.trim().is_empty() {
        let mend = "Fill it with `bohta scenario NAME > FILE`, and edit that.";
        return Err(Error::input(format!("{} is empty", source.display()), mend));
    }
    Scenario::parse(&text, changes, registry).map_err(|error| error.within(source.display()))
}

fn stem(path: &Path) -> String {
    path.file_stem().filter(|stem| *stem != "-").map_or("stdin".into(), |stem| stem.to_string_lossy().into())
}

fn vacant_folder(name: &str) -> PathBuf {
    let folders = (1_u64..).map(|number| Path::new("runs").join(format!("{name}-{number}")));
    folders.into_iter().find(|folder| !folder.exists()).expect("some number is free")
}
