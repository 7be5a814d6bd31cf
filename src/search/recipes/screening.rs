//! On a wide table, the few inputs that matter drown among the others. Screening finds those that stand out alone.
//!
//! As in sliced inverse regression (Li, 1991), rows are sliced by their target, and an input stands out if its mean or
//! its square's differs between the slices. The square shows inputs that act only through a product.

use std::ops::Range;

use super::{CrossValidation, inputs::InputKind};

/// A table of more inputs than this is wide.
const MOST_UNSCREENED: usize = 500;
const FEWEST_KEPT: usize = 8;
const MOST_KEPT: usize = 256;
const MOST_ROWS: usize = 8192;
/// Of a regression's target. More classes than `MOST_SLICES` share them.
const SLICES: usize = 5;
const MOST_SLICES: usize = 32;
/// Inputs have a spread of about 1, and one far value must not make its square stand out.
const REACH: f32 = 3.0;

/// Those of `inputs` that a network on the `trained` rows should read, rising. No other row is looked at, so that
/// answers out of fold stay honest. Codes have no mean, and are all kept.
pub fn screened(inputs: Vec<u32>, trained: &[Range<usize>], table: &CrossValidation) -> Vec<u32> {
    let is_code = |input: &u32| matches!(table.profiles[*input as usize].kind, InputKind::Code(_));
    let (mut kept, mut others): (Vec<u32>, Vec<u32>) = inputs.iter().partition(|input| is_code(input));
    if others.len() <= MOST_UNSCREENED {
        return inputs;
    }
    let slices = slices(trained.iter().cloned().flatten().take(MOST_ROWS).collect(), table);
    let scores = chi_squared(&slices, table);
    // The largest of that many scores seldom passes this by chance (Laurent and Massart, 2000).
    let freedom = 2.0 * slices.len().saturating_sub(1) as f32;
    let log_count = libm::logf(others.len() as f32);
    let chance = freedom + 2.0 * (freedom * log_count).sqrt() + 2.0 * log_count;
    others.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
    let clear = others.partition_point(|&input| scores[input as usize] > chance);
    kept.extend(&others[..(2 * clear).clamp(FEWEST_KEPT, MOST_KEPT)]);
    kept.sort_unstable();
    kept
}

/// The rows of each slice that has any.
fn slices(mut rows: Vec<usize>, table: &CrossValidation) -> Vec<Vec<usize>> {
    let target = |row: usize| table.rows.targets[row];
    if table.outputs() == 1 {
        rows.sort_by(|&a, &b| target(a).total_cmp(&target(b)));
        return rows.chunks(rows.len().div_ceil(SLICES).max(1)).map(Vec::from).collect();
    }
    let slice = |&row: &usize| target(row) as usize % MOST_SLICES;
    rows.sort_by_key(slice);
    rows.chunk_by(|a, b| slice(a) == slice(b)).map(Vec::from).collect()
}

/// For each input, the variance of its first and second power between the slices, over what chance would give.
fn chi_squared(slices: &[Vec<usize>], table: &CrossValidation) -> Vec<f32> {
    let inputs = table.rows.features.nrows();
    let rows = slices.iter().map(Vec::len).sum::<usize>() as f64;
    let sums: Vec<_> = slices.iter().map(|slice| PowerSums::of(slice, table)).collect();
    let score = |input: usize, power: usize| {
        let total = |power: usize| sums.iter().map(|sums| f64::from(sums.0[power][input])).sum::<f64>();
        let mean = total(power) / rows;
        let variance = total(power + 1) / rows - mean * mean;
        let between = sums.iter().zip(slices).map(|(sums, slice)| {
            let excess = f64::from(sums.0[power][input]) - mean * slice.len() as f64;
            excess * excess / slice.len() as f64
        });
        between.sum::<f64>() / variance.max(1e-4)
    };
    (0..inputs).map(|input| (score(input, 0) + score(input, 1)) as f32).collect()
}

/// Of each input's first, second and fourth power. Each is the square of the one before.
struct PowerSums([Vec<f32>; 3]);

impl PowerSums {
    fn of(rows: &[usize], table: &CrossValidation) -> Self {
        let features = &table.rows.features;
        let [mut firsts, mut seconds, mut fourths] = [(); 3].map(|()| vec![0.0; features.nrows()]);
        for &row in rows {
            let sums = firsts.iter_mut().zip(&mut seconds).zip(&mut fourths);
            for (((first, second), fourth), value) in sums.zip(features.column(row).as_slice()) {
                let value = value.clamp(-REACH, REACH);
                let square = value * value;
                *first += value;
                *second += square;
                *fourth += square * square;
            }
        }
        Self([firsts, seconds, fourths])
    }
}
