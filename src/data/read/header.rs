//! Tells titles, names and units from the rows of a table, by what those rows look like.

use std::collections::BTreeSet;

use super::records::Record;
use crate::data::{
    Notation,
    parse::{cell, notation::Value},
};

fn filled(row: &[&str]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

/// The number of cells up to the last that is not empty.
pub fn reach(row: &[&str]) -> usize {
    row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

pub fn is_word(cell: &str) -> bool {
    match Notation::default().read(cell) {
        Value::Gap => !cell::is_gap(cell) && cell.contains(char::is_alphabetic),
        value => value == Value::Word,
    }
}

/// What the rows of the table proper look like.
pub struct Body {
    /// How many columns hold anything.
    used: usize,
    pub reach: usize,
    /// The columns that hold numbers or dates.
    pub numeric: Vec<usize>,
}

impl Body {
    pub fn of(rows: &[Vec<&str>], width: usize) -> Self {
        let whole: Vec<_> = rows.iter().filter(|row| row.len() == width).collect();
        let used: Vec<usize> = (0..width).filter(|&column| whole.iter().any(|row| !row[column].is_empty())).collect();
        let is_numeric = |&column: &usize| {
            let later = whole[whole.len() / 2..].iter().map(|row| row[column]);
            let present = later.filter(|cell| !cell::is_gap_among_numbers(cell));
            present.clone().filter(|cell| is_word(cell)).count() * 10 < present.count()
        };
        let numeric = used.iter().copied().filter(is_numeric).collect();
        Self { used: used.len(), reach: used.last().map_or(0, |last| last + 1), numeric }
    }

    fn words_above_numbers(&self, row: &[&str]) -> usize {
        self.numeric.iter().filter(|&&column| row.get(column).is_some_and(|cell| is_word(cell))).count()
    }

    /// The first row that is not a title or a note.
    pub fn start(&self, rows: &[Vec<&str>]) -> Option<usize> {
        // Data frames leave the name of their index empty.
        let named = |row: &[&str]| filled(row) + usize::from(row[0].is_empty());
        let is_header_at = |at: usize| {
            let row = &rows[at];
            let numeric = self.numeric.len();
            named(row) >= self.used && self.words_above_numbers(row) * 2 > numeric
        };
        let first_wide = rows.iter().position(|row| named(row) * 2 > self.used).or((!rows.is_empty()).then_some(0))?;
        // Notes such as "Exported,today" can be as wide as half the table, but a full row of names follows them.
        let first_full = rows.iter().position(|row| named(row) >= self.used);
        Some(first_full.filter(|&at| is_header_at(at)).unwrap_or(first_wide))
    }

    /// R gives the column of row names no place in the header, which is then one cell short.
    pub fn header_over_row_names(&self, rows: &[Vec<&str>], records: &[Record]) -> Option<usize> {
        let first = rows.iter().position(|row| row.len() == self.reach)?;
        let at = first.checked_sub(1).filter(|&at| filled(&rows[at]) + 1 == self.reach)?;
        let shifted = [&[""], &rows[at][..]].concat();
        let row_names: BTreeSet<_> = rows[first..].iter().map(|row| row[0]).collect();
        let name_rows = row_names.len() == rows.len() - first
            && !row_names.iter().any(|name| name.contains('.') && name.parse::<f64>().is_ok());
        let are_names = self.words_above_numbers(&shifted) > 0 || records[at].has_quotes() && self.reach > 2;
        (shifted.len() == self.reach && name_rows && are_names && self.words_above_numbers(&rows[first]) == 0)
            .then_some(at)
    }

    /// How many of the rows `below` the names describe the columns, as "m, kg, s" does.
    pub fn unit_rows(&self, below: &[Vec<&str>]) -> usize {
        const MOST: usize = 3;
        // Among a few rows, a category such as "5more" would pass for a unit.
        const LEAST_BELOW: usize = 10;
        let describes = |&(at, row): &(usize, &Vec<&str>)| {
            let cells = self.numeric.iter().filter_map(|&column| Some((column, *row.get(column)?)));
            let present: Vec<_> = cells.filter(|(_, cell)| !cell::is_gap_among_numbers(cell)).collect();
            let is_unit = |&(column, cell): &(usize, &str)| {
                is_word(cell) && !below[at + 1..].iter().any(|later| later.get(column) == Some(&cell))
            };
            // One word may be a slip in the first example, unless it is in brackets or stands alone.
            let is_clear = match present[..] {
                [] => false,
                [(_, only)] => only.starts_with(['(', '[']) || filled(row) == 1 && self.used > 2,
                _ => true,
            };
            is_clear && present.iter().all(is_unit)
        };
        below.iter().enumerate().take(MOST.min(below.len().saturating_sub(LEAST_BELOW))).take_while(describes).count()
    }

    pub fn is_header(&self, row: &[&str], below: &[Vec<&str>]) -> bool {
        if self.words_above_numbers(row) > 0 || counts_columns(row, below) {
            return true;
        }
        // What is left to go by is that categories come again further down, and names do not.
        let words = (0..row.len()).filter(|&column| is_word(row[column]));
        let recurs = |&column: &usize| below.iter().any(|other| other.get(column) == Some(&row[column]));
        let recurring = words.clone().filter(recurs).count();
        if self.numeric.is_empty() {
            return recurring * 2 <= words.count();
        }
        let holds_categories = |column: usize| {
            let cells: BTreeSet<_> = below.iter().filter_map(|other| other.get(column)).collect();
            cells.len() * 4 <= below.len()
        };
        !below.is_empty() && recurring == 0 && words.into_iter().any(holds_categories)
    }
}

/// Whether `row` is 0, 1, 2 and so on, which pandas writes for columns without names, after the index if there is one.
fn counts_columns(row: &[&str], below: &[Vec<&str>]) -> bool {
    let numbers = row.strip_prefix(&[""]).unwrap_or(row);
    let has_decimals = |column| {
        !below.is_empty()
            && below.iter().all(|other: &Vec<&str>| other.get(column).is_some_and(|cell: &&str| cell.contains('.')))
    };
    let is_telling = row.len() > 2 || (0..row.len()).any(has_decimals);
    is_telling && numbers.iter().enumerate().all(|(at, cell)| cell.parse() == Ok(at))
}
