//! Permutation importance: how much the error rises when one column is shuffled among the rows.

use rand::seq::SliceRandom;
use serde::Serialize;

use super::probe::{Probe, Sample};
use crate::{
    Error, Result,
    data::{Rows, Target, evenly},
    random::stream,
};

/// The rows that are answered for each column, over all shuffles.
const MOST_ANSWERS: usize = 20_000;
const LEAST_ANSWERS: usize = 128;
/// The work grows with the square of the columns. A member for which even this many rows are too many is refused.
const FEWEST_AFFORDABLE: usize = 8;
const MOST_SHUFFLES: usize = 30;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Importances {
    /// Where the rows came from: `test`, `validation`, `training`, or `given` by the caller.
    pub rows: String,
    /// How many of them were used.
    pub row_count: usize,
    /// `rmse` or `log-loss`.
    pub metric: &'static str,
    /// Its value with no column shuffled.
    pub error: f64,
    /// For each column that the member reads, the most important first.
    pub importance: Vec<Importance>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Importance {
    pub column: String,
    /// The rise in the error.
    pub importance: f64,
    /// Its standard error over the rows.
    pub spread: f64,
}

impl Importance {
    /// Whether chance alone could hardly have given so large a rise.
    pub fn is_clear(&self) -> bool {
        self.importance > 2.0 * self.spread
    }
}

impl Importances {
    /// On `rows`, among whose inputs those of the `probe` lie at `places`.
    pub(super) fn measure(probe: &mut Probe, name: &str, rows: &Rows, places: &[usize]) -> Result<Self> {
        let classes = probe.encoding.target.labels().len();
        // No column can help with a class that training did not have.
        let known: Vec<_> =
            (0..rows.len()).filter(|&row| classes == 0 || (rows.targets[row] as usize) < classes).collect();
        if known.len() < 2 {
            let cause = "under two rows have a target that the model knows, so no column can be shuffled";
            return Err(Error::input(cause, "Give more rows."));
        }
        if probe.affordable_rows() < FEWEST_AFFORDABLE {
            let cause = format!("shuffling each of this member's {} columns would take too long", probe.columns.len());
            return Err(Error::input(cause, "Explain a smaller member, or train with --max-columns."));
        }
        let answers = probe.affordable_rows().clamp(LEAST_ANSWERS, MOST_ANSWERS);
        let picked: Vec<_> = evenly(known.len(), answers).map(|place| known[place]).collect();
        let sample = Sample::new(&rows.features, &picked, places);
        let targets: Vec<_> = picked.iter().map(|&row| rows.targets[row]).collect();
        let weight = |&row: &usize| rows.weights.as_ref().map_or(1.0, |weights| weights[row].into());
        let weights: Vec<_> = picked.iter().map(weight).collect();

        let losses = row_losses(probe, &sample, &targets)?;
        let loss = Estimate::of(&losses, &weights).mean;
        let error = |loss: f64| if classes == 0 { loss.max(0.0).sqrt() } else { loss };
        let shuffles = shuffles(sample.rows, (answers / sample.rows).min(MOST_SHUFFLES));
        let mut altered = sample.clone();
        let mut importance = Vec::new();
        for (place, column) in probe.columns.clone().into_iter().enumerate() {
            let mut rises = vec![0.0; sample.rows];
            for shuffle in &shuffles {
                for input in column.clone() {
                    let values = sample.input(input);
                    altered.input_mut(input).iter_mut().zip(shuffle).for_each(|(slot, &row)| *slot = values[row]);
                }
                for ((rise, after), before) in rises.iter_mut().zip(row_losses(probe, &altered, &targets)?).zip(&losses)
                {
                    *rise += (after - before) / shuffles.len() as f64;
                }
            }
            altered.copy_column(&column, &sample);
            let Estimate { mean, standard_error } = Estimate::of(&rises, &weights);
            importance.push(Importance {
                column: probe.encoding.features[place].column.clone(),
                importance: error(loss + mean) - error(loss),
                spread: (error(loss + mean + standard_error) - error(loss + mean - standard_error)) / 2.0,
            });
        }
        importance.sort_by(|a, b| b.importance.total_cmp(&a.importance));
        let metric = if classes == 0 { "rmse" } else { "log-loss" };
        Ok(Self { rows: name.into(), row_count: sample.rows, metric, error: error(loss), importance })
    }
}

/// Every column gets the same ones, so that luck does not decide between two columns.
fn shuffles(rows: usize, count: usize) -> Vec<Vec<usize>> {
    let shuffle = |slot: usize| {
        let mut order: Vec<_> = (0..rows).collect();
        order.shuffle(&mut stream(0, 0, slot as u64, "importance"));
        order
    };
    (0..count).map(shuffle).collect()
}

/// Each row's squared error in the user's units, or its cross-entropy.
fn row_losses(probe: &mut Probe, sample: &Sample, targets: &[f32]) -> Result<Vec<f64>> {
    const LEAST_PROBABILITY: f64 = 1e-15;
    let answers = probe.answers(sample)?.values;
    let loss = |(answers, &target): (&[f64], &f32)| match probe.encoding.target {
        Target::Number { offset, scale, .. } => {
            let error = answers[0] - (offset + scale * f64::from(target));
            error * error
        }
        Target::Classes { .. } => -libm::log(answers[target as usize].max(LEAST_PROBABILITY)),
    };
    Ok(answers.chunks_exact(probe.encoding.outputs()).zip(targets).map(loss).collect())
}

struct Estimate {
    mean: f64,
    standard_error: f64,
}

impl Estimate {
    fn of(values: &[f64], weights: &[f64]) -> Self {
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let mean = values.iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>() / total;
        let deviations = values.iter().zip(weights).map(|(value, weight)| (value - mean) * weight);
        Self { mean, standard_error: deviations.map(|deviation| deviation * deviation).sum::<f64>().sqrt() / total }
    }
}
