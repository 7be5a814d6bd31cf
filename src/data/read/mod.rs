//! Bytes to a table, whole or in batches of rows.

mod layout;
mod records;
mod text;
mod workbook;

use std::{
    fs::File,
    io::{self, Cursor, Read},
    path::Path,
    str::FromStr,
};

use self::{
    layout::Layout,
    records::{Record, Records},
    text::{Stream, Text},
};
use crate::{
    Error, Result,
    data::{BUILT_IN, DateOrder, DecimalMark, Notation, Table, counted, parse::cell},
};

const SIGNATURES: [(&[u8], &str); 4] = [
    (b"\x1f\x8b", "a gzip archive"),
    (b"PAR1\x15", "a Parquet file"),
    (b"%PDF-", "a PDF document"),
    (b"SQLite format", "a database"),
];
/// A batch holds about this many cells.
const BATCH_CELLS: usize = 1 << 19;
const SUMMARY_WORDS: [&str; 7] = ["total", "totals", "total:", "grand total", "sum", "average", "mean"];

/// Settings for a file that can be read in more than one way. What is not set is found from the file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// `--delimiter`
    pub delimiter: Option<Delimiter>,
    /// `--decimal`
    pub decimal: Option<DecimalMark>,
    /// `--date-order`
    pub date_order: Option<DateOrder>,
    /// `--header` or `--no-header`
    pub header: Option<bool>,
    /// `--sheet`: the name of a workbook's sheet, or its number from 1.
    pub sheet: Option<String>,
}

/// One ASCII character between cells. A space stands for any run of spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub(crate) u8);

impl FromStr for Delimiter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.as_bytes() {
            b"comma" => Ok(Self(b',')),
            b"semicolon" => Ok(Self(b';')),
            b"tab" | b"\\t" => Ok(Self(b'\t')),
            b"space" => Ok(Self(b' ')),
            &[byte] if !b"\"\r\n".contains(&byte) => Ok(Self(byte)),
            _ => Err("expected comma, semicolon, tab, space or one ASCII character".into()),
        }
    }
}

/// An open table. As an iterator it gives batches of rows, so that a file of any length takes little memory.
pub struct Reader<'a> {
    records: Records<Stream<'a>>,
    layout: Layout,
    /// The table without rows.
    heading: Table,
    /// Rows of empty cells that no other row has followed yet.
    blank_rows: Vec<u32>,
    previous_row: u32,
    has_begun: bool,
}

impl<'a> Reader<'a> {
    /// Opens a file, a built-in table by its name, or standard input for `-`. A file wins over a built-in table.
    pub fn open(source: &Path, options: &ReadOptions) -> Result<Self> {
        if source == Path::new("-") {
            return Self::new("standard input", io::stdin(), options);
        }
        let name = source.display().to_string();
        // A folder of that name is no table, and is likely to be an earlier run on it.
        if let Some((_, text)) = BUILT_IN.iter().find(|(built_in, _)| *built_in == name && !source.is_file()) {
            return Self::new(&name, text.as_bytes(), options);
        }
        match File::open(source) {
            Ok(file) => Self::new(&name, file, options),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let names = BUILT_IN.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
                let mend = format!("Check the path, or name a built-in table: {names}.");
                Err(Error::input(format!("there is no file {name}"), mend))
            }
            Err(error) => Err(Error::unreadable(source, &error)),
        }
    }

    /// Opens delimited text or a workbook. Messages call the table `name`.
    pub fn new(name: &str, mut bytes: impl Read + 'a, options: &ReadOptions) -> Result<Self> {
        let mut start = Vec::new();
        bytes.by_ref().take(16).read_to_end(&mut start).map_err(|error| unreadable(name, &error))?;
        if let Some((_, what)) = SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)) {
            return Err(no_table(name, what));
        }
        if !workbook::SIGNATURES.iter().any(|signature| start.starts_with(signature)) {
            return Self::of_text(name, Text::new(Box::new(Cursor::new(start).chain(bytes))), options);
        }
        bytes.read_to_end(&mut start).map_err(|error| unreadable(name, &error))?;
        let (text, notice) = workbook::sheet_as_text(name, &start, options)?;
        let options = ReadOptions { delimiter: Some(Delimiter(b',')), ..options.clone() };
        let mut reader = Self::of_text(name, Cursor::new(text), &options)?;
        reader.heading.notices.splice(..0, notice);
        Ok(reader)
    }

    fn of_text(name: &str, mut text: impl Read + 'a, options: &ReadOptions) -> Result<Self> {
        let (head, whole_lines) = read_head(&mut text).map_err(|error| unreadable(name, &error))?;
        let sample = String::from_utf8_lossy(&head[..whole_lines]);
        if ["{\"", "{\n", "{\r", "[{", "[\n", "[\r"].iter().any(|opening| sample.starts_with(opening)) {
            return Err(no_table(name, "JSON"));
        }
        let layout = layout::find(&sample, options)
            .ok_or_else(|| Error::input(format!("{name} is empty"), "Give a table with a header and rows."))?;
        let mut heading = Table::with_names(name, names(&layout))?;
        heading.given = Notation { decimal: options.decimal, date_order: options.date_order };
        heading.commas_delimit = layout.delimiter == b',';
        heading.has_header = layout.has_header;
        heading.notices = doubts(name, &layout, options);
        let records = Records::new(Box::new(Cursor::new(head).chain(text)) as Stream<'a>, layout.delimiter);
        Ok(Self { records, previous_row: layout.first.row, layout, heading, blank_rows: Vec::new(), has_begun: false })
    }

    /// The columns and the notices, without rows.
    pub fn heading(&self) -> &Table {
        &self.heading
    }

    /// All rows but the empty ones at the end, which spreadsheets leave behind.
    pub(crate) fn whole(mut self) -> Result<Table> {
        let mut table = self.rows(usize::MAX)?;
        table.ends_with_summary = ends_with_summary(&table);
        table.with_rows()
    }

    /// Reads until it has `wanted` rows, or the text ends.
    fn rows(&mut self, wanted: usize) -> Result<Table> {
        let layout = &self.layout;
        let mut table = self.heading.clone();
        while table.rows() < wanted
            && let Some(record) = self.records.advance().map_err(|error| unreadable(table.name(), &error))?
        {
            if record.unclosed_quote {
                let cause = format!("{}, row {}: a quote opens here and does not close", table.name(), record.row);
                let mend = "Close or remove the quote. Inside a quoted cell, write a quote twice.";
                return Err(Error::input(cause, mend));
            }
            if record.row < layout.first.row {
                continue;
            }
            if layout.width == 1 {
                self.blank_rows.extend(self.previous_row + 1..record.row);
                self.previous_row = record.row;
            }
            // Rows of empty cells are kept, so that predictions line up with the sheet.
            if record.is_blank() {
                self.blank_rows.extend((record.width() >= layout.width).then_some(record.row));
                continue;
            }
            // Files that were joined end to end repeat their header.
            let may_be_header = layout.has_header && (layout.width > 1 || record.row == layout.first.row);
            let is_header = may_be_header && record.cells().eq(layout.first.cells());
            if is_header || record.is_comment(layout.first.width()) && record.width() != layout.width {
                continue;
            }
            check_width(record, layout, table.name())?;
            push_blanks(&mut self.blank_rows, &mut table)?;
            table.push_row(record.row, record.cells())?;
        }
        Ok(table)
    }

    fn batch(&mut self) -> Result<Option<Table>> {
        let mut table = self.rows(BATCH_CELLS.div_ceil(self.layout.width.max(16)))?;
        push_blanks(&mut self.blank_rows, &mut table)?;
        match std::mem::replace(&mut self.has_begun, true) && table.rows() == 0 {
            true => Ok(None),
            false => table.with_rows().map(Some),
        }
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Result<Table>> {
        self.batch().transpose()
    }
}

fn push_blanks(rows: &mut Vec<u32>, table: &mut Table) -> Result<()> {
    rows.drain(..).try_for_each(|row| table.push_row(row, std::iter::repeat("")))
}

/// Enough of the text to find its layout, and how much of that is whole lines.
fn read_head(text: &mut impl Read) -> io::Result<(Vec<u8>, usize)> {
    let mut head = Vec::new();
    let step = 2 * layout::SAMPLE_BYTES;
    while text.by_ref().take(step as u64).read_to_end(&mut head)? == step {
        let mut line_ends = (0..head.len()).rev().filter(|&at| matches!(head[at], b'\r' | b'\n'));
        if let Some(last) = line_ends.next().filter(|_| line_ends.nth(2 * layout::LEAST_SAMPLE_ROWS).is_some()) {
            return Ok((head, last));
        }
    }
    let all = head.len();
    Ok((head, all))
}

fn no_table(name: &str, what: &str) -> Error {
    Error::input(format!("{name} is {what}, not a table in text"), "Save the table as CSV in UTF-8, and give that.")
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::InvalidData => no_table(name, "a file with zero bytes in it"),
        _ => Error::unreadable(Path::new(name), error),
    }
}

fn names(layout: &Layout) -> Vec<String> {
    let mut cells = layout.first.cells().filter(|_| layout.has_header);
    let index_is_free = layout.first.cells().all(|name| name != "index");
    let name = |column| match (column, cells.next()) {
        (1, Some("")) if index_is_free => "index".to_owned(),
        (_, None | Some("")) => format!("column_{column}"),
        // NumPy writes its header as a comment.
        (1, Some(name)) => name.strip_prefix("# ").unwrap_or(name).to_owned(),
        (_, Some(name)) => name.to_owned(),
    };
    (1..=layout.width).map(name).collect()
}

fn check_width(record: &Record, layout: &Layout, name: &str) -> Result<()> {
    let found = record.width();
    let width = layout.width;
    if found == width || found > width && record.cells().skip(width).all(str::is_empty) {
        return Ok(());
    }
    let mend = if found > width {
        "Put quotes around a cell that holds the delimiter, name every column, or pass --delimiter."
    } else {
        "Complete or remove the row, or pass --delimiter."
    };
    let row = record.row;
    let first_row = layout.first.row;
    Err(Error::input(format!("{name}, row {row}: {}, but row {first_row} has {width}", counted(found, "cell")), mend))
}

/// Whether the last row holds totals, which would pass for one enormous example.
fn ends_with_summary(table: &Table) -> bool {
    let Some(last) = table.rows().checked_sub(1).filter(|&last| last > 1) else { return false };
    let Some(column) = (0..table.width()).find(|&column| table.cells(column).text(last) != Some("")) else {
        return false;
    };
    let is_summary = |row| {
        table.cells(column).text(row).is_some_and(|text| SUMMARY_WORDS.contains(&&*cell::category_key(text, false)))
    };
    let is_number = |column| {
        table.cells(column).text(last).is_none_or(|text| text.contains(|letter: char| letter.is_ascii_digit()))
    };
    is_summary(last) && !(0..last).any(is_summary) && (0..table.width()).any(is_number)
}

/// What the user should know of the layout, because it rests on a guess that may be wrong.
fn doubts(name: &str, layout: &Layout, options: &ReadOptions) -> Vec<String> {
    let row = layout.first.row;
    let guessed = options.header.is_none();
    let numbers = layout.first.cells().filter(|cell| cell.parse::<f64>().is_ok()).count();
    let doubts = [
        (layout.has_title, "starts the table, and the text above it is left out"),
        (
            guessed && !layout.has_header,
            "looks like data, so the columns are column_1, column_2 and so on (--header reads it as names)",
        ),
        (
            guessed && layout.has_header && numbers * 2 > layout.width,
            "is read as names, though most are numbers (--no-header reads it as data)",
        ),
    ];
    doubts.iter().filter(|(holds, _)| *holds).map(|(_, doubt)| format!("{name}: row {row} {doubt}")).collect()
}
