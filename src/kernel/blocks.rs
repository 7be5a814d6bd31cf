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
    rows: usize,
    /// For each block its inputs, then its targets, then its rows' weights.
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
        let inputs = features.nrows();
        self.fill(inputs, rows.map(|row| (&features.as_slice()[row * inputs..][..inputs], label(row))));
    }

    /// The same for rows from anywhere, each with its target and weight.
    pub fn fill<'a>(&mut self, inputs: usize, rows: impl ExactSizeIterator<Item = (&'a [f32], (f32, f32))>) {
        self.inputs = inputs;
        self.rows = rows.len();
        let strips = grow(&mut self.strips, self.rows.div_ceil(BLOCK_ROWS) * (inputs + 2));
        for (place, (values, label)) in rows.enumerate() {
            let block = &mut strips[place / BLOCK_ROWS * (inputs + 2)..][..inputs + 2];
            let lane = place % BLOCK_ROWS;
            block.iter_mut().zip(values).for_each(|(strip, &value)| strip.0[lane] = value);
            (block[inputs].0[lane], block[inputs + 1].0[lane]) = label;
        }
        // What an earlier gather left past the last row could overflow, and spoil a gradient.
        let spare = self.rows % BLOCK_ROWS;
        if spare > 0 {
            strips.iter_mut().rev().take(inputs + 2).for_each(|strip| strip.0[spare..].fill(0.0));
        }
    }

    pub fn all(&self) -> Span<'_> {
        Span { inputs: self.inputs, rows: self.rows, strips: &self.strips }
    }
}

/// Consecutive rows of some [`Blocks`], from the start of a block.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    inputs: usize,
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
        let strips = &self.strips[first / BLOCK_ROWS * (self.inputs + 2)..];
        Self { inputs: self.inputs, rows: rows.min(self.rows - first), strips }
    }

    /// Batches of `rows`, which must be whole blocks. The last takes in what is too little to stand alone.
    pub fn batches(self, rows: usize) -> impl Iterator<Item = Self> {
        let count = ((self.rows + rows / 2) / rows).max(self.rows.min(1));
        (0..count).map(move |place| self.part(place * rows, if place + 1 == count { self.rows } else { rows }))
    }

    #[inline]
    pub(super) fn blocks(self) -> impl Iterator<Item = Block<'a>> {
        (0..self.rows.div_ceil(BLOCK_ROWS)).map(move |index| {
            let (inputs, labels) = self.strips[index * (self.inputs + 2)..].split_at(self.inputs);
            let rows = (self.rows - index * BLOCK_ROWS).min(BLOCK_ROWS);
            Block { inputs, targets: &labels[0], weights: &labels[1], rows }
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub inputs: &'a [Strip],
    pub targets: &'a Strip,
    pub weights: &'a Strip,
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
