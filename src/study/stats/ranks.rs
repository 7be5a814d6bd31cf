//! Tests on ranks, with ties.

use std::{collections::HashMap, f64::consts::SQRT_2};

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::{Test, normal_below, normal_density};

/// Ranks from 1 for the lowest, where ties share their mean, and the sum of t³ − t over the groups of t ties.
pub fn ranks(values: &[f64]) -> (Vec<f64>, f64) {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0.0;
    let mut ties = 0.0;
    for group in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let size = group.len() as f64;
        group.iter().for_each(|&place| ranks[place] = below + (size + 1.0) / 2.0);
        below += size;
        ties = ties + size * size * size - size;
    }
    (ranks, ties)
}

pub struct Friedman {
    pub test: Test,
    /// From 1 for the highest values.
    pub mean_ranks: Vec<f64>,
    /// Of the difference between two mean ranks.
    pub standard_error: f64,
}

impl Friedman {
    /// `columns` has each method's value in each block. It takes two of either.
    pub fn new(columns: &[Vec<f64>]) -> Option<Self> {
        let blocks = columns.first().map(Vec::len).filter(|&blocks| blocks > 1 && columns.len() > 1)?;
        let mut sums = vec![0.0; columns.len()];
        let mut ties = 0.0;
        for block in 0..blocks {
            let (ranks, own) = ranks(&columns.iter().map(|column| -column[block]).collect::<Vec<_>>());
            sums.iter_mut().zip(ranks).for_each(|(sum, rank)| *sum += rank);
            ties += own;
        }
        let n = blocks as f64;
        let k = columns.len() as f64;
        let scatter: f64 = sums.iter().map(|sum| sum - n * (k + 1.0) / 2.0).map(|gap| gap * gap).sum();
        let untied = 1.0 - ties / (n * k * (k * k - 1.0));
        // Where everything ties, nothing speaks for a difference.
        let statistic = if scatter > 0.0 { 12.0 * scatter / (n * k * (k + 1.0)) / untied } else { 0.0 };
        let test = Test { statistic, p: ChiSquared::new(k - 1.0).ok()?.sf(statistic) };
        let mean_ranks = sums.iter().map(|sum| sum / n).collect();
        Some(Self { test, mean_ranks, standard_error: (k * (k + 1.0) / (6.0 * n)).sqrt() })
    }

    /// Nemenyi's p-value for two methods, and the unadjusted one that the thesis calls by that name.
    pub fn post_hoc(&self, [first, second]: [usize; 2], range: &mut StudentizedRange) -> (f64, f64) {
        let z = (self.mean_ranks[first] - self.mean_ranks[second]).abs() / self.standard_error;
        (range.above(z * SQRT_2, self.mean_ranks.len()), 2.0 * normal_below(-z))
    }

    /// The gap between mean ranks at which Nemenyi's p-value is `level`.
    pub fn critical_difference(&self, level: f64, range: &mut StudentizedRange) -> f64 {
        let mut low = 0.0;
        let mut high = 64.0;
        for _ in 0..50 {
            let middle = (low + high) / 2.0;
            *(if range.above(middle, self.mean_ranks.len()) > level { &mut low } else { &mut high }) = middle;
        }
        high / SQRT_2 * self.standard_error
    }
}

/// The range of some standard normal numbers. Mean ranks have few distinct gaps, so it remembers its integrals.
#[derive(Default)]
pub struct StudentizedRange(HashMap<(i64, usize), f64>);

impl StudentizedRange {
    pub fn above(&mut self, range: f64, count: usize) -> f64 {
        const STEP: f64 = 0.125;
        let others = count as f64 - 1.0;
        // The largest number is z, and not all the others are within `range` of it. This form keeps small tails exact.
        let integrand = |z: f64| {
            let below = normal_below(z);
            let spread = -libm::expm1(others * libm::log1p(-(normal_below(z - range) / below).min(1.0)));
            normal_density(z) * libm::pow(below, others) * spread
        };
        *self.0.entry(((range * 1e12).round() as i64, count)).or_insert_with(|| {
            let points = (-64..=72).map(|step| range / 2.0 + f64::from(step) * STEP);
            if range > 0.0 { (count as f64 * STEP * points.map(integrand).sum::<f64>()).min(1.0) } else { 1.0 }
        })
    }
}

/// The signed-rank test without the zero differences, and the rank-biserial correlation as its effect size.
pub fn wilcoxon(differences: &[f64]) -> (Test, f64) {
    let signed: Vec<_> = differences.iter().copied().filter(|&difference| difference != 0.0).collect();
    if signed.is_empty() {
        return (Test { statistic: 0.0, p: 1.0 }, 0.0);
    }
    let (ranks, ties) = ranks(&signed.iter().map(|difference| difference.abs()).collect::<Vec<_>>());
    let n = signed.len() as f64;
    let total = n * (n + 1.0) / 2.0;
    let gains = ranks.iter().zip(&signed).filter(|pair| *pair.1 > 0.0).fold(0.0, |sum, pair| sum + pair.0);
    let statistic = gains.min(total - gains);
    let is_plain = ties == 0.0 && signed.len() == differences.len();
    let tail = match differences.len() <= if is_plain { 50 } else { 13 } {
        true => exact_tail(&ranks, statistic),
        false => normal_below((statistic - total / 2.0) / (total * (2.0 * n + 1.0) / 12.0 - ties / 48.0).sqrt()),
    };
    (Test { statistic, p: (2.0 * tail).min(1.0) }, 2.0 * gains / total - 1.0)
}

/// The share of all subsets of `ranks` whose sum is at most `limit`. Tied ranks are whole when doubled.
fn exact_tail(ranks: &[f64], limit: f64) -> f64 {
    let mut ways = vec![0_u64; (2.0 * limit) as usize + 1];
    ways[0] = 1;
    for rank in ranks.iter().map(|rank| (2.0 * rank) as usize) {
        (rank..ways.len()).rev().for_each(|sum| ways[sum] += ways[sum - rank]);
    }
    ways.iter().sum::<u64>() as f64 / (1_u64 << ranks.len()) as f64
}
