//! Where a member goes wrong on rows that it did not train on, and how it comes to its classes.

use serde::{Deserialize, Serialize};

use crate::{
    data::Target,
    network::threshold_of,
    search::{Finalist, Scorecard},
};

/// Beside its own and a half, the thresholds shown are those that find these shares of the rarer class.
const RECALLS: [f64; 4] = [0.25, 0.5, 0.75, 0.95];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// `test`, or `validation` where there are no test rows.
    pub rows: String,
    /// Whether it is of the ensemble, because the chosen member was distilled on all rows and there are no test rows.
    #[serde(default)]
    pub of_teacher: bool,
    #[serde(flatten)]
    pub errors: Errors,
    /// For two classes, from the lowest threshold up.
    #[serde(default)]
    pub thresholds: Vec<OperatingPoint>,
}

/// What comes of predicting the rarer class from a probability of `threshold` on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperatingPoint {
    pub threshold: f64,
    /// Nothing if no row reaches the threshold.
    pub precision: Option<f64>,
    pub recall: f64,
}

/// How a member's probabilities become a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ClassRule {
    /// The rarer of two classes is predicted from this probability on.
    Threshold { class: String, threshold: f64 },
    /// The class whose probability times its factor is highest.
    Factors { labels: Vec<String>, factors: Vec<f64> },
}

impl ClassRule {
    /// A regression has none.
    pub(super) fn of(member: &Finalist, labels: &[String], rarer_class: Option<usize>) -> Option<Self> {
        let offsets = &member.logit_offsets;
        if let Some(class) = rarer_class {
            return Some(Self::Threshold { class: labels[class].clone(), threshold: threshold_of(offsets, class) });
        }
        let least = offsets.iter().copied().fold(f32::INFINITY, f32::min);
        let factors = offsets.iter().map(|offset| libm::exp(f64::from(offset - least)).min(f64::MAX)).collect();
        (!labels.is_empty()).then(|| Self::Factors { labels: labels.to_vec(), factors })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Errors {
    /// Each pair of an actual and a predicted class that occurs, by their places in `labels`, with its count.
    Confusion { labels: Vec<String>, counts: Vec<(usize, usize, u32)> },
    /// Actual less predicted, in the target's own units.
    Residuals { mean: f64, mean_absolute: f64, min: f64, p5: f64, median: f64, p95: f64, max: f64 },
}

impl Errors {
    pub(super) fn new(card: &Scorecard, target: &Target) -> Self {
        let pairs = card.outputs.column_iter().zip(&card.rows.targets);
        match target {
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
        }
    }
}

impl OperatingPoint {
    /// A few for the rarer `class`, among them the threshold that the member has.
    pub(super) fn all(card: &Scorecard, class: usize, own_threshold: f64) -> Vec<Self> {
        let probability = |row: usize| f64::from(card.probabilities()[(class, row)]);
        let rows = 0..card.outputs.ncols();
        let has_class = |&row: &usize| card.rows.targets[row] as usize == class;
        let weight = |row: usize| f64::from(card.rows.weight(row));
        let mut positives: Vec<_> = rows.clone().filter(has_class).collect();
        if positives.is_empty() {
            return Vec::new();
        }
        positives.sort_by(|&a, &b| probability(b).total_cmp(&probability(a)));
        let finding = |recall: f64| round_down(probability(positives[(recall * positives.len() as f64) as usize]));
        let others = RECALLS.map(finding).into_iter().chain([0.5]);
        let mut thresholds: Vec<_> = others.filter(|other| (other / own_threshold - 1.0).abs() > 0.01).collect();
        thresholds.push(own_threshold);
        thresholds.sort_by(f64::total_cmp);
        thresholds.dedup();

        let all: f64 = positives.iter().copied().map(weight).sum();
        let point = |threshold: f64| {
            let flagged = rows.clone().filter(|&row| probability(row) >= threshold);
            let found = flagged.clone().filter(has_class).map(weight).fold(0.0, |sum, weight| sum + weight);
            let flagged: f64 = flagged.map(weight).sum();
            Self { threshold, precision: (flagged > 0.0).then(|| found / flagged), recall: found / all }
        };
        thresholds.into_iter().map(point).collect()
    }
}

/// To two significant digits, and to a value that `--threshold` takes.
fn round_down(probability: f64) -> f64 {
    let probability = probability.clamp(1e-6, 0.995);
    let scale = libm::exp10(1.0 - libm::log10(probability).floor()).round();
    (probability * scale).floor() / scale
}
