//! Sums of losses over many blocks, in an order that no thread count can change.

use fearless_simd::prelude::*;
use smallvec::SmallVec;

use super::{
    ClassCounts, Loss,
    blocks::{BLOCK_ROWS, Block, Strip, for_each_vector},
    loss::add_losses,
    mean_loss,
};

/// Lanes sum this many rows in single precision before the total takes them in double precision.
pub const STRETCH_ROWS: usize = 16 * BLOCK_ROWS;

/// One network's loss on some consecutive rows.
#[derive(Clone, Debug, Default)]
pub struct Subtotal {
    rows: usize,
    /// One for each stretch.
    sums: SmallVec<f32, 4>,
    classes: SmallVec<ClassCounts, 4>,
}

impl Subtotal {
    /// Adds the rows that follow, with the same bits as if all had been scored at once.
    pub fn join(mut self, next: Self) -> Self {
        assert!(self.rows.is_multiple_of(STRETCH_ROWS), "rows are split between stretches");
        self.rows += next.rows;
        self.sums.extend(next.sums);
        for (own, more) in self.classes.iter_mut().zip(next.classes) {
            own.actual += more.actual;
            own.predicted += more.predicted;
            own.correct += more.correct;
        }
        self
    }

    /// Infinite if the network overflowed.
    pub fn mean(&self) -> f32 {
        mean_loss(self.sums.iter().copied().map(f64::from).sum(), self.rows, &self.classes)
    }
}

/// One bit for each of the block's rows whose value in `strip` is `class`.
#[inline(always)]
pub(super) fn rows_of_class<S: Simd>(simd: S, strip: &Strip, class: usize, block: Block<'_>) -> u64 {
    let mut rows = 0;
    for_each_vector!(S, BLOCK_ROWS, |lane| {
        rows |= strip.load(simd, lane).simd_eq(class as i32 as f32).to_bitmask() << lane;
    });
    rows & block.filled(0)
}

pub(super) struct Tally {
    lanes: Strip,
    subtotal: Subtotal,
}

impl Tally {
    /// `classes` is zero unless the loss needs F1.
    pub fn new(classes: usize) -> Self {
        let subtotal =
            Subtotal { classes: std::iter::repeat_n(ClassCounts::default(), classes).collect(), ..Subtotal::default() };
        Self { lanes: Strip::ZERO, subtotal }
    }

    /// `members` has the block's [`rows_of_class`] for each class, which all networks share.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, loss: Loss, outputs: &mut [Strip], block: Block<'_>, members: &[u64]) {
        add_losses(simd, loss, outputs, block, &mut self.lanes);
        for (class, (counts, actual)) in self.subtotal.classes.iter_mut().zip(members).enumerate() {
            let predicted = rows_of_class(simd, &outputs[0], class, block);
            counts.actual += actual.count_ones();
            counts.predicted += predicted.count_ones();
            counts.correct += (predicted & actual).count_ones();
        }
        self.subtotal.rows += block.rows;
        if self.subtotal.rows.is_multiple_of(STRETCH_ROWS) {
            self.carry();
        }
    }

    #[inline(always)]
    fn carry(&mut self) {
        let mut lanes = std::mem::replace(&mut self.lanes, Strip::ZERO).0;
        for half in [32, 16, 8, 4, 2, 1] {
            let (low, high) = lanes.split_at_mut(half);
            low.iter_mut().zip(high).for_each(|(low, high)| *low += *high);
        }
        self.subtotal.sums.push(lanes[0]);
    }

    #[inline(always)]
    pub fn finish(&mut self) -> Subtotal {
        if !self.subtotal.rows.is_multiple_of(STRETCH_ROWS) {
            self.carry();
        }
        std::mem::take(&mut self.subtotal)
    }
}
