//! Columns by name, for tables that are lists and not data to learn from, such as manifests and results.

use crate::{
    Result,
    data::{
        Notation, Table,
        parse::{
            notation::Value,
            source::{LARGEST_NUMBER, Purpose, Source},
        },
    },
};

impl Table {
    /// What the reader guessed or left out.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// The error says what the column was `wanted` for.
    pub fn texts(&self, name: &str, wanted: &str) -> Result<Vec<&str>> {
        let column = self.require(name, wanted)?;
        Ok(self.examples().into_iter().map(|row| self.cell(column, row)).collect())
    }

    /// A column that is not there is empty.
    pub fn optional_texts(&self, name: &str) -> Vec<&str> {
        self.texts(name, "").unwrap_or_else(|_| vec![""; self.examples().len()])
    }

    /// How many of a column's cells are one of these numbers.
    pub fn count_of(&self, column: usize, numbers: &[f32]) -> usize {
        let rows = if numbers.is_empty() { Vec::new() } else { self.examples() };
        let source = Source::settle(self, &[column], &rows, Purpose::Input, Notation::default()).0[0];
        rows.iter()
            .filter(|&&row| matches!(source.value(row), Value::Number(value, _) if numbers.contains(&(value as f32))))
            .count()
    }

    /// With NaN for a gap.
    pub fn numbers(&self, name: &str, wanted: &str) -> Result<Vec<f64>> {
        let columns = [self.require(name, wanted)?];
        let rows = self.examples();
        let source = Source::settle(self, &columns, &rows, Purpose::Input, Notation::default()).0[0];
        let mut usual = None;
        let number = |row| match source.value(row) {
            Value::Gap => Ok(f64::NAN),
            Value::Number(value, unit) if value.abs() <= LARGEST_NUMBER && *usual.get_or_insert(unit) == unit => {
                Ok(value)
            }
            Value::UnsettledNumber => {
                Err(source.error(row, "has an unclear decimal mark", "Pass --decimal point or --decimal comma."))
            }
            _ => Err(source.error(row, "is not a finite number like the others", "Correct the cell, or empty it.")),
        };
        rows.into_iter().map(number).collect()
    }
}
