//! One column's cells in little memory. A plain decimal takes four bytes, or eight if it is long, and loses nothing
//! of its spelling. A number with an exponent takes thirteen.

use std::{
    borrow::Cow,
    fmt::{self, Write},
    sync::OnceLock,
};

use serde::Serialize;

use super::{
    decimal::{DECIMALS_SHIFT, DIGITS_SHIFT, Decimal, MOST_DIGITS},
    scientific::{self, Form},
};
use crate::data::{
    DecimalMark,
    parse::{cell, number},
};

const MOST_CELL_BYTES: usize = 1 << 20;
const RECENT_TEXTS: usize = 4;

/// Each cell has the code of a [`Decimal`]. In place of the count of decimals, this says that the digits are the
/// index of a text.
const TEXT: u64 = 31;
/// The same for a text that is a value, though it looks like a gap.
const LITERAL: u64 = 30;
/// The same for a gap that the user has marked.
const MARKED: u64 = 29;
/// The digits are the index of a number with an exponent.
const SCIENTIFIC: u64 = 28;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Decimal(Decimal),
    /// A number that never was text.
    Float(f64),
    /// Such as `1.5e-05`.
    Scientific {
        value: f64,
        has_point: bool,
    },
    Text(&'a str),
}

/// Texts end to end, to spare an allocation for each.
#[derive(Clone, Debug, Default, Serialize)]
struct Texts {
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    fn push(&mut self, text: impl fmt::Display) {
        write!(self.text, "{text}").expect("a String takes any text");
        self.ends.push(self.text.len());
    }

    /// Gaps and categories mostly repeat one of the last few texts, and then take no more room.
    fn place_for(&mut self, text: &str) -> usize {
        let count = self.ends.len();
        (count.saturating_sub(RECENT_TEXTS)..count).rfind(|&place| self.get(place) == text).unwrap_or_else(|| {
            self.text.push_str(text);
            self.ends.push(self.text.len());
            count
        })
    }

    #[inline]
    fn get(&self, index: usize) -> &str {
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Cells {
    /// The low half of each cell's code.
    low: Vec<u32>,
    /// The high halves, as far as the last that is not zero.
    high: Vec<u32>,
    texts: Texts,
    /// The numbers with an exponent, and how each was written.
    #[serde(skip)]
    scientific: Vec<f64>,
    #[serde(skip)]
    forms: Vec<Form>,
    /// Whether the file tells text such as "NA" from a gap, and has some here.
    #[serde(skip)]
    pub has_literals: bool,
    /// In place of all the above, for numbers that never were text.
    floats: Vec<f64>,
    /// Every number as text, made only if a spelling is asked for.
    #[serde(skip)]
    spelled: OnceLock<Texts>,
}

impl Cells {
    pub fn of_floats(floats: Vec<f64>) -> Self {
        Self { floats, ..Self::default() }
    }

    /// Whether its numbers take more room than single-precision ones would.
    pub fn is_bulky(&self) -> bool {
        self.high.len() + self.floats.len() + self.scientific.len() + self.texts.ends.len() > self.low.len() / 8
    }

    /// Adds a cell, or says that it is too long.
    #[inline]
    pub fn push(&mut self, cell: &str) -> bool {
        match Decimal::parse(cell) {
            Some(Decimal(code)) => self.push_code(code),
            None if cell.len() > MOST_CELL_BYTES => return false,
            None => self.push_other(cell),
        }
        true
    }

    fn push_other(&mut self, cell: &str) {
        let Some((value, form)) = scientific::parse(cell) else { return self.push_text(cell) };
        self.push_code(indexed(self.scientific.len(), SCIENTIFIC));
        self.scientific.push(value);
        self.forms.push(form);
    }

    #[inline]
    pub fn push_text(&mut self, text: &str) {
        let place = self.texts.place_for(text);
        self.push_code(indexed(place, TEXT));
    }

    #[inline]
    pub fn push_whole(&mut self, whole: i128) {
        match u64::try_from(whole.unsigned_abs()) {
            Ok(digits) if digits < 10_u64.pow(MOST_DIGITS as u32) => {
                self.push_code(digits << DIGITS_SHIFT | u64::from(whole < 0))
            }
            _ => self.push_text(&whole.to_string()),
        }
    }

    /// NaN is a gap. A column with one float has nothing else.
    #[inline]
    pub fn push_float(&mut self, float: f64) {
        self.floats.push(float);
    }

    /// Has the last cell count as a value, even if it looks like a gap. Empty text is always a gap.
    pub fn take_last_literally(&mut self) {
        let row = self.low.len() - 1;
        if self.text(row).is_some_and(|text| !text.is_empty() && cell::is_gap(text)) {
            self.set_code(row, indexed(self.code(row).digits() as usize, LITERAL));
            self.has_literals = true;
        }
    }

    #[inline]
    fn push_code(&mut self, code: u64) {
        if code >> 32 > 0 {
            self.high.resize(self.low.len(), 0);
            self.high.push((code >> 32) as u32);
        }
        self.low.push(code as u32);
    }

    fn set_code(&mut self, row: usize, code: u64) {
        if code >> 32 > 0 || row < self.high.len() {
            self.high.resize(self.high.len().max(row + 1), 0);
            self.high[row] = (code >> 32) as u32;
        }
        self.low[row] = code as u32;
    }

    #[inline]
    fn code(&self, row: usize) -> Decimal {
        Decimal(u64::from(self.high.get(row).copied().unwrap_or(0)) << 32 | u64::from(self.low[row]))
    }

    fn is_of_kind(&self, row: usize, kind: u64) -> bool {
        row < self.low.len() && self.code(row).decimals() as u64 == kind
    }

    /// A marked gap is empty text.
    #[inline]
    pub fn get(&self, row: usize) -> Cell<'_> {
        if row >= self.low.len() {
            return if self.floats[row].is_nan() { Cell::Text("") } else { Cell::Float(self.floats[row]) };
        }
        let code = self.code(row);
        let index = code.digits() as usize;
        match code.decimals() as u64 {
            ..SCIENTIFIC => Cell::Decimal(code),
            SCIENTIFIC => Cell::Scientific { value: self.scientific[index], has_point: self.forms[index].has_point() },
            MARKED => Cell::Text(""),
            _ => Cell::Text(self.texts.get(index)),
        }
    }

    /// The cell, unless it is held as a number.
    pub fn text(&self, row: usize) -> Option<&str> {
        if let Cell::Text(text) = self.get(row) { Some(text) } else { None }
    }

    /// The cells in `rows` that are not held as numbers.
    pub fn texts(&self, rows: impl Iterator<Item = usize>) -> impl Iterator<Item = &str> {
        let has_any = !self.texts.ends.is_empty() || !self.floats.is_empty();
        rows.take(if has_any { usize::MAX } else { 0 }).filter_map(|row| self.text(row))
    }

    /// The cell as it was written.
    pub fn spelling(&self, row: usize) -> &str {
        let spell_all = || {
            let mut spelled = Texts::default();
            for row in 0..self.low.len() + self.floats.len() {
                match self.get(row) {
                    Cell::Decimal(decimal) => spelled.push(decimal),
                    Cell::Float(float) => spelled.push(float),
                    Cell::Scientific { value, .. } => {
                        spelled.push(self.forms[self.code(row).digits() as usize].spell(value))
                    }
                    Cell::Text(_) => spelled.push(""),
                }
            }
            spelled
        };
        match self.text(row) {
            Some(_) if self.is_of_kind(row, MARKED) => self.texts.get(self.code(row).digits() as usize),
            Some(text) => text,
            None => self.spelled.get_or_init(spell_all).get(row),
        }
    }

    /// Whether the cell is a gap among categories or labels.
    #[inline]
    pub fn is_gap(&self, row: usize) -> bool {
        self.text(row).is_some_and(cell::is_gap) && !(self.has_literals && self.is_of_kind(row, LITERAL))
    }

    /// Whether most cells are held as numbers.
    pub fn holds_numbers(&self) -> bool {
        self.texts(0..self.low.len()).count() * 2 < self.low.len()
    }

    /// Makes a gap of each cell that is one of `marks`, or the same number as one.
    pub fn mark_gaps(&mut self, marks: &[String]) {
        let codes = cell::gap_codes(marks);
        self.floats.iter_mut().filter(|value| codes.contains(&(**value as f32))).for_each(|value| *value = f64::NAN);
        self.spelled = OnceLock::new();
        let is_code = |value: f64| codes.contains(&(value as f32));
        for row in 0..self.low.len() {
            let spelling = match self.get(row) {
                Cell::Decimal(decimal) if is_code(decimal.value()) => decimal.to_string(),
                Cell::Scientific { value, .. } if is_code(value) => {
                    self.forms[self.code(row).digits() as usize].spell(value)
                }
                Cell::Text(text) if cell::is_marked(text, marks) => text.to_owned(),
                Cell::Text(text)
                    if !codes.is_empty()
                        && number::parse(text, DecimalMark::Comma).is_some_and(|(value, _)| is_code(value)) =>
                {
                    text.to_owned()
                }
                _ => continue,
            };
            let place = self.texts.place_for(&spelling);
            self.set_code(row, indexed(place, MARKED));
        }
    }

    /// The same cells with only decimals and texts among them. Stored studies know a table by the hash of this form.
    pub fn as_written(&self) -> Cow<'_, Self> {
        if (0..self.low.len()).all(|row| !(SCIENTIFIC..TEXT).contains(&(self.code(row).decimals() as u64))) {
            return Cow::Borrowed(self);
        }
        let mut plain = Self::default();
        for row in 0..self.low.len() {
            match self.get(row) {
                Cell::Decimal(Decimal(code)) => plain.push_code(code),
                _ => plain.push_text(self.spelling(row)),
            }
        }
        Cow::Owned(plain)
    }
}

/// The code of a cell that is held elsewhere.
fn indexed(index: usize, kind: u64) -> u64 {
    (index as u64) << DIGITS_SHIFT | kind << DECIMALS_SHIFT
}
