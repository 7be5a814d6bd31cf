//! Non-dominated sorting and crowding (thesis §2.1), in n log n since there are two objectives.

use std::cmp::Ordering;

use crate::search::Score;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    /// 0 is the front. Non-finite scores have [`Standing::FAILED`].
    pub rank: usize,
    pub crowding: f64,
}

impl Standing {
    pub const FAILED: usize = usize::MAX;

    /// The crowded comparison (eq. 2.2): the better standing is the lesser.
    pub fn order(&self, other: &Self) -> Ordering {
        self.rank.cmp(&other.rank).then(other.crowding.total_cmp(&self.crowding))
    }
}

/// The places of the finite scores with their ranks, front by front, each from low loss to high. Ties keep their order.
fn ranked(scores: &[Score]) -> Vec<(usize, usize)> {
    let finite = scores.iter().enumerate().filter(|(_, score)| score.loss.is_finite());
    let mut order: Vec<_> = finite.map(|(place, score)| u128::from(score.key()) << 64 | place as u128).collect();
    order.sort_unstable();
    let mut lasts: Vec<Score> = Vec::with_capacity(order.len());
    let rank = |key: u128| {
        let place = key as usize;
        let score = scores[key as usize];
        // A front's last member is its smallest, so if that does not dominate the newcomer, none does.
        let rank = match lasts.last() {
            Some(worst) if worst.dominates(score) => lasts.len(),
            _ => lasts.partition_point(|last| last.dominates(score)),
        };
        match lasts.get_mut(rank) {
            Some(last) => *last = score,
            None => lasts.push(score),
        }
        (rank, place)
    };
    let mut ranked: Vec<_> = order.into_iter().map(rank).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked
}

pub fn standings(scores: &[Score]) -> Vec<Standing> {
    let mut standings = vec![Standing { rank: Standing::FAILED, crowding: 0.0 }; scores.len()];
    for front in ranked(scores).chunk_by_mut(|a, b| a.0 == b.0) {
        let crowding = if front.len() <= 2 { f64::INFINITY } else { 0.0 };
        front.iter().for_each(|&(rank, place)| standings[place] = Standing { rank, crowding });
        if front.len() > 2 {
            add_crowding(front, |place| scores[place].loss.into(), &mut standings);
            front.sort_by_key(|&(_, place)| scores[place].size);
            add_crowding(front, |place| scores[place].size.into(), &mut standings);
        }
    }
    standings
}

/// Algorithm 2.2 for one objective, by which `front` is sorted. One that does not vary adds nothing.
fn add_crowding(front: &[(usize, usize)], value: impl Fn(usize) -> f64, standings: &mut [Standing]) {
    let first = front[0].1;
    let last = front[front.len() - 1].1;
    let span = value(last) - value(first);
    if span > 0.0 {
        standings[first].crowding = f64::INFINITY;
        standings[last].crowding = f64::INFINITY;
        for three in front.windows(3) {
            standings[three[1].1].crowding += (value(three[2].1) - value(three[0].1)) / span;
        }
    }
}
