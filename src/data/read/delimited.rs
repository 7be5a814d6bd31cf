//! The rows of delimited text: which records are examples, and which are faults.

use super::{
    ReadOptions, Reader, RowSource,
    layout::{self, Layout},
    records::{Fault, Record, Records},
    text::{self, Stream},
    unreadable,
};
use crate::{
    Error, Result,
    data::{Table, counted},
};

const SUMMARY_WORDS: [&str; 8] = ["total", "totals", "grand total", "sum", "average", "avg", "mean", "median"];

struct Delimited<'a> {
    records: Records<Stream<'a>>,
    layout: Layout,
    ending: Ending,
    previous_row: u32,
}

/// Rows that are no examples if the table ends with them, and are held back until that is known.
#[derive(Default)]
struct Ending {
    /// A row of empty cells has no record.
    rows: Vec<(u32, Option<Box<Record>>)>,
    /// Of the summary rows among them.
    words: Vec<&'static str>,
    examples_before: usize,
    /// Whether a word such as "average" has turned out to be a category.
    words_are_data: bool,
}

/// `head` is the start of `text`.
pub fn open<'a>(name: &str, head: &str, text: Stream<'a>, options: &ReadOptions) -> Result<Reader<'a>> {
    let layout = layout::find(head, options)
        .ok_or_else(|| Error::input(format!("{name} is empty"), "Give a table with a header and rows."))?;
    let mut heading = Table::with_names(name, layout.names.clone())?;
    heading.given = options.notation();
    heading.commas_delimit = layout.delimiter == b',';
    heading.has_header = layout.has_names;
    heading.notices = layout.doubts(options).map(|doubt| format!("{name}: {doubt}")).collect();
    let records = Records::new(text, layout.delimiter);
    let rows =
        Delimited { records, previous_row: layout.first_row.saturating_sub(1), layout, ending: Ending::default() };
    Ok(Reader::with_rows(heading, rows, options))
}

impl RowSource for Delimited<'_> {
    fn read(&mut self, table: &mut Table, wanted: usize) -> Result<()> {
        let layout = &self.layout;
        let width = table.width();
        while table.rows() < wanted
            && let Some(record) = self.records.advance().map_err(|error| unreadable(table.name(), &error))?
        {
            check_text(record, layout, table.name())?;
            if record.row < layout.first_row {
                continue;
            }
            if width == 1 {
                self.ending.rows.extend((self.previous_row + 1..record.row).map(|row| (row, None)));
                self.previous_row = record.row;
            }
            // Rows of empty cells are kept, so that predictions line up with the sheet.
            if record.is_blank() {
                self.ending.rows.extend((record.width() >= width).then_some((record.row, None)));
                continue;
            }
            // Files that were joined end to end repeat their header.
            let is_header = width > 1 && layout.header.iter().any(|header| record.cells().eq(header.cells()));
            if is_header || record.width() != width && record.is_comment(layout.usual_width) {
                continue;
            }
            check_width(record, layout, table.name())?;
            if !self.ending.holds(record) {
                self.ending.release(table)?;
                push(record, table)?;
            }
        }
        Ok(())
    }

    fn read_ending(&mut self, table: &mut Table, blanks: bool) -> Result<()> {
        let held = &mut self.ending.rows;
        if !blanks {
            held.truncate(held.iter().rposition(|(_, record)| record.is_some()).map_or(0, |last| last + 1));
        }
        table.summary_rows = if self.ending.words.is_empty() { 0 } else { held.len() };
        self.ending.release(table)
    }
}

impl Ending {
    /// Holds back a row of totals, which would pass for one enormous example, or a note below one.
    #[inline]
    fn holds(&mut self, record: &Record) -> bool {
        let word = if self.words_are_data { None } else { summary_word(record) };
        let is_held = match word {
            Some(word) => self.examples_before >= 2 && !self.words.contains(&word),
            None => !self.words.is_empty() && record.cells().skip(1).all(str::is_empty),
        };
        if is_held {
            self.words.extend(word);
            self.rows.push((record.row, Some(Box::new(record.clone()))));
        } else {
            self.words_are_data |= word.is_some() || !self.words.is_empty();
            self.examples_before += 1;
        }
        is_held
    }

    #[inline]
    fn release(&mut self, table: &mut Table) -> Result<()> {
        self.words.clear();
        self.rows.drain(..).try_for_each(|(row, record)| match record {
            Some(record) => push(&record, table),
            None => table.push_blank_row(row),
        })
    }
}

#[inline]
fn summary_word(record: &Record) -> Option<&'static str> {
    let label = record.cells().find(|cell| !cell.is_empty())?.trim_end_matches([':', '.']);
    let word = SUMMARY_WORDS.into_iter().find(|word| word.eq_ignore_ascii_case(label))?;
    record.cells().any(|cell| cell.contains(|letter: char| letter.is_ascii_digit())).then_some(word)
}

#[inline]
fn push(record: &Record, table: &mut Table) -> Result<()> {
    table.push_row(record.row, record.cells())?;
    for column in record.quoted_gap_words() {
        table.take_literally(column);
    }
    Ok(())
}

#[inline]
fn check_text(record: &Record, layout: &Layout, name: &str) -> Result<()> {
    let row = record.row;
    let fault = match record.fault {
        Some(Fault::NotUtf8) => return Err(text::not_utf8(name, row)),
        Some(Fault::UnclosedQuote) => "does not close".to_owned(),
        None if !record.has_line_breaks => return Ok(()),
        None => match layout.swallowed_rows(record) {
            0 => return Ok(()),
            rows => format!("closes in row {}, which makes one cell of the rows between", row as usize + rows),
        },
    };
    let mend = "Close or remove the quote. Inside a quoted cell, write a quote twice.";
    Err(Error::input(format!("{name}, row {row}: a quote opens here and {fault}"), mend))
}

#[inline]
fn check_width(record: &Record, layout: &Layout, name: &str) -> Result<()> {
    let found = record.width();
    let width = layout.names.len();
    if found == width || found > width && record.cells().skip(width).all(str::is_empty) {
        return Ok(());
    }
    let mend = if found > width {
        "Name every column, clear a stray cell, put quotes around a cell that holds the delimiter, or pass --delimiter."
    } else {
        "Complete or remove the row, or pass --delimiter."
    };
    let row = record.row;
    let top = layout.top_row;
    Err(Error::input(format!("{name}, row {row}: {}, but row {top} has {width}", counted(found, "cell")), mend))
}
