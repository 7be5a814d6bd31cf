//! Stratified orders of rows, and the split that is cut from one.

use std::collections::BTreeSet;

use rand::{Rng, seq::SliceRandom};

use crate::{
    data::Task,
    random::{self, Stream},
};

/// A numeric target is spread as if each of this many quantile bands were a class.
const BANDS: usize = 16;

/// A fresh order of the rows `0..targets.len()` in which every run of consecutive rows, and so every mini-batch and
/// every prefix, has the classes or the target's quantiles in proportion.
pub fn stratified_order(targets: &[f32], task: Task, stream: &mut Stream) -> Vec<u32> {
    order_by(targets.len(), |row| f64::from(targets[row as usize]), task, stream)
}

/// Some of a table's `rows` in such an order. Their targets are `targets[row]`.
pub(super) fn stratified(rows: &[usize], targets: &[f64], task: Task, seed: u64, purpose: &str) -> Vec<usize> {
    let mut stream = random::stream(seed, 0, 0, purpose);
    let order = order_by(rows.len(), |slot| targets[rows[slot as usize]], task, &mut stream);
    order.into_iter().map(|slot| rows[slot as usize]).collect()
}

fn order_by(count: usize, target: impl Fn(u32) -> f64, task: Task, stream: &mut Stream) -> Vec<u32> {
    // Each row carries its target, since looking that up in a shuffled order would miss the cache.
    let mut rows: Vec<(f64, u32)> = (0..count as u32).map(|row| (target(row), row)).collect();
    rows.shuffle(stream);
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let strata: Vec<&mut [(f64, u32)]> = match task {
        Task::Classification => rows.chunk_by_mut(|a, b| a.0 == b.0).collect(),
        Task::Regression => rows.chunks_mut(count.div_ceil(BANDS).max(1)).collect(),
    };
    // Each stratum's rows stand at even steps along one line, from a random start within the first step.
    // Any stretch of the line then holds each stratum's share to within one row.
    let mut places = Vec::with_capacity(count);
    for stratum in strata {
        if task == Task::Regression {
            stratum.shuffle(stream);
        }
        let start = u64::from(stream.next_u32());
        let size = stratum.len() as u64;
        places.extend(stratum.iter().zip(0u64..).map(|(&(_, row), step)| ((step << 32 | start) / size, row)));
    }
    // The stable sort merges the strata, which are sorted already.
    places.sort();
    places.into_iter().map(|(_, row)| row).collect()
}

/// One of the parts that cross-validation cuts the rows into. `index` counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    pub index: usize,
    pub count: usize,
}

/// Rows of a table. The training rows are in a stratified order, and the others in the table's.
pub struct Split {
    pub training: Vec<usize>,
    pub validation: Vec<usize>,
    pub test: Vec<usize>,
}

impl Split {
    /// Splits `rows`, whose targets are `targets[row]`. The validation share is of the rows that are not for testing.
    /// Nothing if there are too few rows to fill each part that was asked for.
    pub fn new(rows: &[usize], targets: &[f64], task: Task, seed: u64, test: f64, validation: f64) -> Option<Self> {
        let ordered = |rows: &[usize], purpose| stratified(rows, targets, task, seed, purpose);
        let order = ordered(rows, "split");
        // The last row of each class stays for training, however small the class.
        let mut free = order;
        let mut classes = foldhash::HashSet::default();
        free.reverse();
        let is_last = |row: &mut usize| task == Task::Classification && classes.insert(targets[*row].to_bits());
        let mut kept: Vec<usize> = free.extract_if(.., is_last).collect();
        kept.reverse();

        let mut free = free.into_iter().rev();
        let mut take = |fraction: f64, of: usize| {
            let wanted = if fraction > 0.0 { ((of as f64 * fraction).round() as usize).max(1) } else { 0 };
            let mut part: Vec<usize> = free.by_ref().take(wanted).collect();
            part.sort_unstable();
            (wanted == 0 || !part.is_empty()).then_some(part)
        };
        let test = take(test, rows.len())?;
        let validation = take(validation, rows.len() - test.len())?;
        let training = ordered(&free.chain(kept).collect::<Vec<_>>(), "training order");
        (training.len() >= 2).then_some(Self { training, validation, test })
    }

    /// Leaves out the rows that [`Self::new`] would test on for the share `sealed`, and tests on a fold of the others.
    pub fn folded(
        rows: &[usize],
        targets: &[f64],
        task: Task,
        seed: u64,
        sealed: f64,
        validation: f64,
        fold: Fold,
    ) -> Option<Self> {
        let mut known = Self::new(rows, targets, task, seed, sealed, 0.0)?.training;
        let [start, end] =
            [fold.index, fold.index + 1].map(|index| known.len() * index.min(fold.count) / fold.count.max(1));
        let mut test: Vec<usize> = known.drain(start..end).collect();
        if task == Task::Classification {
            // As in a plain split, every class keeps a row for training.
            let mut classes: BTreeSet<u64> = known.iter().map(|&row| targets[row].to_bits()).collect();
            known.extend(test.extract_if(.., |row| classes.insert(targets[*row].to_bits())));
        }
        test.sort_unstable();
        let split = Self::new(&known, targets, task, seed, 0.0, validation)?;
        (!test.is_empty()).then_some(Self { test, ..split })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn classes_of(sizes: &[usize]) -> Vec<f32> {
        sizes.iter().enumerate().flat_map(|(class, &size)| vec![class as f32; size]).collect()
    }

    fn order(targets: &[f32], task: Task, seed: u64) -> Vec<u32> {
        stratified_order(targets, task, &mut random::stream(seed, 0, 0, "test"))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_run_holds_the_classes_in_proportion(sizes in vec(1..80usize, 1..7), length in 1..64usize, seed: u64) {
            let targets = classes_of(&sizes);
            let mut order = order(&targets, Task::Classification, seed);
            for run in order.windows(length) {
                for (class, &size) in sizes.iter().enumerate() {
                    let share = size as f64 / targets.len() as f64;
                    let found = run.iter().filter(|&&row| targets[row as usize] == class as f32).count();
                    let allowed = 1.0 + share * (sizes.len() as f64 - 2.0);
                    prop_assert!((found as f64 - share * length as f64).abs() <= allowed + 1e-9);
                }
            }
            order.sort_unstable();
            prop_assert!(order.into_iter().eq(0..targets.len() as u32));
        }

        #[test]
        fn a_split_uses_each_row_once_and_trains_on_each_class(
            sizes in vec(1..40usize, 2..7), test in 0.0..0.5, validation in 0.0..0.5, seed: u64,
        ) {
            let targets: Vec<f64> = classes_of(&[&sizes[..], &[40]].concat()).into_iter().map(f64::from).collect();
            let rows: Vec<usize> = (0..targets.len()).collect();
            let split = Split::new(&rows, &targets, Task::Classification, seed, test, validation).unwrap();
            prop_assert!((split.test.len() as f64 - test * rows.len() as f64).abs() <= 1.0);
            prop_assert!((0..=sizes.len()).all(|class| split.training.iter().any(|&row| targets[row] == class as f64)));
            let without_validation = Split::new(&rows, &targets, Task::Classification, seed, test, 0.0).unwrap();
            prop_assert_eq!(&split.test, &without_validation.test);
            let mut all = [split.training, split.validation, split.test].concat();
            all.sort_unstable();
            prop_assert_eq!(all, rows);
        }
    }

    #[test]
    fn every_run_spans_the_quantiles() {
        let targets: Vec<f32> = (0..320).map(|row| (row * row) as f32).collect();
        for run in order(&targets, Task::Regression, 3).windows(32) {
            assert!((0..16).all(|band| run.iter().filter(|&&row| row / 20 == band).count() == 2));
        }
    }

    #[test]
    fn the_order_follows_the_stream() {
        let targets = classes_of(&[30, 20]);
        for task in [Task::Classification, Task::Regression] {
            assert_eq!(order(&targets, task, 1), order(&targets, task, 1));
            assert_ne!(order(&targets, task, 1), order(&targets, task, 2));
            assert!(order(&[], task, 1).is_empty());
        }
    }
}
