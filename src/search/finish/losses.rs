//! The loss of outputs that are at hand: the squared error of one output, or the cross-entropy of several.

use nalgebra::DMatrix;

use crate::{
    data::Rows,
    kernel::{Isa, exponentiate},
};

/// For a class without an output, or a network that overflows: that of the least normal probability.
const MOST_SURPRISE: f32 = 87.336_55;

/// The loss of each column of `outputs`, which answer the `rows` from `first` on, times its row's weight.
/// Against soft targets it is the Kullback-Leibler divergence.
pub fn row_losses(outputs: &DMatrix<f32>, rows: &Rows, first: usize) -> Vec<f32> {
    let targets = &rows.targets.as_slice()[first..];
    let width = outputs.nrows();
    let mut losses: Vec<f32> = if width == 1 {
        // JSON has no infinity, and a network that overflows must rank below all others.
        outputs
            .iter()
            .zip(targets)
            .map(|(output, target)| ((output - target) * (output - target)).min(f32::MAX))
            .collect()
    } else {
        let answers = outputs.as_slice().chunks_exact(width).zip(log_sums(outputs));
        let surprise = |output: f32, (top, log_sum): (f32, f32)| (log_sum + (top - output)).min(MOST_SURPRISE);
        match &rows.soft_targets {
            None => {
                let of_class = |row: &[f32], class: f32| row.get(class as usize).copied().unwrap_or(f32::NEG_INFINITY);
                answers.zip(targets).map(|((row, sums), &class)| surprise(of_class(row, class), sums)).collect()
            }
            Some(soft) => {
                let term = |wanted: f32, surprise: f32| wanted * (libm::logf(wanted.max(f32::MIN_POSITIVE)) + surprise);
                let divergence = |((row, sums), wanted): ((&[f32], _), &[f32])| {
                    row.iter().zip(wanted).map(|(&output, &wanted)| term(wanted, surprise(output, sums))).sum()
                };
                answers.zip(soft.as_slice()[first * width..].chunks_exact(width)).map(divergence).collect()
            }
        }
    };
    if let Some(weights) = &rows.weights {
        losses.iter_mut().zip(&weights.as_slice()[first..]).for_each(|(loss, weight)| *loss *= weight);
    }
    losses
}

pub fn mean_loss(outputs: &DMatrix<f32>, rows: &Rows, first: usize) -> f32 {
    mean(&row_losses(outputs, rows, first)) as f32
}

pub fn mean(values: &[f32]) -> f64 {
    values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64
}

/// The mean of the paired differences, and its standard error.
pub fn excess(own: &[f32], other: &[f32]) -> (f64, f64) {
    let differences = || own.iter().zip(other).map(|(&own, &other)| f64::from(own) - f64::from(other));
    let count = own.len() as f64;
    let mean = differences().sum::<f64>() / count;
    (mean, differences().map(|difference| (difference - mean) * (difference - mean)).sum::<f64>().sqrt() / count)
}

/// Adds to each class's outputs.
pub fn shift(outputs: &mut DMatrix<f32>, shifts: &[f32]) {
    outputs.row_iter_mut().zip(shifts).for_each(|(mut class, &shift)| class.add_scalar_mut(shift));
}

/// Each column as probabilities.
pub fn softmax(mut outputs: DMatrix<f32>) -> DMatrix<f32> {
    let width = outputs.nrows();
    exponentiate_below_top(outputs.as_mut_slice(), width);
    for row in outputs.as_mut_slice().chunks_exact_mut(width) {
        let sum: f32 = row.iter().sum();
        row.iter_mut().for_each(|power| *power /= sum);
    }
    outputs
}

/// Each column's largest output, and the logarithm of the sum of its exponentials relative to that.
fn log_sums(outputs: &DMatrix<f32>) -> Vec<(f32, f32)> {
    const ROWS_TOGETHER: usize = 256;
    let width = outputs.nrows();
    let mut powers = Vec::new();
    let mut sums = Vec::with_capacity(outputs.ncols());
    for part in outputs.as_slice().chunks(width * ROWS_TOGETHER) {
        part.clone_into(&mut powers);
        exponentiate_below_top(&mut powers, width);
        let pairs = part.chunks_exact(width).zip(powers.chunks_exact(width));
        sums.extend(pairs.map(|(row, powers)| (top(row), libm::logf(powers.iter().sum()))));
    }
    sums
}

fn top(row: &[f32]) -> f32 {
    row.iter().fold(f32::MIN, |top, &output| if output > top { output } else { top })
}

fn exponentiate_below_top(values: &mut [f32], width: usize) {
    for row in values.chunks_exact_mut(width) {
        let top = top(row);
        row.iter_mut().for_each(|output| *output -= top);
    }
    exponentiate(Isa::default(), values);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_surprise_is_minus_the_logarithm_of_the_softmax_and_always_finite() {
        let rows = [[0.0, 0.0], [1.0, -2.0], [50.0, 0.0], [f32::NAN, 0.0], [0.0, 0.0]];
        let outputs = DMatrix::from_fn(2, 600, |class, row| rows[row % 5][class]);
        let found = row_losses(&outputs, &Rows::new(DMatrix::zeros(0, 600), [0.0, 1.0, 1.0, 0.0, 2.0].repeat(120)), 0);
        let right = [std::f32::consts::LN_2, 3.048_587_4, 50.0, 87.336_55, 87.336_55].repeat(120);
        assert_eq!(found.len(), right.len());
        assert!(found.iter().zip(right).all(|(found, right)| (found - right).abs() < 1e-6), "{found:?}");
    }

    #[test]
    fn soft_targets_give_the_divergence_and_weights_scale_it() {
        let rows = Rows {
            soft_targets: Some(DMatrix::from_vec(2, 2, vec![0.5, 0.5, 0.9, 0.1])),
            weights: Some(vec![1.0, 2.0].into()),
            ..Rows::new(DMatrix::zeros(0, 2), vec![0.0; 2])
        };
        let found = row_losses(&DMatrix::zeros(2, 2), &rows, 0);
        assert!(found[0].abs() < 1e-6 && (found[1] - 2.0 * 0.368_064).abs() < 1e-5, "{found:?}");
    }
}
