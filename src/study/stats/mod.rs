//! The statistics of both papers. Each follows SciPy's or scikit-posthocs' defaults, and all tests are two-sided.

mod normal;
mod ranks;

pub use normal::{anderson_darling, paired_t, student_t, welch_t};
pub use ranks::{Friedman, StudentizedRange, ranks, wilcoxon};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Test {
    pub statistic: f64,
    pub p: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub count: usize,
    pub mean: f64,
    /// Nothing for a single value.
    pub deviation: Option<f64>,
    pub min: f64,
    pub lower_quartile: f64,
    pub median: f64,
    pub upper_quartile: f64,
    pub max: f64,
}

impl Spread {
    pub fn of(values: &[f64]) -> Option<Self> {
        let sorted = sorted(values);
        let count = values.len();
        let last = count.checked_sub(1)?;
        let [min, lower_quartile, median, upper_quartile, max] = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| {
            let place = share * last as f64;
            let below = sorted[place as usize];
            let above = sorted[place.ceil() as usize];
            below + (above - below) * place.fract()
        });
        let deviation = (count > 1).then(|| variance(values).sqrt());
        Some(Self { count, mean: mean(values), deviation, min, lower_quartile, median, upper_quartile, max })
    }
}

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// Taken about the first value, so that equal values have exactly their own mean and no variance.
pub fn mean(values: &[f64]) -> f64 {
    let first = values.first().copied().unwrap_or(f64::NAN);
    first + values.iter().map(|value| value - first).sum::<f64>() / values.len() as f64
}

/// Of a sample.
pub fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / (values.len() as f64 - 1.0)
}

/// The chance that a standard normal number is below `z`.
pub fn normal_below(z: f64) -> f64 {
    libm::erfc(-z * std::f64::consts::FRAC_1_SQRT_2) / 2.0
}

pub fn normal_density(z: f64) -> f64 {
    libm::exp(-z * z / 2.0) / std::f64::consts::TAU.sqrt()
}

/// Holm's correction of a family of p-values.
pub fn holm(p: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p.len()).collect();
    order.sort_by(|&a, &b| p[a].total_cmp(&p[b]));
    let mut corrected = vec![0.0; p.len()];
    let mut highest = 0.0_f64;
    for (rank, place) in order.into_iter().enumerate() {
        highest = highest.max(p[place] * (p.len() - rank) as f64).min(1.0);
        corrected[place] = highest;
    }
    corrected
}
