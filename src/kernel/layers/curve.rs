//! A learned curve: one input becomes a few values, which run straight from knot to knot and flat beyond the ends.

use serde::{Deserialize, Serialize};

use crate::kernel::blocks::{BLOCK_ROWS, Strip};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// The place of the input that it reads.
    pub input: u32,
    /// At least two, rising.
    pub knots: Vec<f32>,
    /// One of [`Self::WIDTHS`] values for each knot in turn.
    pub values: Vec<f32>,
}

/// Where the rows of a block lie on a curve.
#[derive(Clone, Copy)]
pub(in crate::kernel) struct Placement {
    /// The knot before each row.
    segments: [u32; BLOCK_ROWS],
    /// How much of the way to the next knot each row has gone.
    fractions: [f32; BLOCK_ROWS],
}

/// Calls a function whose loops are unrolled for the curve's width.
macro_rules! for_width {
    ($width:expr, $function:ident($($argument:expr),*)) => {
        match $width {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            _ => $function::<4>($($argument),*),
        }
    };
}

impl Curve {
    pub const WIDTHS: [usize; 3] = [1, 2, 4];

    pub fn width(&self) -> usize {
        self.values.len() / self.knots.len()
    }

    pub fn parameters(&self) -> usize {
        self.knots.len() + self.values.len()
    }

    pub fn is_sound(&self) -> bool {
        self.knots.len() >= 2
            && self.knots.is_sorted_by(|a, b| a < b)
            && Self::WIDTHS.iter().any(|width| width * self.knots.len() == self.values.len())
    }

    /// Counting the knots passed runs on vectors, where a binary search would not.
    #[inline(always)]
    pub(in crate::kernel) fn place(&self, input: &Strip) -> Placement {
        let last = self.knots.len() - 2;
        let mut segments = [0; BLOCK_ROWS];
        for &knot in &self.knots[1..=last] {
            segments.iter_mut().zip(&input.0).for_each(|(segment, &value)| *segment += u32::from(value >= knot));
        }
        let mut starts = [0.0; BLOCK_ROWS];
        let mut ends = [0.0; BLOCK_ROWS];
        for row in 0..BLOCK_ROWS {
            let pair = &self.knots[(segments[row] as usize).min(last)..][..2];
            starts[row] = pair[0];
            ends[row] = pair[1];
        }
        let mut fractions = [0.0; BLOCK_ROWS];
        for row in 0..BLOCK_ROWS {
            fractions[row] = ((input.0[row] - starts[row]) / (ends[row] - starts[row])).clamp(0.0, 1.0);
        }
        Placement { segments, fractions }
    }

    #[inline(always)]
    pub(in crate::kernel) fn forward(&self, placement: &Placement, outputs: &mut [Strip]) {
        for_width!(outputs.len(), interpolate(&self.values, placement, outputs));
    }
}

impl Placement {
    /// Adds the first `rows` of `deltas` to `gradient`, which is laid out like the curve's values.
    #[inline(always)]
    pub fn backward(&self, deltas: &[Strip], rows: usize, gradient: &mut [f32]) {
        for_width!(deltas.len(), spread(self, deltas, rows, gradient));
    }
}

#[inline(always)]
fn interpolate<const WIDTH: usize>(values: &[f32], placement: &Placement, outputs: &mut [Strip]) {
    let values = values.as_chunks::<WIDTH>().0;
    let outputs = &mut outputs[..WIDTH];
    let mut rows = [[0.0; WIDTH]; BLOCK_ROWS];
    for row in 0..BLOCK_ROWS {
        let pair = &values[placement.segments[row] as usize..][..2];
        for place in 0..WIDTH {
            rows[row][place] = pair[0][place] + placement.fractions[row] * (pair[1][place] - pair[0][place]);
        }
    }
    for row in 0..BLOCK_ROWS {
        for place in 0..WIDTH {
            outputs[place].0[row] = rows[row][place];
        }
    }
}

#[inline(always)]
fn spread<const WIDTH: usize>(placement: &Placement, deltas: &[Strip], count: usize, gradient: &mut [f32]) {
    let gradient = gradient.as_chunks_mut::<WIDTH>().0;
    let deltas = &deltas[..WIDTH];
    let mut rows = [[0.0; WIDTH]; BLOCK_ROWS];
    for row in 0..BLOCK_ROWS {
        for place in 0..WIDTH {
            rows[row][place] = deltas[place].0[row];
        }
    }
    for row in 0..count.min(BLOCK_ROWS) {
        let pair = &mut gradient[placement.segments[row] as usize..][..2];
        let fraction = placement.fractions[row];
        let delta = rows[row];
        let mut before = pair[0];
        let mut after = pair[1];
        for place in 0..WIDTH {
            before[place] += (1.0 - fraction) * delta[place];
            after[place] += fraction * delta[place];
        }
        pair[0] = before;
        pair[1] = after;
    }
}
