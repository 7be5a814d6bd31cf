//! The scores that users see, macro F1 or R², and the choice of the best and the recommended member.

use nalgebra::DMatrix;

use super::{Finalist, Problem, Setup, scenario::Penalty};
use crate::{
    data::{Rows, Task},
    kernel::{ClassCounts, Isa, Kernel, Network, exponentiate, macro_f1},
};

/// How one network did on some rows.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub score: f64,
    /// The mean squared error in the target's scaled units, or the cross-entropy with class weights.
    pub loss: f64,
    /// One column for each row.
    pub outputs: DMatrix<f32>,
    /// Each row's part of the loss. In single precision, since the end of a run holds dozens of verdicts.
    pub(super) losses: Vec<f32>,
    /// Each row's squared error, or whether it was misclassified, weighted so that classes count equally.
    pub(super) errors: Vec<f32>,
}

impl Verdict {
    /// Nothing where there are no rows.
    pub fn new(kernel: &mut Kernel, network: &Network, rows: &Rows, problem: &Problem) -> Option<Self> {
        (!rows.is_empty()).then(|| Self::of_outputs(kernel.apply(network, &rows.features), rows, problem))
    }

    pub(super) fn of_outputs(outputs: DMatrix<f32>, rows: &Rows, problem: &Problem) -> Self {
        let count = rows.len() as f64;
        let targets = || rows.targets.iter().map(|&target| f64::from(target));
        if problem.task == Task::Regression {
            let square = |value: f64| value * value;
            // JSON has no infinity, and a network that overflows must rank below all others.
            let error = |(&output, target): (&f32, f64)| square(f64::from(output) - target).min(f32::MAX.into());
            let errors: Vec<_> = outputs.iter().zip(targets()).map(error).collect();
            let loss = errors.iter().sum::<f64>() / count;
            let mean = targets().sum::<f64>() / count;
            let variance = targets().map(|target| square(target - mean)).sum::<f64>() / count;
            let score = if variance > 0.0 { 1.0 - loss / variance } else { f64::from(loss == 0.0) };
            let errors: Vec<_> = errors.iter().map(|&error| error as f32).collect();
            return Self { score, loss, outputs, losses: errors.clone(), errors };
        }
        let tops: Vec<_> = outputs.column_iter().map(|row| row.argmax()).collect();
        let pairs = || tops.iter().zip(targets()).map(|(top, target)| (top.0, target as usize));
        // A test row may have a class that the network has no output for.
        let mut classes = vec![ClassCounts::default(); outputs.nrows().max(rows.targets.max() as usize + 1)];
        for (predicted, actual) in pairs() {
            classes[predicted].predicted += 1;
            classes[actual].actual += 1;
            classes[actual].correct += u32::from(predicted == actual);
        }
        let errors =
            pairs().map(|(predicted, actual)| f32::from(predicted != actual) / classes[actual].actual as f32).collect();
        let mut losses = surprises(&outputs, &tops, rows.targets.as_slice());
        for (loss, (_, class)) in losses.iter_mut().zip(pairs()) {
            *loss *= problem.class_weights.get(class).unwrap_or(&1.0);
        }
        let loss = losses.iter().map(|&loss| f64::from(loss)).sum::<f64>() / count;
        Self { score: macro_f1(&classes), loss, outputs, errors, losses }
    }
}

/// Minus the logarithm of each row's probability of its class. `tops` has each row's largest output.
fn surprises(outputs: &DMatrix<f32>, tops: &[(usize, f32)], targets: &[f32]) -> Vec<f32> {
    /// For a class without an output, or a network that overflows: that of the least normal probability.
    const MOST: f32 = 87.336_55;
    const ROWS_TOGETHER: usize = 256;
    let classes = outputs.nrows();
    let isa = Isa::default();
    let mut powers = Vec::new();
    let mut surprises = Vec::new();
    for (outputs, tops) in outputs.as_slice().chunks(classes * ROWS_TOGETHER).zip(tops.chunks(ROWS_TOGETHER)) {
        let rows = || outputs.chunks(classes).zip(tops);
        powers.clear();
        rows().for_each(|(row, top)| powers.extend(row.iter().map(|output| output - top.1)));
        exponentiate(isa, &mut powers);
        for (((row, top), powers), &class) in rows().zip(powers.chunks(classes)).zip(&targets[surprises.len()..]) {
            let margin = row.get(class as usize).map_or(f32::INFINITY, |right| top.1 - right);
            surprises.push((libm::logf(powers.iter().sum()) + margin).min(MOST));
        }
    }
    surprises
}

/// The mean of the paired differences, and its standard error.
fn excess(own: &[f32], other: &[f32]) -> (f64, f64) {
    let differences = || own.iter().zip(other).map(|(&own, &other)| f64::from(own) - f64::from(other));
    let count = own.len() as f64;
    let mean = differences().sum::<f64>() / count;
    (mean, differences().map(|difference| (difference - mean) * (difference - mean)).sum::<f64>().sqrt() / count)
}

/// The verdict on always answering the commonest class, or the mean, of the training rows.
pub fn baseline(kernel: &mut Kernel, problem: &Problem, rows: &Rows) -> Option<Verdict> {
    Verdict::new(kernel, &problem.constant_network(), rows, problem)
}

/// The places of the recommended and of the best member of a front that runs from small to large.
pub fn choose(front: &[Finalist], setup: &Setup) -> (usize, usize) {
    let verdicts: Vec<_> = front.iter().map(|member| &member.verdict).collect();
    match setup.scenario.objective.penalty {
        Penalty::Fixed(0.0) => by_score(&verdicts),
        _ => by_loss(&verdicts, setup.problem.frame.worst_loss.into()),
    }
}

/// The best has the highest score, and the recommended one is the smallest that the rows cannot tell from it.
fn by_score(verdicts: &[&Verdict]) -> (usize, usize) {
    /// On a handful of rows even a large gap is within the noise, and is still not worth the risk.
    const WIDEST_GAP: f64 = 0.02;
    let best = (0..verdicts.len()).rev().max_by(|&a, &b| verdicts[a].score.total_cmp(&verdicts[b].score)).unwrap_or(0);
    let will_do = |verdict: &&Verdict| {
        let (mean, error) = excess(&verdict.errors, &verdicts[best].errors);
        verdicts[best].score - verdict.score <= WIDEST_GAP && mean <= error
    };
    (verdicts.iter().position(will_do).unwrap_or(best), best)
}

/// Under a penalty the fitter network is the better bet, and on few rows some small member always
/// has a lucky score. So the best is the fittest whose loss the rows cannot tell from the lowest, and the
/// recommended one is the smallest that they show to be close to it.
fn by_loss(verdicts: &[&Verdict], constant_loss: f64) -> (usize, usize) {
    const STANDARD_ERRORS: f64 = 2.0;
    /// As a share of a constant answer's loss, so 0.01 of R² in a regression.
    const CLOSE: f64 = 0.01;
    let lowest = verdicts.iter().min_by(|a, b| a.loss.total_cmp(&b.loss)).expect("a front is never empty");
    let is_tied = |verdict: &&Verdict| {
        let (mean, error) = excess(&verdict.losses, &lowest.losses);
        // One wild error inflates the standard error as much as the mean.
        mean <= (STANDARD_ERRORS * error).min(0.25 * constant_loss)
    };
    let best = verdicts.iter().rposition(is_tied).unwrap_or(0);
    let is_close = |verdict: &&Verdict| {
        let (mean, error) = excess(&verdict.losses, &verdicts[best].losses);
        mean + STANDARD_ERRORS * error <= CLOSE * constant_loss
    };
    (verdicts.iter().position(is_close).unwrap_or(best), best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_surprise_is_minus_the_logarithm_of_the_softmax_and_always_finite() {
        let rows = [[0.0, 0.0], [1.0, -2.0], [50.0, 0.0], [f32::NAN, 0.0], [0.0, 0.0]];
        let outputs = DMatrix::from_fn(2, 600, |class, row| rows[row % 5][class]);
        let tops: Vec<_> = outputs.column_iter().map(|row| row.argmax()).collect();
        let found = surprises(&outputs, &tops, &[0.0, 1.0, 1.0, 0.0, 2.0].repeat(120));
        let right = [std::f32::consts::LN_2, 3.048_587_4, 50.0, 87.336_55, 87.336_55].repeat(120);
        assert_eq!(found.len(), right.len());
        assert!(found.iter().zip(right).all(|(found, right)| (found - right).abs() < 1e-6), "{found:?}");
    }
}
