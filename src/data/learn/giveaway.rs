//! Spots a column that alone all but decides the target, as one does that was filled in afterwards.

use super::trend::ranks;
use crate::data::Task;

/// This many training rows are looked at.
pub const SAMPLE_ROWS: usize = 1000;
/// Among fewer rows, or fewer outside the commonest class, an honest column can be perfect by chance.
const LEAST_ROWS: usize = 20;

/// `pairs` has a column's value, or its category's code, and the target.
pub fn gives_away(mut pairs: Vec<(f64, f64)>, is_category: bool, task: Task) -> bool {
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    match task {
        Task::Classification => separates(&pairs, is_category),
        Task::Regression => !is_category && ranks_alike(&pairs),
    }
}

/// Whether the column avoids 99% of the mistakes of always answering the commonest class.
fn separates(pairs: &[(f64, f64)], is_category: bool) -> bool {
    let commonest = |pairs: &[(f64, f64)]| {
        let longest = pairs.chunk_by(|a, b| a.1 == b.1).max_by_key(|run| run.len());
        longest.map_or((0.0, 0), |run| (run[0].1, run.len()))
    };
    let mut by_class = pairs.to_vec();
    by_class.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
    let classes = by_class.chunk_by(|a, b| a.1 == b.1).count();
    let hard = pairs.len() - commonest(&by_class).1;
    let answers: Vec<_> = pairs.chunk_by(|a, b| a.0.total_cmp(&b.0).is_eq()).map(commonest).collect();
    let wrong = pairs.len() - answers.iter().map(|(_, right)| right).sum::<usize>();
    // Values that seldom repeat fit any target, unless each class has one stretch of them.
    let stretches = answers.chunk_by(|a, b| a.0 == b.0).count();
    let by_heart = if is_category && answers.len() * 5 <= pairs.len() { 0 } else { stretches.saturating_sub(classes) };
    hard >= LEAST_ROWS && (wrong + by_heart) * 100 <= hard
}

/// Whether Spearman's correlation passes 0.999 in size.
fn ranks_alike(pairs: &[(f64, f64)]) -> bool {
    let (values, targets): (Vec<f64>, Vec<f64>) = pairs.iter().filter(|(value, _)| !value.is_nan()).copied().unzip();
    let a = ranks(&values);
    let b = ranks(&targets);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    a.len() >= LEAST_ROWS && dot(&a, &b).abs() > 0.999 * (dot(&a, &a) * dot(&b, &b)).sqrt()
}
