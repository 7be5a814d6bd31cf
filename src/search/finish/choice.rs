//! The policies that pick the best and the recommended member of a front, which runs from small to large.

use super::{Finalist, losses::excess};
use crate::search::scenario::{ChoiceRule, Policy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Picks {
    pub best: usize,
    pub chosen: usize,
}

pub fn choose(front: &[Finalist], policy: &Policy, constant_loss: f64) -> Picks {
    match policy.choice {
        ChoiceRule::Score => by_score(front),
        ChoiceRule::Loss => by_loss(front, policy.tolerance, constant_loss),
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
fn by_loss(front: &[Finalist], tolerance: f64, constant_loss: f64) -> Picks {
    /// Where the classes all but separate, one row decides the loss, so its last bit does not count.
    const NEGLIGIBLE: f64 = 0.05;
    // How fast the error that users go by, such as the RMSE or 1 − AUC, follows the loss.
    let (power, floor) = match front[0].ensemble.outputs() {
        1 => (0.5, f64::MIN_POSITIVE),
        2 => (2.0, NEGLIGIBLE * constant_loss),
        _ => (1.0, NEGLIGIBLE * constant_loss),
    };
    let cost = |member: &Finalist| {
        power * libm::log(member.verdict.loss + floor) + tolerance * libm::log10(member.ensemble.parameters() as f64)
    };
    let least = |value: &dyn Fn(&Finalist) -> f64| {
        (0..front.len()).min_by(|&a, &b| value(&front[a]).total_cmp(&value(&front[b]))).unwrap_or(0)
    };
    Picks { best: least(&|member| member.verdict.loss), chosen: least(&cost) }
}
