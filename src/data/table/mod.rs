//! A table as read: named columns of cells, whose types are not yet fixed.

pub(super) mod cells;
mod decimal;
mod lists;
mod scientific;
pub(super) mod view;

use std::{borrow::Cow, collections::BTreeMap, path::Path};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use self::cells::Cells;
use crate::{
    Error, Result, codec,
    data::{
        DecimalMark, Notation, ReadOptions, Reader, View, counted, listed,
        parse::cell::{self, name_key},
        quoted,
    },
};

const MOST_COLUMNS: usize = 100_000;

/// A column held in memory.
#[derive(Clone, Debug)]
pub enum Column {
    /// NaN is a gap.
    Numbers(Vec<f64>),
    /// An empty string is a gap.
    Text(Vec<String>),
}

/// What a file with types says that a column holds.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Stated {
    Nothing,
    Numbers,
    Categories,
    /// Programs also store dates and measurements as text.
    Text,
}

#[derive(Clone, Debug)]
pub struct Table {
    name: String,
    names: Vec<String>,
    columns: Vec<Cells>,
    /// The columns under each [`name_key`].
    columns_by_key: BTreeMap<String, Vec<usize>>,
    /// Each row's number as a spreadsheet shows it.
    row_numbers: Vec<u32>,
    /// What the caller said of the notation.
    pub(crate) given: Notation,
    pub(crate) commas_delimit: bool,
    pub(crate) has_header: bool,
    /// For each column, or for none.
    pub(crate) stated: Vec<Stated>,
    /// The marks of a gap that the caller named.
    pub(crate) missing: Vec<String>,
    /// How many of the last rows hold totals, or stand beside those.
    pub(crate) summary_rows: usize,
    /// How many rows have only empty cells.
    pub(crate) blank_rows: usize,
    /// A sentence for any error, on how else the file could be read.
    pub(crate) hint: Option<String>,
    /// What the reader guessed or left out.
    pub(crate) notices: Vec<String>,
}

impl From<Table> for Cow<'_, Table> {
    fn from(table: Table) -> Self {
        Self::Owned(table)
    }
}

impl<'a> From<&'a Table> for Cow<'a, Table> {
    fn from(table: &'a Table) -> Self {
        Self::Borrowed(table)
    }
}

impl Table {
    /// Reads a file, a built-in table by its name, or standard input for `-`. A file wins over a built-in table.
    pub fn open(source: &Path, options: &ReadOptions) -> Result<Self> {
        Reader::open(source, options)?.whole()
    }

    /// Reads a table in any format that is read. Messages call the table `name`.
    pub fn parse(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Self> {
        Reader::new(name, bytes, options)?.whole()
    }

    /// A table from memory, which then behaves as a file with these cells would. Messages count its rows from 1.
    pub fn from_columns(name: &str, columns: Vec<(String, Column)>) -> Result<Self> {
        let mut table = Self::with_names(name, columns.iter().map(|(name, _)| name.trim().to_owned()).collect())?;
        table.given.decimal = Some(DecimalMark::Point);
        let length = |column: &Column| match column {
            Column::Numbers(numbers) => numbers.len(),
            Column::Text(texts) => texts.len(),
        };
        let rows = Self::check_lengths(name, columns.iter().map(|(name, column)| (name.as_str(), length(column))))?;
        table.row_numbers = (1..=rows as u32).collect();
        for (index, (_, column)) in columns.into_iter().enumerate() {
            match column {
                Column::Numbers(numbers) => table.columns[index] = Cells::of_floats(numbers),
                Column::Text(texts) => {
                    if let Some(row) = texts.iter().position(|text| !table.columns[index].push(text.trim())) {
                        return Err(table.too_long(index, row));
                    }
                }
            }
        }
        Ok(table)
    }

    /// The same table with a gap in each cell that is one of `marks`, or the same number. A model remembers them.
    pub fn with_missing(mut self, marks: &[String]) -> Self {
        self.missing.extend(marks.iter().map(|mark| mark.trim().to_owned()).filter(|mark| !mark.is_empty()));
        if !self.missing.is_empty() {
            self.columns.iter_mut().for_each(|cells| cells.mark_gaps(&self.missing));
        }
        self
    }

    /// The number of rows that the named columns all have.
    pub(crate) fn check_lengths<'a>(name: &str, mut lengths: impl Iterator<Item = (&'a str, usize)>) -> Result<usize> {
        let rows = lengths.next().map_or(0, |(_, length)| length);
        match lengths.find(|&(_, length)| length != rows) {
            Some((odd, length)) => {
                let found = counted(length, "row");
                let cause = format!("{name}, column {}: {found}, but the first column has {rows}", quoted(odd));
                Err(Error::input(cause, "Give every column the same length."))
            }
            None if rows == 0 => Err(Error::input(format!("{name} has no rows"), "Give at least one.")),
            None => Ok(rows),
        }
    }

    /// One cell of `view`, under its own row's number.
    pub(crate) fn of_cell(name: &str, column: &str, view: &View, row: usize) -> Result<Self> {
        let table = Self::from_columns(name, vec![(column.into(), view.part(row..row + 1))])?;
        Ok(Self { row_numbers: vec![row as u32 + 1], ..table })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Of the cells, and of how they are to be read.
    pub fn hash(&self) -> u64 {
        let mut heading = xxh3_64(&codec::encode(&(&self.names, self.given, self.commas_delimit)));
        if !self.stated.is_empty() || !self.missing.is_empty() {
            heading = xxh3_64_with_seed(&codec::encode(&(&self.stated, &self.missing)), heading);
        }
        self.columns.iter().fold(heading, |hash, cells| xxh3_64_with_seed(&codec::encode(&cells.as_written()), hash))
    }

    pub fn rows(&self) -> usize {
        self.row_numbers.len()
    }

    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub(crate) fn with_names(name: &str, names: Vec<String>) -> Result<Self> {
        if names.len() > MOST_COLUMNS {
            let cause = format!("{name} has {} columns, and the limit is {MOST_COLUMNS}", names.len());
            return Err(Error::input(cause, "Give a table with one example in each row, and fewer columns."));
        }
        let mut columns_by_key = BTreeMap::<_, Vec<usize>>::new();
        for (column, text) in names.iter().enumerate() {
            let alike = columns_by_key.entry(name_key(text)).or_default();
            if let Some(twin) = alike.iter().find(|&&other| names[other] == *text) {
                let cause = format!("{name}: columns {} and {} are both named {}", twin + 1, column + 1, quoted(text));
                return Err(Error::input(cause, "Rename one, or pass --no-header if the first row is data."));
            }
            alike.push(column);
        }
        Ok(Self {
            name: name.to_owned(),
            columns: vec![Cells::default(); names.len()],
            names,
            columns_by_key,
            row_numbers: Vec::new(),
            given: Notation::default(),
            commas_delimit: false,
            has_header: true,
            stated: Vec::new(),
            missing: Vec::new(),
            summary_rows: 0,
            blank_rows: 0,
            hint: None,
            notices: Vec::new(),
        })
    }

    #[inline]
    pub(crate) fn push_row<'a>(&mut self, number: u32, cells: impl Iterator<Item = &'a str>) -> Result<()> {
        self.row_numbers.push(number);
        let refused = self.columns.iter_mut().zip(cells).position(|(column, cell)| !column.push(cell));
        refused.map_or(Ok(()), |column| Err(self.too_long(column, self.rows() - 1)))
    }

    pub(crate) fn push_blank_row(&mut self, number: u32) -> Result<()> {
        self.blank_rows += 1;
        self.push_row(number, std::iter::repeat(""))
    }

    /// Adds rows that are numbered from `first`. The caller gives each of the columns their cells.
    pub(crate) fn add_rows(&mut self, first: u32, count: usize) -> &mut [Cells] {
        self.row_numbers.extend((first..).take(count));
        &mut self.columns
    }

    /// Has a cell of the last row count as a value, even if it looks like a gap.
    pub(crate) fn take_literally(&mut self, column: usize) {
        self.columns.get_mut(column).into_iter().for_each(Cells::take_last_literally);
    }

    /// A file that has `"NA"` among its numbers puts quotes around gaps, and so means no value by them.
    pub(crate) fn doubt_quotes(&mut self) {
        if self.stated.is_empty() && self.columns.iter().any(|cells| cells.has_literals && cells.holds_numbers()) {
            self.columns.iter_mut().for_each(|cells| cells.has_literals = false);
        }
    }

    pub(crate) fn stated(&self, column: usize) -> Stated {
        self.stated.get(column).copied().unwrap_or(Stated::Nothing)
    }

    pub(crate) fn hinted(&self, error: Error) -> Error {
        error.also(self.hint.as_deref())
    }

    fn too_long(&self, column: usize, row: usize) -> Error {
        let cause = format!("{}: the limit is 1 MiB of text in a cell", self.place_of_cell(column, row));
        Error::input(cause, "Shorten the text, or remove the column.")
    }

    /// The rows to learn from or test on: all but any last rows of totals.
    pub(crate) fn examples(&self) -> Vec<usize> {
        (0..self.rows() - self.summary_rows).collect()
    }

    /// The row and the column of the first word such as "Total" in the rows that are no examples.
    pub(crate) fn summary_label(&self) -> Option<(usize, usize)> {
        let mut cells = (self.rows() - self.summary_rows..self.rows())
            .flat_map(|row| (0..self.width()).map(move |column| (row, column)));
        cells.find(|&(row, column)| self.columns[column].text(row) != Some(""))
    }

    /// Says of any rows of totals that they are `treated` so.
    pub fn summary_notice(&self, treated: &str) -> Option<String> {
        let (row, _) = self.summary_label()?;
        Some(format!("{}: {treated}, because it looks like a summary of the rows above", self.place_of_row(row)))
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    pub(crate) fn column_name(&self, column: usize) -> &str {
        &self.names[column]
    }

    /// A cell as it was written, without the spaces around it.
    pub fn cell(&self, column: usize, row: usize) -> &str {
        self.columns[column].spelling(row)
    }

    /// How many of a column's cells are gaps. Among amounts, words such as "unknown" are gaps too.
    pub fn gaps(&self, column: usize, are_amounts: bool) -> usize {
        let cells = &self.columns[column];
        let rows = 0..self.rows() - self.summary_rows;
        match are_amounts {
            true => cells.texts(rows).filter(|text| cell::is_gap_among_numbers(text)).count(),
            false => rows.filter(|&row| cells.is_gap(row)).count(),
        }
    }

    pub(crate) fn cells(&self, column: usize) -> &Cells {
        &self.columns[column]
    }

    /// Frees a column that will not be read again.
    pub(crate) fn release(&mut self, column: usize) {
        self.columns[column] = Cells::default();
    }

    /// The column of that name, or else the only one that differs from it just in case, spaces and the like.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        match self.columns_by_key.get(&name_key(name))?.as_slice() {
            &[only] => Some(only),
            alike => alike.iter().copied().find(|&column| self.names[column] == name),
        }
    }

    /// The place of a column, or an error that says what it was `wanted` for.
    pub fn require(&self, name: &str, wanted: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| self.lacks(name, wanted, self.column_names()))
    }

    /// The error for a missing column, which suggests the nearest of `candidates`.
    pub(crate) fn lacks<'a>(&self, name: &str, wanted: &str, candidates: impl Iterator<Item = &'a str>) -> Error {
        let key = name_key(name);
        let likeness = candidates.map(|other| (other, strsim::normalized_damerau_levenshtein(&key, &name_key(other))));
        let nearest = likeness.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, likeness)| likeness >= 0.6);
        let hint = match nearest {
            _ if !self.has_header => "It was read without a header; pass --header if it has one. ".to_owned(),
            Some((other, _)) => format!("Did you mean {}? ", quoted(other)),
            None => String::new(),
        };
        let cause = format!("{} has no column {} {wanted}", self.name, quoted(name));
        Error::input(cause, format!("{hint}Its columns are {}.", listed(self.column_names())))
    }

    pub fn place_of_row(&self, row: usize) -> String {
        format!("{}, row {}", self.name, self.row_numbers[row])
    }

    pub(crate) fn place_of_cell(&self, column: usize, row: usize) -> String {
        format!("{}, column {}", self.place_of_row(row), quoted(self.column_name(column)))
    }
}
