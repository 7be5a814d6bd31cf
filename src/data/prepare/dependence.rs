//! Cuts through rows that depend on each other: they share a group, or follow each other in time.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::order::{Fold, Split, stratified};
use crate::data::Task;

/// Folds in time hold out the rows from this share on, so that even the first has enough to learn from.
const FIRST_HELD_OUT: f64 = 0.5;

/// Some rows to predict, and those that they may be predicted from. Both keep the order that they came in.
#[derive(Debug, PartialEq)]
pub struct Cut {
    pub trained: Vec<usize>,
    pub held_out: Vec<usize>,
}

impl Cut {
    pub fn is_sound(&self) -> bool {
        !self.trained.is_empty() && !self.held_out.is_empty()
    }
}

/// Some rows in time.
pub struct Timeline<'a> {
    rows: &'a [usize],
    /// By row, as `groups` is.
    times: &'a [u32],
    groups: Option<&'a [u32]>,
    rising: Vec<u32>,
}

impl<'a> Timeline<'a> {
    pub fn new(rows: &'a [usize], times: &'a [u32], groups: Option<&'a [u32]>) -> Self {
        let mut rising: Vec<_> = rows.iter().map(|&row| times[row]).collect();
        rising.sort_unstable();
        Self { rows, times, groups, rising }
    }

    /// One of the periods into which cross-validation cuts the later rows. It is empty if one time spans it.
    pub fn fold(&self, fold: Fold) -> Cut {
        let share = |index: usize| FIRST_HELD_OUT + (1.0 - FIRST_HELD_OUT) * index as f64 / fold.count as f64;
        self.cut(share(fold.index)..share(fold.index + 1), fold)
    }

    /// Holds out the period that has about these `shares` of the rows, and trains on what came before it.
    ///
    /// A group with rows both before and in the period can serve only one side. It is such groups' `turn` to be
    /// held out one time in `turn.count`.
    pub fn cut(&self, shares: Range<f64>, turn: Fold) -> Cut {
        let period = self.boundary(shares.start)..self.boundary(shares.end);
        let rows = || self.rows.iter().copied();
        let mut trained: Vec<_> = rows().filter(|&row| self.times[row] < period.start).collect();
        let mut held_out: Vec<_> = rows().filter(|&row| period.contains(&self.times[row])).collect();
        if let Some(groups) = self.groups {
            let mut earlier = distinct(&trained, groups);
            let straddling: Vec<u32> = distinct(&held_out, groups).intersection(&earlier).copied().collect();
            if earlier.len() > 1 && !straddling.is_empty() {
                for group in straddling.iter().skip(turn.index % straddling.len()).step_by(turn.count.max(2)) {
                    earlier.remove(group);
                }
            }
            trained.retain(|&row| earlier.contains(&groups[row]));
            held_out.retain(|&row| !earlier.contains(&groups[row]));
        }
        Cut { trained, held_out }
    }

    /// The time from which on the rows are past `share` of all. Rows of one time stay together, and there are some
    /// on either side if that can be.
    fn boundary(&self, share: f64) -> u32 {
        if share >= 1.0 {
            return u32::MAX;
        }
        let count = self.rising.len();
        let place = ((share * count as f64).round() as usize).min(count - 1);
        let time = self.rising[place];
        let first = self.rising.partition_point(|&other| other < time);
        let end = self.rising.partition_point(|&other| other <= time);
        if first > 0 && (place - first <= end - place || end == count) { time } else { time + 1 }
    }
}

fn distinct(rows: &[usize], values: &[u32]) -> BTreeSet<u32> {
    rows.iter().map(|&row| values[row]).collect()
}

/// Splits the rows of a table that has groups, times or both. Each list has a value for every row of the table.
pub struct Splitter<'a> {
    pub groups: Option<&'a [u32]>,
    pub times: Option<&'a [u32]>,
    pub targets: &'a [f64],
    pub task: Task,
    pub seed: u64,
}

impl Splitter<'_> {
    /// As [`Split::new`], or with a `fold` as [`Split::folded`].
    pub fn split(&self, rows: &[usize], test: f64, validation: f64, fold: Option<Fold>) -> Option<Split> {
        let mut outer = self.hold_back(rows, test)?;
        if let Some(fold) = fold {
            outer = Some(self.fold(&outer.trained, fold)).filter(Cut::is_sound)?;
        }
        let inner = self.hold_back(&outer.trained, validation)?;
        let mut split = Split { training: inner.trained, validation: inner.held_out, test: outer.held_out };
        if self.task == Task::Classification {
            self.train_on_every_class(rows, &mut split);
        }
        // The training rows are cut again, into folds.
        let varies = |values: &[u32]| split.training.iter().any(|&row| values[row] != values[split.training[0]]);
        let can_be_cut = [self.groups, self.times].into_iter().flatten().all(varies);
        let has_test = !split.test.is_empty() || test == 0.0 && fold.is_none();
        split.training = stratified(&split.training, self.targets, self.task, self.seed, "training order");
        (can_be_cut && has_test).then_some(split)
    }

    fn hold_back(&self, rows: &[usize], fraction: f64) -> Option<Cut> {
        if fraction == 0.0 {
            return Some(Cut { trained: rows.to_vec(), held_out: Vec::new() });
        }
        let turn = Fold { index: 0, count: (1.0 / fraction).round() as usize };
        let cut = match self.times {
            Some(times) => Timeline::new(rows, times, self.groups).cut(1.0 - fraction..1.0, turn),
            None => self.cut_groups(rows, 0.0..fraction),
        };
        Some(cut).filter(Cut::is_sound)
    }

    fn fold(&self, rows: &[usize], fold: Fold) -> Cut {
        let share = |index: usize| index as f64 / fold.count as f64;
        match self.times {
            Some(times) => Timeline::new(rows, times, self.groups).fold(fold),
            None => self.cut_groups(rows, share(fold.index)..share(fold.index + 1)),
        }
    }

    fn group(&self, row: usize) -> usize {
        self.groups.map_or(row, |groups| groups[row] as usize)
    }

    /// Lines the groups up in a stratified order, and holds out those whose middles lie within `shares` of the rows.
    fn cut_groups(&self, rows: &[usize], shares: Range<f64>) -> Cut {
        let mut members = BTreeMap::<usize, Vec<usize>>::new();
        rows.iter().for_each(|&row| members.entry(self.group(row)).or_default().push(row));
        let middles: Vec<usize> = members.values().map(|rows| rows[rows.len() / 2]).collect();
        let mut held = BTreeSet::new();
        let mut passed = 0.0;
        for row in stratified(&middles, self.targets, self.task, self.seed, "split") {
            let size = members[&self.group(row)].len() as f64 / rows.len() as f64;
            let middle = passed + size / 2.0;
            // The first group is held out even if it is too large, so that there is one.
            if shares.contains(&middle) || passed == 0.0 && shares.start == 0.0 {
                held.insert(self.group(row));
            }
            passed += size;
        }
        let (held_out, trained) = rows.iter().partition(|&&row| held.contains(&self.group(row)));
        Cut { trained, held_out }
    }

    /// A network needs a row of each class. One that has none gets a row, and with it the rest of that row's group.
    fn train_on_every_class(&self, rows: &[usize], split: &mut Split) {
        let class = |row: usize| self.targets[row].to_bits();
        let mut classes: BTreeSet<u64> = split.training.iter().map(|&row| class(row)).collect();
        let candidates = split.validation.iter().chain(&split.test).chain(rows).copied();
        let lone: BTreeSet<usize> = candidates.filter(|&row| classes.insert(class(row))).collect();
        let groups: BTreeSet<usize> = lone.iter().map(|&row| self.group(row)).collect();
        let mut moved = lone;
        for part in [&mut split.validation, &mut split.test] {
            moved.extend(part.extract_if(.., |row| groups.contains(&self.group(*row))));
        }
        split.training.extend(moved);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_group_and_no_time_lies_on_both_sides_of_a_split(
            cells in vec((0..12u32, 0..9u32), 4..80), is_grouped: bool, is_ordered: bool, index in 0..4usize, seed: u64,
        ) {
            let (groups, times): (Vec<u32>, Vec<u32>) = cells.into_iter().unzip();
            let rows: Vec<usize> = (0..groups.len()).collect();
            let targets: Vec<f64> = rows.iter().map(|&row| row as f64).collect();
            let splitter = Splitter {
                groups: is_grouped.then_some(&groups),
                times: is_ordered.then_some(&times),
                targets: &targets,
                task: Task::Regression,
                seed,
            };
            let fold = (index < 3).then_some(Fold { index, count: 3 });
            let Some(split) = splitter.split(&rows, 0.2, 0.25, fold) else { return Ok(()) };
            let parts = [&split.training, &split.validation, &split.test];
            for (first, second) in [(0, 1), (0, 2), (1, 2)] {
                prop_assert!(!is_grouped || distinct(parts[first], &groups).is_disjoint(&distinct(parts[second], &groups)));
                prop_assert!(!is_ordered || distinct(parts[first], &times).last() < distinct(parts[second], &times).first());
            }
            let timeline = Timeline::new(&split.training, &times, splitter.groups);
            let has_fold = (0..5).any(|index| timeline.fold(Fold { index, count: 5 }).is_sound());
            prop_assert!(has_fold || !is_ordered);
        }
    }

    #[test]
    fn a_class_that_only_one_group_has_is_trained_on() {
        let rows: Vec<usize> = (0..60).collect();
        let groups: Vec<u32> = (0..60).map(|row| row / 3).collect();
        let targets: Vec<f64> = groups.iter().map(|&group| f64::from(group == 19)).collect();
        let splitter = Splitter {
            groups: Some(&groups),
            times: Some(&groups),
            targets: &targets,
            task: Task::Classification,
            seed: 0,
        };
        assert_eq!(splitter.split(&rows, 0.2, 0.0, None).unwrap().test, (48..57).collect::<Vec<_>>());
    }
}
