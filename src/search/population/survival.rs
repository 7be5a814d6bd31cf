//! Which of the parents and offspring become the next parents.

use super::{Candidate, ranking::standings, scores, spea2};
use crate::search::scenario::Survival;

/// Keeps `count` of `merged`, which is in order of id. The older of two equals survives.
pub fn select(mut merged: Vec<Candidate>, count: usize, rule: Survival) -> Vec<Candidate> {
    let scores = scores(&merged);
    let order = match rule {
        Survival::Crowding => {
            let standings = standings(&scores);
            let mut order = (0..scores.len()).collect::<Vec<_>>();
            if count < order.len() {
                order.select_nth_unstable_by(count, |&a, &b| standings[a].order(&standings[b]).then(a.cmp(&b)));
            }
            order
        }
        Survival::Loss => {
            let mut order: Vec<_> = (0..scores.len()).collect();
            order.sort_by_key(|&place| scores[place].key());
            order
        }
        Survival::Spea2 => spea2::survivors(&scores, count),
    };
    let mut kept = vec![false; merged.len()];
    order.into_iter().take(count).for_each(|place| kept[place] = true);
    let mut kept = kept.into_iter();
    merged.retain(|_| kept.next() == Some(true));
    merged
}
