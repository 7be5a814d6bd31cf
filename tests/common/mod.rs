//! What the integration tests share.
#![allow(dead_code, reason = "each test program uses its own part")]

use std::{
    num::NonZero,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use bohta::{Options, Plan, ReadOptions, Scenario, Table};

pub fn table(name: &str) -> Table {
    Table::open(Path::new(name), &ReadOptions::default()).unwrap()
}

/// A file or folder that release 0.1.0 wrote. Copy it before anything writes to it.
pub fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/runs/kept/0.1.0").join(name)
}

/// A built-in scenario with some `KEY=VALUE` changes, that stops after `generations`.
/// Any recipes get few folds and little work.
pub fn plan<'a>(table: &'a Table, scenario: &str, changes: &[&str], generations: u64) -> Plan<'a> {
    let limits = bohta::Limits { generations: Some(generations), ..Default::default() };
    let light: &[_] = if scenario == "auto" { &["recipes.work=0.01", "recipes.folds=3"] } else { &[] };
    let scenario_name = scenario.into();
    let scenario = Scenario::named(scenario, &[light, changes].concat()).unwrap().limited(limits);
    Plan { scenario, scenario_name, ..Plan::new(table) }
}

/// Shares out even the smallest job, so that tiny tests do use their threads.
pub fn threads(count: usize) -> Options {
    Options { threads: NonZero::new(count).unwrap(), least_share: Duration::ZERO, ..Options::default() }
}

/// The real program, at work in `folder`.
pub fn program(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bohta"));
    command.current_dir(folder).args(arguments);
    command
}

/// What a call that must succeed prints on standard output.
pub fn printed(folder: &Path, arguments: &[&str]) -> String {
    let output = program(folder, arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn printed_json(folder: &Path, arguments: &[&str]) -> serde_json::Value {
    serde_json::from_str(&printed(folder, &[arguments, &["--json"]].concat())).unwrap()
}

/// What a call that must end with `status` prints on standard error.
pub fn refusal(folder: &Path, arguments: &[&str], status: i32) -> String {
    let output = program(folder, arguments).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments:?}: {message}");
    message
}
