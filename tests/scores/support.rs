//! Made-up tables, and the program at work on them.

use std::fs;

use bohta::{
    ReadOptions, Summary, Table,
    random::{Stream, normal, stream},
};
use rand::RngExt;
use tempfile::TempDir;

use crate::common;

const QUICK: &str = "--set recipes.work=0.03 --set recipes.folds=3 --generations 0";

/// A folder with one table, `t.csv`.
pub struct Home(TempDir);

impl Home {
    pub fn with(csv: &str) -> Self {
        let home = Self(TempDir::new().unwrap());
        home.write("t.csv", csv);
        home
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn table(&self) -> Table {
        Table::open(&self.0.path().join("t.csv"), &ReadOptions::default()).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn printed(&self, call: &str) -> String {
        common::printed(self.0.path(), &Vec::from_iter(call.split_whitespace()))
    }

    pub fn json(&self, call: &str) -> serde_json::Value {
        common::printed_json(self.0.path(), &Vec::from_iter(call.split_whitespace()))
    }

    pub fn refusal(&self, call: &str) -> String {
        common::refusal(self.0.path(), &Vec::from_iter(call.split_whitespace()), 2)
    }

    /// A quick search, saved in `run`.
    pub fn train(&self, flags: &str) -> Summary {
        _ = fs::remove_dir_all(self.0.path().join("run"));
        let search = if flags.contains("--scenario") { "--generations 3" } else { QUICK };
        serde_json::from_str(&self.printed(&format!("train t.csv --out run --json {search} {flags}"))).unwrap()
    }

    #[track_caller]
    pub fn assert_status_says(&self, words: &str) {
        let status = self.printed("status run");
        assert!(status.contains(words), "{status}");
    }
}

pub fn test_score(summary: &Summary) -> f64 {
    summary.front[summary.chosen].scores.test_score.unwrap()
}

pub fn noise(random: &mut Stream) -> f64 {
    normal(random).into()
}

pub fn csv(header: &str, rows: usize, mut line: impl FnMut(usize, &mut Stream) -> String) -> String {
    let random = &mut stream(rows as u64, 0, 0, header);
    (0..rows).fold(format!("{header}\n"), |text, row| text + &line(row, random) + "\n")
}

/// Ten like rows for each of 60 patients, whose label is a coin flip. The first column is called `name`.
pub fn patients(name: &str) -> String {
    let mut centre = [0.0; 5];
    let mut is_ill = false;
    csv(&format!("{name},a,b,c,d,e,ill"), 600, |row, random| {
        if row % 10 == 0 {
            centre = centre.map(|_| noise(random));
            is_ill = random.random();
        }
        let cells = centre.map(|centre| format!("{:.3}", centre + 0.05 * noise(random)));
        format!("P{},{},{is_ill}", row / 10, cells.join(","))
    })
}

/// Twenty rows for each of 40 days. The target has a lasting part in `x`, and a larger one that is new each day.
pub fn days() -> String {
    let mut level = 0.0;
    csv("day,x,y", 800, |row, random| {
        if row % 20 == 0 {
            level = 1.5 * noise(random);
        }
        let x = noise(random);
        format!("{},{x:.3},{:.3}", row / 20, x + level + 0.1 * noise(random))
    })
}

/// Independent rows, of which about a sixth say yes.
pub fn rare_yes(rows: usize) -> String {
    csv("x,z,y", rows, |_, random| {
        let x = noise(random);
        format!("{x:.3},{:.3},{}", noise(random), if x + noise(random) > 1.4 { "yes" } else { "no" })
    })
}
