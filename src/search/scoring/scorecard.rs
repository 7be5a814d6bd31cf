//! One member's answers beside the truth, from which every metric is computed.

use std::cell::OnceCell;

use nalgebra::DMatrix;

use super::Metric;
use crate::{
    data::{Rows, Target},
    search::finish::{shift, softmax},
};

/// What the metrics need to know of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scoring {
    /// A scaled target's unit, in the target's own units.
    pub unit: f64,
    /// Of two classes, the one with fewer training rows, or else the second. It counts as the positive one.
    pub rarer_class: Option<usize>,
}

impl Scoring {
    pub fn of(target: &Target, training: &Rows) -> Self {
        match target {
            Target::Number { scale, .. } => Self { unit: *scale, ..Self::default() },
            Target::Classes { labels, .. } => {
                let firsts = training.targets.iter().filter(|&&class| class == 0.0).count();
                let rarer_class = (labels.len() == 2).then_some(usize::from(2 * firsts >= training.len()));
                Self { rarer_class, ..Self::default() }
            }
        }
    }
}

/// Enough for macro F1 and R².
impl Default for Scoring {
    fn default() -> Self {
        Self { unit: 1.0, rarer_class: None }
    }
}

pub struct Scorecard<'a> {
    scoring: Scoring,
    pub rows: &'a Rows,
    pub outputs: &'a DMatrix<f32>,
    logit_offsets: &'a [f32],
    predicted: OnceCell<Vec<usize>>,
    probabilities: OnceCell<DMatrix<f32>>,
    rankings: OnceCell<Vec<Ranking>>,
}

/// The rows with their probabilities of one class, from the likeliest down.
struct Ranking {
    class: usize,
    rows: Vec<(f32, u32)>,
}

/// For one class, the weight of the rows that have it, are predicted to have it, and both.
#[derive(Clone, Copy, Default)]
struct ClassWeights {
    actual: f64,
    predicted: f64,
    correct: f64,
}

/// The weight of the rows with and without a class, among those of one probability.
#[derive(Clone, Copy, Default)]
struct Level {
    positive: f64,
    negative: f64,
}

impl<'a> Scorecard<'a> {
    /// For `outputs` on the first of `rows`. They lean from the log-probabilities by `logit_offsets`, if there are any.
    pub fn new(scoring: Scoring, rows: &'a Rows, outputs: &'a DMatrix<f32>, logit_offsets: &'a [f32]) -> Self {
        Self {
            scoring,
            rows,
            outputs,
            logit_offsets,
            predicted: OnceCell::new(),
            probabilities: OnceCell::new(),
            rankings: OnceCell::new(),
        }
    }

    /// Each row's own weight.
    pub fn weights(&self) -> Vec<f64> {
        (0..self.outputs.ncols()).map(|row| self.rows.weight(row).into()).collect()
    }

    /// Nothing for a ranking of rows that all have one class.
    pub fn score(&self, metric: Metric) -> Option<f64> {
        self.weighted_score(metric, &self.weights())
    }

    /// For comparisons, in which every member needs a score.
    pub fn score_or_worst(&self, metric: Metric) -> f64 {
        self.score(metric).unwrap_or(match metric {
            Metric::R2 => f64::MIN,
            _ if metric.is_error() => f64::MAX,
            _ => 0.0,
        })
    }

    /// With `weights` in place of the rows' own. A weight of zero leaves its row out.
    pub fn weighted_score(&self, metric: Metric, weights: &[f64]) -> Option<f64> {
        let target = |row: usize| self.rows.targets[row];
        let squared_error = || self.mean_squared_error(weights);
        let score = match metric {
            Metric::MacroF1 => mean_f1(&self.classes(weights), |class| class.correct),
            Metric::Accuracy => mean(weights, |row| f64::from(self.predicted()[row] == target(row) as usize)),
            Metric::Auc => self.mean_over_rankings(weights, area_under_roc)?,
            Metric::AveragePrecision => self.mean_over_rankings(weights, average_precision)?,
            Metric::LogLoss => mean(weights, |row| {
                // A test row may have a class that the network has no output for.
                let probability = self.probabilities().get((target(row) as usize, row)).copied().unwrap_or(0.0);
                -libm::log(f64::from(probability).max(f64::EPSILON))
            }),
            Metric::R2 => {
                let centre = mean(weights, |row| target(row).into());
                let deviation = |row: usize| f64::from(target(row)) - centre;
                let variance = mean(weights, |row| deviation(row) * deviation(row));
                if variance > 0.0 { 1.0 - squared_error() / variance } else { f64::from(squared_error() == 0.0) }
            }
            Metric::Rmse => self.scoring.unit * squared_error().sqrt(),
            Metric::Mae => self.scoring.unit * mean(weights, |row| self.distance(row)),
        };
        score.is_finite().then_some(score)
    }

    /// Of a regression, in the target's scaled units.
    pub fn mean_squared_error(&self, weights: &[f64]) -> f64 {
        mean(weights, |row| (self.distance(row) * self.distance(row)).min(f32::MAX.into()))
    }

    fn distance(&self, row: usize) -> f64 {
        // JSON has no infinity, and a network that overflows must rank below all others.
        (f64::from(self.outputs[row]) - f64::from(self.rows.targets[row])).abs().min(f32::MAX.into())
    }

    /// The macro F1 to expect if the same answers were dealt to the rows at random.
    pub fn macro_f1_by_chance(&self) -> f64 {
        let weights = self.weights();
        let total: f64 = weights.iter().sum();
        mean_f1(&self.classes(&weights), |class| class.actual * class.predicted / total)
    }

    /// Each row's class.
    pub fn predicted(&self) -> &[usize] {
        self.predicted.get_or_init(|| self.outputs.column_iter().map(|row| row.argmax().0).collect())
    }

    /// One column for each row.
    pub fn probabilities(&self) -> &DMatrix<f32> {
        self.probabilities.get_or_init(|| {
            let mut outputs = self.outputs.clone();
            shift(&mut outputs, &Vec::from_iter(self.logit_offsets.iter().map(|offset| -offset)));
            softmax(outputs)
        })
    }

    fn classes(&self, weights: &[f64]) -> Vec<ClassWeights> {
        // The last place is for the test rows' classes that training did not see.
        let mut classes = vec![ClassWeights::default(); self.outputs.nrows() + 1];
        for ((&predicted, &actual), weight) in self.predicted().iter().zip(&self.rows.targets).zip(weights) {
            let actual = actual as usize;
            classes[predicted].predicted += weight;
            classes[actual].actual += weight;
            if predicted == actual {
                classes[actual].correct += weight;
            }
        }
        classes
    }

    /// Of more than two classes, each is ranked against the rest.
    fn rankings(&self) -> &[Ranking] {
        let ranking = |class: usize| {
            let mut rows: Vec<_> = self.probabilities().row(class).iter().copied().zip(0..).collect();
            rows.sort_by(|a, b| b.0.total_cmp(&a.0));
            Ranking { class, rows }
        };
        self.rankings.get_or_init(|| match self.scoring.rarer_class {
            Some(class) => vec![ranking(class)],
            None => (0..self.outputs.nrows()).map(ranking).collect(),
        })
    }

    /// Over the classes that some rows have and some lack.
    fn mean_over_rankings(&self, weights: &[f64], measure: fn(&[Level], Level) -> f64) -> Option<f64> {
        let score = |Ranking { class, rows }: &Ranking| {
            let level_of = |&(_, row): &(f32, u32)| match self.rows.targets[row as usize] as usize == *class {
                true => Level { positive: weights[row as usize], negative: 0.0 },
                false => Level { positive: 0.0, negative: weights[row as usize] },
            };
            let ties = rows.chunk_by(|a, b| a.0 == b.0);
            let levels: Vec<_> =
                ties.map(|tied| tied.iter().map(level_of).fold(Level::default(), Level::and)).collect();
            let all = levels.iter().copied().fold(Level::default(), Level::and);
            (all.positive > 0.0 && all.negative > 0.0).then(|| measure(&levels, all))
        };
        let scores: Vec<_> = self.rankings().iter().filter_map(score).collect();
        (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
    }
}

impl Level {
    fn and(self, other: Self) -> Self {
        Self { positive: self.positive + other.positive, negative: self.negative + other.negative }
    }
}

fn mean(weights: &[f64], value: impl Fn(usize) -> f64) -> f64 {
    weights.iter().enumerate().map(|(row, weight)| weight * value(row)).sum::<f64>() / weights.iter().sum::<f64>()
}

/// Over the classes that occur in the truth or in the predictions.
fn mean_f1(classes: &[ClassWeights], correct: impl Fn(&ClassWeights) -> f64) -> f64 {
    let present = || classes.iter().filter(|class| class.actual + class.predicted > 0.0);
    let f1 = |class: &ClassWeights| 2.0 * correct(class) / (class.actual + class.predicted);
    present().map(f1).sum::<f64>() / present().count() as f64
}

/// The chance that a positive row ranks above a negative one, with a tie as a half.
fn area_under_roc(levels: &[Level], all: Level) -> f64 {
    let mut positives_above = 0.0;
    let mut area = 0.0;
    for level in levels {
        area += level.negative * (positives_above + level.positive / 2.0);
        positives_above += level.positive;
    }
    area / (all.positive * all.negative)
}

fn average_precision(levels: &[Level], all: Level) -> f64 {
    let mut flagged = Level::default();
    let mut sum = 0.0;
    for &level in levels {
        flagged = flagged.and(level);
        if level.positive > 0.0 {
            sum += level.positive * flagged.positive / (flagged.positive + flagged.negative);
        }
    }
    sum / all.positive
}
