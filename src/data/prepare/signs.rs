//! Signs that rows depend on each other, although the user has not said so.

use super::sampling::{SuspectedOrder, TABLE_ORDER, number_groups, ranks};
use crate::data::{
    Task,
    learn::{names, survey::amounts_in, target::Answers, trend},
    parse::source::{Quantity, Source},
};

/// So many rows are enough to look at.
const MOST_ROWS: usize = 20_000;
/// Fewer values are likelier to be a category, such as a region.
const FEWEST_SUBJECTS: usize = 8;
/// Pairs of rows count as alike from this likeness, if it is also this many standard errors from none.
const LEAST_LIKENESS: f64 = 0.15;
const LEAST_ERRORS: f64 = 5.0;

/// How alike the targets are in some pairs of rows: 1 if they are equal, and about 0 if they are as any two rows'.
struct Likeness {
    value: f64,
    pairs: usize,
}

impl Likeness {
    /// Of each of `rows` and the next, where `is_pair` holds for the two.
    fn of_neighbours(rows: &[usize], answers: &Answers, is_pair: impl Fn(usize, usize) -> bool) -> Self {
        let pairs = rows.windows(2).filter(|pair| is_pair(pair[0], pair[1]));
        let stride = rows.len().div_ceil(MOST_ROWS).max(1);
        let mut targets: Vec<f64> = pairs.step_by(stride).flatten().map(|&row| answers.values[row]).collect();
        let count = targets.len() as f64;
        let is_number = answers.task() == Task::Regression;
        let usual_distance = if is_number {
            targets = trend::ranks(&targets);
            2.0 * targets.iter().map(|rank| rank * rank).sum::<f64>() / count
        } else {
            let mut shares = vec![0.0; answers.classes()];
            targets.iter().for_each(|&class| shares[class as usize] += 1.0 / count);
            1.0 - shares.iter().map(|share| share * share).sum::<f64>()
        };
        let distance = |&[a, b]: &[f64; 2]| if is_number { (a - b) * (a - b) } else { f64::from(a != b) };
        let pairs = targets.as_chunks().0;
        let mean_distance = pairs.iter().map(distance).sum::<f64>() / pairs.len() as f64;
        let value = if usual_distance > 1e-9 { 1.0 - mean_distance / usual_distance } else { 0.0 };
        Self { value, pairs: pairs.len() }
    }

    fn is_clear(&self) -> bool {
        self.value > LEAST_LIKENESS && self.value * (self.pairs as f64).sqrt() > LEAST_ERRORS
    }
}

/// Whether a column that is no input names subjects with several rows each, whose targets go together.
pub fn marks_subjects(source: &Source, rows: &[usize], answers: &Answers, keep_case: bool) -> bool {
    let is_named_so = names::is_subject(source.name()) || names::is_identifier(source.name());
    // Amounts and dates repeat too, and one that was left out as a leak would go with the target.
    (is_named_so || amounts_in(source, rows).is_none())
        && likeness_within(source, rows, answers, keep_case).is_some_and(|likeness| likeness.is_clear())
}

/// Whether an input names subjects that each have one answer. A network could only learn those by heart.
pub fn names_subjects_with_one_answer(source: &Source, rows: &[usize], answers: &Answers, keep_case: bool) -> bool {
    names::is_subject(source.name())
        && likeness_within(source, rows, answers, keep_case).is_some_and(|found| found.is_clear() && found.value > 0.99)
}

/// Of rows with the same value. Nothing unless there are many values, and a good part of the rows repeat one.
fn likeness_within(source: &Source, rows: &[usize], answers: &Answers, keep_case: bool) -> Option<Likeness> {
    let groups = number_groups(source, keep_case);
    let mut by_group = rows.to_vec();
    by_group.sort_by_key(|&row| groups[row]);
    let sizes: Vec<usize> = by_group.chunk_by(|&a, &b| groups[a] == groups[b]).map(<[_]>::len).collect();
    let repeats = rows.len() - sizes.len();
    let are_subjects =
        sizes.len() >= FEWEST_SUBJECTS && repeats * 10 >= rows.len() && sizes.iter().all(|size| size * 3 <= rows.len());
    are_subjects.then(|| Likeness::of_neighbours(&by_group, answers, |a, b| groups[a] == groups[b]))
}

/// An order in which time may run through the `known` rows, and each row's place in it. That is the first of `dates`
/// along which neighbours are alike, or the table's own order if they are so in that, or else the first of `dates`.
pub fn suspected_order(
    dates: &[Source],
    known: &[usize],
    answers: &Answers,
    groups: Option<&[u32]>,
) -> Option<(SuspectedOrder, Vec<u32>)> {
    // A subject's rows are alike whenever they were taken.
    let are_alike = |order: &[usize]| {
        !is_sorted_by_target(order, answers)
            && Likeness::of_neighbours(order, answers, |a, b| groups.is_none_or(|of| of[a] != of[b])).is_clear()
    };
    let all: Vec<usize> = (0..answers.values.len()).collect();
    let mut first_date = None;
    for source in dates {
        let days: Vec<f64> = source.readable_amounts(Quantity::Date, &all).collect();
        // `--ordered-by` would refuse such a column.
        if known.iter().any(|&row| days[row].is_nan()) {
            continue;
        }
        let times = ranks(&[days]);
        let mut order = known.to_vec();
        order.sort_by_key(|&row| times[row]);
        let found = SuspectedOrder { ordered_by: source.name().into(), are_neighbours_alike: are_alike(&order) };
        if found.are_neighbours_alike {
            return Some((found, times));
        }
        first_date.get_or_insert((found, times));
    }
    if are_alike(known) {
        return Some((
            SuspectedOrder { ordered_by: TABLE_ORDER.into(), are_neighbours_alike: true },
            (0..all.len() as u32).collect(),
        ));
    }
    first_date
}

/// Many a table is, which says nothing of time.
fn is_sorted_by_target(rows: &[usize], answers: &Answers) -> bool {
    let targets = || rows.iter().map(|&row| answers.values[row]);
    match answers.task() {
        Task::Regression => targets().is_sorted() || targets().rev().is_sorted(),
        // Two sorted tables may have been joined.
        Task::Classification => {
            targets().zip(targets().skip(1)).filter(|(a, b)| a != b).count() < 2 * answers.classes()
        }
    }
}
