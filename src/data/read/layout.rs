//! Finds the delimiter, and where the header and the rows begin, from the start of a file.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    header::{Body, is_word, reach},
    records::{Record, Records},
};
use crate::data::{DecimalMark, ReadOptions, parse::number};

/// Ties go to the last. Commas come first because they also turn up inside numbers and text.
const DELIMITERS: [u8; 4] = *b",|;\t";
const SAMPLE_ROWS: usize = 500;
pub const SAMPLE_BYTES: usize = 1 << 20;
pub const LEAST_SAMPLE_ROWS: usize = 8;

pub struct Layout {
    pub delimiter: u8,
    /// One for each column, without trailing empty ones.
    pub names: Vec<String>,
    /// Whether the file gives the names.
    pub has_names: bool,
    /// The names, and any row of units below them.
    pub header: Vec<Record>,
    /// The row of the names, or else the first example.
    pub top_row: u32,
    /// The first row below the header.
    pub first_row: u32,
    /// How many cells most records have, trailing empty ones included.
    pub usual_width: usize,
    /// The columns that hold numbers or dates.
    numeric: Vec<usize>,
    /// Whether text above the table was passed over.
    has_title: bool,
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
    let (usual_width, _) = usual_width(&records)?;
    records.retain(|record| !(declared.is_some() && record.row == 1));
    let (comments, records): (Vec<_>, Vec<_>) = records.into_iter().partition(|record| record.is_comment(usual_width));
    let as_gap = |cell| if options.missing.iter().any(|mark| mark.eq_ignore_ascii_case(cell)) { "?" } else { cell };
    let mut rows: Vec<Vec<&str>> = records.iter().map(|record| record.cells().map(as_gap).collect()).collect();
    let body = Body::of(&rows, usual_width);
    let short_header = body.header_over_row_names(&rows, &records).filter(|_| options.header != Some(false));
    if let Some(at) = short_header {
        rows[at].insert(0, "");
    }

    let mut start = body.start(&rows)?;
    let is_header = body.is_header(&rows[start], &rows[start + 1..]);
    let commented = comments.iter().find(|comment| comment.row + 1 == records[start].row);
    let commented = commented.and_then(|comment| names_in_comment(comment, delimiter, body.reach));
    let commented = commented.filter(|_| !is_header && options.header != Some(false));
    let has_header = commented.is_none() && options.header.unwrap_or(is_header);
    let header_rows = if has_header { 1 + body.unit_rows(&rows[start + 1..]) } else { 0 };
    // Without a header, rows with many gaps are no title.
    while !has_header
        && start > 0
        && rows[start - 1].len() == usual_width
        && !rows[start - 1].iter().any(|cell| is_word(cell))
    {
        start -= 1;
    }

    let header = records[start..start + header_rows].to_vec();
    let has_names = has_header || commented.is_some();
    let given = match header.first() {
        Some(names) => {
            (short_header == Some(start)).then_some("").into_iter().chain(names.cells()).map(String::from).collect()
        }
        None => commented.unwrap_or_default(),
    };
    Some(Layout {
        delimiter,
        names: names(&given, if has_header { reach(&rows[start]) } else { body.reach }),
        has_names,
        top_row: records[start].row,
        first_row: header.last().map_or(records[start].row, |last| last.row + 1),
        header,
        usual_width,
        numeric: body.numeric,
        has_title: start > 0,
    })
}

/// NumPy writes its header as a comment, with whatever stands between the names that it was given.
fn names_in_comment(comment: &Record, delimiter: u8, width: usize) -> Option<Vec<String>> {
    let line = comment.unquoted(delimiter);
    let bare = line.trim_start_matches(['#', ' ']);
    // Last, the # may itself name a column.
    let readings = [(bare, char::from(delimiter)), (bare, ','), (bare, ' '), (&line, char::from(delimiter))];
    readings.into_iter().find_map(|(line, between)| {
        let names: Vec<_> = line.split(between).map(str::trim).filter(|name| !name.is_empty()).collect();
        let differ = names.iter().collect::<BTreeSet<_>>().len() == names.len();
        (names.len() == width && differ && names.iter().all(|name| is_word(name)))
            .then(|| names.into_iter().map(String::from).collect())
    })
}

fn names(given: &[String], width: usize) -> Vec<String> {
    let index_is_free = given.iter().all(|name| name != "index");
    let name = |column: usize| match (column, given.get(column).map(String::as_str)) {
        (0, Some("")) if index_is_free => "index".to_owned(),
        (_, None | Some("")) => format!("column_{}", column + 1),
        (0, Some(name)) => name.strip_prefix("# ").unwrap_or(name).to_owned(),
        (_, Some(name)) => name.to_owned(),
    };
    (0..width).map(name).collect()
}

impl Layout {
    /// What the user should know, because it rests on a guess that may be wrong.
    pub fn doubts(&self, options: &ReadOptions) -> impl Iterator<Item = String> {
        let guessed = options.header.is_none();
        let numbers = self.names.iter().filter(|name| name.parse::<f64>().is_ok()).count();
        let doubts = [
            (self.has_title, "starts the table, and the text above it is left out"),
            (
                guessed && !self.has_names,
                "looks like data, so the columns are column_1, column_2 and so on (--header reads it as names)",
            ),
            (
                guessed && numbers * 2 > self.names.len(),
                "is read as names, though most are numbers (--no-header reads it as data)",
            ),
        ];
        let of_top =
            doubts.into_iter().filter(|(holds, _)| *holds).map(|(_, doubt)| format!("row {} {doubt}", self.top_row));
        let units = self.header.iter().skip(1);
        of_top.chain(
            units.map(|units| format!("row {} has words above the numbers, such as units, and is left out", units.row)),
        )
    }

    /// How many rows a stray quote has made part of `record`. The lines of a real note do not look like rows.
    pub fn swallowed_rows(&self, record: &Record) -> usize {
        let text = record.unquoted(self.delimiter);
        let mut lines = Records::new(text.as_bytes(), self.delimiter);
        let mut later_lines = 0;
        let mut like_rows = 0;
        let mut last_line = 1;
        // A real line break in any but the last column leaves the first line short.
        if !matches!(lines.advance(), Ok(Some(first)) if first.width() == self.usual_width) {
            return 0;
        }
        while let Ok(Some(line)) = lines.advance() {
            let cells: Vec<_> = line.cells().collect();
            let has_numbers = || self.numeric.iter().all(|&column| !is_word(cells[column]));
            like_rows += usize::from(cells.len() == self.usual_width && has_numbers());
            later_lines += 1;
            last_line = line.row as usize;
        }
        // Without numbers to go by, a comma in a note can give a line the right width by chance.
        let least = if self.numeric.is_empty() { 3 } else { 1 };
        let can_tell = self.usual_width > 1 || !self.numeric.is_empty();
        if can_tell && like_rows >= least && like_rows * 2 > later_lines { last_line - 1 } else { 0 }
    }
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
    let best = splits.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(delimiter, _)| delimiter);
    if let Some(delimiter) = best.filter(|&delimiter| delimiter != b'\t') {
        return delimiter;
    }
    // Spaces also stand between the words of one column, so they need stronger signs.
    let mut spaced = sample(text, b' ');
    spaced.retain(|record| !record.is_comment(0));
    if best.is_some() {
        let is_several = |cell: &str| {
            cell.split_whitespace().filter(|word| word.parse::<f64>().is_ok()).count() > 1 && is_word(cell)
        };
        let with_several = lines.iter().filter(|line| line.cells().any(is_several)).count();
        return if evenness(&spaced) == Some(1.0) && with_several * 2 > lines.len() { b' ' } else { b'\t' };
    }
    // R writes one name fewer than there are columns.
    let spaced = if spaced.len() > 2 && spaced[0].has_quotes() { &spaced[1..] } else { &spaced };
    let has_number = |record: &Record| record.cells().any(|cell| cell.parse::<f64>().is_ok());
    let aligned = evenness(spaced).is_some_and(|share| share > 0.9) && spaced.iter().any(has_number);
    if aligned { b' ' } else { b',' }
}
