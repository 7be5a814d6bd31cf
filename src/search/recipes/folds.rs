//! The rows of a search of recipes, and the folds that they are cut into.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range, sync::Arc};

use super::inputs::Profile;
use crate::{
    data::{self, Cut, Encoding, Rows, Target, Timeline, stratified_order},
    helpers::Helpers,
    kernel::{Exponential, Link},
    random::stream,
    search::scenario::Scenario,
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
    pub fn new(
        scenario: &Scenario,
        encoding: &Encoding,
        training: &Arc<Rows>,
        validation: &Rows,
        helpers: &Helpers,
    ) -> Self {
        let mut rows = training.clone();
        if !validation.is_empty() {
            let joined = training.joined(validation);
            let order = stratified_order(joined.targets.as_slice(), encoding.task(), &mut stream(0, 0, 0, "folds"));
            rows = Arc::new(joined.select(&Vec::from_iter(order.into_iter().map(|row| row as usize))));
        }
        let count = scenario.recipes.folds.min(rows.len());
        let (order, mut folds) = match (&rows.times, &rows.groups) {
            (Some(times), groups) => in_time(times, groups.as_deref(), count),
            (None, Some(groups)) => by_group(groups, count),
            (None, None) => (Vec::new(), ending_at((1..=count).map(|fold| fold * rows.len() / count), rows.len())),
        };
        if !order.is_empty() {
            rows = Arc::new(rows.select(&order));
        }
        folds.retain(|fold| fold.held_out.start < ENOUGH_HELD_OUT);

        let mut inputs = 0;
        let columns = encoding.features.iter().map(|feature| {
            inputs += feature.inputs.len();
            inputs - feature.inputs.len()..inputs
        });
        Self {
            folds,
            profiles: Profile::all(encoding, &rows, helpers).into(),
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

    /// The inputs of some columns, rising.
    pub(super) fn inputs_of(&self, columns: &[usize]) -> Vec<u32> {
        let mut inputs: Vec<_> =
            columns.iter().flat_map(|&column| self.columns[column].clone()).map(|input| input as u32).collect();
        inputs.sort_unstable();
        inputs
    }

    pub fn outputs(&self) -> usize {
        self.constant.len()
    }
}

impl Fold {
    /// Some `rows` as runs of neighbours.
    pub fn runs(rows: &[usize]) -> Vec<Range<usize>> {
        rows.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
    }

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

/// Folds that each hold out one run of `rows` rows, and train on all the others.
fn ending_at(ends: impl Iterator<Item = usize>, rows: usize) -> Vec<Fold> {
    let mut start = 0;
    let fold = |end: usize| {
        let held_out = std::mem::replace(&mut start, end)..end;
        Fold { trained: vec![end..rows, 0..held_out.start], held_out }
    };
    ends.map(fold).collect()
}

/// An order, and up to `count` folds that each hold out a run of whole groups in it.
fn by_group(groups: &[u32], count: usize) -> (Vec<usize>, Vec<Fold>) {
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
    let mut order: Vec<_> = (0..groups.len()).collect();
    order.sort_by_cached_key(|&row| fold_of[&groups[row]]);
    let ends = filled.iter().filter(|&&rows| rows > 0).scan(0, |end, rows| {
        *end += rows;
        Some(*end)
    });
    (order, ending_at(ends, groups.len()))
}

/// An order, and up to `count` folds that each hold out a period and train on what came before it. The latest period
/// and the latest rows come first, so a stage of a continuation trains on the rows just before those held out.
fn in_time(times: &[u32], groups: Option<&[u32]>, count: usize) -> (Vec<usize>, Vec<Fold>) {
    let mut latest_first: Vec<_> = (0..times.len()).collect();
    latest_first.sort_by_key(|&row| Reverse(times[row]));
    let timeline = Timeline::new(&latest_first, times, groups);
    let cuts = (0..count).rev().map(|index| timeline.fold(data::Fold { index, count }));
    let cuts: Vec<_> = cuts.filter(Cut::is_sound).collect();

    let mut order = Vec::with_capacity(times.len());
    let mut places = vec![usize::MAX; times.len()];
    for &row in cuts.iter().flat_map(|cut| &cut.held_out).chain(&latest_first) {
        if places[row] == usize::MAX {
            places[row] = order.len();
            order.push(row);
        }
    }
    let fold = |cut: &Cut| {
        let first = places[cut.held_out[0]];
        let trained: Vec<_> = cut.trained.iter().map(|&row| places[row]).collect();
        Fold { trained: Fold::runs(&trained), held_out: first..first + cut.held_out.len() }
    };
    (order, cuts.iter().map(fold).collect())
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
        let (order, folds) = by_group(&groups, 3);
        let ordered: Vec<_> = order.iter().map(|&row| groups[row]).collect();
        assert_eq!(ordered, [7, 7, 7, 3, 3, 2, 1, 9, 9]);
        assert_eq!(Vec::from_iter(folds.into_iter().map(|fold| fold.held_out)), [0..3, 3..6, 6..9]);
    }

    #[test]
    fn folds_in_time_follow_each_other_and_train_on_earlier_rows_of_other_groups() {
        let times: Vec<u32> = (0..200).map(|row| row * 7 % 40).collect();
        let groups: Vec<u32> = (0..200).map(|row| row % 11).collect();
        for groups in [None, Some(&groups[..])] {
            let (order, folds) = in_time(&times, groups, 4);
            assert_eq!((order.len(), folds.len(), folds[0].held_out.start), (200, 4, 0));
            assert!(folds.windows(2).all(|pair| pair[0].held_out.end == pair[1].held_out.start));
            for fold in folds {
                let trained: Vec<_> = fold.trained.into_iter().flatten().map(|place| order[place]).collect();
                assert!(trained.is_sorted_by_key(|&row| Reverse(times[row])));
                for &held in &order[fold.held_out] {
                    let is_apart = |row: usize| groups.is_none_or(|groups| groups[row] != groups[held]);
                    assert!(trained.iter().all(|&row| times[row] < times[held] && is_apart(row)));
                }
            }
        }
    }
}
