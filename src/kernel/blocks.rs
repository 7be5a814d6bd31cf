//! Rows laid out for the kernel: blocks of 64, each a run of aligned strips with one lane for each row.

use fearless_simd::prelude::*;
use nalgebra::DMatrix;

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
        rows: impl ExactSizeIterator<Item = usize>,
        label: impl Fn(usize) -> (f32, f32),
    ) {
        let inputs = features.nrows();
        self.inputs = inputs;
        self.soft_targets = probabilities.map_or(0, DMatrix::nrows);
        self.rows = rows.len();
        let stride = self.all().stride();
        let strips = grow(&mut self.strips, self.rows.div_ceil(BLOCK_ROWS) * stride);
        for (place, row) in rows.enumerate() {
            let block = &mut strips[place / BLOCK_ROWS * stride..][..stride];
            let lane = place % BLOCK_ROWS;
            let fill = |strips: &mut [Strip], matrix: &DMatrix<f32>| {
                let values = &matrix.as_slice()[row * strips.len()..];
                strips.iter_mut().zip(values).for_each(|(strip, &value)| strip.0[lane] = value);
            };
            fill(&mut block[..inputs], features);
            (block[inputs].0[lane], block[inputs + 1].0[lane]) = label(row);
            if let Some(probabilities) = probabilities {
                fill(&mut block[inputs + 2..], probabilities);
            }
        }
        // What an earlier gather left past the last row could overflow, and spoil a gradient.
        let spare = self.rows % BLOCK_ROWS;
        if spare > 0 {
            strips.iter_mut().rev().take(stride).for_each(|strip| strip.0[spare..].fill(0.0));
        }
    }

    pub fn all(&self) -> Span<'_> {
        Span { inputs: self.inputs, soft_targets: self.soft_targets, rows: self.rows, strips: &self.strips }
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
