//! Non-dominated sorting and crowding (thesis §2.1), in n log n since there are two objectives.

use std::cmp::Ordering;

use super::Score;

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

/// The places of the finite scores, front by front, each from low loss to high. Ties keep their order.
pub fn fronts(scores: &[Score]) -> Vec<Vec<usize>> {
    let mut order: Vec<_> = (0..scores.len()).filter(|&place| scores[place].loss.is_finite()).collect();
    order.sort_by(|&a, &b| scores[a].loss.total_cmp(&scores[b].loss).then(scores[a].size.cmp(&scores[b].size)));
    let mut fronts: Vec<Vec<usize>> = Vec::new();
    for place in order {
        // A front's last member is its smallest, so if that does not dominate the newcomer, none does.
        let rank = fronts.partition_point(|front| scores[front[front.len() - 1]].dominates(scores[place]));
        match fronts.get_mut(rank) {
            Some(front) => front.push(place),
            None => fronts.push(vec![place]),
        }
    }
    fronts
}

pub fn standings(scores: &[Score]) -> Vec<Standing> {
    let mut standings = vec![Standing { rank: Standing::FAILED, crowding: 0.0 }; scores.len()];
    for (rank, mut front) in fronts(scores).into_iter().enumerate() {
        let crowding = if front.len() <= 2 { f64::INFINITY } else { 0.0 };
        front.iter().for_each(|&place| standings[place] = Standing { rank, crowding });
        if front.len() > 2 {
            add_crowding(&front, |place| scores[place].loss.into(), &mut standings);
            front.sort_by_key(|&place| scores[place].size);
            add_crowding(&front, |place| scores[place].size.into(), &mut standings);
        }
    }
    standings
}

/// Algorithm 2.2 for one objective, by which `front` is sorted. One that does not vary adds nothing.
fn add_crowding(front: &[usize], value: impl Fn(usize) -> f64, standings: &mut [Standing]) {
    let (first, last) = (front[0], front[front.len() - 1]);
    let span = value(last) - value(first);
    if span > 0.0 {
        (standings[first].crowding, standings[last].crowding) = (f64::INFINITY, f64::INFINITY);
        for three in front.windows(3) {
            standings[three[1]].crowding += (value(three[2]) - value(three[0])) / span;
        }
    }
}
