//! Which inputs a student can do without.

use std::ops::Range;

use nalgebra::DMatrix;

use super::{CrossValidation, Selection, inputs::InputKind, transfer::taught};
use crate::{
    data::Rows,
    kernel::{BLOCK_ROWS, Kernel, Network},
    search::{
        Setup,
        finish::{excess, mean_loss, row_losses},
        outputs::side_by_side,
    },
};

/// Only this many columns are shuffled, among this many rows. The others are judged by their weights.
const MOST_COLUMNS: usize = 40;
const MOST_ROWS: usize = 1024;

/// For each input, about how much loss its part in the ensemble's answers saves.
///
/// Shuffling a column moves the answers. If the ensemble is right to use the column, the out-of-fold loss rises by as
/// much. If it has only learnt noise from it, the loss stays. So the move counts as far as the loss bears it out.
pub fn to_ensemble(teacher: &Selection, setup: &Setup) -> Vec<f32> {
    let table = setup.problem.cross_validation();
    let mut inputs = by_mean_weights(teacher, table);
    let weight_of = |column: &Range<usize>| inputs[column.clone()].iter().sum::<f32>();
    let mut columns: Vec<_> = table.columns.iter().map(|column| (column.clone(), weight_of(column))).collect();
    columns.retain(|(_, weight)| *weight > 0.0);
    columns.sort_by(|a, b| b.1.total_cmp(&a.1));

    let heaviest = &columns[..columns.len().min(MOST_COLUMNS)];
    let savings = savings(teacher, &Vec::from_iter(heaviest.iter().map(|(column, _)| column.clone())), setup);
    let mut factors: Vec<_> = savings.iter().zip(heaviest).map(|(saving, (_, weight))| saving / weight).collect();
    // The lighter columns are taken to be like the lightest that were tried.
    let lightest = &factors[factors.len() * 3 / 4..];
    factors.resize(columns.len(), lightest.iter().sum::<f32>() / lightest.len() as f32);
    for ((column, _), factor) in columns.into_iter().zip(factors) {
        inputs[column].iter_mut().for_each(|importance| *importance *= factor);
    }
    inputs
}

/// For each of `columns`, which are runs of inputs.
fn savings(teacher: &Selection, columns: &[Range<usize>], setup: &Setup) -> Vec<f32> {
    let rows = &setup.problem.cross_validation().rows;
    let mut shuffled = shuffled_outputs(teacher, columns, setup);
    let plain = shuffled.remove(0);
    let count = plain.ncols();
    let losses = row_losses(&plain, rows, 0);
    let weights = rows.weights.as_ref().map(|weights| weights.rows(0, count).into_owned());
    let answered = Rows { weights, ..taught(DMatrix::zeros(0, count), plain) };
    setup.helpers.map(&shuffled, |outputs| {
        let moved = f64::from(mean_loss(outputs, &answered, 0)).max(0.0);
        let (risen, error) = excess(&row_losses(outputs, rows, 0), &losses);
        let log_odds = (risen - moved / 2.0) * moved / (error * error + f64::MIN_POSITIVE);
        let belief = 1.0 / (1.0 + libm::exp(-log_odds));
        (moved * belief).max(risen.min(moved) - error) as f32
    })
}

/// The out-of-fold answers to the first rows: with nothing shuffled, and then with each of `columns` in turn.
fn shuffled_outputs(teacher: &Selection, columns: &[Range<usize>], setup: &Setup) -> Vec<DMatrix<f32>> {
    let table = setup.problem.cross_validation();
    let known = &table.rows.features;
    let count = table.held_out_rows().min(MOST_ROWS);
    // Rows are dealt in an order that spreads their targets, so a step of no simple fraction reaches a stranger.
    let step = (count as f64 * 0.382) as usize | 1;
    let blocks = table.folds.iter().enumerate().flat_map(|(own, fold)| {
        let end = fold.held_out.end.min(count);
        (fold.held_out.start..end).step_by(BLOCK_ROWS).map(move |first| (own, first..end.min(first + BLOCK_ROWS)))
    });
    let by_block = setup.helpers.map(&Vec::from_iter(blocks), |(own, rows)| {
        let networks = teacher.ensemble(|fold| fold == *own);
        let mut kernel = Kernel::new(setup.isa);
        let mut features = known.columns_range(rows.clone()).into_owned();
        let with_shuffled = |column: &Range<usize>| {
            let stranger = |input, row| known[(column.start + input, (rows.start + row + step) % count)];
            features.rows_range_mut(column.clone()).copy_from(&DMatrix::from_fn(column.len(), rows.len(), stranger));
            let outputs = kernel.apply(&networks, &features);
            features.rows_range_mut(column.clone()).copy_from(&known.view_range(column.clone(), rows.clone()));
            outputs
        };
        [&(0..0)].into_iter().chain(columns).map(with_shuffled).collect::<Vec<_>>()
    });
    let of_trial = |trial: usize| Vec::from_iter(by_block.iter().map(|block| block[trial].clone()));
    (0..=columns.len()).map(|trial| side_by_side(table.outputs(), &of_trial(trial))).collect()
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
