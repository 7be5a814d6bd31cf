//! What every command needs to print: tables, JSON, and the ways in which printing can end.

use std::{
    borrow::Cow,
    io::{self, Write},
    path::Path,
};

use serde::Serialize;

use crate::Error;

pub type Out<'a> = &'a mut dyn Write;
pub type Done = Result<(), Failure>;

pub enum Failure {
    Error(Error),
    Output(io::Error),
    /// The run was saved and printed after this signal.
    Signal(u8),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<csv::Error> for Failure {
    fn from(error: csv::Error) -> Self {
        match error.into_kind() {
            csv::ErrorKind::Io(error) => Self::Output(error),
            other => Self::Output(io::Error::other(format!("{other:?}"))),
        }
    }
}

/// Unlike `eprintln!`, it does not panic when the terminal has gone.
pub fn notice(line: &str) {
    _ = writeln!(io::stderr(), "{line}");
}

pub fn json(out: Out<'_>, value: &impl Serialize) -> Done {
    serde_json::to_writer_pretty(&mut *out, value).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

/// Prints aligned columns. Those in `left` hold words, and the others numbers.
pub fn table(out: Out<'_>, rows: &[Vec<String>], left: &[usize]) -> Done {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<_> = (0..columns).map(|column| width(column).unwrap_or(0)).collect();
    for row in rows {
        let cells = row.iter().zip(&widths).enumerate().filter(|(_, (_, width))| **width > 0);
        let pad = |(column, (cell, &width))| match left.contains(&column) {
            true => format!("  {cell:<width$}"),
            false => format!("  {cell:>width$}"),
        };
        writeln!(out, "{}", cells.map(pad).collect::<String>().trim_end())?;
    }
    Ok(())
}

/// A row for [`table`].
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(super) use row;

/// Four significant digits, whatever the units.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e7 => format!("{value:.*}", (3.0 - libm::log10(size).floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

pub fn percent(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.0}%", 100.0 * part / whole) } else { "-".into() }
}

/// A path as it must be typed in a shell.
pub fn typed(path: &Path) -> String {
    let text = path.display().to_string();
    shlex::try_quote(&text).map_or_else(|_| text.clone(), Cow::into_owned)
}

/// Users' text as a terminal may show it, without the characters that would steer the terminal.
pub fn shown(text: &str) -> String {
    text.replace(char::is_control, " ")
}
