//! Starting a run.

use std::path::Path;

use super::{
    Options, Outcome,
    actors::{Goal, Nowhere, drive},
    resume::carry_on,
    run::Run,
};
use crate::{
    Result,
    data::{Dataset, Recipe, Roles, Table, prepare},
    search::{Scenario, scenario::DEFAULT},
    store::{Era, Folder, Manifest, data_hash},
};

/// All that decides a run's result, and where to keep it.
#[derive(Clone)]
pub struct Plan<'a> {
    pub table: &'a Table,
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

/// Searches until the scenario's stopping rule, or [`Options::cancel`], says so.
pub fn train(plan: &Plan<'_>, options: &Options) -> Result<Outcome> {
    let scenario = plan.scenario.clone().checked(&options.registry)?;
    plan.out.map(Folder::check_vacant).transpose()?;
    let recipe =
        Recipe { seed: plan.seed, validation_fraction: scenario.data.validation, scaling: scenario.data.scaling };
    let (dataset, notices) = prepare(plan.table, plan.test, &plan.roles, &recipe)?;
    notices.iter().for_each(|notice| (options.notify)(notice));
    train_on(&Plan { scenario, ..plan.clone() }, dataset, options)
}

/// [`train`] for a checked scenario, on rows that were prepared as the plan says.
pub(crate) fn train_on(plan: &Plan<'_>, dataset: Dataset, options: &Options) -> Result<Outcome> {
    let mut scenario = plan.scenario.clone();
    scenario.fix_horizon();
    if let Some(leader) = scenario.favour_leader(&dataset) {
        (options.notify)(&format!("The rules predict that {leader} will lead, so its floor is raised."));
    }
    scenario.check_with(&dataset, &options.registry, free_memory())?;
    (options.notify)(&describe(plan.table, &dataset));

    let manifest = Manifest {
        seed: plan.seed,
        table: plan.table.name().into(),
        scenario_name: plan.scenario_name.clone(),
        data_hash: data_hash(&dataset),
        roster: scenario.portfolio.members.clone(),
        eras: vec![Era::new(0, &scenario)],
    };
    let Some(out) = plan.out else {
        let (run, goal) = (Run::new(manifest, dataset, options)?, Goal::Limits { at_least: 0, saved: None });
        return Ok(drive(&run, run.state(None)?, goal, Box::new(Nowhere), options)?.into_outcome());
    };
    let (folder, lock) = Folder::create(out, options.disk.clone())?;
    folder.write_dataset(&dataset)?;
    folder.write_manifest(&manifest)?;
    carry_on((folder, lock), manifest, dataset, options)
}

/// The bytes that this process could still get, within its container if it has one.
pub(crate) fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let contained = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    if system.total_memory() == 0 { u64::MAX } else { system.available_memory().min(contained) }
}

fn describe(table: &Table, Dataset { encoding, training, validation, test }: &Dataset) -> String {
    let classes = if encoding.outputs() > 1 { format!(" ({} classes)", encoding.outputs()) } else { String::new() };
    format!(
        "{}: {} of {:?}{classes} from {} of its columns; {} training, {} validation and {} test rows",
        table.name(),
        encoding.task(),
        encoding.target.column(),
        encoding.features.len(),
        training.len(),
        validation.len(),
        test.len(),
    )
}
