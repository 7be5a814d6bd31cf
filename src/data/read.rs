//! Bytes to a table.

use std::{borrow::Cow, str::FromStr};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use super::{
    DateOrder, DecimalMark, Notation, Table, cell, counted,
    layout::{self, Layout},
    records::{Record, Records},
};
use crate::{Error, Result};

const SIGNATURES: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a workbook or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"PAR1\x15", "a Parquet file"),
    (b"%PDF-", "a PDF document"),
    (b"SQLite format", "a database"),
];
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
}

/// One ASCII character between cells. A space stands for any run of spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub(super) u8);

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

pub fn parse(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Table> {
    let text = decode(name, bytes)?;
    // Old DOS programs end a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a');
    let layout = layout::find(text, options)
        .ok_or_else(|| Error::input(format!("{name} is empty"), "Give a table with a header and rows."))?;
    let mut table = Table::with_names(name, names(&layout))?;
    table.given = Notation { decimal: options.decimal, date_order: options.date_order };
    table.commas_delimit = layout.delimiter == b',';
    table.has_header = layout.has_header;
    table.notices = doubts(name, &layout, options);
    read_rows(text, &layout, &mut table)?;
    table.ends_with_summary = ends_with_summary(&table);
    table.with_rows()
}

fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    let refuse = |what: &str| {
        Error::input(format!("{name} is {what}, not a table in text"), "Save the table as CSV in UTF-8, and give that.")
    };
    if let Some((_, what)) = SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature)) {
        return Err(refuse(what));
    }
    // The detector is slow on anything but ASCII, and has seen enough long before the end of a large file.
    let seen = bytes.len().min(encoding_rs::Encoding::ascii_valid_up_to(bytes) + (1 << 18));
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..seen], seen == bytes.len());
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    if text.contains('\0') {
        return Err(refuse("a file with zero bytes in it"));
    }
    if ["{\"", "{\n", "{\r", "[{", "[\n", "[\r"].iter().any(|opening| text.starts_with(opening)) {
        return Err(refuse("JSON"));
    }
    Ok(text)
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

fn read_rows(text: &str, layout: &Layout, table: &mut Table) -> Result<()> {
    let mut records = Records::new(text, layout.delimiter);
    // Rows of empty cells are kept, so that predictions line up with the sheet, but not at its end.
    let mut blank_rows = Vec::new();
    let mut previous_row = layout.first.row;
    while let Some(record) = records.advance() {
        if record.unclosed_quote {
            let cause = format!("{}, row {}: a quote opens here and does not close", table.name(), record.row);
            return Err(Error::input(cause, "Close or remove the quote. Inside a quoted cell, write a quote twice."));
        }
        if record.row < layout.first.row {
            continue;
        }
        if layout.width == 1 {
            blank_rows.extend(previous_row + 1..record.row);
            previous_row = record.row;
        }
        if record.is_blank() {
            blank_rows.extend((record.width() >= layout.width).then_some(record.row));
            continue;
        }
        // Files that were joined end to end repeat their header.
        let may_be_header = layout.has_header && (layout.width > 1 || record.row == layout.first.row);
        let is_header = may_be_header && record.cells().eq(layout.first.cells());
        if is_header || record.is_comment(layout.first.width()) && record.width() != layout.width {
            continue;
        }
        check_width(record, layout, table.name())?;
        for row in blank_rows.drain(..) {
            table.push_row(row, std::iter::repeat(""))?;
        }
        table.push_row(record.row, record.cells())?;
    }
    Ok(())
}

fn check_width(record: &Record, layout: &Layout, name: &str) -> Result<()> {
    let (found, width) = (record.width(), layout.width);
    if found == width || found > width && record.cells().skip(width).all(str::is_empty) {
        return Ok(());
    }
    let mend = if found > width {
        "Put quotes around a cell that holds the delimiter, name every column, or pass --delimiter."
    } else {
        "Complete or remove the row, or pass --delimiter."
    };
    let (row, first_row) = (record.row, layout.first.row);
    Err(Error::input(format!("{name}, row {row}: {}, but row {first_row} has {width}", counted(found, "cell")), mend))
}

/// Whether the last row holds totals, which would pass for one enormous example.
fn ends_with_summary(table: &Table) -> bool {
    let Some(last) = table.rows().checked_sub(1).filter(|&last| last > 1) else { return false };
    let Some(column) = (0..table.width()).find(|&column| !table.cell(column, last).is_empty()) else { return false };
    let is_summary = |row| SUMMARY_WORDS.contains(&&*cell::category_key(table.cell(column, row), false));
    let is_number = |column| table.cell(column, last).contains(|letter: char| letter.is_ascii_digit());
    is_summary(last) && !(0..last).any(is_summary) && (0..table.width()).any(is_number)
}

/// What the user should know of the layout, because it rests on a guess that may be wrong.
fn doubts(name: &str, layout: &Layout, options: &ReadOptions) -> Vec<String> {
    let (row, guessed) = (layout.first.row, options.header.is_none());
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
