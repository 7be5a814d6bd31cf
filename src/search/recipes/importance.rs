//! Which inputs a student can do without.

use std::ops::Range;

use nalgebra::DMatrix;

use super::{CrossValidation, Selection, inputs::InputKind, transfer::taught};
use crate::{
    data::Rows,
    kernel::{Ensemble, Kernel, Network},
    search::finish::{excess, mean_loss, row_losses},
};

/// Only this many columns are shuffled, among this many rows. The others are judged by their weights.
const MOST_COLUMNS: usize = 40;
const MOST_ROWS: usize = 1024;

/// For each input, about how much loss its part in the ensemble's answers saves.
///
/// Shuffling a column moves the answers. If the ensemble is right to use the column, the out-of-fold loss rises by as
/// much. If it has only learnt noise from it, the loss stays. So the move counts as far as the loss bears it out.
pub fn to_ensemble(teacher: &Selection, table: &CrossValidation, kernel: &mut Kernel) -> Vec<f32> {
    let mut inputs = by_mean_weights(teacher, table);
    let weight_of = |column: &Range<usize>| inputs[column.clone()].iter().sum::<f32>();
    let mut columns: Vec<_> = table.columns.iter().map(|column| (column.clone(), weight_of(column))).collect();
    columns.retain(|(_, weight)| *weight > 0.0);
    columns.sort_by(|a, b| b.1.total_cmp(&a.1));

    let mut trial = Trial::new(teacher, table, kernel);
    let heaviest = &columns[..columns.len().min(MOST_COLUMNS)];
    let mut factors: Vec<_> = heaviest.iter().map(|(column, weight)| trial.saving(column) / weight).collect();
    // The lighter columns are taken to be like the lightest that were tried.
    let lightest = &factors[factors.len() * 3 / 4..];
    factors.resize(columns.len(), lightest.iter().sum::<f32>() / lightest.len() as f32);
    for ((column, _), factor) in columns.into_iter().zip(factors) {
        inputs[column].iter_mut().for_each(|importance| *importance *= factor);
    }
    inputs
}

/// Some held-out rows, and the networks that did not train on them.
struct Trial<'a> {
    kernel: &'a mut Kernel,
    rows: &'a Rows,
    features: DMatrix<f32>,
    folds: Vec<(Range<usize>, Ensemble)>,
    /// The answers with nothing shuffled, as targets, and their losses.
    answered: Rows,
    losses: Vec<f32>,
}

impl<'a> Trial<'a> {
    fn new(teacher: &Selection, table: &'a CrossValidation, kernel: &'a mut Kernel) -> Self {
        let count = table.held_out_rows().min(MOST_ROWS);
        let folds =
            table.folds.iter().enumerate().filter(|(_, fold)| fold.held_out.start < count).map(|(own, fold)| {
                (fold.held_out.start..fold.held_out.end.min(count), teacher.ensemble(|fold| fold == own))
            });
        let mut trial = Self {
            kernel,
            rows: &table.rows,
            features: table.rows.features.columns(0, count).into_owned(),
            folds: folds.collect(),
            answered: Rows::new(DMatrix::zeros(0, 0), Vec::new()),
            losses: Vec::new(),
        };
        let outputs = trial.outputs();
        trial.losses = row_losses(&outputs, &table.rows, 0);
        trial.answered = taught(DMatrix::zeros(0, count), outputs);
        trial.answered.weights = table.rows.weights.as_ref().map(|weights| weights.rows(0, count).into_owned());
        trial
    }

    fn outputs(&mut self) -> DMatrix<f32> {
        let mut values = Vec::new();
        for (rows, networks) in &self.folds {
            values.extend(&self.kernel.apply_to(networks, &self.features, rows.clone()));
        }
        DMatrix::from_vec(values.len() / self.features.ncols(), self.features.ncols(), values)
    }

    fn saving(&mut self, column: &Range<usize>) -> f32 {
        let count = self.features.ncols();
        let own = self.rows.features.view((column.start, 0), (column.len(), count));
        // Rows are dealt in an order that spreads their targets, so a step of no simple fraction reaches a stranger.
        let step = (count as f64 * 0.382) as usize | 1;
        let others = DMatrix::from_fn(column.len(), count, |input, row| own[(input, (row + step) % count)]);
        self.features.rows_range_mut(column.clone()).copy_from(&others);
        let outputs = self.outputs();
        self.features.rows_range_mut(column.clone()).copy_from(&own);

        let moved = f64::from(mean_loss(&outputs, &self.answered, 0)).max(0.0);
        let (risen, error) = excess(&row_losses(&outputs, self.rows, 0), &self.losses);
        let log_odds = (risen - moved / 2.0) * moved / (error * error + f64::MIN_POSITIVE);
        let belief = 1.0 / (1.0 + libm::exp(-log_odds));
        (moved * belief).max(risen.min(moved) - error) as f32
    }
}

fn by_mean_weights(teacher: &Selection, table: &CrossValidation) -> Vec<f32> {
    let mut sums = vec![0.0; table.profiles.len()];
    for part in teacher.ensemble(|_| true).parts {
        let own = by_weights(&part.network, table);
        let total = own.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += part.weight * own / total);
    }
    sums
}

/// For each input, how much it moves the first layer: its values' variance times their squared weights.
pub fn by_weights(network: &Network, table: &CrossValidation) -> Vec<f32> {
    let variance = |values: &[f32], width: usize, place: usize, counts: &dyn Fn(usize) -> f32| {
        let weighted = || values[place..].iter().step_by(width).enumerate().map(|(row, &value)| (value, counts(row)));
        let total: f32 = weighted().map(|(_, count)| count).sum();
        let mean = weighted().map(|(value, count)| value * count).sum::<f32>() / total;
        weighted().map(|(value, count)| (value - mean) * (value - mean) * count).sum::<f32>() / total
    };
    let selection = network.selection.iter().flat_map(|selection| selection.iter());
    let mut variances: Vec<_> = selection.map(|&input| table.profiles[input as usize].variance).collect();
    for curve in &network.curves {
        variances.extend((0..curve.width()).map(|place| variance(&curve.values, curve.width(), place, &|_| 1.0)));
    }
    for lookup in &network.lookups {
        let InputKind::Code(counts) = &table.profiles[lookup.input as usize].kind else {
            unreachable!("lookups read codes")
        };
        let count = |code: usize| counts[code] as f32;
        variances.extend((0..lookup.width).map(|place| variance(&lookup.values, lookup.width, place, &count)));
    }
    let mut importance = vec![0.0; table.profiles.len()];
    let weights = network.layers().next().expect("a network has a layer").weights();
    for ((input, variance), weights) in network.sources().zip(variances).zip(weights.row_iter().skip(1)) {
        importance[input as usize] += variance * weights.iter().map(|weight| weight * weight).sum::<f32>();
    }
    importance
}
