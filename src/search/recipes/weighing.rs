//! The weights of an ensemble: those that give the lowest out-of-fold loss, pulled towards equal shares.
//!
//! The pull is a Gaussian prior, so it fades as rows are added. On few rows it keeps a long search from fitting
//! the out-of-fold answers themselves.

use nalgebra::DMatrix;

use crate::{
    data::Rows,
    search::finish::{mean_loss, softmax},
};

const NEWTON_STEPS: usize = 4;
const EXCHANGES: usize = 1000;

/// Half the inverse of the prior variance of a weight, after `generations` of recipes. The more have been tried, the
/// likelier it is that one fits the rows by luck.
fn prior(generations: u64) -> f64 {
    10.0 * generations.clamp(1, 3) as f64
}

/// The weighted sum of some outputs.
pub fn mix(outputs: &[&DMatrix<f32>], weights: &[f32]) -> DMatrix<f32> {
    let mut sum = DMatrix::zeros(outputs[0].nrows(), outputs[0].ncols());
    for (outputs, &weight) in outputs.iter().zip(weights).filter(|(_, weight)| **weight > 0.0) {
        sum.as_mut_slice().iter_mut().zip(outputs.as_slice()).for_each(|(sum, output)| *sum += weight * output);
    }
    sum
}

/// Weights that sum to 1, for `outputs` on the first of `rows`.
pub fn weigh(outputs: &[&DMatrix<f32>], rows: &Rows, generations: u64) -> Vec<f32> {
    let losses: Vec<_> = outputs.iter().map(|outputs| mean_loss(outputs, rows, 0)).collect();
    let fittest = (0..outputs.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
    let is_regression = outputs[0].nrows() == 1;
    // A squared error is a log-likelihood once it is divided by twice the noise.
    let unit = if is_regression { 2.0 * f64::from(losses[fittest]) } else { 1.0 };
    let pull = prior(generations) * unit / outputs[0].ncols() as f64;
    let objective = |weights: &[f32]| {
        let squares: f32 = weights.iter().map(|weight| weight * weight).sum();
        f64::from(mean_loss(&mix(outputs, weights), rows, 0)) + pull * f64::from(squares)
    };

    let mut weights: Vec<_> = (0..outputs.len()).map(|place| f32::from(place == fittest)).collect();
    let mut lowest = objective(&weights);
    for _ in 0..if is_regression { 1 } else { NEWTON_STEPS } {
        let aim = Quadratic::around(outputs, &weights, rows).minimum(&weights, pull);
        let towards = |share: f32| weights.iter().zip(&aim).map(|(from, to)| from + share * (to - from)).collect();
        let mut tries = [1.0, 0.5, 0.25].into_iter().map(towards).map(|tried: Vec<f32>| (objective(&tried), tried));
        let Some(better) = tries.find(|tried| tried.0 < lowest) else { break };
        (lowest, weights) = better;
    }
    weights
}

/// The loss near some weights.
struct Quadratic {
    slopes: Vec<f64>,
    curvature: DMatrix<f64>,
}

impl Quadratic {
    fn around(outputs: &[&DMatrix<f32>], weights: &[f32], rows: &Rows) -> Self {
        /// The sums are carried into double precision after each part of this many values.
        const PART_VALUES: usize = 4096;
        let mixed = mix(outputs, weights);
        let width = mixed.nrows();
        let probabilities = (width > 1).then(|| softmax(mixed.clone()));
        let mut slopes = vec![0.0; outputs.len()];
        let mut curvature = DMatrix::zeros(outputs.len(), outputs.len());
        // How each member would move the outputs, scaled so that products of the moves give the curvature.
        let mut moves = vec![Vec::new(); outputs.len()];
        let part_rows = PART_VALUES.div_ceil(width);
        for first in (0..mixed.ncols()).step_by(part_rows) {
            for ((own, moves), slope) in outputs.iter().zip(&mut moves).zip(&mut slopes) {
                moves.clear();
                for row in first..mixed.ncols().min(first + part_rows) {
                    let places = row * width..(row + 1) * width;
                    let weight = rows.weight(row);
                    let shift = |place: usize| own[place] - mixed[place];
                    match &probabilities {
                        None => {
                            *slope += f64::from(2.0 * weight * (mixed[row] - rows.targets[row]) * shift(row));
                            moves.push((2.0 * weight).sqrt() * shift(row));
                        }
                        Some(shares) => {
                            let mean: f32 = places.clone().map(|place| shares[place] * shift(place)).sum();
                            *slope += f64::from(weight * (mean - shift(places.start + rows.targets[row] as usize)));
                            moves.extend(places.map(|place| (weight * shares[place]).sqrt() * (shift(place) - mean)));
                        }
                    }
                }
            }
            for (a, b) in (0..outputs.len()).flat_map(|a| (0..=a).map(move |b| (a, b))) {
                curvature[(a, b)] += dot(&moves[a], &moves[b]);
            }
        }
        curvature.fill_upper_triangle_with_lower_triangle();
        let count = mixed.ncols() as f64;
        Self { slopes: slopes.iter().map(|slope| slope / count).collect(), curvature: curvature / count }
    }

    /// Moves weight from the member that helps least to the one that helps most, until they help alike.
    fn minimum(&self, start: &[f32], pull: f64) -> Vec<f32> {
        let mut weights: Vec<f64> = start.iter().map(|&weight| weight.into()).collect();
        let mut slopes: Vec<_> =
            self.slopes.iter().zip(&weights).map(|(slope, weight)| slope + 2.0 * pull * weight).collect();
        let bend = |a: usize, b: usize| self.curvature[(a, b)] + if a == b { 2.0 * pull } else { 0.0 };
        for _ in 0..EXCHANGES {
            let by_slope = |&a: &usize, &b: &usize| slopes[a].total_cmp(&slopes[b]);
            let taker = (0..weights.len()).min_by(by_slope);
            let giver = (0..weights.len()).filter(|&member| weights[member] > 0.0).max_by(by_slope);
            let Some((taker, giver)) = taker.zip(giver).filter(|&(taker, giver)| slopes[taker] < slopes[giver]) else {
                break;
            };
            let curvature = bend(taker, taker) + bend(giver, giver) - 2.0 * bend(taker, giver);
            let moved = ((slopes[giver] - slopes[taker]) / curvature.max(1e-300)).min(weights[giver]);
            weights[taker] += moved;
            weights[giver] -= moved;
            for (member, slope) in slopes.iter_mut().enumerate() {
                *slope += moved * (bend(member, taker) - bend(member, giver));
            }
        }
        weights.into_iter().map(|weight| weight as f32).collect()
    }
}

/// In lanes of a fixed width, so that it runs on vectors with the same bits everywhere.
fn dot(a: &[f32], b: &[f32]) -> f64 {
    let mut lanes = [0.0_f32; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        (0..16).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    let rest = a.as_chunks::<16>().1.iter().zip(b.as_chunks::<16>().1).map(|(a, b)| a * b);
    lanes.into_iter().chain(rest).map(f64::from).sum()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{normal, stream};

    #[test]
    fn members_with_independent_errors_are_weighed_by_their_precision() {
        const ROWS: usize = 40_000;
        let random = &mut stream(0, 0, 0, "test");
        let truths: Vec<f32> = (0..ROWS).map(|_| normal(random)).collect();
        let classes = truths.iter().map(|&logit| f32::from(random.random::<f32>() * (1.0 + libm::expf(-logit)) < 1.0));
        for (width, targets) in [(2, classes.collect()), (1, truths.clone())] {
            // Variances of 1, 2 and 400. Only the last output varies.
            let outputs = [1.0, 1.414, 20.0].map(|noise: f32| {
                let output = |place, row| if place + 1 == width { truths[row] + noise * normal(random) } else { 0.0 };
                DMatrix::from_fn(width, ROWS, output)
            });
            let weights = weigh(&outputs.each_ref(), &Rows::new(DMatrix::zeros(0, ROWS), targets), 0);
            let close = weights.iter().zip([0.666, 0.333, 0.002]).all(|(found, right)| (found - right).abs() < 0.02);
            assert!(close, "{width} outputs: {weights:?}");
        }
    }
}
