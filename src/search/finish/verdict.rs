//! The scores that users see: macro F1 or R².

use nalgebra::DMatrix;

use super::losses::{mean, row_losses};
use crate::{
    data::Rows,
    kernel::{ClassCounts, Ensemble, Kernel, macro_f1},
};

/// How one member did on some rows.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub score: f64,
    /// The mean squared error in the target's scaled units, or the cross-entropy.
    pub loss: f64,
    /// One column for each row.
    pub outputs: DMatrix<f32>,
    /// Each row's squared error, or whether it was misclassified, weighted so that classes count equally.
    pub(super) errors: Vec<f32>,
}

impl Verdict {
    /// Nothing where there are no rows.
    pub fn new(kernel: &mut Kernel, member: &Ensemble, rows: &Rows) -> Option<Self> {
        (!rows.is_empty()).then(|| Self::of_outputs(kernel.apply(member, &rows.features), rows, None))
    }

    /// For `outputs` on the first of `rows`. The loss weighs each row by its class if given `class_weights`.
    pub(super) fn of_outputs(outputs: DMatrix<f32>, rows: &Rows, class_weights: Option<&[f32]>) -> Self {
        let targets = &rows.targets.as_slice()[..outputs.ncols()];
        let mut losses = row_losses(&outputs, rows, 0);
        if outputs.nrows() == 1 {
            let loss = mean(&losses);
            let centre = mean(targets);
            let squares = targets.iter().map(|&target| (f64::from(target) - centre) * (f64::from(target) - centre));
            let variance = squares.sum::<f64>() / targets.len() as f64;
            let score = if variance > 0.0 { 1.0 - loss / variance } else { f64::from(loss == 0.0) };
            return Self { score, loss, outputs, errors: losses };
        }
        let predicted: Vec<_> = outputs.column_iter().map(|row| row.argmax().0).collect();
        let pairs = || predicted.iter().zip(targets).map(|(&predicted, &target)| (predicted, target as usize));
        // A test row may have a class that the network has no output for.
        let mut classes = vec![ClassCounts::default(); outputs.nrows().max(rows.targets.max() as usize + 1)];
        for (predicted, actual) in pairs() {
            classes[predicted].predicted += 1;
            classes[actual].actual += 1;
            classes[actual].correct += u32::from(predicted == actual);
        }
        let errors =
            pairs().map(|(predicted, actual)| f32::from(predicted != actual) / classes[actual].actual as f32).collect();
        if let Some(class_weights) = class_weights {
            losses.iter_mut().zip(targets).for_each(|(loss, &class)| *loss *= class_weights[class as usize]);
        }
        Self { score: macro_f1(&classes), loss: mean(&losses), outputs, errors }
    }
}
