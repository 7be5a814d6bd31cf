//! A 95% interval for any metric, by the delete-a-block jackknife.
//!
//! Rows that depend on each other leave together, so a hundred rows of ten patients are as unsure as ten rows.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{Metric, Scorecard};
use crate::{data::Rows, random::stream};

const MOST_BLOCKS: usize = 50;
/// Rows that are close in time err together, which only long blocks can show.
const MOST_PERIODS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Scorecard<'_> {
    /// Nothing if the rows are too few to tell.
    pub fn interval(&self, metric: Metric) -> Option<Interval> {
        let weights = self.weights();
        let score = self.weighted_score(metric, &weights)?;
        let Blocks { of_row, count, independent } = Blocks::of(self.rows, weights.len());
        let without = |block: usize| {
            let kept = weights.iter().zip(&of_row).map(|(&weight, &own)| if own == block { 0.0 } else { weight });
            self.weighted_score(metric, &kept.collect::<Vec<_>>())
        };
        let scores: Vec<f64> = (0..count).filter_map(without).collect();
        let count = scores.len() as f64;
        let quantile = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(0.975);
        let centre = scores.iter().sum::<f64>() / count;
        let variance =
            scores.iter().map(|score| (score - centre) * (score - centre)).sum::<f64>() * (1.0 - 1.0 / count);
        let interval = match metric {
            Metric::MacroF1 | Metric::Accuracy | Metric::Auc | Metric::AveragePrecision => {
                let implied = score * (1.0 - score) / variance;
                // A perfect score has no spread, and is still only as sure as its rows are many.
                wilson(score, if variance > 1e-20 && implied > 0.0 { implied } else { independent as f64 }, quantile)
            }
            Metric::LogLoss | Metric::R2 | Metric::Rmse | Metric::Mae => {
                // An error is never negative, and is likelier to be far larger than far smaller.
                let error = metric.error(score);
                let factor = if error > 0.0 { libm::exp(quantile * variance.sqrt() / error) } else { 1.0 };
                let ends = [error / factor, error * factor].map(|error| metric.error(error));
                Interval { low: ends[0].min(ends[1]), high: ends[0].max(ends[1]) }
            }
        };
        // The quantile's last bits differ between machines, and a summary's must not.
        let [low, high] = [interval.low, interval.high].map(|end| f64::from(end as f32));
        (low.is_finite() && high.is_finite()).then_some(Interval { low: low.min(score), high: high.max(score) })
    }
}

impl Interval {
    /// Whether all of it is better than `score`.
    pub fn beats(self, score: f64, metric: Metric) -> bool {
        if metric.is_error() { self.high < score } else { self.low > score }
    }
}

/// Wilson's interval for a share of so many `trials`.
fn wilson(share: f64, trials: f64, quantile: f64) -> Interval {
    let pull = quantile * quantile / trials;
    let centre = (share + pull / 2.0) / (1.0 + pull);
    let reach = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt() / (1.0 + pull);
    Interval { low: (centre - reach).max(0.0), high: (centre + reach).min(1.0) }
}

struct Blocks {
    of_row: Vec<usize>,
    count: usize,
    /// How many rows or groups there are.
    independent: usize,
}

impl Blocks {
    /// For the first `length` of `rows`.
    fn of(rows: &Rows, length: usize) -> Self {
        if let Some(groups) = &rows.groups {
            let mut distinct = groups[..length].to_vec();
            distinct.sort_unstable();
            distinct.dedup();
            let block = |group: &u32| distinct.partition_point(|other| other < group) % MOST_BLOCKS;
            let of_row = groups[..length].iter().map(block).collect();
            return Self { of_row, count: distinct.len().min(MOST_BLOCKS), independent: distinct.len() };
        }
        if let Some(times) = &rows.times {
            let count = length.min(MOST_PERIODS);
            let mut order: Vec<usize> = (0..length).collect();
            order.sort_by_key(|&row| times[row]);
            let mut of_row = vec![0; length];
            order.into_iter().enumerate().for_each(|(rank, row)| of_row[row] = rank * count / length);
            return Self { of_row, count, independent: length };
        }
        // A table's order may have a period, which blocks of every nth row would take for a spread.
        let mut of_row: Vec<_> = (0..length).map(|row| row % MOST_BLOCKS).collect();
        of_row.shuffle(&mut stream(0, 0, 0, "blocks"));
        Self { of_row, count: length.min(MOST_BLOCKS), independent: length }
    }
}
