//! A lookup table, or embedding: a category's code becomes a few learned values.

use serde::{Deserialize, Serialize};

use crate::kernel::blocks::Strip;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    /// The place of the input that holds the code.
    pub input: u32,
    pub width: usize,
    /// `width` values for each code in turn.
    pub values: Vec<f32>,
}

impl Lookup {
    pub fn codes(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn is_sound(&self) -> bool {
        self.width > 0 && !self.values.is_empty() && self.values.len().is_multiple_of(self.width)
    }

    /// Where each row's values begin. Lanes without a row may hold anything.
    #[inline(always)]
    fn starts(&self, codes: &Strip) -> impl Iterator<Item = usize> {
        let last = self.codes() as u32 - 1;
        let width = self.width;
        codes.0.iter().map(move |&code| (code as u32).min(last) as usize * width)
    }

    #[inline(always)]
    pub(in crate::kernel) fn forward(&self, codes: &Strip, outputs: &mut [Strip]) {
        for (row, start) in self.starts(codes).enumerate() {
            outputs.iter_mut().zip(&self.values[start..]).for_each(|(output, &value)| output.0[row] = value);
        }
    }

    /// Adds the first `rows` of `deltas` to `gradient`, which is laid out like the values.
    #[inline(always)]
    pub(in crate::kernel) fn backward(&self, codes: &Strip, deltas: &[Strip], rows: usize, gradient: &mut [f32]) {
        for (row, start) in self.starts(codes).enumerate().take(rows) {
            deltas.iter().zip(&mut gradient[start..]).for_each(|(delta, sum)| *sum += delta.0[row]);
        }
    }
}
