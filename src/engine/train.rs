//! Starting a run.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use super::{
    Options, Outcome,
    actors::{Goal, Nowhere, drive},
    launch::{carry_on, check_fits},
    run::Run,
};
use crate::{
    Result,
    data::{Dataset, Roles, Table, prepare_with},
    helpers::Helpers,
    search::{Scenario, scenario::DEFAULT},
    store::{Era, Folder, Manifest, data_hash},
};

/// All that decides a run's result, and where to keep it.
#[derive(Clone)]
pub struct Plan<'a, T = &'a Table> {
    /// For [`Self::prepare`] it may also be the table itself, which is then freed as it is encoded.
    pub table: T,
    /// The caller's own test rows, in place of a share of `table`.
    pub test: Option<&'a Table>,
    pub roles: Roles,
    pub scenario: Scenario,
    /// What summaries call the scenario.
    pub scenario_name: String,
    pub seed: u64,
    /// A new or empty folder. Without one nothing is written, and the run cannot be resumed.
    pub out: Option<&'a Path>,
}

impl<'a> Plan<'a> {
    /// The default scenario, with the last column as the target.
    pub fn new(table: &'a Table) -> Self {
        let scenario = Scenario::named(DEFAULT, &[]).expect("the built-in scenarios are sound");
        Self { table, test: None, roles: Roles::default(), scenario, scenario_name: DEFAULT.into(), seed: 0, out: None }
    }

    /// The same with another built-in scenario, and some `KEY=VALUE` changes to it.
    pub fn named(table: &'a Table, scenario: &str, changes: &[&str]) -> Result<Self> {
        Ok(Self { scenario: Scenario::named(scenario, changes)?, scenario_name: scenario.into(), ..Self::new(table) })
    }
}

impl<'a, T: Into<Cow<'a, Table>>> Plan<'a, T> {
    /// Splits and encodes the rows. The search then needs no table.
    pub fn prepare(self, options: &Options) -> Result<Prepared> {
        let table = self.table.into();
        let scenario = self.scenario.checked(&options.registry)?;
        self.out.map(Folder::check_vacant).transpose()?;
        let seed = self.seed;
        let data = &scenario.data;
        let preparation = data.preparation(seed);
        let table_name = table.name().into();
        let scenario_name = self.scenario_name;
        let (dataset, notices) =
            prepare_with(table, self.test, &self.roles, &preparation, &Helpers::new(options.threads))?;
        notices.iter().for_each(|notice| (options.notify)(notice));
        Ok(Prepared { dataset, table_name, scenario, scenario_name, seed, out: self.out.map(Path::to_owned) })
    }
}

/// A [`Plan`] with encoded rows in place of its tables, and with its scenario checked.
pub struct Prepared {
    pub dataset: Dataset,
    pub(crate) table_name: String,
    pub(crate) scenario: Scenario,
    pub(crate) scenario_name: String,
    pub(crate) seed: u64,
    pub(crate) out: Option<PathBuf>,
}

/// Searches until the scenario's stopping rule, or [`Options::cancel`], says so.
pub fn train(plan: &Plan<'_>, options: &Options) -> Result<Outcome> {
    plan.clone().prepare(options)?.train(options)
}

impl Prepared {
    /// The search of [`train`].
    pub fn train(self, options: &Options) -> Result<Outcome> {
        let Self { dataset, table_name, mut scenario, scenario_name, seed, out } = self;
        scenario.fix_horizon();
        if let Some(leader) = scenario.favour_leader(&dataset) {
            (options.notify)(&format!("The rules predict that {leader} will lead, so its floor is raised."));
        }
        check_fits(&scenario, &dataset, &options.registry)?;
        let adapter = options.adapter_for(&scenario, &dataset, None)?;
        (options.notify)(&describe(&table_name, &dataset));

        let manifest = Manifest {
            seed,
            table: table_name,
            scenario_name,
            data_hash: data_hash(&dataset),
            roster: scenario.portfolio.members.clone(),
            eras: vec![Era::new(0, &scenario, adapter, &options.registry)],
            origin: None,
        };
        let Some(out) = out else {
            let run = Run::new(manifest, dataset, options)?;
            let goal = Goal::Limits { at_least: 0, saved: None };
            run.open_gpus(0, options)?;
            return Ok(drive(&run, run.state(None)?, goal, Box::new(Nowhere), options)?.into_outcome());
        };
        let folder = Folder::create(&out, options.disk.clone())?;
        folder.write_dataset(&dataset)?;
        folder.write_manifest(&manifest)?;
        carry_on(folder, manifest, dataset, options)
    }
}

fn describe(table: &str, Dataset { encoding, training, validation, test, .. }: &Dataset) -> String {
    let classes = if encoding.outputs() > 1 { format!(" ({} classes)", encoding.outputs()) } else { String::new() };
    format!(
        "{table}: {} of {:?}{classes} from {} of its columns; {} training, {} validation and {} test rows",
        encoding.task(),
        encoding.target.column(),
        encoding.features.len(),
        training.len(),
        validation.len(),
        test.len(),
    )
}
