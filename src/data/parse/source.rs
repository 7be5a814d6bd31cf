//! One column of a table, read as numbers, dates or categories once its notation is settled.

use std::borrow::Cow;

use super::{category, cell, date, duration, notation::Value};
use crate::{
    Error, Result,
    data::{
        DecimalMark, Notation, Table,
        encode::lexicon::Lexicon,
        quoted,
        table::{
            Stated,
            cells::{Cell, Cells},
        },
    },
};

/// Sums of squares stay finite below this.
pub const LARGEST_NUMBER: f64 = 1e100;

/// What the cells of a column measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quantity<'a> {
    /// With the column's unit.
    Number(Option<&'a str>),
    Date,
}

/// What a column is being read for, which decides the mend that an error offers.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Input,
    Target,
    /// The column's type is fixed already.
    Model,
}

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub table: &'a Table,
    pub column: usize,
    pub purpose: Purpose,
    pub notation: Notation,
    /// The marks of a gap that a model was trained with.
    pub gap_marks: &'a [String],
    /// Whether a model knows the column as 0 or 1, so that it can take yes and no.
    pub is_flag: bool,
    pub cells: &'a Cells,
}

impl<'a> Source<'a> {
    pub fn new(table: &'a Table, column: usize, purpose: Purpose, notation: Notation) -> Self {
        Self { table, column, purpose, notation, gap_marks: &[], is_flag: false, cells: table.cells(column) }
    }

    /// Settles each column's notation on `rows`: by the caller's word, its own cells, the other columns, and last
    /// by `trained`. Also returns the notation of the table as a whole.
    pub fn settle(
        table: &'a Table,
        columns: &[usize],
        rows: &[usize],
        purpose: Purpose,
        trained: Notation,
    ) -> (Vec<Self>, Notation) {
        let shown: Vec<_> = columns.iter().map(|&column| Notation::shown_by(table.cells(column), rows)).collect();
        let shared = table.given.or(Notation::agreed(&shown));
        let source = |(&column, &own): (&usize, &Notation)| {
            let mut notation = table.given.or(own).or(shared);
            if notation.decimal.is_none() {
                // Between commas 1.234 has a decimal point, unless training was told otherwise.
                let plain = table.commas_delimit
                    && !table.cells(column).texts(rows.iter().copied()).any(|cell| cell.contains(','));
                let usual = Notation { decimal: plain.then_some(DecimalMark::Point), date_order: None };
                notation = notation.or(Notation::agreed(&[usual, trained]));
            }
            notation.date_order = notation.date_order.or(trained.date_order);
            Self::new(table, column, purpose, notation)
        };
        (columns.iter().zip(&shown).map(source).collect(), shared)
    }

    pub fn name(&self) -> &'a str {
        self.table.column_name(self.column)
    }

    /// The name as it would be typed after a flag.
    pub fn argument(&self) -> Cow<'a, str> {
        shlex::try_quote(self.name()).unwrap_or(Cow::Borrowed(self.name()))
    }

    pub fn place(&self) -> String {
        format!("{}, column {}", self.table.name(), quoted(self.name()))
    }

    pub fn cell(&self, row: usize) -> &'a str {
        self.cells.spelling(row)
    }

    pub fn stated(&self) -> Stated {
        self.table.stated(self.column)
    }

    /// Whether the cell is a gap among categories or labels.
    pub fn is_gap(&self, row: usize) -> bool {
        self.cells.is_gap(row)
    }

    /// The cells in `rows` that are not held as numbers.
    pub fn texts(&self, rows: &[usize]) -> impl Iterator<Item = &'a str> {
        self.cells.texts(rows.iter().copied())
    }

    /// Whether the cell is a number without a unit, and needs no parsing.
    #[inline]
    pub fn is_plain(&self, row: usize) -> bool {
        match self.cells.get(row) {
            Cell::Decimal(decimal) => self.notation.decimal == Some(DecimalMark::Point) || decimal.decimals() == 0,
            Cell::Float(_) | Cell::Scientific { .. } => true,
            Cell::Text(_) => false,
        }
    }

    #[inline]
    pub fn value(&self, row: usize) -> Value<'a> {
        match self.cells.get(row) {
            Cell::Decimal(decimal) if self.is_plain(row) => Value::Number(decimal.value(), None),
            Cell::Float(value) | Cell::Scientific { value, .. } => Value::Number(value, None),
            Cell::Text(text) => self.notation.read(text),
            Cell::Decimal(_) => self.notation.read(self.cell(row)),
        }
    }

    /// The cells in `rows` as numbers, with NaN for a gap.
    pub fn amounts(&self, quantity: Quantity, rows: &[usize]) -> Result<Vec<f64>> {
        let mut amounts = Vec::new();
        self.append_amounts(quantity, rows, &mut amounts).map(|()| amounts)
    }

    /// The same, with NaN also for a cell that is no `quantity`.
    pub fn readable_amounts(&self, quantity: Quantity, rows: &[usize]) -> impl Iterator<Item = f64> {
        rows.iter().map(move |&row| self.amount(quantity, row).unwrap_or(f64::NAN))
    }

    pub fn append_amounts(&self, quantity: Quantity, rows: &[usize], amounts: &mut Vec<f64>) -> Result<()> {
        let has_point = self.notation.decimal == Some(DecimalMark::Point);
        let takes_bare_numbers = matches!(quantity, Quantity::Number(unit) if unit != Some("%"));
        let before = amounts.len();
        amounts.resize(before + rows.len(), 0.0);
        for (slot, &row) in amounts[before..].iter_mut().zip(rows) {
            *slot = match self.cells.get(row) {
                Cell::Decimal(decimal) if takes_bare_numbers && (has_point || decimal.decimals() == 0) => {
                    decimal.value() + 0.0
                }
                Cell::Text("") => f64::NAN,
                _ => self.amount(quantity, row).ok_or_else(|| self.misfit(quantity, row))?,
            };
        }
        Ok(())
    }

    /// The code of the category in `row`.
    #[inline]
    pub fn code(&self, row: usize, lexicon: &mut Lexicon) -> f64 {
        match self.cells.get(row) {
            // Where the file tells the category "NA" from the gap NA, so does this.
            Cell::Text(_) if self.cells.has_literals && self.is_gap(row) => f64::NAN,
            Cell::Text(text) => lexicon.code(text),
            Cell::Float(float) => lexicon.code_of_number(float),
            Cell::Decimal(_) | Cell::Scientific { .. } => lexicon.code(self.cell(row)),
        }
    }

    #[inline]
    fn amount(&self, quantity: Quantity, row: usize) -> Option<f64> {
        match (self.value(row), quantity) {
            (Value::Gap, _) => Some(f64::NAN),
            (Value::Date(days), Quantity::Date) => Some(days),
            (Value::Number(value, None), Quantity::Date) => date::from_number(value),
            // A unit may be left off, except that a bare 12 among percentages could mean 12% or 1200%.
            (Value::Number(value, unit), Quantity::Number(usual))
                if unit == usual || unit.is_none() && usual != Some("%") =>
            {
                // Adding zero turns -0 into 0.
                (value.abs() <= LARGEST_NUMBER).then_some(value + 0.0)
            }
            _ => self.amount_in_words(quantity, self.cells.text(row)?),
        }
    }

    fn amount_in_words(&self, quantity: Quantity, text: &str) -> Option<f64> {
        match quantity {
            _ if cell::is_marked(text, self.gap_marks) => Some(f64::NAN),
            Quantity::Number(Some(duration::SECONDS)) => duration::parse(text),
            Quantity::Number(None) if self.is_flag => category::truth(text).map(f64::from),
            _ => None,
        }
    }

    /// The error for a cell that is no `quantity`.
    fn misfit(&self, quantity: Quantity, row: usize) -> Error {
        let noun = match (self.value(row), quantity) {
            (Value::UnsettledNumber, Quantity::Number(_)) => {
                let mend = "Pass --decimal point or --decimal comma to name the decimal mark.";
                return self.error(row, "could have a decimal mark or a thousands separator", mend);
            }
            (Value::UnsettledDate, Quantity::Date) => {
                let mend = "Pass --date-order day-first or --date-order month-first.";
                return self.error(row, "could have the day or the month first", mend);
            }
            (Value::Duration, Quantity::Date) => {
                let mend = format!("Correct the cell, or train with --numeric {} to read durations.", self.argument());
                return self.error(row, "is not a date or a time of day, as the column's other cells are", &mend);
            }
            (Value::Number(value, _), _) if value.abs() > LARGEST_NUMBER => return self.too_large(row),
            (_, Quantity::Number(None)) => "a number".to_owned(),
            (_, Quantity::Number(Some(unit))) => format!("a number in {unit}"),
            (_, Quantity::Date) => "a date".to_owned(),
        };
        if self.purpose == Purpose::Model {
            return self.error(
                row,
                &format!("is not {noun}, as this column was in training"),
                "Correct or empty the cell, or name it as a gap with --missing.",
            );
        }
        let read = (0..self.table.rows()).map(|row| self.amount(quantity, row));
        let sound = read.clone().filter(|amount| amount.is_some_and(|amount| !amount.is_nan())).count();
        let others = if read.filter(Option::is_none).count() == 1 {
            format!("the other {sound}")
        } else {
            format!("{sound} other")
        };
        let flag = match self.purpose {
            Purpose::Target => "--task classification".to_owned(),
            _ => format!("--categorical {}", self.argument()),
        };
        self.error(
            row,
            &format!("is not {noun}, though {others} cells are"),
            &format!("Correct the cell, or pass {flag}. If it marks a gap, name it with --missing."),
        )
    }

    pub fn too_large(&self, row: usize) -> Error {
        self.error(row, "is too large to compute with", "Correct the cell, or empty it to mark a gap.")
    }

    pub fn error(&self, row: usize, fault: &str, mend: &str) -> Error {
        Error::input(
            format!("{}: {} {fault}", self.table.place_of_cell(self.column, row), quoted(self.cell(row))),
            mend,
        )
    }
}
