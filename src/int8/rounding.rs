//! Rounds a neuron's weights so that its sum changes least on some rows.
//!
//! Least squares first makes up for what earlier layers have lost. Then the weights are rounded one at a time, and
//! those that are left make up for each error: Babai's nearest plane, as in GPTQ (Frantar et al., 2022).

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

/// The factorisation of a wider layer would take too long, so each of its weights is rounded alone.
const MOST_INPUTS: usize = 512;

pub struct Rounding {
    /// A column for each row: what the layer receives, less its mean.
    centred: DMatrix<f64>,
    /// Of the damped covariance.
    cholesky: Option<Cholesky<f64, Dyn>>,
}

impl Rounding {
    pub fn new(rows: &[Vec<i32>]) -> Self {
        let inputs = rows[0].len();
        let mut centred = DMatrix::from_fn(inputs, rows.len(), |input, row| f64::from(rows[row][input]));
        for mut input in centred.row_iter_mut() {
            input.add_scalar_mut(-input.iter().sum::<f64>() / rows.len() as f64);
        }
        let cholesky = (inputs <= MOST_INPUTS).then(|| damped_covariance(&centred).cholesky()).flatten();
        Self { centred, cholesky }
    }

    /// `weights` moved so that their sums follow `wanted`, but for a constant.
    pub fn refitted(&self, mut weights: DVector<f64>, wanted: &[f64]) -> DVector<f64> {
        if let Some(cholesky) = &self.cholesky {
            let mean = wanted.iter().sum::<f64>() / wanted.len() as f64;
            let mut gradient = DVector::zeros(weights.len());
            for (row, wanted) in self.centred.column_iter().zip(wanted) {
                gradient.axpy(wanted - mean - row.dot(&weights), &row, 1.0);
            }
            weights += cholesky.solve(&gradient);
        }
        weights
    }

    pub fn rounded(&self, weights: &DVector<f64>) -> Vec<i8> {
        let mut rounded = vec![0; weights.len()];
        for input in (0..weights.len()).rev() {
            let mut wanted = weights[input];
            if let Some(factor) = self.cholesky.as_ref().map(Cholesky::l_dirty) {
                let error = |later: usize| factor[(later, input)] * (weights[later] - f64::from(rounded[later]));
                wanted += (input + 1..weights.len()).map(error).sum::<f64>() / factor[(input, input)];
            }
            rounded[input] = wanted.round() as i8;
        }
        rounded
    }
}

/// Its lower triangle. The damping keeps the weights from following what is only chance in these rows.
fn damped_covariance(centred: &DMatrix<f64>) -> DMatrix<f64> {
    let inputs = centred.nrows();
    let mut covariance = DMatrix::<f64>::zeros(inputs, inputs);
    for row in centred.as_slice().chunks_exact(inputs) {
        for (input, sums) in covariance.as_mut_slice().chunks_exact_mut(inputs).enumerate() {
            sums[input..].iter_mut().zip(&row[input..]).for_each(|(sum, value)| *sum += value * row[input]);
        }
    }
    let share = 0.001 + 0.1 * inputs as f64 / centred.ncols() as f64;
    let damping = share * covariance.trace() / inputs as f64 + 1.0;
    (0..inputs).for_each(|input| covariance[(input, input)] += damping);
    covariance
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_makes_up_for_the_rounding_of_one_whose_input_moves_with_its_own() {
        let rows: Vec<_> = (0..100).map(|row| vec![10 * row, 10 * row + row % 3]).collect();
        assert_eq!(Rounding::new(&rows).rounded(&DVector::from_vec(vec![10.45, 20.45])), [11, 20]);
    }
}
