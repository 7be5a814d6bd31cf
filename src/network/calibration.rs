//! Learns intervals from errors on held-out rows, by normalised conformal prediction.
//!
//! The size of an error is modelled as a product of a few step functions, of the answer and of inputs. Each row's
//! error is divided by the size that the other rows expect for it, and the quantiles of those ratios give the widths.

use super::intervals::{Factor, Intervals, bin_of};
use crate::data::{Rows, evenly, rounded};
use crate::helpers::Helpers;

/// With this many rows, a coverage of 90% has a standard error of a quarter of a point.
const MOST_ROWS: usize = 16_384;
/// A wide table gets fewer rows, but no fewer than `LEAST_ROWS`.
const MOST_CELLS: usize = 1 << 19;
const LEAST_ROWS: usize = 2048;
/// The edges of the bins are the quantiles of this many rows.
const EDGE_ROWS: usize = 1024;
const MOST_BINS: usize = 24;
const MOST_FACTORS: usize = 6;

/// The rows that all members of a front are calibrated on.
pub struct Calibration<'a> {
    rows: &'a Rows,
    sample: Vec<usize>,
    /// One for each input.
    binned: Vec<Binned>,
    offset: f64,
    scale: f64,
    whole: bool,
}

struct Binned {
    input: Option<u32>,
    edges: Vec<f32>,
    /// One for each row of the sample.
    bins: Vec<u8>,
    counts: [f64; MOST_BINS],
}

/// How the errors, each as a multiple of its expected size, differ between the bins of one value.
struct Contrast<'a> {
    binned: &'a Binned,
    sums: [f64; MOST_BINS],
    /// The variance between the bins, which by chance alone would be about the degrees of freedom.
    chi_squared: f64,
    freedom: f64,
}

impl<'a> Calibration<'a> {
    /// For the first `count` of `rows`, whose targets are `offset + scale * target` in the user's units.
    pub fn new(rows: &'a Rows, count: usize, offset: f64, scale: f64, helpers: &Helpers) -> Self {
        let inputs = rows.features.nrows();
        let sample: Vec<_> = evenly(count, (MOST_CELLS / inputs).clamp(LEAST_ROWS, MOST_ROWS)).collect();
        let bin = |input: usize| {
            let values: Vec<_> = sample.iter().map(|&row| rows.features[(input, row)]).collect();
            Binned::new(Some(input as u32), &values)
        };
        let binned = helpers.each(inputs, bin);
        let is_whole =
            |&target: &f32| ((((offset + scale * f64::from(target)).round() - offset) / scale) as f32) == target;
        Self { rows, sample, binned, offset, scale, whole: rows.targets.iter().all(is_whole) }
    }

    /// The intervals of a member that reads the inputs at the places `read`, and gave `outputs` on the rows.
    /// Its errors on new rows are expected to be `inflation` times as large.
    pub fn intervals(&self, read: &[u32], outputs: &[f32], inflation: f64) -> Intervals {
        let answer = |&row: &usize| (self.offset + self.scale * f64::from(outputs[row])) as f32;
        let answers = Binned::new(None, &self.sample.iter().map(answer).collect::<Vec<_>>());
        let error = |&row: &usize| f64::from((outputs[row] - self.rows.targets[row]).abs().min(f32::MAX));
        let errors: Vec<_> = self.sample.iter().map(|row| error(row) * self.scale * inflation).collect();

        let mut unused: Vec<_> = read.iter().map(|&input| &self.binned[input as usize]).chain([&answers]).collect();
        let mut ratios = errors.clone();
        let mut left_out_ratios = errors;
        let mut factors = Vec::new();
        while let Some(contrast) = strongest(&unused, &ratios).filter(|_| factors.len() < MOST_FACTORS) {
            unused.retain(|binned| binned.input != contrast.binned.input);
            factors.push(contrast.divide_out(&mut ratios, &mut left_out_ratios));
        }
        Intervals { half_widths: half_widths(left_out_ratios), factors, whole: self.whole }
    }
}

impl Binned {
    fn new(input: Option<u32>, values: &[f32]) -> Self {
        let wanted = (values.len().isqrt() / 4).clamp(3, MOST_BINS);
        let mut sorted: Vec<_> = evenly(values.len(), EDGE_ROWS).map(|row| values[row]).collect();
        sorted.retain(|value| value.is_finite());
        sorted.sort_unstable_by(f32::total_cmp);
        let mut edges = sorted.clone();
        edges.dedup();
        if edges.len() > wanted {
            edges = evenly(sorted.len(), wanted).map(|place| sorted[place]).collect();
            edges.dedup();
        }
        // Each edge lies halfway to the value before it, where no row does.
        let before = |edge: f32| sorted[sorted.partition_point(|&value| value < edge) - 1];
        let edges: Vec<_> = edges.iter().skip(1).map(|&edge| edge.midpoint(before(edge))).collect();
        let bins: Vec<_> = values.iter().map(|&value| bin_of(&edges, value) as u8).collect();
        let mut counts = [0.0; MOST_BINS];
        bins.iter().for_each(|&bin| counts[usize::from(bin)] += 1.0);
        Self { input, edges, bins, counts }
    }
}

/// The value that tells most about the size of the `ratios`, unless none clearly beats chance.
fn strongest<'a>(candidates: &[&'a Binned], ratios: &[f64]) -> Option<Contrast<'a>> {
    let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
    let variance = ratios.iter().map(|ratio| (ratio - mean) * (ratio - mean)).sum::<f64>() / ratios.len() as f64;
    let contrast = |&binned: &&'a Binned| {
        let mut sums = [0.0; MOST_BINS];
        binned.bins.iter().zip(ratios).for_each(|(&bin, ratio)| sums[usize::from(bin)] += ratio);
        let filled = || sums.iter().zip(binned.counts).filter(|&(_, count)| count > 0.0);
        let between: f64 = filled().map(|(sum, count)| (sum - count * mean) * (sum - count * mean) / count).sum();
        Contrast { binned, sums, chi_squared: between / variance, freedom: filled().count() as f64 - 1.0 }
    };
    let merit = |contrast: &Contrast| contrast.chi_squared - 1.5 * contrast.freedom - 4.0;
    let clear = candidates.iter().map(contrast).filter(|contrast| variance > 0.0 && merit(contrast) > 0.0);
    clear.max_by(|a, b| merit(a).total_cmp(&merit(b)))
}

impl Contrast<'_> {
    /// Makes a factor of it, and divides the `ratios` by that. Each of the `left_out_ratios` is divided by the factor
    /// that its bin would have had without it, so that they are as large as those of new rows will be.
    fn divide_out(&self, ratios: &mut [f64], left_out_ratios: &mut [f64]) -> Factor {
        let Binned { input, edges, bins, counts } = self.binned;
        let rows = ratios.len() as f64;
        let mean = self.sums.iter().sum::<f64>() / rows;
        // Each bin is pulled towards the mean as if by this many more rows: the weaker the evidence, the more.
        let prior = 2.0 + rows / (self.freedom + 1.0) * self.freedom / (self.chi_squared - self.freedom);
        let factor = |sum: f64, count: f64| (sum.max(0.0) / mean + prior) / (count + prior);
        let values: Vec<_> = (0..=edges.len()).map(|bin| factor(self.sums[bin], counts[bin]) as f32).collect();
        for ((ratio, left_out), &bin) in ratios.iter_mut().zip(left_out_ratios).zip(bins) {
            let bin = usize::from(bin);
            *left_out /= factor(self.sums[bin] - *ratio, counts[bin] - 1.0);
            *ratio /= f64::from(values[bin]);
        }
        Factor { input: *input, edges: edges.clone(), values }
    }
}

/// A new ratio is below the k-th least of n others with probability k ÷ (n + 1). So few rows allow no high coverage.
fn half_widths(mut ratios: Vec<f64>) -> Vec<[f64; 2]> {
    ratios.sort_unstable_by(f64::total_cmp);
    let thousandths = (50..800).step_by(50).chain((800..=990).step_by(10)).chain([995, 998, 999]);
    let widths = thousandths.map_while(|thousandths: usize| {
        let rank = (thousandths * (ratios.len() + 1)).div_ceil(1000);
        Some([thousandths as f64 / 1000.0, rounded(*ratios.get(rank - 1)?, 6)])
    });
    [[0.0; 2]].into_iter().chain(widths).collect()
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;
    use crate::random::{normal, stream, uniforms};

    /// The noise grows tenfold with the first input, and the others tell nothing.
    fn noisy_rows(count: usize, seed: u64) -> Rows {
        let stream = &mut stream(seed, 0, 0, "rows");
        let features = DMatrix::from_vec(8, count, uniforms(stream, 8 * count).data.into());
        let targets: Vec<_> = features.column_iter().map(|row| (0.1 + 0.9 * row[0]) * normal(stream)).collect();
        Rows::new(features, targets)
    }

    #[test]
    fn intervals_cover_what_they_promise_even_from_few_rows() {
        const TRIALS: u64 = 100;
        let new = noisy_rows(2000, TRIALS);
        let mut covered = 0;
        for seed in 0..TRIALS {
            let rows = noisy_rows(150, seed);
            let intervals = Calibration::new(&rows, 150, 0.0, 1.0, &Helpers::default()).intervals(
                &[0, 1, 2, 3, 4, 5, 6, 7],
                &[0.0; 150],
                1.0,
            );
            let bracket = intervals.at(0.9, None, f64::from).unwrap();
            let is_covered = |&row: &usize| {
                f64::from(new.targets[row].abs())
                    <= bracket.around(0.0, |input| new.features[(input, row)], false).upper
            };
            covered += (0..new.len()).filter(is_covered).count();
        }
        let coverage = covered as f64 / (TRIALS * 2000) as f64;
        assert!((0.885..0.915).contains(&coverage), "{coverage}");
    }

    #[test]
    fn nineteen_rows_allow_a_coverage_of_95_percent_and_no_more() {
        let rows = noisy_rows(19, 0);
        let intervals = Calibration::new(&rows, 19, 0.0, 1.0, &Helpers::default()).intervals(&[], &[0.0; 19], 1.0);
        assert!(intervals.at(0.95, None, f64::from).is_ok());
        let refusal = intervals.at(0.96, None, f64::from).err().unwrap().to_string();
        assert!(refusal.contains("at most 0.95"), "{refusal}");
    }
}
