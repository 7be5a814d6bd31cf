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

    /// R gives the column of row names no place in the header, which is then one cell short.
    fn header_over_row_names(&self, rows: &[Vec<&str>], records: &[Record]) -> Option<usize> {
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
    fn unit_rows(&self, below: &[Vec<&str>]) -> usize {
        const MOST: usize = 3;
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
        below.iter().enumerate().take(MOST).take_while(describes).count()
    }

    fn is_header(&self, row: &[&str], below: &[Vec<&str>]) -> bool {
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
