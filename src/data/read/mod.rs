//! A file to a table, whole or in batches of rows. Each format has a file here.

mod arff;
mod delimited;
mod formats;
mod header;
mod layout;
mod ods;
mod options;
mod parquet;
mod records;
mod sheet;
mod text;
mod workbook;

use std::{
    fs::File,
    io::{self, Cursor, Read},
    path::Path,
};

use flate2::read::MultiGzDecoder;
pub use options::{Delimiter, ReadOptions, TextEncoding};

use self::{formats::Format, text::Stream};
use crate::{
    Error, Result,
    data::{BUILT_IN, Table},
};

/// A batch holds about this many cells.
const BATCH_CELLS: usize = 1 << 19;

/// The rows of a file in some format.
trait RowSource {
    /// Adds rows to `table` until it has `wanted`, or they run out.
    fn read(&mut self, table: &mut Table, wanted: usize) -> Result<()>;

    /// Adds what follows the last example: rows of totals, and with `blanks` also rows of empty cells.
    fn read_ending(&mut self, _table: &mut Table, _blanks: bool) -> Result<()> {
        Ok(())
    }
}

/// An open table. As an iterator it gives batches of rows, so that a file of any length takes little memory.
/// Rows of totals at the end come as a batch of their own.
pub struct Reader<'a> {
    rows: Box<dyn RowSource + 'a>,
    /// The table without rows.
    heading: Table,
    missing: Vec<String>,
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
        let mut file = File::open(source).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                let names = BUILT_IN.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
                let mend = format!("Check the path, or name a built-in table: {names}.");
                Error::input(format!("there is no file {name}"), mend)
            }
            _ => Error::unreadable(source, &error),
        })?;
        let start = read_start(&name, &mut file)?;
        // Parquet has its index at the end, so only a file that can seek is read in parts.
        match Format::of(&start) {
            Format::Parquet if source.is_file() => parquet::open(&name, file, options),
            _ => Self::new(&name, Cursor::new(start).chain(file), options),
        }
    }

    /// Opens a table in any format that is read, gzipped or not. Messages call it `name`.
    pub fn new(name: &str, bytes: impl Read + 'a, options: &ReadOptions) -> Result<Self> {
        let mut rest: Stream<'a> = Box::new(bytes);
        let mut start = read_start(name, &mut rest)?;
        if Format::of(&start) == Format::Gzip {
            rest = Box::new(MultiGzDecoder::new(Cursor::new(start).chain(rest)));
            start = read_start(name, &mut rest)?;
        }
        let format = Format::of(&start);
        if let Format::Parquet | Format::Workbook = format {
            rest.read_to_end(&mut start).map_err(|error| unreadable(name, &error))?;
        }
        match format {
            Format::Text => Self::of_text(name, Box::new(Cursor::new(start).chain(rest)), options),
            Format::Parquet => parquet::open(name, bytes::Bytes::from(start), options),
            Format::Workbook => workbook::open(name, &start, options),
            Format::Gzip => Err(formats::refusal(name, "gzipped twice")),
            Format::Foreign(what) => Err(formats::refusal(name, what)),
        }
    }

    fn of_text(name: &str, bytes: Stream<'a>, options: &ReadOptions) -> Result<Self> {
        let text = text::decoded(bytes, options.encoding);
        let (head, text) = text::peek(text).map_err(|error| unreadable(name, &error))?;
        match formats::foreign_text(&head) {
            Some(what) => Err(formats::refusal(name, what)),
            None if arff::begins(&head) => arff::open(name, text, options),
            None => delimited::open(name, &head, text, options),
        }
    }

    fn with_rows(heading: Table, rows: impl RowSource + 'a, options: &ReadOptions) -> Self {
        Self { rows: Box::new(rows), heading, missing: options.missing.clone(), has_begun: false }
    }

    /// The columns and the notices, without rows.
    pub fn heading(&self) -> &Table {
        &self.heading
    }

    /// All rows but the empty ones at the end, which spreadsheets leave behind.
    pub(crate) fn whole(mut self) -> Result<Table> {
        let mut table = self.heading.clone();
        self.rows.read(&mut table, usize::MAX).map_err(|error| self.heading.hinted(error))?;
        self.rows.read_ending(&mut table, false)?;
        self.finish(table)
    }

    fn batch(&mut self) -> Result<Option<Table>> {
        let mut table = self.heading.clone();
        let wanted = BATCH_CELLS.div_ceil(table.width().max(16));
        self.rows.read(&mut table, wanted).map_err(|error| self.heading.hinted(error))?;
        if table.rows() == 0 {
            self.rows.read_ending(&mut table, true)?;
        }
        match std::mem::replace(&mut self.has_begun, true) && table.rows() == 0 {
            true => Ok(None),
            false => self.finish(table).map(Some),
        }
    }

    fn finish(&self, mut table: Table) -> Result<Table> {
        if table.rows() == 0 {
            let mend = "Add rows below the header, or pass --no-header if the only row is data.";
            return Err(table.hinted(Error::input(format!("{} has no rows", table.name()), mend)));
        }
        table.doubt_quotes();
        Ok(table.with_missing(&self.missing))
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Result<Table>> {
        self.batch().transpose()
    }
}

/// Enough bytes to tell the format.
fn read_start(name: &str, bytes: &mut impl Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    bytes.take(formats::SIGNATURE_BYTES).read_to_end(&mut start).map_err(|error| unreadable(name, &error))?;
    Ok(start)
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::InvalidData => Error::input(
            format!("{name} has zero bytes in it, so it is not a table in text"),
            "Save the table as CSV in UTF-8. For UTF-16 without a byte-order mark, pass --encoding utf-16le.",
        ),
        io::ErrorKind::InvalidInput | io::ErrorKind::UnexpectedEof => {
            Error::input(format!("{name} is damaged or cut short: {error}"), "Copy or compress the file again.")
        }
        _ => Error::unreadable(Path::new(name), error),
    }
}
