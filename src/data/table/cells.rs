//! One column's cells in little memory. A plain decimal takes four bytes, or eight if it is long, and loses nothing
//! of its spelling. A number with an exponent takes thirteen.

use std::{
    borrow::Cow,
    fmt::{self, Write},
    sync::OnceLock,
};

use serde::Serialize;

use super::scientific::{self, Form};
use crate::data::{
    DecimalMark,
    parse::{cell, number},
};

const MOST_CELL_BYTES: usize = 1 << 20;
const RECENT_TEXTS: usize = 4;
const MOST_DIGITS: usize = 17;

// From the lowest bit, a code holds the sign, the count of decimals, and the digits.
const DECIMALS_SHIFT: u32 = 1;
const DIGITS_SHIFT: u32 = 6;
/// In place of the count of decimals, this says that the digits are the index of a text.
const TEXT: u64 = 31;
/// The same for a text that is a value, though it looks like a gap.
const LITERAL: u64 = 30;
/// The same for a gap that the user has marked.
const MARKED: u64 = 29;
/// The digits are the index of a number with an exponent.
const SCIENTIFIC: u64 = 28;
/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = {
    let mut powers = [1.0; 23];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10.0;
        at += 1;
    }
    powers
};

const FIVES: [u64; POWERS.len()] = {
    let mut fives = [1; POWERS.len()];
    let mut at = 1;
    while at < fives.len() {
        fives[at] = fives[at - 1] * 5;
        at += 1;
    }
    fives
};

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

/// A number such as `-12.50`: no plus, exponent, grouping or leading zero.
#[derive(Clone, Copy)]
pub struct Decimal(u64);

impl Decimal {
    #[inline]
    fn parse(cell: &str) -> Option<Self> {
        // Signs come at random, so a branch on one would often be mispredicted.
        let sign = u8::from(*cell.as_bytes().first()? == b'-');
        let unsigned = &cell.as_bytes()[usize::from(sign)..];
        let mut digits = 0_u64;
        let mut whole = 0;
        while let Some(&byte @ b'0'..=b'9') = unsigned.get(whole) {
            digits = digits.wrapping_mul(10).wrapping_add(u64::from(byte - b'0'));
            whole += 1;
        }
        let fraction = match &unsigned[whole..] {
            [] => &[],
            [b'.', fraction @ ..] if (1..POWERS.len()).contains(&fraction.len()) => fraction,
            _ => return None,
        };
        if whole != 1 && !((2..=MOST_DIGITS).contains(&whole) && unsigned[0] != b'0') {
            return None;
        }
        let (eights, rest) = fraction.as_chunks();
        for &eight in eights {
            digits = digits.checked_mul(100_000_000)?.checked_add(eight_digits(eight)?)?;
        }
        let mut tail = 0;
        for &byte in rest {
            tail = tail * 10 + u64::from(byte.is_ascii_digit().then(|| byte - b'0')?);
        }
        let digits = digits.checked_mul(FIVES[rest.len()] << rest.len())?.checked_add(tail)?;
        (digits < 10_u64.pow(MOST_DIGITS as u32))
            .then_some(Self(digits << DIGITS_SHIFT | (fraction.len() as u64) << DECIMALS_SHIFT | u64::from(sign)))
    }

    fn digits(self) -> u64 {
        self.0 >> DIGITS_SHIFT
    }

    pub fn decimals(self) -> usize {
        (self.0 >> DECIMALS_SHIFT & TEXT) as usize
    }

    /// Whether its point cannot be one between thousands, as that of 1.234 can.
    pub fn shows_point(self) -> bool {
        self.decimals() > 0 && !(self.decimals() == 3 && (1000..1_000_000).contains(&self.digits()))
    }

    /// The float nearest to it.
    #[inline]
    pub fn value(self) -> f64 {
        let size = match self.digits() >> f64::MANTISSA_DIGITS {
            // Both sides are exact, so the division rounds once.
            0 => self.digits() as i64 as f64 / POWERS[self.decimals()],
            _ => self.long_size(),
        };
        f64::from_bits(size.to_bits() | self.0 << 63)
    }

    /// For more digits than a float holds. A quotient of over 60 bits, made odd if it is inexact, also rounds once.
    fn long_size(self) -> f64 {
        let fives = FIVES[self.decimals()];
        let shift = 61 + fives.ilog2() - self.digits().ilog2();
        let dividend = u128::from(self.digits()) << shift;
        let fives = u128::from(fives);
        let quotient = dividend / fives;
        let rounded = (quotient as i64 | i64::from(quotient * fives != dividend)) as f64;
        rounded * f64::from_bits((1023 - u64::from(shift) - self.decimals() as u64) << 52)
    }
}

/// All at once: neighbouring digits are joined into pairs, those into fours, and those into one number.
#[inline]
fn eight_digits(bytes: [u8; 8]) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let ones = u64::from_le_bytes(bytes) ^ (EACH * u64::from(b'0'));
    // Any byte above 9 now has its top bit set, or gets it.
    if (ones | ones.wrapping_add(EACH * 0x76)) & (EACH * 0x80) != 0 {
        return None;
    }
    let pairs = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 & 1 == 1 { "-" } else { "" };
        let width = self.decimals();
        let digits = self.digits();
        let one = 10_u64.saturating_pow(width as u32);
        match width {
            0 => write!(out, "{sign}{digits}"),
            _ => write!(out, "{sign}{}.{:0width$}", digits / one, digits % one),
        }
    }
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
