//! The losses of a block's rows, and their derivatives.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    blocks::{BLOCK_ROWS, Block, Strip},
    lockstep::{Vectors, each, in_lockstep},
    math,
};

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

/// Adds each row's loss, times its weight, to its lane of `sums`. A loss that needs F1 leaves each row's
/// predicted class in `outputs[0]`.
#[inline(always)]
pub(super) fn add_losses<S: Simd>(simd: S, loss: Loss, outputs: &mut [Strip], block: Block<'_>, sums: &mut Strip) {
    in_lockstep!(block.lanes(), add_lanes(simd, loss, outputs, block, sums));
}

#[inline(always)]
fn add_lanes<S: Simd, const N: usize>(
    lane: usize,
    simd: S,
    loss: Loss,
    outputs: &mut [Strip],
    block: Block<'_>,
    sums: &mut Strip,
) {
    let targets = block.targets.load_each::<S, N>(simd, lane);
    let losses = match loss {
        Loss::SquaredError => {
            let values = outputs[0].load_each::<S, N>(simd, lane);
            each!(simd, |v| (values[v] - targets[v]) * (values[v] - targets[v]))
        }
        Loss::CrossEntropy => {
            let Softmax { all, margin, .. } = Softmax::<S, N>::new::<false>(simd, outputs, targets, lane);
            let logs = math::ln(simd, all);
            each!(simd, |v| logs[v] - margin[v])
        }
        Loss::MaeOverF1 => {
            let Softmax { all, wrong, winner, .. } = Softmax::<S, N>::new::<false>(simd, outputs, targets, lane);
            outputs[0].store_each::<S, N>(lane, winner);
            each!(simd, |v| (wrong[v] + wrong[v]) / all[v])
        }
    };
    let before = sums.load_each::<S, N>(simd, lane);
    let weights = block.weights.load_each::<S, N>(simd, lane);
    let mut after = each!(simd, |v| losses[v].mul_add_precise(weights[v], before[v]));
    if block.rows < BLOCK_ROWS {
        after = each!(simd, |v| block.holds_rows(simd, lane + v * S::f32s::LEN).select(after[v], before[v]));
    }
    sums.store_each::<S, N>(lane, after);
}

/// The parts of each row's softmax, relative to its largest output. Those that are not read cost nothing.
struct Softmax<S: Simd, const N: usize> {
    /// The sum of the exponentials.
    all: Vectors<S, N>,
    /// The same without the true class, kept apart so that a small error is not lost beside 1.
    wrong: Vectors<S, N>,
    /// The true class's output.
    margin: Vectors<S, N>,
    /// The class with the largest output. A tie goes to the first, as it does in a prediction.
    winner: Vectors<S, N>,
}

impl<S: Simd, const N: usize> Softmax<S, N> {
    /// With `KEEP`, each output is replaced by its exponential.
    #[inline(always)]
    fn new<const KEEP: bool>(simd: S, outputs: &mut [Strip], targets: Vectors<S, N>, lane: usize) -> Self {
        let zero = S::f32s::splat(simd, 0.0);
        let mut tops = outputs[0].load_each::<S, N>(simd, lane);
        let mut winner = [zero; N];
        let mut class = zero;
        for output in &outputs[1..] {
            let values = output.load_each::<S, N>(simd, lane);
            class += 1.0;
            winner = each!(simd, |v| values[v].simd_gt(tops[v]).select(class, winner[v]));
            // Which operand wins against a NaN does not matter: the NaN's own exponential spoils the sum.
            tops = each!(simd, |v| tops[v].max(values[v]));
        }
        let [mut all, mut wrong, mut margin] = [[zero; N]; 3];
        let mut class = zero;
        for output in outputs {
            let values = output.load_each::<S, N>(simd, lane);
            let shifted = each!(simd, |v| values[v] - tops[v]);
            let [mantissas, powers] = math::exp(simd, shifted);
            if KEEP {
                output.store_each::<S, N>(lane, each!(simd, |v| mantissas[v] * powers[v]));
            }
            for v in 0..N {
                let is_wrong = targets[v].simd_ne(class);
                all[v] = mantissas[v].mul_add_precise(powers[v], all[v]);
                wrong[v] = is_wrong.select(mantissas[v].mul_add_precise(powers[v], wrong[v]), wrong[v]);
                margin[v] = is_wrong.select(margin[v], shifted[v]);
            }
            class += 1.0;
        }
        Self { all, wrong, margin, winner }
    }
}

/// Replaces the outputs with the derivatives of `scale` times the block's summed loss.
///
/// F1 is flat almost everywhere, so [`Loss::MaeOverF1`] has the derivative of its numerator.
#[inline(always)]
pub(super) fn differentiate<S: Simd>(simd: S, loss: Loss, outputs: &mut [Strip], block: Block<'_>, scale: f32) {
    in_lockstep!(block.lanes(), differentiate_lanes(simd, loss, outputs, block, scale));
}

#[inline(always)]
fn differentiate_lanes<S: Simd, const N: usize>(
    lane: usize,
    simd: S,
    loss: Loss,
    outputs: &mut [Strip],
    block: Block<'_>,
    scale: f32,
) {
    let targets = block.targets.load_each::<S, N>(simd, lane);
    let mut class = S::f32s::splat(simd, 0.0);
    let mut weights = block.weights.load_each::<S, N>(simd, lane);
    if block.rows < BLOCK_ROWS {
        let zero = S::f32s::splat(simd, 0.0);
        weights = each!(simd, |v| block.holds_rows(simd, lane + v * S::f32s::LEN).select(weights[v], zero));
    }
    if loss == Loss::SquaredError {
        let values = outputs[0].load_each::<S, N>(simd, lane);
        let derivatives = each!(simd, |v| (values[v] - targets[v]) * (weights[v] * (2.0 * scale)));
        return outputs[0].store_each::<S, N>(lane, derivatives);
    }
    let Softmax { all, wrong, .. } = Softmax::<S, N>::new::<true>(simd, outputs, targets, lane);
    let mut factors = each!(simd, |v| weights[v] * scale / all[v]);
    if loss == Loss::MaeOverF1 {
        factors = each!(simd, |v| factors[v] * ((all[v] - wrong[v]) * 2.0 / all[v]));
    }
    if !block.soft_targets.is_empty() {
        for (output, wanted) in outputs.iter_mut().zip(block.soft_targets) {
            let exponentials = output.load_each::<S, N>(simd, lane);
            let wanted = wanted.load_each::<S, N>(simd, lane);
            output.store_each::<S, N>(lane, each!(simd, |v| (exponentials[v] - wanted[v] * all[v]) * factors[v]));
        }
        return;
    }
    for output in outputs {
        let exponentials = output.load_each::<S, N>(simd, lane);
        let derivatives = each!(simd, |v| targets[v].simd_eq(class).select(-wrong[v], exponentials[v]) * factors[v]);
        output.store_each::<S, N>(lane, derivatives);
        class += 1.0;
    }
}
