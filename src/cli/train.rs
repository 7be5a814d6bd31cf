//! `bohta train`

use std::path::{Path, PathBuf};

use clap::Args;
use mimalloc::sys::mi_option_purge_delay;

use super::{
    flags::{FrontFlags, ReadFlags, RoleFlags},
    output::{Done, Out},
    session::Session,
};
use crate::{
    data::{Roles, Table},
    engine::{Plan, Source},
    search::{Metric, Registry, scenario},
};

#[derive(Args)]
pub struct Train {
    /// A CSV, xlsx, Parquet or ARFF file, - for standard input, or iris, wine, breast-cancer, penguins or concrete
    data: PathBuf,
    #[command(flatten)]
    roles: RoleFlags,
    /// Split at random, and look for no signs of repeated subjects or of time
    #[arg(long, conflicts_with_all = ["group", "ordered_by"])]
    independent_rows: bool,
    /// The measure to choose and score by [default: choose by the loss, and show macro-f1 or r2]
    #[arg(long, value_name = "NAME")]
    metric: Option<Metric>,
    /// A built-in scenario (see `bohta scenario`) or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = scenario::DEFAULT)]
    scenario: PathBuf,
    /// Change one key of the scenario; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Start from the recipes that an earlier run found, on this table or another
    #[arg(long, value_name = "RUN")]
    from: Option<PathBuf>,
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
    #[command(flatten)]
    front: FrontFlags,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Train {
    pub fn run(self, registry: Registry, out: Out<'_>) -> Done {
        let source = Source::read(&self.scenario, Path::new(""))?;
        let metric = self.metric.map(Metric::setting).into_iter().collect();
        let changes = [self.set, metric, self.front.limits().changes()].concat();
        let scenario = source.parse(&changes, &registry)?.limited(self.session.limits.limits());
        let scenario = self.from.iter().try_fold(scenario, |scenario, run| scenario.starting_from(run))?;
        let open = |path: &Path| self.session.reading(|| Table::open(path, &self.reading.options()));
        let table = open(&self.data)?;
        let test = self.test.as_deref().map(open).transpose()?;
        let scenario_name = source.name().to_owned();
        let folder = self.out.unwrap_or_else(|| vacant_folder(&format!("{}-{scenario_name}", stem(&self.data))));
        let roles = Roles { independent_rows: self.independent_rows, ..self.roles.roles(self.test_fraction) };
        let seed = self.seed;
        let data = Some(&*self.data).filter(|data| *data != Path::new("-"));
        self.session.run(registry, out, &folder, data, |options| {
            let plan = Plan { table, test: test.as_ref(), roles, scenario, scenario_name, seed, out: Some(&folder) };
            let prepared = releasing_memory(|| plan.prepare(options))?;
            releasing_memory(|| drop(test));
            prepared.train(options)
        })
    }
}

/// The allocator keeps freed memory for a second, which suits a search but would add the whole table to the peak.
fn releasing_memory<T>(work: impl FnOnce() -> T) -> T {
    let delay = mimalloc::option_get(mi_option_purge_delay);
    mimalloc::collect(true);
    mimalloc::option_set(mi_option_purge_delay, 0);
    let result = work();
    mimalloc::option_set(mi_option_purge_delay, delay);
    result
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().filter(|stem| *stem != "-").map_or("stdin".into(), |stem| stem.to_string_lossy().into())
}

fn vacant_folder(name: &str) -> PathBuf {
    let folders = (1_u64..).map(|number| Path::new("runs").join(format!("{name}-{number}")));
    folders.into_iter().find(|folder| !folder.exists()).expect("some number is free")
}
