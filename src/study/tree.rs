//! C4.5 (Quinlan 1993, with the 1996 charge for thresholds): binary splits by gain ratio, and error-based pruning.

use crate::{
    data::MetaFeatures,
    search::scenario::{Condition, Rule},
};

/// As in the thesis.
const LEAST_IN_LEAF: usize = 4;
/// The normal deviate of C4.5's confidence of 25%.
const DEVIATE: f64 = 0.674_489_75;

pub type Case<'a> = (&'a MetaFeatures, &'a str);

/// One rule for each leaf.
pub fn learn(cases: &[Case<'_>]) -> Vec<Rule> {
    grow(cases, &[]).0
}

/// The classes in alphabetical order, with their counts.
fn tally<'a>(cases: &[Case<'a>]) -> Vec<(&'a str, f64)> {
    let mut classes: Vec<_> = cases.iter().map(|case| case.1).collect();
    classes.sort_unstable();
    classes.chunk_by(PartialEq::eq).map(|group| (group[0], group.len() as f64)).collect()
}

pub fn commonest<'a>(cases: &[Case<'a>]) -> (&'a str, f64) {
    tally(cases).into_iter().min_by(|a, b| b.1.total_cmp(&a.1)).unwrap_or_default()
}

fn entropy(cases: &[Case<'_>]) -> f64 {
    MetaFeatures::entropy(&tally(cases).into_iter().map(|class| class.1).collect::<Vec<_>>())
}

/// The rules under `path`, and the errors to be expected of them.
fn grow(cases: &[Case<'_>], path: &[Condition]) -> (Vec<Rule>, f64) {
    let (leader, right) = commonest(cases);
    let count = cases.len() as f64;
    let leaf = (vec![Rule { conditions: path.to_vec(), leader: leader.into() }], expected_errors(count - right, count));
    let Some(split) = best_split(cases) else { return leaf };
    let [below, above] = [false, true].map(|is_above| {
        let side = Condition { is_above, ..split };
        // A later threshold on the same side of a feature is the tighter one.
        let others = path.iter().filter(|earlier| (earlier.feature, earlier.is_above) != (side.feature, is_above));
        let cases: Vec<_> = cases.iter().copied().filter(|case| side.holds(case.0)).collect();
        grow(&cases, &others.copied().chain([side]).collect::<Vec<_>>())
    });
    if leaf.1 <= below.1 + above.1 + 0.1 { leaf } else { ([below.0, above.0].concat(), below.1 + above.1) }
}

/// The upper confidence limit of a leaf's errors.
fn expected_errors(errors: f64, count: f64) -> f64 {
    if errors == 0.0 {
        return count * (1.0 - libm::pow(0.25, 1.0 / count));
    }
    let seen = errors + 0.5;
    let square = DEVIATE * DEVIATE;
    count * (seen + square / 2.0 + DEVIATE * (seen * (1.0 - seen / count) + square / 4.0).sqrt()) / (count + square)
}

/// The highest gain ratio among the features whose gain is at least the mean.
fn best_split(cases: &[Case<'_>]) -> Option<Condition> {
    let splits: Vec<_> = MetaFeatures::NAMES.into_iter().filter_map(|feature| split_on(feature, cases)).collect();
    let mean_gain = splits.iter().map(|split| split.1).sum::<f64>() / splits.len() as f64;
    let worthy = splits.into_iter().filter(|split| split.1 >= mean_gain - 1e-9);
    worthy.min_by(|a, b| b.2.total_cmp(&a.2)).map(|split| split.0)
}

/// A feature's best threshold, with its gain and its gain ratio.
fn split_on(feature: &'static str, cases: &[Case<'_>]) -> Option<(Condition, f64, f64)> {
    let value = |case: &Case<'_>| case.0.get(feature).unwrap_or(f64::MIN);
    let mut cases = cases.to_vec();
    cases.sort_by(|a, b| value(a).total_cmp(&value(b)));
    let cuts = (LEAST_IN_LEAF..=cases.len().checked_sub(LEAST_IN_LEAF)?)
        .filter(|&cut| value(&cases[cut - 1]) < value(&cases[cut]));
    let count = cases.len() as f64;
    let left =
        |cut| [&cases[..cut], &cases[cut..]].iter().map(|side| side.len() as f64 / count * entropy(side)).sum::<f64>();
    let cuts: Vec<_> = cuts.map(|cut| (cut, left(cut))).collect();
    let &(cut, left) = cuts.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let gain = entropy(&cases) - left - libm::log2(cuts.len() as f64) / count;
    let threshold = roundest(value(&cases[cut - 1]), value(&cases[cut]));
    let ratio = gain / MetaFeatures::entropy(&[cut as f64, count - cut as f64]);
    (gain > 1e-9).then_some((Condition { feature, is_above: false, threshold }, gain, ratio))
}

/// The middle of two values, to as few digits as part them.
fn roundest(low: f64, high: f64) -> f64 {
    let middle = if low == f64::MIN { high - 1.0 } else { low.midpoint(high) };
    let mut rounded = (0..17).filter_map(|digits| format!("{middle:.digits$e}").parse().ok());
    rounded.find(|number| (low..high).contains(number)).unwrap_or(low)
}
