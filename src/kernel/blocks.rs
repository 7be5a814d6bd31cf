//! Rows laid out for the kernel: blocks of 64, each a run of aligned strips with one lane for each row.

use fearless_simd::{Level, f32x4, prelude::*};
use nalgebra::DMatrix;

use super::dispatch;

pub const BLOCK_ROWS: usize = 64;

/// One input, or one neuron's output, for every row of a block.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub(super) struct Strip(pub [f32; BLOCK_ROWS]);

impl Strip {
    pub const ZERO: Self = Self([0.0; BLOCK_ROWS]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, lane: usize) -> S::f32s {
        S::f32s::from_slice(simd, &self.0[lane..lane + S::f32s::LEN])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, lane: usize, values: S::f32s) {
        values.store_slice(&mut self.0[lane..lane + S::f32s::LEN]);
    }
}

/// The first `count` strips of a scratch buffer.
pub(super) fn grow(strips: &mut Vec<Strip>, count: usize) -> &mut [Strip] {
    if strips.len() < count {
        strips.resize(count, Strip::ZERO);
    }
    &mut strips[..count]
}

#[derive(Clone, Debug, Default)]
pub struct Blocks {
    inputs: usize,
    /// If any are given, only these inputs are gathered, and the others hold anything.
    pub wanted: Vec<u32>,
    soft_targets: usize,
    rows: usize,
    /// For each block its inputs, its targets, its rows' weights, and any soft targets.
    strips: Vec<Strip>,
}

impl Blocks {
    /// Packs `features`, which has one column for each row. `label` gives a row's target and its weight.
    pub fn new(features: &DMatrix<f32>, label: impl Fn(usize) -> (f32, f32)) -> Self {
        let mut blocks = Self::default();
        blocks.gather(features, 0..features.ncols(), label);
        blocks
    }

    /// Replaces the contents with the given rows, keeping the memory.
    pub fn gather(
        &mut self,
        features: &DMatrix<f32>,
        rows: impl ExactSizeIterator<Item = usize>,
        label: impl Fn(usize) -> (f32, f32),
    ) {
        self.gather_taught(features, None, rows, label);
    }

    /// The same, with each row's column of `probabilities` to be learnt in place of its class.
    pub fn gather_taught(
        &mut self,
        features: &DMatrix<f32>,
        probabilities: Option<&DMatrix<f32>>,
        mut rows: impl ExactSizeIterator<Item = usize>,
        label: impl Fn(usize) -> (f32, f32),
    ) {
        let inputs = features.nrows();
        self.inputs = inputs;
        self.soft_targets = probabilities.map_or(0, DMatrix::nrows);
        self.rows = rows.len();
        let stride = self.all().stride();
        let strips = grow(&mut self.strips, self.rows.div_ceil(BLOCK_ROWS) * stride);
        let level = Level::new();
        let mut places = [0; BLOCK_ROWS];
        for block in strips.chunks_exact_mut(stride) {
            let count = places.iter_mut().zip(&mut rows).map(|(place, row)| *place = row).count();
            let (values, labels) = block.split_at_mut(inputs);
            if self.wanted.is_empty() {
                fetch(features, &places[..count]);
                dispatch!(level, simd => transpose(simd, features, &places, count, values));
            }
            for &input in &self.wanted {
                let lanes = values[input as usize].0.iter_mut().zip(&places[..count]);
                lanes.for_each(|(lane, &row)| *lane = features[(input as usize, row)]);
            }
            if let Some(probabilities) = probabilities {
                dispatch!(level, simd => transpose(simd, probabilities, &places, count, &mut labels[2..]));
            }
            for (lane, &row) in places[..count].iter().enumerate() {
                (labels[0].0[lane], labels[1].0[lane]) = label(row);
            }
            // What an earlier gather left past the last row could overflow, and spoil a gradient.
            if count < BLOCK_ROWS {
                block.iter_mut().for_each(|strip| strip.0[count..].fill(0.0));
            }
        }
    }

    pub fn all(&self) -> Span<'_> {
        Span { inputs: self.inputs, soft_targets: self.soft_targets, rows: self.rows, strips: &self.strips }
    }
}

/// Reads the start of each row, so that on a table beyond the cache all of them are on their way at once.
fn fetch(features: &DMatrix<f32>, rows: &[usize]) {
    const CACHED_VALUES: usize = 1 << 18;
    const LINE_VALUES: usize = 16;
    const MOST_VALUES: usize = 8 * LINE_VALUES;
    let inputs = features.nrows();
    if features.len() > CACHED_VALUES {
        let mut bits = 0;
        for first in (0..inputs.min(MOST_VALUES) + LINE_VALUES - 1).step_by(LINE_VALUES) {
            let input = first.min(inputs - 1);
            rows.iter().for_each(|row| bits ^= features.as_slice()[row * inputs + input].to_bits());
        }
        std::hint::black_box(bits);
    }
}

/// Copies the columns of `matrix` at the first `count` of `places` into the lanes of `strips`, in squares of four by
/// four. Up to three lanes after them get values too.
#[inline(always)]
fn transpose<S: Simd>(
    simd: S,
    matrix: &DMatrix<f32>,
    places: &[usize; BLOCK_ROWS],
    count: usize,
    strips: &mut [Strip],
) {
    let inputs = strips.len();
    let (fours, rest) = strips.as_chunks_mut::<4>();
    for (square, places) in places.as_chunks::<4>().0.iter().enumerate().take(count.div_ceil(4)) {
        let row = |place: usize| matrix.as_slice()[places[place] * inputs..][..inputs].as_chunks::<4>();
        let rows = [row(0), row(1), row(2), row(3)];
        for (four, strips) in fours.iter_mut().enumerate() {
            let values = [&rows[0].0[four], &rows[1].0[four], &rows[2].0[four], &rows[3].0[four]];
            let (a, b) = f32x4::load_array_ref(simd, values[0]).interleave(f32x4::load_array_ref(simd, values[2]));
            let (c, d) = f32x4::load_array_ref(simd, values[1]).interleave(f32x4::load_array_ref(simd, values[3]));
            let (first, second) = a.interleave(c);
            let (third, fourth) = b.interleave(d);
            first.store_array(&mut strips[0].0.as_chunks_mut().0[square]);
            second.store_array(&mut strips[1].0.as_chunks_mut().0[square]);
            third.store_array(&mut strips[2].0.as_chunks_mut().0[square]);
            fourth.store_array(&mut strips[3].0.as_chunks_mut().0[square]);
        }
        for (place, strip) in rest.iter_mut().enumerate() {
            strip.0.as_chunks_mut().0[square] =
                [rows[0].1[place], rows[1].1[place], rows[2].1[place], rows[3].1[place]];
        }
    }
}

/// Consecutive rows of some [`Blocks`], from the start of a block.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    inputs: usize,
    soft_targets: usize,
    rows: usize,
    strips: &'a [Strip],
}

impl<'a> Span<'a> {
    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// At most `rows` rows from row `first`, which must begin a block.
    pub fn part(self, first: usize, rows: usize) -> Self {
        assert!(first.is_multiple_of(BLOCK_ROWS) && first <= self.rows);
        let strips = &self.strips[first / BLOCK_ROWS * self.stride()..];
        Self { rows: rows.min(self.rows - first), strips, ..self }
    }

    /// The strips of one block.
    fn stride(&self) -> usize {
        self.inputs + 2 + self.soft_targets
    }

    #[inline]
    pub(super) fn blocks(self) -> impl Iterator<Item = Block<'a>> {
        (0..self.rows.div_ceil(BLOCK_ROWS)).map(move |index| {
            let (inputs, labels) = self.strips[index * self.stride()..][..self.stride()].split_at(self.inputs);
            let rows = (self.rows - index * BLOCK_ROWS).min(BLOCK_ROWS);
            Block { inputs, targets: &labels[0], weights: &labels[1], soft_targets: &labels[2..], rows }
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub inputs: &'a [Strip],
    pub targets: &'a Strip,
    pub weights: &'a Strip,
    /// Each class's probability, or nothing.
    pub soft_targets: &'a [Strip],
    pub rows: usize,
}

impl Block<'_> {
    /// How many lanes are computed. It is the same on every instruction set.
    #[inline(always)]
    pub fn lanes(&self) -> usize {
        if self.rows <= BLOCK_ROWS / 2 { BLOCK_ROWS / 2 } else { BLOCK_ROWS }
    }

    /// One bit for each lane from `lane` on, set where the lane holds a row.
    #[inline(always)]
    pub fn filled(&self, lane: usize) -> u64 {
        (u64::MAX >> (BLOCK_ROWS - self.rows)) >> lane
    }

    #[inline(always)]
    pub fn holds_rows<S: Simd>(&self, simd: S, lane: usize) -> S::mask32s {
        S::mask32s::from_bitmask(simd, self.filled(lane))
    }
}

/// Runs `$body` with `$lane` at the start of each vector of a block's `$lanes`, in loops of known length.
macro_rules! for_each_vector {
    ($simd:ident, $lanes:expr, |$lane:ident| $body:expr) => {
        for half in 0..($lanes / 32).min(2) {
            for vector in 0..32 / $simd::f32s::LEN {
                let $lane = half * 32 + vector * $simd::f32s::LEN;
                $body;
            }
        }
    };
}
pub(super) use for_each_vector;
