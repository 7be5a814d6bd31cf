//! Losses of a block of outputs, their sums over blocks, and their derivatives.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    blocks::{BLOCK_ROWS, Block, Strip, for_each_vector},
    math,
};

/// Lanes sum this many blocks in single precision before the total takes them in double precision.
const BLOCKS_PER_PARTIAL_SUM: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    /// The mean absolute error of the softmax, divided by macro F1 (thesis eq. 5.13).
    MaeOverF1,
    CrossEntropy,
    SquaredError,
}

/// For one class: the rows that have it, are predicted to have it, and both.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClassCounts {
    pub actual: u32,
    pub predicted: u32,
    pub correct: u32,
}

/// The mean F1 of the classes that occur in the truth or in the predictions.
pub fn macro_f1(classes: &[ClassCounts]) -> f64 {
    let present = classes.iter().filter(|class| class.actual + class.predicted > 0);
    let f1 = |class: &ClassCounts| 2.0 * f64::from(class.correct) / f64::from(class.actual + class.predicted);
    present.clone().map(f1).sum::<f64>() / present.count() as f64
}

/// A score from the weighted sum of `rows` rows' losses, and from the counts of a loss that needs F1.
pub fn mean_loss(sum: f64, rows: usize, classes: &[ClassCounts]) -> f32 {
    let loss = (sum / rows as f64 / if classes.is_empty() { 1.0 } else { macro_f1(classes) }) as f32;
    // One value for every failure, since the bits of a NaN differ between machines.
    if loss.is_finite() { loss } else { f32::INFINITY }
}

/// Turns one row's outputs into probabilities (thesis eq. 5.12).
pub fn softmax(outputs: &mut [f32]) {
    let top = outputs.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    outputs.iter_mut().for_each(|output| *output = libm::expf(*output - top));
    let sum: f32 = outputs.iter().sum();
    outputs.iter_mut().for_each(|output| *output /= sum);
}

/// One network's loss so far.
pub(super) struct Tally {
    lanes: Strip,
    loss: Loss,
    blocks: usize,
    total: f64,
    classes: Vec<ClassCounts>,
}

impl Tally {
    pub fn new(loss: Loss, outputs: usize) -> Self {
        let classes = vec![ClassCounts::default(); if loss == Loss::MaeOverF1 { outputs } else { 0 }];
        Self { lanes: Strip::ZERO, loss, blocks: 0, total: 0.0, classes }
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, outputs: &mut [Strip], block: Block<'_>) {
        let mut losses = Strip::ZERO;
        if self.loss == Loss::SquaredError {
            for_each_vector!(S, block.lanes(), |lane| {
                let error = outputs[0].load(simd, lane) - block.targets.load(simd, lane);
                losses.store::<S>(lane, error * error);
            });
        } else {
            let tops = tops(simd, outputs, block);
            self.count_predictions(simd, outputs, &tops, block);
            let Softmax { right, wrong, margin } = Softmax::exponentiate(simd, outputs, &tops, block);
            for_each_vector!(S, block.lanes(), |lane| {
                let sum = right.load(simd, lane) + wrong.load(simd, lane);
                let loss = match self.loss {
                    Loss::MaeOverF1 => wrong.load(simd, lane) * 2.0 / sum,
                    _ => math::ln(simd, sum) - margin.load(simd, lane),
                };
                losses.store::<S>(lane, loss);
            });
        }
        for_each_vector!(S, block.lanes(), |lane| {
            let before = self.lanes.load(simd, lane);
            let after = losses.load(simd, lane).mul_add_precise(block.weights.load(simd, lane), before);
            self.lanes.store::<S>(lane, S::mask32s::from_bitmask(simd, block.filled(lane)).select(after, before));
        });
        self.blocks += 1;
        if self.blocks.is_multiple_of(BLOCKS_PER_PARTIAL_SUM) {
            self.carry();
        }
    }

    /// A tie goes to the first class, as it does in a prediction.
    #[inline(always)]
    fn count_predictions<S: Simd>(&mut self, simd: S, outputs: &[Strip], tops: &Strip, block: Block<'_>) {
        let mut undecided = block.filled(0);
        for (class, (counts, output)) in self.classes.iter_mut().zip(outputs).enumerate() {
            let (mut predicted, mut actual) = (0, 0);
            for_each_vector!(S, block.lanes(), |lane| {
                predicted |= output.load(simd, lane).simd_eq(tops.load(simd, lane)).to_bitmask() << lane;
                actual |= block.targets.load(simd, lane).simd_eq(class as f32).to_bitmask() << lane;
            });
            predicted &= undecided;
            undecided &= !predicted;
            counts.actual += (actual & block.filled(0)).count_ones();
            counts.predicted += predicted.count_ones();
            counts.correct += (predicted & actual).count_ones();
        }
    }

    #[inline(always)]
    fn carry(&mut self) {
        let mut lanes = std::mem::replace(&mut self.lanes, Strip::ZERO).0;
        for half in [32, 16, 8, 4, 2, 1] {
            let (low, high) = lanes.split_at_mut(half);
            low.iter_mut().zip(high).for_each(|(low, high)| *low += *high);
        }
        self.total += f64::from(lanes[0]);
    }

    pub fn finish(mut self, rows: usize) -> f32 {
        self.carry();
        mean_loss(self.total, rows, &self.classes)
    }
}

/// Each row's largest output.
#[inline(always)]
fn tops<S: Simd>(simd: S, outputs: &[Strip], block: Block<'_>) -> Strip {
    let mut tops = outputs[0];
    for output in &outputs[1..] {
        // Which operand wins against a NaN does not matter: the NaN's own exponential spoils the sum.
        for_each_vector!(S, block.lanes(), |lane| {
            tops.store::<S>(lane, tops.load(simd, lane).max(output.load(simd, lane)));
        });
    }
    tops
}

/// The parts of each row's softmax, relative to its largest output.
struct Softmax {
    /// The exponential of the true class.
    right: Strip,
    /// The sum of the others, kept apart so that a small error is not lost beside 1.
    wrong: Strip,
    /// The true class's output.
    margin: Strip,
}

impl Softmax {
    /// Also replaces each output with its exponential.
    #[inline(always)]
    fn exponentiate<S: Simd>(simd: S, outputs: &mut [Strip], tops: &Strip, block: Block<'_>) -> Self {
        let mut parts = Self { right: Strip::ZERO, wrong: Strip::ZERO, margin: Strip::ZERO };
        for_each_vector!(S, block.lanes(), |lane| {
            let (top, target) = (tops.load(simd, lane), block.targets.load(simd, lane));
            let [mut right, mut wrong, mut margin, mut class] = [S::f32s::splat(simd, 0.0); 4];
            for output in outputs.iter_mut() {
                let (is_right, shifted) = (target.simd_eq(class), output.load(simd, lane) - top);
                let exponential = math::exp(simd, shifted);
                output.store::<S>(lane, exponential);
                right = is_right.select(exponential, right);
                wrong = is_right.select(wrong, wrong + exponential);
                margin = is_right.select(shifted, margin);
                class += 1.0;
            }
            parts.right.store::<S>(lane, right);
            parts.wrong.store::<S>(lane, wrong);
            parts.margin.store::<S>(lane, margin);
        });
        parts
    }
}

/// Replaces the outputs with the derivatives of `scale` times the block's summed loss.
///
/// F1 is flat almost everywhere, so [`Loss::MaeOverF1`] has the derivative of its numerator.
#[inline(always)]
pub(super) fn differentiate<S: Simd>(simd: S, loss: Loss, outputs: &mut [Strip], block: Block<'_>, scale: f32) {
    let mut weights = *block.weights;
    if block.rows < BLOCK_ROWS {
        weights.0[block.rows..].fill(0.0);
    }
    if loss == Loss::SquaredError {
        for_each_vector!(S, block.lanes(), |lane| {
            let error = outputs[0].load(simd, lane) - block.targets.load(simd, lane);
            outputs[0].store::<S>(lane, error * (weights.load(simd, lane) * (2.0 * scale)));
        });
        return;
    }
    let tops = tops(simd, outputs, block);
    let Softmax { right, wrong, .. } = Softmax::exponentiate(simd, outputs, &tops, block);
    for_each_vector!(S, block.lanes(), |lane| {
        let (right, wrong, target) = (right.load(simd, lane), wrong.load(simd, lane), block.targets.load(simd, lane));
        let mut factor = weights.load(simd, lane) * scale / (right + wrong);
        if loss == Loss::MaeOverF1 {
            factor *= right * 2.0 / (right + wrong);
        }
        let mut class = S::f32s::splat(simd, 0.0);
        for output in outputs.iter_mut() {
            output.store::<S>(lane, target.simd_eq(class).select(-wrong, output.load(simd, lane)) * factor);
            class += 1.0;
        }
    });
}
