//! A Gaussian process over the unit cube, which says where a lower error is to be expected.

use nalgebra::{DMatrix, DVector};

use crate::study::stats::{normal_below, normal_density};

pub struct Model<'a> {
    points: &'a [Vec<f64>],
    length: f64,
    /// The Cholesky factor of the covariances, and the heights solved by it.
    lower: DMatrix<f64>,
    solved: DVector<f64>,
    /// The lowest height that it believes among the points.
    lowest: f64,
}

/// Matérn's, with ν = 5/2.
fn covariance(a: &[f64], b: &[f64], length: f64) -> f64 {
    let far = (5.0 * a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>()).sqrt() / length;
    (1.0 + far + far * far / 3.0) * libm::exp(-far)
}

impl<'a> Model<'a> {
    /// It takes the likeliest of a few lengths and noises. Only the order of `errors` counts, so that a setting
    /// which diverges does not flatten all the others.
    pub fn fit(points: &'a [Vec<f64>], errors: &[f64]) -> Option<Self> {
        let count = points.len();
        let height = |own: &f64| {
            let rank: f64 = errors.iter().map(|other| f64::from(other < own) + f64::from(other == own) / 2.0).sum();
            // The logistic quantile of the rank, with a variance of about 1.
            libm::log(rank / (count as f64 - rank)) / 1.7
        };
        let heights = DVector::from_iterator(count, errors.iter().map(height));
        let diagonal = (points.first()?.len() as f64).sqrt();
        let fit = |(length, noise): (f64, f64)| {
            let entry = |a: usize, b: usize| covariance(&points[a], &points[b], length) + f64::from(a == b) * noise;
            let lower = DMatrix::from_fn(count, count, entry).cholesky()?.unpack();
            let solved = lower.solve_lower_triangular(&heights)?;
            let surprise = solved.norm_squared() / 2.0 + (0..count).map(|at| libm::log(lower[(at, at)])).sum::<f64>();
            Some((Self { points, length, lower, solved, lowest: 0.0 }, surprise))
        };
        let grid = [0.1, 0.17, 0.3, 0.5]
            .into_iter()
            .flat_map(|length| [0.01, 0.1, 0.4].map(|noise| (length * diagonal, noise)));
        let (model, _) = grid.filter_map(fit).min_by(|a, b| a.1.total_cmp(&b.1))?;
        let lowest = points.iter().map(|point| model.belief(point).0).fold(f64::INFINITY, f64::min);
        Some(Self { lowest, ..model })
    }

    /// The mean and the standard deviation of the height at `point`.
    fn belief(&self, point: &[f64]) -> (f64, f64) {
        let covariances = self.points.iter().map(|known| covariance(known, point, self.length));
        let mut weights = DVector::from_iterator(self.points.len(), covariances);
        self.lower.solve_lower_triangular_mut(&mut weights);
        (weights.dot(&self.solved), (1.0 - weights.norm_squared()).max(1e-12).sqrt())
    }

    pub fn expected_improvement(&self, point: &[f64]) -> f64 {
        let (mean, deviation) = self.belief(point);
        let z = (self.lowest - mean) / deviation;
        deviation * (z * normal_below(z) + normal_density(z))
    }
}
