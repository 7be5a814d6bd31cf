//! Takes the few rows with a wild input out of a part of the split.

use std::collections::{BTreeMap, BTreeSet};

use crate::data::{
    Table, Task,
    learn::{kinds::Reading, target::Answers, wild},
    parse::source::Source,
};

/// Each row with a wild cell, and the column of its first.
#[derive(Default)]
pub struct WildRows {
    found: BTreeMap<usize, usize>,
    removed: BTreeSet<usize>,
}

impl WildRows {
    pub fn add(&mut self, column: usize, rows: Vec<usize>) {
        for row in rows {
            self.found.entry(row).or_insert(column);
        }
    }

    /// Judges test `rows` by what the other rows have shown.
    pub fn look_in(&mut self, source: &Source, reading: &Reading, rows: &[usize]) {
        if let Reading::Amounts { quantity, extremes } = reading {
            let values: Vec<f64> = source.readable_amounts(*quantity, rows).collect();
            self.add(source.column, extremes.wild_rows(rows, &values));
        }
    }

    /// A class keeps its rows if all that it has in `part` are wild.
    pub fn remove_from(&mut self, part: &mut Vec<usize>, answers: &Answers) {
        let (mut wild, sound): (Vec<usize>, Vec<usize>) = part.iter().partition(|row| self.found.contains_key(row));
        if answers.task() == Task::Classification {
            wild.retain(|&row| sound.iter().any(|&other| answers.values[other] == answers.values[row]));
        }
        if !wild.is_empty() && wild::are_few(wild.len(), part.len()) {
            self.removed.extend(wild);
            part.retain(|row| !self.removed.contains(row));
        }
    }

    pub fn notices(&self, table: &Table) -> Vec<String> {
        let cells: Vec<_> = self.removed.iter().map(|&row| (self.found[&row], row)).collect();
        wild::notices(table, &cells)
    }
}
