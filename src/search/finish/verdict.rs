//! How a member did on some rows: its score, its loss and its answers.

use nalgebra::DMatrix;

use super::losses::{mean, row_losses};
use crate::{
    data::{Encoding, Rows, Task},
    helpers::Helpers,
    int8::Quantised,
    kernel::{Ensemble, Isa},
    search::{Metric, Problem, Scorecard, Scoring},
};

#[derive(Clone, Debug)]
pub struct Verdict {
    /// Macro F1 or R², but for a member of a front the user's metric, if there is one.
    pub score: f64,
    /// The mean squared error in the target's scaled units, or the cross-entropy.
    pub loss: f64,
    /// One column for each row.
    pub outputs: DMatrix<f32>,
    /// Each row's squared error, or whether it was misclassified, weighted so that classes count equally.
    pub(super) errors: Vec<f32>,
}

impl Verdict {
    /// For a member that predicts as `int8` does, if there is one. Nothing where there are no rows.
    pub fn as_predicted(
        isa: Isa,
        helpers: &Helpers,
        member: &Ensemble,
        int8: Option<&Quantised>,
        encoding: &Encoding,
        rows: &Rows,
    ) -> Option<Self> {
        let outputs = || match int8 {
            Some(quantised) => quantised.apply(encoding, member, &rows.features, rows.len()),
            None => helpers.outputs(isa, member, &rows.features, 0..rows.len()),
        };
        (!rows.is_empty()).then(|| Self::of_outputs(outputs(), rows, None))
    }

    /// For `outputs` on the first of `rows`. The loss weighs each row by its class if given `class_weights`.
    pub(crate) fn of_outputs(outputs: DMatrix<f32>, rows: &Rows, class_weights: Option<&[f32]>) -> Self {
        let targets = &rows.targets.as_slice()[..outputs.ncols()];
        let task = if outputs.nrows() == 1 { Task::Regression } else { Task::Classification };
        let card = Scorecard::new(Scoring::default(), rows, &outputs, &[]);
        let score = card.score_or_worst(Metric::usual_for(task));
        let mut losses = row_losses(&outputs, rows, 0);
        let errors = match task {
            Task::Regression => losses.clone(),
            Task::Classification => mistakes(card.predicted(), rows, outputs.nrows()),
        };
        if let Some(class_weights) = class_weights.filter(|_| task == Task::Classification) {
            losses.iter_mut().zip(targets).for_each(|(loss, &class)| *loss *= class_weights[class as usize]);
        }
        let mean_weight = rows.weights.as_ref().map_or(1.0, |weights| mean(&weights.as_slice()[..targets.len()]));
        let loss = match task {
            Task::Regression => card.mean_squared_error(&card.weights()),
            Task::Classification => mean(&losses) / mean_weight,
        };
        Self { score, loss, outputs, errors }
    }

    /// The same with the score that the user asked for.
    pub(super) fn in_metric(self, problem: &Problem, rows: &Rows, logit_offsets: &[f32]) -> Self {
        let Some(metric) = problem.metric else { return self };
        let score = Scorecard::new(problem.scoring, rows, &self.outputs, logit_offsets).score_or_worst(metric);
        Self { score, ..self }
    }
}

/// For each row that is misclassified, its share of its class.
fn mistakes(predicted: &[usize], rows: &Rows, classes: usize) -> Vec<f32> {
    let actual = |row: usize| rows.targets[row] as usize;
    // A test row may have a class that the network has no output for.
    let mut sizes = vec![0.0; classes + 1];
    (0..predicted.len()).for_each(|row| sizes[actual(row)] += f64::from(rows.weight(row)));
    let share = |row: usize| f32::from(predicted[row] != actual(row)) * rows.weight(row) / sizes[actual(row)] as f32;
    (0..predicted.len()).map(share).collect()
}
