//! The integers that stand for a column's values and for a regression's answer.

use serde::{Deserialize, Serialize};

use crate::data::{Feature, Kind, Measure, Reading};

/// The integer for a gap.
pub const GAP: i32 = i32::MIN;

/// The integer for a value is `(value - origin) × factor`, rounded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub origin: f64,
    pub factor: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub unit: Unit,
    /// Further integers that stand for a gap.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gap_codes: Vec<i32>,
}

impl Column {
    pub(super) fn of(feature: &Feature) -> Self {
        let amount = feature.formulas().find(|formula| formula.reading != Reading::Zero);
        let unit = match (&feature.kind, amount) {
            (Kind::Category { .. }, _) => Unit { origin: -(Measure::FIRST_LISTED_CODE as f64), factor: 1.0 },
            (Kind::Date { .. }, _) => Unit::minutes(1440.0),
            (Kind::Number { .. }, None) => Unit::WHOLE,
            (Kind::Number { .. }, Some(formula)) => {
                let bulk = formula.bulk();
                let reach = bulk.spread * if formula.bend.is_some() { 1e4 } else { 100.0 };
                // Whole numbers go in as they are wherever they fit.
                let fits_whole = bulk.centre.abs() + reach < f64::from(i32::MAX);
                let least_factor = (2048.0 / bulk.spread).max(if fits_whole { 1.0 } else { 0.0 });
                Unit::decimal(bulk.centre, least_factor, reach)
            }
        };
        // A code beyond 32 bits cannot be passed, and every far value would be taken for it.
        let codes = feature.gap_codes.iter().map(|&code| unit.integer(code.into()));
        Self { unit, gap_codes: codes.filter(|code| code.abs() < i32::MAX).collect() }
    }

    pub(super) fn blanked(&self, integer: i32) -> i32 {
        if self.gap_codes.contains(&integer) { GAP } else { integer }
    }
}

impl Unit {
    pub(super) const WHOLE: Self = Self { origin: 0.0, factor: 1.0 };

    /// Whole minutes, of which one value has `factor`. They are rounded down from the nearest second.
    pub(super) fn minutes(factor: f64) -> Self {
        Self { origin: (0.5 - 0.5 / 60.0) / factor, factor }
    }

    pub(super) fn of_answer(offset: f64, scale: f64) -> Self {
        Self::decimal(offset, 32_768.0 / scale, 2000.0 * scale)
    }

    /// A power of ten. The origin is zero unless the values within `reach` of `centre` would not fit 32 bits.
    fn decimal(centre: f64, least_factor: f64, reach: f64) -> Self {
        let digits = libm::log10(least_factor).ceil().clamp(-300.0, 300.0);
        let factor: f64 = format!("1e{digits}").parse().expect("a power of ten");
        let fits = (centre.abs() + reach) * factor < f64::from(i32::MAX);
        Self { origin: if fits { 0.0 } else { (centre * factor / 1e4).round() * 1e4 / factor }, factor }
    }

    /// Before rounding.
    pub(super) fn exact(self, value: f64) -> f64 {
        (value - self.origin) * self.factor
    }

    /// NaN is a gap, and a value beyond 32 bits is held at their end.
    pub fn integer(self, value: f64) -> i32 {
        if value.is_nan() { GAP } else { ((self.exact(value) + 0.5).floor() as i32).max(GAP + 1) }
    }

    pub fn value(self, integer: f64) -> f64 {
        self.origin + integer / self.factor
    }

    pub(super) fn is_sound(self) -> bool {
        self.origin.is_finite() && self.factor.is_normal()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_a_power_of_ten_and_has_an_origin_only_where_it_must() {
        assert_eq!(Unit::decimal(21.5, 2048.0 / 3.0, 300.0), Unit { origin: 0.0, factor: 1000.0 });
        let unix = Unit::decimal(1_700_000_373.0, 2048.0 / 300.0, 3e4);
        assert_eq!(unix, Unit { origin: 1.7e9, factor: 10.0 });
        assert_eq!([1_700_000_001.26, f64::NAN, -1e30].map(|value| unix.integer(value)), [13, GAP, GAP + 1]);
    }

    #[test]
    fn a_time_keeps_to_its_own_minute() {
        let minutes = |seconds: f64| Unit::minutes(1440.0).integer(seconds / 86_400.0);
        assert_eq!([-1.0, 0.0, 59.0, 60.0, 86_399.0].map(minutes), [-1, 0, 0, 1, 1439]);
    }
}
