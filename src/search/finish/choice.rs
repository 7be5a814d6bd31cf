//! The policies that pick the best and the recommended member of a front, which runs from small to large.

use super::{Finalist, Verdict, losses::excess};
use crate::search::{
    Metric,
    scenario::{ChoiceRule, Policy},
};

/// Size counts three times as much beyond this many parameters, so that an ensemble must be far better to be chosen.
const SMALL: f64 = 10_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Picks {
    pub best: usize,
    pub chosen: usize,
}

/// The user's `metric` overrules the policy's rule.
pub fn choose(front: &[Finalist], policy: &Policy, metric: Option<Metric>, constant: &Verdict) -> Picks {
    match (metric, policy.choice) {
        (Some(metric), _) => by_metric(front, metric, policy.tolerance, constant),
        (None, ChoiceRule::Score) => by_score(front),
        (None, ChoiceRule::Loss) => by_loss(front, policy.tolerance, constant),
    }
}

/// The best has the highest score, and the recommended one is the smallest that the rows cannot tell from it.
fn by_score(front: &[Finalist]) -> Picks {
    /// On a handful of rows even a large gap is within the noise, and is still not worth the risk.
    const WIDEST_GAP: f64 = 0.02;
    let score = |place: usize| front[place].verdict.score;
    let best = (0..front.len()).rev().max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or(0);
    let will_do = |Finalist { verdict, .. }: &Finalist| {
        let (mean, error) = excess(&verdict.errors, &front[best].verdict.errors);
        score(best) - verdict.score <= WIDEST_GAP && mean <= error
    };
    Picks { best, chosen: front.iter().position(will_do).unwrap_or(best) }
}

/// The best has the lowest loss. The recommended one gives up `tolerance` of its error to be ten times smaller.
fn by_loss(front: &[Finalist], tolerance: f64, constant: &Verdict) -> Picks {
    // How fast the error that users go by, such as the RMSE or 1 − AUC, follows the loss.
    let (power, floor) = match front[0].ensemble.outputs() {
        1 => (0.5, f64::MIN_POSITIVE),
        2 => (2.0, negligible(constant.loss, constant)),
        _ => (1.0, negligible(constant.loss, constant)),
    };
    by_error(front, tolerance, |member| member.verdict.loss, |loss| power * libm::log(loss + floor))
}

/// The same by the error in the user's own measure.
fn by_metric(front: &[Finalist], metric: Metric, tolerance: f64, constant: &Verdict) -> Picks {
    let (power, floor) = match metric {
        // What R² lacks is a squared error.
        Metric::R2 => (0.5, f64::MIN_POSITIVE),
        Metric::Rmse | Metric::Mae => (1.0, f64::MIN_POSITIVE),
        _ => (1.0, negligible(metric.error(constant.score), constant) + f64::MIN_POSITIVE),
    };
    by_error(front, tolerance, |member| member.error(Some(metric)), |error| power * libm::log(error + floor))
}

/// `log_error` takes an `error` to the logarithm of what users feel of it.
fn by_error(
    front: &[Finalist],
    tolerance: f64,
    error: impl Fn(&Finalist) -> f64,
    log_error: impl Fn(f64) -> f64,
) -> Picks {
    let cost = |member: &Finalist| {
        let tenfolds = libm::log10(member.ensemble.parameters() as f64);
        let beyond_small = (tenfolds - libm::log10(SMALL)).max(0.0);
        log_error(error(member)) + tolerance * (tenfolds + 2.0 * beyond_small)
    };
    let least = |value: &dyn Fn(&Finalist) -> f64| {
        (0..front.len()).min_by(|&a, &b| value(&front[a]).total_cmp(&value(&front[b]))).unwrap_or(0)
    };
    Picks { best: least(&error), chosen: least(&cost) }
}

/// Where the classes all but separate, one row decides the error. So a part of the `error` of a `constant` answer does
/// not count: a fixed share of it, and that of some rows.
fn negligible(error: f64, constant: &Verdict) -> f64 {
    const SHARE: f64 = 0.05;
    const ROWS: f64 = 25.0;
    error * (SHARE + ROWS / constant.outputs.ncols() as f64)
}
