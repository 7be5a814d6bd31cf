//! Studies, their statistics, meta-learning and tuning. The script `slurm` beside this tests a real cluster.

#[path = "../common/mod.rs"]
mod common;
mod comparing;
mod leaders;
mod plans;
mod released;
mod running;
mod tuning;

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::Value;
use tempfile::TempDir;

type Row = BTreeMap<String, String>;

/// A folder with a `plan.toml`.
struct Lab(TempDir);

impl Lab {
    fn new(plan: &str) -> Self {
        let lab = Self(tempfile::tempdir().unwrap());
        lab.write("plan.toml", plan);
        lab
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    fn run(&self, command: &str) -> String {
        common::printed(self.path(), &words(command))
    }

    fn json(&self, command: &str) -> Value {
        common::printed_json(self.path(), &words(command))
    }

    fn refusal(&self, command: &str, status: i32) -> String {
        common::refusal(self.path(), &words(command), status)
    }

    /// Without the seconds, which never repeat.
    fn results(&self, study: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.path().join(study).join("results.csv")).unwrap();
        let mut rows: Vec<Row> = reader.deserialize().map(Result::unwrap).collect();
        rows.iter_mut().for_each(|row| _ = row.remove("seconds").unwrap());
        rows
    }

    /// How many runs have been made, over all attempts.
    fn records(&self, study: &str) -> usize {
        let files = fs::read_dir(self.path().join(study).join("records")).into_iter().flatten();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap().matches('\n').count()).sum()
    }
}

fn words(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
