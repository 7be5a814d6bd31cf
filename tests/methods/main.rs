//! The published methods: that each does what its paper says, and that they combine.

mod budgets;
#[path = "../common/mod.rs"]
mod common;
mod continuation;
mod divergence;
mod operators;
mod portfolio;
mod ranking;
mod refining;
mod refusals;
mod sharing;
mod solving;

use std::sync::Arc;

use bohta::{
    Column, Options, Plan, Registry, Scenario, Summary, Table,
    data::prepare,
    kernel::Isa,
    random::{stream, uniforms},
    search::{Problem, Setup, inline::Inline, scenario::built_in},
};

/// Each is a sub-algorithm, and also the scenario that runs it alone.
const METHODS: [&str; 10] = ["nsga2", "nsde", "omopso", "pso", "firefly", "cuckoo", "cma", "sgd", "rmsprop", "adam"];

fn all_methods() -> String {
    format!("portfolio={{ members = {METHODS:?}, floor = 0.05 }}")
}

/// Two inputs between -1 and 1, and what `target` makes of them.
fn plane(rows: usize, target: impl Fn(Vec<(f64, f64)>) -> Column) -> Table {
    let draw = |name| uniforms(&mut stream(0, 0, 0, name), rows).iter().map(|&x| 2.0 * f64::from(x) - 1.0).collect();
    let x: Vec<_> = draw("x");
    let y: Vec<_> = draw("y");
    let target = target(x.iter().copied().zip(y.iter().copied()).collect());
    let columns = [("x", Column::Numbers(x)), ("y", Column::Numbers(y)), ("target", target)];
    Table::from_columns("plane", columns.map(|(name, column)| (name.into(), column)).into()).unwrap()
}

/// Exclusive or, which no straight line separates.
fn quadrants(rows: usize) -> Table {
    plane(rows, |points| {
        Column::Text(points.iter().map(|(x, y)| if x * y > 0.0 { "even" } else { "odd" }.into()).collect())
    })
}

/// A saddle, of which a linear model explains nothing.
fn saddle(rows: usize) -> Table {
    plane(rows, |points| Column::Numbers(points.iter().map(|(x, y)| x * y).collect()))
}

fn summary(plan: &Plan<'_>) -> Summary {
    bohta::train(plan, &Options { threads: 1.try_into().unwrap(), ..Options::default() }).unwrap().summary
}

fn test_score(summary: &Summary) -> f64 {
    summary.front[summary.best].scores.test_score.unwrap()
}

/// A search to step through, with a horizon of 40 generations unless `changes` give another.
fn search_with(registry: Registry, table: &Table, scenario: &str, changes: &[&str]) -> (Inline, Arc<Setup>) {
    let changes = [&["stop={ generations = 40 }"], changes].concat();
    let mut scenario = Scenario::parse(built_in(scenario).unwrap(), &changes, &registry).unwrap();
    scenario.fix_horizon();
    let preparation = scenario.data.preparation(0);
    let data = prepare(table, None, &Default::default(), &preparation).unwrap().0;
    let problem = Problem::new(&scenario, &data.encoding, data.training, data.validation, &Default::default());
    let roster = scenario.portfolio.members.clone();
    let setup = Arc::new(Setup {
        seed: 0,
        scenario,
        problem: problem.into(),
        roster,
        registry,
        isa: Isa::default(),
        helpers: Default::default(),
    });
    (Inline::new(setup.clone()).unwrap(), setup)
}

fn search(table: &Table, scenario: &str, changes: &[&str]) -> Inline {
    search_with(Registry::default(), table, scenario, changes).0
}
