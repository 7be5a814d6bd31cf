//! How a value that has been read becomes an input. `predict` and every export run these few operations, and need to
//! know nothing of kinds and measures.

use super::lexicon::UNLISTED;
use crate::data::{Asinh, Feature, Input, Kind, Measure, parse::date};

/// The first operation, on a value that is no gap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    /// The value plus this. Adding zero turns -0 into 0.
    Plus(f64),
    /// 1 if the value is this, else 0.
    Equals(f64),
    /// 0 whatever the value.
    Zero,
    Month,
    Weekday,
    Hour,
}

/// The input is `(bend(reading) - offset) / scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Formula {
    pub reading: Reading,
    /// The reading of a gap.
    pub gap: f64,
    pub bend: Option<Asinh>,
    pub offset: f64,
    pub scale: f64,
}

impl Feature {
    /// For the input at `position`.
    #[inline]
    pub(crate) fn formula(&self, position: usize) -> Formula {
        let input = &self.inputs[position];
        let reading = match input.measure {
            Measure::Value => Reading::Plus(0.0),
            Measure::Month => Reading::Month,
            Measure::Weekday => Reading::Weekday,
            Measure::Hour => Reading::Hour,
            Measure::Gap => Reading::Zero,
            Measure::Is(_) => Reading::Equals(position as f64),
            Measure::Other => Reading::Equals(UNLISTED),
            Measure::Code(_) => Reading::Plus(Measure::FIRST_LISTED_CODE as f64),
        };
        let gap = match self.kind {
            _ if reading == Reading::Zero => 1.0,
            Kind::Number { fill, .. } | Kind::Date { fill } => reading.of(fill),
            Kind::Category { .. } => 0.0,
        };
        Formula { reading, gap, ..input.scaling() }
    }

    /// One for each input.
    pub(crate) fn formulas(&self) -> impl Iterator<Item = Formula> {
        (0..self.inputs.len()).map(|position| self.formula(position))
    }
}

impl Input {
    /// What the network receives for a reading.
    #[inline(always)]
    pub(crate) fn scaled(&self, reading: f64) -> f32 {
        self.scaling().scaled(reading)
    }

    /// The part of its formula that follows the reading.
    #[inline(always)]
    pub(crate) fn scaling(&self) -> Formula {
        Formula { reading: Reading::Plus(0.0), gap: 0.0, bend: self.bend, offset: self.offset, scale: self.scale }
    }
}

impl Reading {
    #[inline(always)]
    fn of(self, value: f64) -> f64 {
        match self {
            Self::Plus(addend) => value + addend,
            Self::Equals(code) => f64::from(value == code),
            Self::Zero => 0.0,
            Self::Month => date::month(value),
            Self::Weekday => date::weekday(value),
            Self::Hour => date::hour(value),
        }
    }
}

impl Formula {
    /// The reading of `value`, which is NaN for a gap.
    #[inline(always)]
    pub fn read(&self, value: f64) -> f64 {
        if value.is_nan() { self.gap } else { self.reading.of(value) }
    }

    /// The input for a reading.
    #[inline(always)]
    pub fn scaled(&self, reading: f64) -> f32 {
        ((self.bend.map_or(reading, |bend| bend.apply(reading)) - self.offset) / self.scale) as f32
    }

    /// The reverse, to within the input's seven digits.
    pub fn reading_of(&self, input: f32) -> f64 {
        let bent = self.offset + self.scale * f64::from(input);
        self.bend.map_or(bent, |bend| bend.centre + bend.width * libm::sinh(bent))
    }

    /// The middle of the readings, and the spread that the input resolves there.
    pub fn bulk(&self) -> Bulk {
        match self.bend {
            Some(Asinh { centre, width }) => Bulk { centre, spread: width },
            None => Bulk { centre: self.offset, spread: self.scale },
        }
    }

    /// The input for each of `values`. Each arm fixes the operations, so that its loop runs on vectors.
    #[inline(always)]
    pub fn apply(&self, values: &[f64], inputs: &mut [f32]) {
        match (self.reading, self.bend) {
            (reading @ Reading::Plus(_), None) => Self { reading, bend: None, ..*self }.apply_each(values, inputs),
            (reading @ Reading::Plus(_), bend @ Some(_)) => Self { reading, bend, ..*self }.apply_each(values, inputs),
            (Reading::Equals(code), _) => {
                let on = self.scaled(1.0);
                let off = self.scaled(0.0);
                for (input, &value) in inputs.iter_mut().zip(values) {
                    *input = if value == code { on } else { off };
                }
            }
            _ => self.apply_each(values, inputs),
        }
    }

    #[inline(always)]
    fn apply_each(self, values: &[f64], inputs: &mut [f32]) {
        for (input, &value) in inputs.iter_mut().zip(values) {
            *input = self.scaled(self.read(value));
        }
    }
}

/// Where most of a column's values lie.
#[derive(Clone, Copy, Debug)]
pub struct Bulk {
    pub centre: f64,
    pub spread: f64,
}

impl Bulk {
    /// Whether single precision keeps the values to within a four-thousandth of their spread.
    /// Unix times of one day, for one, differ only in later digits.
    pub fn fits_a_float(self) -> bool {
        self.centre.abs() <= 4096.0 * self.spread && (1e-25..1e25).contains(&self.spread)
    }
}
