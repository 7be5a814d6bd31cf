//! Finds the delimiter, and where the header and the rows begin, from the start of a file.

use std::collections::{BTreeMap, BTreeSet};

use super::records::{Record, Records};
use crate::data::{
    DecimalMark, Notation, ReadOptions,
    parse::{cell, notation::Value, number},
};

/// Ties go to the last. Commas come first because they also turn up inside numbers and text.
const DELIMITERS: [u8; 4] = *b",|;\t";
const SAMPLE_ROWS: usize = 500;
pub const SAMPLE_BYTES: usize = 1 << 20;
pub const LEAST_SAMPLE_ROWS: usize = 8;

pub struct Layout {
    pub delimiter: u8,
    /// The header, or the first row of a table without one.
    pub first: Record,
    pub has_header: bool,
    /// Without trailing empty columns.
    pub width: usize,
    /// Whether text above the table was passed over.
    pub has_title: bool,
}

/// The layout of `text`, or nothing if it has no cells.
pub fn find(text: &str, options: &ReadOptions) -> Option<Layout> {
    // Excel reads and writes a first line such as "sep=;".
    let declared = match text.as_bytes() {
        [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => Some(*delimiter),
        _ => None,
    };
    let delimiter = options.delimiter.map(|given| given.0).or(declared).unwrap_or_else(|| guess_delimiter(text));
    let mut records = sample(text, delimiter);
    let (usual, _) = usual_width(&records)?;
    records.retain(|record| !(record.is_comment(usual) || declared.is_some() && record.row == 1));
    let rows: Vec<Vec<&str>> = records.iter().map(|record| record.cells().collect()).collect();
    let body = Body::of(&rows, usual);
    let start = body.start(&rows)?;
    let has_header = options.header.unwrap_or_else(|| body.is_header(&rows[start], &rows[start + 1..]));
    let width = if has_header { reach(&rows[start]) } else { body.reach };
    Some(Layout { delimiter, first: records[start].clone(), has_header, width, has_title: start > 0 })
}

fn sample(text: &str, delimiter: u8) -> Vec<Record> {
    let mut records = Records::new(text.as_bytes(), delimiter);
    let mut sample = Vec::new();
    while sample.len() < SAMPLE_ROWS && (sample.len() < LEAST_SAMPLE_ROWS || records.bytes_read() < SAMPLE_BYTES) {
        let Ok(Some(record)) = records.advance() else { break };
        if !record.is_blank() {
            sample.push(record.clone());
        }
    }
    sample
}

/// The commonest number of cells, and the share of records that have it.
fn usual_width(records: &[Record]) -> Option<(usize, f64)> {
    let mut counts = BTreeMap::new();
    for record in records {
        *counts.entry(record.width()).or_insert(0) += 1;
    }
    let (width, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
    Some((width, f64::from(count) / records.len() as f64))
}

fn guess_delimiter(text: &str) -> u8 {
    const ONE_COLUMN: u8 = b'\t';
    let lines = sample(text, ONE_COLUMN);
    let is_amount = |line: &Record| line.cells().all(|cell| number::parse(cell, DecimalMark::Comma).is_some());
    if let [name, amounts @ ..] = lines.as_slice()
        && !amounts.is_empty()
        && name.cells().all(|cell| !cell.contains(',') && !cell.contains("  "))
        && amounts.iter().all(|line| is_amount(line) && line.cells().all(|cell| !cell.contains(' ')))
    {
        return ONE_COLUMN;
    }
    let evenness = |records: &[Record]| usual_width(records).filter(|&(width, _)| width > 1).map(|(_, share)| share);
    let splits = DELIMITERS.iter().filter_map(|&delimiter| Some((delimiter, evenness(&sample(text, delimiter))?)));
    if let Some((delimiter, _)) = splits.max_by(|a, b| a.1.total_cmp(&b.1)) {
        return delimiter;
    }
    // Spaces also stand between the words of one column, so they need stronger signs.
    let spaced = sample(text, b' ');
    let has_number = |record: &Record| record.cells().any(|cell| cell.parse::<f64>().is_ok());
    let aligned = evenness(&spaced).is_some_and(|share| share > 0.9) && spaced.iter().any(has_number);
    if aligned { b' ' } else { b',' }
}

fn filled(row: &[&str]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

/// The number of cells up to the last that is not empty.
fn reach(row: &[&str]) -> usize {
    row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

fn is_word(cell: &str) -> bool {
    match Notation::default().read(cell) {
        Value::Gap => !cell::is_gap(cell) && cell.contains(char::is_alphabetic),
        value => value == Value::Word,
    }
}

/// What the rows of the table proper look like.
struct Body {
    /// How many columns hold anything.
    used: usize,
    reach: usize,
    /// The columns that hold numbers or dates.
    numeric: Vec<usize>,
}

impl Body {
    fn of(rows: &[Vec<&str>], width: usize) -> Self {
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
    fn start(&self, rows: &[Vec<&str>]) -> Option<usize> {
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

    fn is_header(&self, row: &[&str], below: &[Vec<&str>]) -> bool {
        let counts_columns = row.len() > 2 && row.iter().enumerate().all(|(at, cell)| cell.parse() == Ok(at));
        if self.words_above_numbers(row) > 0 || counts_columns {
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
