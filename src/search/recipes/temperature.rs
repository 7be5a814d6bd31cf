//! Temperature scaling (Guo et al., 2017). A network often grows overconfident while it still ranks rows better and
//! better. Judged by its raw loss it would be stopped there, so it is judged, and kept, at its best temperature.

use nalgebra::DMatrix;

use crate::{
    data::Rows,
    kernel::Network,
    search::finish::{mean_loss, softmax},
};

const NEWTON_STEPS: usize = 4;
/// Two numbers need no more rows than this.
const MOST_ROWS: usize = 8192;
/// The precision of a prior that the outputs are right as they are.
const PRIOR: f64 = 4.0;
/// How many rows of a table might have had another class.
const DOUBTED_ROWS: f64 = 3.0;

/// Outputs become `gain` times themselves plus `lean` times the logarithms of the classes' shares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Temperature {
    pub gain: f32,
    pub lean: f32,
}

impl Temperature {
    /// For `outputs` that answer the `rows` from `first` on. It leaves a regression, or a student, alone.
    pub fn fit(outputs: &DMatrix<f32>, rows: &Rows, first: usize, log_shares: &[f32]) -> Self {
        let mut best = Self { gain: 1.0, lean: 0.0 };
        if outputs.nrows() == 1 || rows.soft_targets.is_some() {
            return best;
        }
        let outputs = outputs.columns(0, outputs.ncols().min(MOST_ROWS)).into_owned();
        let doubt = doubt(&outputs, rows, first, log_shares);
        let cost = |tried: &Self| {
            let distance = (tried.gain - 1.0) * (tried.gain - 1.0) + tried.lean * tried.lean;
            let loss = f64::from(mean_loss(&tried.applied(outputs.clone(), log_shares), rows, first));
            let doubted = doubt[0] * f64::from(tried.gain) + doubt[1] * f64::from(tried.lean);
            loss * outputs.ncols() as f64 + doubted + 0.5 * PRIOR * f64::from(distance)
        };
        let mut lowest = cost(&best);
        for _ in 0..NEWTON_STEPS {
            let [gain, lean] = best.newton_step(&outputs, rows, first, log_shares, doubt);
            let towards = |share: f32| Self { gain: best.gain + share * gain, lean: best.lean + share * lean };
            let mut tries = [1.0, 0.5, 0.2].into_iter().map(towards).map(|tried| (cost(&tried), tried));
            let Some(better) = tries.find(|tried| tried.0 < lowest && tried.1.gain > 0.0) else { break };
            let gained = lowest - better.0;
            (lowest, best) = better;
            // Less than one row's usual loss.
            if gained < 0.3 {
                break;
            }
        }
        best
    }

    fn newton_step(
        &self,
        outputs: &DMatrix<f32>,
        rows: &Rows,
        first: usize,
        log_shares: &[f32],
        doubt: [f64; 2],
    ) -> [f32; 2] {
        let width = outputs.nrows();
        let probabilities = softmax(self.applied(outputs.clone(), log_shares));
        let mut slopes = [f64::from(self.gain - 1.0) * PRIOR + doubt[0], f64::from(self.lean) * PRIOR + doubt[1]];
        let [mut gain_gain, mut gain_lean, mut lean_lean] = [PRIOR, 0.0, PRIOR];
        let pairs = outputs.as_slice().chunks_exact(width).zip(probabilities.as_slice().chunks_exact(width));
        for (row, (outputs, shares)) in (first..).zip(pairs) {
            let weight = rows.weights.as_ref().map_or(1.0, |weights| weights[row]);
            let [output, log_share] =
                [outputs, log_shares].map(|values| values.iter().zip(shares).map(|(a, b)| a * b).sum::<f32>());
            let class = rows.targets[row] as usize;
            slopes[0] += f64::from(weight * (output - outputs[class]));
            slopes[1] += f64::from(weight * (log_share - log_shares[class]));
            for ((share, own), prior) in shares.iter().zip(outputs).zip(log_shares) {
                gain_gain += f64::from(weight * share * (own - output) * (own - output));
                gain_lean += f64::from(weight * share * (own - output) * (prior - log_share));
                lean_lean += f64::from(weight * share * (prior - log_share) * (prior - log_share));
            }
        }
        let determinant = gain_gain * lean_lean - gain_lean * gain_lean;
        [gain_lean * slopes[1] - lean_lean * slopes[0], gain_lean * slopes[0] - gain_gain * slopes[1]]
            .map(|step| (step / determinant) as f32)
    }

    pub fn applied(&self, mut outputs: DMatrix<f32>, log_shares: &[f32]) -> DMatrix<f32> {
        for row in outputs.as_mut_slice().chunks_exact_mut(log_shares.len()) {
            row.iter_mut()
                .zip(log_shares)
                .for_each(|(output, share)| *output = self.gain * *output + self.lean * share);
        }
        outputs
    }

    pub fn built_into(&self, network: &Network, log_shares: &[f32]) -> Network {
        let mut network = network.clone();
        network.scale_outputs(self.gain);
        network.shift_outputs(&log_shares.iter().map(|share| self.lean * share).collect::<Vec<_>>());
        network
    }
}

/// What a unit of gain, and of lean, adds to the summed loss if a few of the table's rows might have had another class.
/// As in Platt's scaling, this keeps classes that happen to separate from being answered with certainty.
fn doubt(outputs: &DMatrix<f32>, rows: &Rows, first: usize, log_shares: &[f32]) -> [f64; 2] {
    let width = outputs.nrows();
    let mut leads = [0.0; 2];
    for (row, outputs) in (first..).zip(outputs.as_slice().chunks_exact(width)) {
        for (lead, values) in leads.iter_mut().zip([outputs, log_shares]) {
            let own = values[rows.targets[row] as usize];
            *lead += f64::from(own - (values.iter().sum::<f32>() - own) / (width - 1) as f32);
        }
    }
    leads.map(|lead| lead * DOUBTED_ROWS / rows.len() as f64)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{normal, stream};

    #[test]
    fn it_undoes_overconfidence_and_a_lean() {
        const ROWS: usize = 8000;
        let random = &mut stream(0, 0, 0, "test");
        let logits: Vec<f32> = (0..ROWS).map(|_| 1.5 * normal(random) - 2.0).collect();
        let classes = logits.iter().map(|&logit| f32::from(random.random::<f32>() * (1.0 + libm::expf(-logit)) < 1.0));
        let rows = Rows::new(DMatrix::zeros(0, ROWS), classes.collect::<Vec<_>>());
        let outputs = DMatrix::from_fn(2, ROWS, |class, row| if class == 1 { 2.0 * logits[row] + 1.0 } else { 0.0 });
        let found = Temperature::fit(&outputs, &rows, 0, &[0.0, -2.0]);
        assert!((found.gain - 0.5).abs() < 0.03 && (found.lean - 0.25).abs() < 0.04, "{found:?}");
    }
}
