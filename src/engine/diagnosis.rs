//! Where a network goes wrong: a confusion matrix, or the spread of its residuals.

use serde::{Deserialize, Serialize};

use crate::{
    data::{Rows, Target},
    search::Verdict,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// `test`, or `validation` where there are no test rows, or else `training`.
    pub rows: String,
    #[serde(flatten)]
    pub errors: Errors,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Errors {
    /// Each pair of an actual and a predicted class that occurs, by their places in `labels`, with its count.
    Confusion { labels: Vec<String>, counts: Vec<(usize, usize, u32)> },
    /// Actual less predicted, in the target's own units.
    Residuals { mean: f64, mean_absolute: f64, min: f64, p5: f64, median: f64, p95: f64, max: f64 },
}

impl Diagnosis {
    pub(super) fn new(name: &str, rows: &Rows, verdict: &Verdict, target: &Target) -> Self {
        let pairs = verdict.outputs.column_iter().zip(&rows.targets);
        let errors = match target {
            Target::Classes { labels, .. } => {
                let mut labels = labels.clone();
                let mut counts = std::collections::BTreeMap::new();
                let known = labels.len();
                for (outputs, &actual) in pairs {
                    *counts.entry((known.min(actual as usize), outputs.argmax().0)).or_insert(0) += 1;
                }
                labels.extend(counts.keys().any(|pair| pair.0 == known).then(|| "(not in training)".into()));
                let counts = counts.into_iter().map(|((actual, predicted), count)| (actual, predicted, count));
                Errors::Confusion { labels, counts: counts.collect() }
            }
            Target::Number { scale, .. } => {
                // JSON has no infinity.
                let residual = |difference: f32| if difference.is_finite() { difference } else { f32::MAX };
                let mut all: Vec<_> =
                    pairs.map(|(output, actual)| scale * f64::from(residual(actual - output[0]))).collect();
                all.sort_by(f64::total_cmp);
                let [min, p5, median, p95, max] =
                    [0, 5, 50, 95, 100].map(|percent| all[(all.len() - 1) * percent / 100]);
                let [mean, mean_absolute] = [|value| value, f64::abs]
                    .map(|map: fn(f64) -> f64| all.iter().copied().map(map).sum::<f64>() / all.len() as f64);
                Errors::Residuals { mean, mean_absolute, min, p5, median, p95, max }
            }
        };
        Self { rows: name.into(), errors }
    }
}
