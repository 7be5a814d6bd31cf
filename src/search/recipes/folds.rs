//! The rows of a search of recipes, and the folds that they are cut into.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use nalgebra::{DMatrix, DVector};

use super::inputs::Profile;
use crate::{
    data::{Encoding, Rows, Target, stratified_order},
    kernel::{Exponential, Link},
    random::stream,
    search::scenario::{Folds, Scenario},
};

/// Once this many rows have been held out, further folds would only repeat the work.
const ENOUGH_HELD_OUT: usize = 60_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Fold {
    pub trained: Vec<Range<usize>>,
    pub held_out: Range<usize>,
}

pub struct CrossValidation {
    /// All rows but the test rows. Each fold's held-out rows follow the last's, from the first row on.
    pub rows: Arc<Rows>,
    pub folds: Vec<Fold>,
    pub(super) profiles: Arc<[Profile]>,
    /// The inputs of each column of the table.
    pub(super) columns: Vec<Range<usize>>,
    /// The outputs of the best answer that ignores the inputs.
    pub(super) constant: Vec<f32>,
    /// For a regression. It has an exponential if the target is never negative.
    pub(super) link: Option<Link>,
}

impl CrossValidation {
    pub fn new(scenario: &Scenario, encoding: &Encoding, training: &Arc<Rows>, validation: &Rows) -> Self {
        let mut rows = training.clone();
        if !validation.is_empty() {
            let joined = joined(training, validation);
            let order = stratified_order(joined.targets.as_slice(), encoding.task(), &mut stream(0, 0, 0, "folds"));
            rows = Arc::new(reordered(&joined, &order));
        }
        let count = fold_count(scenario.recipes.folds, rows.len());
        let ends = match &rows.groups {
            None => (1..=count).map(|fold| fold * rows.len() / count).collect(),
            Some(groups) => {
                let (order, ends) = by_group(groups, count);
                rows = Arc::new(reordered(&rows, &order));
                ends
            }
        };
        let held_out = [0].iter().chain(&ends).zip(&ends).map(|(&start, &end)| start..end);
        let fold =
            |held_out: Range<usize>| Fold { trained: vec![held_out.end..rows.len(), 0..held_out.start], held_out };
        let enough = crate::knob("ENOUGH", ENOUGH_HELD_OUT as f32) as usize;
        let folds = held_out.take_while(|held_out| held_out.start < enough).map(fold).collect();

        let mut inputs = 0;
        let columns = encoding.features.iter().map(|feature| {
            inputs += feature.inputs.len();
            inputs - feature.inputs.len()..inputs
        });
        Self {
            folds,
            profiles: Profile::all(encoding, &rows).into(),
            columns: columns.collect(),
            constant: crate::search::problem::constant_outputs(&rows, encoding.outputs()),
            link: link(&encoding.target, rows.targets.as_slice()),
            rows,
        }
    }

    /// How many of the first rows have an out-of-fold answer.
    pub fn held_out_rows(&self) -> usize {
        self.folds[self.folds.len() - 1].held_out.end
    }

    pub fn outputs(&self) -> usize {
        self.constant.len()
    }
}

impl Fold {
    /// At most `most` of its training rows.
    pub fn leading(&self, mut most: usize) -> Vec<Range<usize>> {
        let shorten = |rows: &Range<usize>| {
            let kept = rows.len().min(most);
            most -= kept;
            rows.start..rows.start + kept
        };
        self.trained.iter().map(shorten).collect()
    }
}

fn fold_count(folds: Folds, rows: usize) -> usize {
    let count = match folds {
        Folds::Count(count) => count,
        // On few rows each one counts, and networks are quickly trained.
        Folds::Auto if rows < crate::knob("FEW", 3000.0) as usize => 8,
        Folds::Auto => 5,
    };
    count.min(rows)
}

/// An order in which each of up to `count` folds is a run of whole groups, and where those runs end.
fn by_group(groups: &[u32], count: usize) -> (Vec<u32>, Vec<usize>) {
    let mut sizes = BTreeMap::new();
    groups.iter().for_each(|group| *sizes.entry(group).or_insert(0) += 1);
    let mut filled = vec![0; count];
    let mut fold_of = BTreeMap::new();
    for group in groups {
        fold_of.entry(group).or_insert_with(|| {
            let emptiest = (0..count).min_by_key(|&fold| filled[fold]).unwrap_or(0);
            filled[emptiest] += sizes[group];
            emptiest
        });
    }
    let mut order: Vec<_> = (0..groups.len() as u32).collect();
    order.sort_by_cached_key(|&row| fold_of[&groups[row as usize]]);
    let ends = filled.iter().filter(|&&rows| rows > 0).scan(0, |end, rows| {
        *end += rows;
        Some(*end)
    });
    (order, ends.collect())
}

fn joined(first: &Rows, second: &Rows) -> Rows {
    let both = |first: &[f32], second: &[f32]| [first, second].concat();
    let features = both(first.features.as_slice(), second.features.as_slice());
    let features = DMatrix::from_vec(first.features.nrows(), first.len() + second.len(), features);
    let weights = first.weights.as_ref().zip(second.weights.as_ref());
    Rows {
        weights: weights.map(|(first, second)| both(first.as_slice(), second.as_slice()).into()),
        groups: first.groups.as_ref().zip(second.groups.as_ref()).map(|(first, second)| [&first[..], second].concat()),
        ..Rows::new(features, both(first.targets.as_slice(), second.targets.as_slice()))
    }
}

fn reordered(rows: &Rows, order: &[u32]) -> Rows {
    let order: Vec<_> = order.iter().map(|&row| row as usize).collect();
    let pick = |values: &DVector<f32>| values.select_rows(&order);
    Rows {
        weights: rows.weights.as_ref().map(pick),
        groups: rows.groups.as_ref().map(|groups| order.iter().map(|&row| groups[row]).collect()),
        ..Rows::new(rows.features.select_columns(&order), pick(&rows.targets))
    }
}

/// Answers may pass the known targets by a margin, but not an end at which many rows pile up, and not zero.
fn link(target: &Target, targets: &[f32]) -> Option<Link> {
    const MARGIN: f32 = 0.25;
    let &Target::Number { offset, scale, .. } = target else { return None };
    let least = targets.iter().copied().fold(f32::MAX, f32::min);
    let most = targets.iter().copied().fold(f32::MIN, f32::max);
    let margin = |end: f32| {
        let piles_up = targets.iter().filter(|&&target| target == end).count() > (targets.len() / 50).max(2);
        if piles_up { 0.0 } else { MARGIN * (most - least) }
    };
    let zero = (-offset / scale) as f32;
    let mut low = least - margin(least);
    let mut high = most + margin(most);
    // Rounding must not take an answer of zero over to the other side.
    let in_units = |scaled: f32| offset + scale * f64::from(scaled);
    if least >= zero {
        low = low.max(if in_units(zero) < 0.0 { zero.next_up() } else { zero });
    } else if most <= zero {
        high = high.min(if in_units(zero) > 0.0 { zero.next_down() } else { zero });
    }
    let mean = (targets.iter().copied().map(f64::from).sum::<f64>() / targets.len() as f64) as f32;
    // Far from zero an exponential is as good as straight, and single precision would lose the target's spread.
    let is_near_zero = least >= zero && mean - zero < 100.0 * (most - least);
    Some(Link { exponential: is_near_zero.then_some(Exponential { floor: zero, unit: mean - zero }), low, high })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_stays_in_one_fold() {
        let groups = [7, 3, 7, 7, 1, 3, 9, 9, 2];
        let (order, ends) = by_group(&groups, 3);
        let ordered: Vec<_> = order.iter().map(|&row| groups[row as usize]).collect();
        assert_eq!(ordered, [7, 7, 7, 3, 3, 2, 1, 9, 9]);
        assert_eq!(ends, [3, 6, 9]);
    }
}
