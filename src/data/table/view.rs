//! Columns that stay in the caller's memory, for predicting without a table.

use std::ops::Range;

use crate::data::Column;

/// A borrowed column. Its cells mean what they would in a [`Column`].
#[derive(Clone, Copy, Debug)]
pub enum View<'a> {
    /// Every `step`th number from the first, so that a column of a matrix needs no copy. A `step` is at least 1.
    Doubles {
        values: &'a [f64],
        step: usize,
    },
    /// The same in single precision.
    Floats {
        values: &'a [f32],
        step: usize,
    },
    Text(&'a [&'a str]),
    /// Each cell as its place among `texts`.
    Coded {
        places: &'a [u32],
        texts: &'a [String],
    },
}

impl View<'_> {
    pub fn rows(&self) -> usize {
        match *self {
            Self::Doubles { values, step } => values.len().div_ceil(step),
            Self::Floats { values, step } => values.len().div_ceil(step),
            Self::Text(texts) => texts.len(),
            Self::Coded { places, .. } => places.len(),
        }
    }

    pub fn to_column(&self) -> Column {
        self.part(0..self.rows())
    }

    pub(crate) fn part(&self, rows: Range<usize>) -> Column {
        match *self {
            Self::Text(texts) => Column::Text(texts[rows].iter().map(|&text| text.to_owned()).collect()),
            Self::Coded { places, texts } => {
                Column::Text(places[rows].iter().map(|&place| texts[place as usize].clone()).collect())
            }
            _ => {
                let mut numbers = Vec::new();
                self.append_numbers(rows, &mut numbers);
                Column::Numbers(numbers)
            }
        }
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Coded { .. })
    }

    /// Text has none.
    #[inline(always)]
    pub(crate) fn append_numbers(&self, rows: Range<usize>, numbers: &mut Vec<f64>) {
        match *self {
            Self::Doubles { values, step } => append(values, step, rows, numbers),
            Self::Floats { values, step } => append(values, step, rows, numbers),
            Self::Text(_) | Self::Coded { .. } => {}
        }
    }
}

#[inline(always)]
fn append<T: Copy + Into<f64>>(values: &[T], step: usize, rows: Range<usize>, numbers: &mut Vec<f64>) {
    let before = numbers.len();
    numbers.resize(before + rows.len(), 0.0);
    let slots = numbers[before..].iter_mut();
    let values = &values[rows.start * step..];
    if step == 1 {
        slots.zip(values).for_each(|(slot, &value)| *slot = value.into());
    } else {
        slots.enumerate().for_each(|(row, slot)| *slot = values[row * step].into());
    }
}

impl<'a> From<&'a [f64]> for View<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self::Doubles { values, step: 1 }
    }
}

impl<'a> From<&'a [f32]> for View<'a> {
    fn from(values: &'a [f32]) -> Self {
        Self::Floats { values, step: 1 }
    }
}
