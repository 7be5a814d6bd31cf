//! A member's columns as other programs pass them.

use std::collections::BTreeMap;

use crate::data::{Feature, Kind, Reading, UNLISTED};

/// What a category that is a gap is read as, where there is no NaN.
pub const GAP_CODE: i32 = UNLISTED as i32 - 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Passed {
    Float,
    /// A number with more digits than a float has.
    Double,
    Date,
    Text,
}

impl Passed {
    pub fn of(feature: &Feature) -> Self {
        let mut amounts = feature.formulas().filter(|formula| formula.reading != Reading::Zero);
        match feature.kind {
            Kind::Number { .. } if amounts.all(|formula| formula.bulk().fits_a_float()) => Self::Float,
            Kind::Number { .. } => Self::Double,
            Kind::Date { .. } => Self::Date,
            Kind::Category { .. } => Self::Text,
        }
    }
}

/// What each likely spelling of a category is read as.
pub fn codes(feature: &Feature, keep_case: bool) -> BTreeMap<String, i32> {
    let whole = |(text, code): (String, f64)| (text, if code.is_nan() { GAP_CODE } else { code as i32 });
    feature.vocabulary(keep_case).into_iter().map(whole).collect()
}
