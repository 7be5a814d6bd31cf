//! One column's cells in little memory. A plain decimal takes four bytes, or eight if it is long, and loses nothing
//! of its spelling.

use std::{
    fmt::{self, Write},
    sync::OnceLock,
};

use serde::Serialize;

const MOST_CELL_BYTES: usize = 1 << 20;

// From the lowest bit, a code holds the sign, the count of decimals, and the digits.
const DECIMALS_SHIFT: u32 = 1;
const DIGITS_SHIFT: u32 = 6;
/// In place of the count of decimals, this says that the digits are the index of a text.
const TEXT: u64 = 31;
/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = {
    let (mut powers, mut at) = ([1.0; 23], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10.0;
        at += 1;
    }
    powers
};

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Decimal(Decimal),
    /// A number that never was text.
    Float(f64),
    Text(&'a str),
}

/// A number such as `-12.50`: no plus, exponent, grouping or leading zero.
#[derive(Clone, Copy)]
pub struct Decimal(u64);

impl Decimal {
    fn parse(cell: &str) -> Option<Self> {
        // Signs come at random, so a branch on one would often be mispredicted.
        let sign = u8::from(*cell.as_bytes().first()? == b'-');
        let unsigned = &cell.as_bytes()[usize::from(sign)..];
        let (mut digits, mut point) = (0_u64, None);
        for (at, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' if digits < 10_u64.pow(16) => digits = digits * 10 + u64::from(byte - b'0'),
                b'.' if point.is_none() => point = Some(at),
                _ => return None,
            }
        }
        let whole = point.unwrap_or(unsigned.len());
        let decimals = unsigned.len().saturating_sub(whole + 1);
        let is_plain = (whole == 1 || whole > 1 && unsigned[0] != b'0') && point.is_some() == (decimals > 0);
        (is_plain && decimals < POWERS.len())
            .then_some(Self(digits << DIGITS_SHIFT | (decimals as u64) << DECIMALS_SHIFT | u64::from(sign)))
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
        if self.digits() >> f64::MANTISSA_DIGITS > 0 {
            return self.to_string().parse().expect("a decimal is a number");
        }
        // Both sides are exact, so the division rounds once.
        let size = self.digits() as i64 as f64 / POWERS[self.decimals()];
        f64::from_bits(size.to_bits() | self.0 << 63)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, width) = (if self.0 & 1 == 1 { "-" } else { "" }, self.decimals());
        let (digits, one) = (self.digits(), 10_u64.saturating_pow(width as u32));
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
    /// In place of all the above, for numbers from memory.
    floats: Vec<f64>,
    /// Every number as text, made only if a spelling is asked for.
    #[serde(skip)]
    spelled: OnceLock<Texts>,
}

impl Cells {
    pub fn of_floats(floats: Vec<f64>) -> Self {
        Self { floats, ..Self::default() }
    }

    /// Adds a cell, or says that it is too long.
    #[inline]
    pub fn push(&mut self, cell: &str) -> bool {
        let code = match Decimal::parse(cell) {
            Some(Decimal(code)) => code,
            None if cell.len() > MOST_CELL_BYTES => return false,
            None => {
                // Gaps and sorted categories repeat the text before them.
                if self.texts.ends.len().checked_sub(1).is_none_or(|last| self.texts.get(last) != cell) {
                    self.texts.push(cell);
                }
                (self.texts.ends.len() as u64 - 1) << DIGITS_SHIFT | TEXT << DECIMALS_SHIFT
            }
        };
        if code >> 32 > 0 {
            self.high.resize(self.low.len(), 0);
            self.high.push((code >> 32) as u32);
        }
        self.low.push(code as u32);
        true
    }

    #[inline]
    pub fn get(&self, row: usize) -> Cell<'_> {
        let Some(&low) = self.low.get(row) else {
            return if self.floats[row].is_nan() { Cell::Text("") } else { Cell::Float(self.floats[row]) };
        };
        let code = Decimal(u64::from(self.high.get(row).copied().unwrap_or(0)) << 32 | u64::from(low));
        match code.decimals() as u64 {
            TEXT => Cell::Text(self.texts.get(code.digits() as usize)),
            _ => Cell::Decimal(code),
        }
    }

    /// The cell, unless it is held as a number.
    pub fn text(&self, row: usize) -> Option<&str> {
        if let Cell::Text(text) = self.get(row) { Some(text) } else { None }
    }

    /// The cells in `rows` that are not held as numbers.
    pub fn texts<'a>(&'a self, rows: &'a [usize]) -> impl Iterator<Item = &'a str> + Clone {
        let rows = if self.texts.ends.is_empty() { &[] } else { rows };
        rows.iter().filter_map(|&row| self.text(row))
    }

    /// The cell as it was written.
    pub fn spelling(&self, row: usize) -> &str {
        let spell_all = || {
            let mut spelled = Texts::default();
            for row in 0..self.low.len() + self.floats.len() {
                match self.get(row) {
                    Cell::Decimal(decimal) => spelled.push(decimal),
                    Cell::Float(float) => spelled.push(float),
                    Cell::Text(_) => spelled.push(""),
                }
            }
            spelled
        };
        self.text(row).unwrap_or_else(|| self.spelled.get_or_init(spell_all).get(row))
    }
}
