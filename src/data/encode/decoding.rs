//! From a network's inputs back to the values that the user wrote.

use std::ops::Range;

use chrono::NaiveDate;

use crate::data::{Encoding, Feature, Input, Kind, Measure};

impl Encoding {
    /// The places of each feature's inputs.
    pub fn input_places(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let places = self.features.iter().map(|feature| {
            end += feature.inputs.len();
            end - feature.inputs.len()..end
        });
        places.collect()
    }

    /// Each input in turn, with its feature.
    pub(crate) fn each_input(&self) -> impl Iterator<Item = (&Feature, &Input)> {
        self.features.iter().flat_map(|feature| feature.inputs.iter().map(move |input| (feature, input)))
    }
}

impl Input {
    /// The shortest number that the network receives as `scaled`.
    pub(crate) fn unscaled(&self, scaled: f32) -> f64 {
        let value = self.scaling().reading_of(scaled);
        let mut candidates = [0.0].into_iter().chain((1..=16).map(|digits| rounded(value, digits)));
        candidates.find(|&candidate| self.scaled(candidate) == scaled).unwrap_or(value)
    }

    /// Whether a yes-or-no input says yes.
    fn is_on(&self, scaled: f32) -> bool {
        scaled > self.scaled(0.5)
    }
}

impl Feature {
    /// The inputs for the median, or for the commonest category.
    pub(crate) fn typical_inputs(&self) -> Vec<f32> {
        let value = match self.kind {
            Kind::Number { fill, .. } | Kind::Date { fill } => fill,
            Kind::Category { .. } => super::lexicon::BASELINE,
        };
        self.formulas().map(|formula| formula.scaled(formula.read(value))).collect()
    }

    /// The median, or the commonest category.
    pub(crate) fn typical_value(&self) -> String {
        match &self.kind {
            Kind::Number { fill, .. } | Kind::Date { fill } => self.written(*fill),
            Kind::Category { baseline } => self.spelled(baseline).into(),
        }
    }

    /// Whether the feature's `inputs` mark a gap.
    pub(crate) fn is_gap(&self, inputs: &[f32]) -> bool {
        self.inputs.iter().zip(inputs).any(|(input, &scaled)| match input.measure {
            Measure::Gap => input.is_on(scaled),
            Measure::Code(_) => scaled == 0.0,
            _ => false,
        })
    }

    /// The category that the feature's `inputs` stand for. A gap and the pooled rare ones have no name.
    pub(crate) fn category(&self, inputs: &[f32]) -> Option<&str> {
        let Kind::Category { baseline } = &self.kind else { return None };
        for (input, &scaled) in self.inputs.iter().zip(inputs) {
            match &input.measure {
                Measure::Code(listed) if scaled as usize >= Measure::FIRST_LISTED_CODE => {
                    return Some(self.spelled(&listed[scaled as usize - Measure::FIRST_LISTED_CODE]));
                }
                Measure::Code(_) if scaled as usize <= Measure::UNLISTED_CODE => return None,
                Measure::Is(category) if input.is_on(scaled) => return Some(self.spelled(category)),
                Measure::Gap | Measure::Other if input.is_on(scaled) => return None,
                _ => {}
            }
        }
        Some(self.spelled(baseline))
    }

    /// A category as training wrote it, from the form in which it is compared.
    pub(crate) fn spelled<'a>(&'a self, category: &'a str) -> &'a str {
        let is_listed = |text: &String| self.inputs.iter().any(|input| input.measure.categories().contains(text));
        let mut alike = self.spellings.iter().filter(|spelling| spelling.to_lowercase() == category);
        alike.find(|spelling| !is_listed(spelling)).map_or(category, String::as_str)
    }

    /// One of its numbers or dates as text.
    pub(crate) fn written(&self, value: f64) -> String {
        let date = NaiveDate::from_epoch_days(value.floor() as i32).filter(|_| matches!(self.kind, Kind::Date { .. }));
        date.map_or_else(|| decimal(value, 12), |date| date.to_string())
    }
}

/// To so many significant digits.
pub(crate) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().expect("a printed number parses")
}

/// The same as text, without trailing zeros.
pub(crate) fn decimal(value: f64, digits: usize) -> String {
    match rounded(value, digits) + 0.0 {
        value if value == 0.0 || (1e-4..1e15).contains(&value.abs()) => value.to_string(),
        value => format!("{value:e}"),
    }
}

/// The largest power of ten that is at most `size`.
pub(crate) fn power_of_ten_within(size: f64) -> f64 {
    libm::exp10(libm::log10(size).floor())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Asinh;

    #[test]
    fn a_number_comes_back_as_it_was_written() {
        for bend in [None, Some(Asinh { centre: 3.0, width: 0.7 })] {
            let input = Input { measure: Measure::Value, bend, offset: 4.987, scale: 2.913 };
            for value in [0.0, 0.29, -17.5, 5000.0, 1e9] {
                assert_eq!(input.unscaled(input.scaled(value)), value);
            }
        }
    }
}
