//! The scores that users see, macro F1 or R², and the choice of the best and the recommended member.

use super::Problem;
use crate::{
    data::{Rows, Task},
    kernel::{ClassCounts, Kernel, Network, macro_f1},
};

/// How one network did on some rows.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub score: f64,
    /// For a numeric target, in its scaled units.
    pub squared_error: Option<f64>,
    /// Each row's squared error, or whether it was misclassified, weighted so that classes count equally.
    errors: Vec<f64>,
}

impl Verdict {
    /// Nothing where there are no rows.
    pub fn new(kernel: &mut Kernel, network: &Network, rows: &Rows, task: Task) -> Option<Self> {
        if rows.is_empty() {
            return None;
        }
        let (outputs, count) = (kernel.apply(network, &rows.features), rows.len() as f64);
        let targets = || rows.targets.iter().map(|&target| f64::from(target));
        if task == Task::Regression {
            let square = |value: f64| value * value;
            // JSON has no infinity, and a network that overflows must rank below all others.
            let error = |(&output, target): (&f32, f64)| square(f64::from(output) - target).min(f32::MAX.into());
            let errors: Vec<_> = outputs.iter().zip(targets()).map(error).collect();
            let (error, mean) = (errors.iter().sum::<f64>() / count, targets().sum::<f64>() / count);
            let variance = targets().map(|target| square(target - mean)).sum::<f64>() / count;
            let score = if variance > 0.0 { 1.0 - error / variance } else { f64::from(error == 0.0) };
            return Some(Self { score, squared_error: Some(error), errors });
        }
        let pairs = || outputs.column_iter().zip(targets()).map(|(row, target)| (row.argmax().0, target as usize));
        // A test row may have a class that the network has no output for.
        let mut classes = vec![ClassCounts::default(); outputs.nrows().max(rows.targets.max() as usize + 1)];
        for (predicted, actual) in pairs() {
            classes[predicted].predicted += 1;
            classes[actual].actual += 1;
            classes[actual].correct += u32::from(predicted == actual);
        }
        let errors =
            pairs().map(|(predicted, actual)| f64::from(predicted != actual) / f64::from(classes[actual].actual));
        Some(Self { score: macro_f1(&classes), squared_error: None, errors: errors.collect() })
    }

    /// Whether `self` is worse than `other` by more than one standard error of their paired differences.
    fn is_clearly_worse_than(&self, other: &Self) -> bool {
        let differences = || self.errors.iter().zip(&other.errors).map(|(own, other)| own - other);
        let (sum, count) = (differences().sum::<f64>(), self.errors.len() as f64);
        let spread: f64 = differences().map(|difference| (difference - sum / count) * (difference - sum / count)).sum();
        sum > spread.sqrt()
    }
}

/// The verdict on always answering the commonest class, or the mean, of the training rows.
pub fn baseline(kernel: &mut Kernel, problem: &Problem, rows: &Rows) -> Option<Verdict> {
    Verdict::new(kernel, &problem.constant_network(), rows, problem.task)
}

/// The places of the recommended and of the best member of a front that runs from small to large.
/// The recommended one is the smallest that the rows cannot tell from the best.
pub fn choose(verdicts: &[Verdict]) -> (usize, usize) {
    /// On a handful of rows even a large gap is within the noise, and is still not worth the risk.
    const WIDEST_GAP: f64 = 0.02;
    let best = (0..verdicts.len()).rev().max_by(|&a, &b| verdicts[a].score.total_cmp(&verdicts[b].score)).unwrap_or(0);
    let will_do = |verdict: &Verdict| {
        verdicts[best].score - verdict.score <= WIDEST_GAP && !verdict.is_clearly_worse_than(&verdicts[best])
    };
    (verdicts.iter().position(will_do).unwrap_or(best), best)
}
