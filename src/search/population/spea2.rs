//! SPEA2's environmental selection (Zitzler, Laumanns and Thiele, 2001). Two objectives let it sort where
//! the paper compares every pair.

use std::cmp::{Ordering, Reverse};

use crate::search::Score;

/// The places of the `count` survivors. Failures come last.
pub fn survivors(scores: &[Score], count: usize) -> Vec<usize> {
    let (mut finite, failed): (Vec<_>, Vec<_>) = (0..scores.len()).partition(|&place| scores[place].loss.is_finite());
    if finite.len() <= count {
        return finite.into_iter().chain(failed).take(count).collect();
    }
    finite.sort_by_key(|&place| scores[place].key());
    let plane = Plane::new(scores, &finite);
    let raw = raw_fitness(scores, &finite);
    let front: Vec<_> = finite.iter().copied().filter(|&place| raw[place] == 0).collect();
    if front.len() > count {
        return plane.thin(front, count);
    }
    // Density is below 1, so it decides only among those whose raw fitness is on the line.
    let all = finite.clone();
    finite.sort_by_key(|&place| (raw[place], place));
    let line = raw[finite[count - 1]];
    let tied = finite.partition_point(|&place| raw[place] < line)..finite.partition_point(|&place| raw[place] <= line);
    finite[tied].sort_by_cached_key(|&place| Reverse(plane.isolation(place, &all).to_bits()));
    finite.truncate(count);
    finite
}

/// For each place, the strengths of all that dominate it. A strength is how many a member dominates.
fn raw_fitness(scores: &[Score], by_loss: &[usize]) -> Vec<usize> {
    let mut sizes: Vec<_> = by_loss.iter().map(|&place| scores[place].size).collect();
    sizes.sort_unstable();
    let rung = |place: usize| sizes.partition_point(|&size| size < scores[place].size);
    let equals = || by_loss.chunk_by(|&a, &b| scores[a] == scores[b]);
    let strengths = sweep(equals().rev(), scores.len(), |place| sizes.len() - 1 - rung(place), |_| 1);
    sweep(equals(), scores.len(), rung, |place| strengths[place])
}

/// For each place, the weights of the earlier groups on its rung or a lower one, summed in a Fenwick tree.
fn sweep<'a>(
    groups: impl Iterator<Item = &'a [usize]>,
    places: usize,
    rung: impl Fn(usize) -> usize,
    weight: impl Fn(usize) -> usize,
) -> Vec<usize> {
    let mut sums = vec![0; places];
    let mut tree = vec![0; places + 1];
    for group in groups {
        let start = Some(rung(group[0]) + 1);
        let added = group.len() * weight(group[0]);
        let below = std::iter::successors(start, |&node| Some(node & (node - 1)).filter(|&node| node > 0));
        let sum = below.map(|node| tree[node]).sum();
        group.iter().for_each(|&place| sums[place] = sum);
        let above = std::iter::successors(start, |&node| Some(node + (1 << node.trailing_zeros())));
        above.take_while(|&node| node <= places).for_each(|node| tree[node] += added);
    }
    sums
}

/// The scores as points, with each objective divided by its range.
struct Plane(Vec<[f64; 2]>);

impl Plane {
    fn new(scores: &[Score], finite: &[usize]) -> Self {
        let point = |score: &Score| [f64::from(score.loss), f64::from(score.size)];
        let spans = [0, 1].map(|axis| {
            let values = || finite.iter().map(|&place| point(&scores[place])[axis]);
            Some(values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)).filter(|&span| span > 0.0)
        });
        Self(scores.iter().map(|score| [0, 1].map(|axis| point(score)[axis] / spans[axis].unwrap_or(1.0))).collect())
    }

    fn squared_distance(&self, a: usize, b: usize) -> f64 {
        let [loss, size] = [0, 1].map(|axis| self.0[a][axis] - self.0[b][axis]);
        loss * loss + size * size
    }

    /// The squared distance to the k-th nearest other, where k is the root of their number.
    fn isolation(&self, place: usize, all: &[usize]) -> f64 {
        let mut distances: Vec<_> = all.iter().map(|&other| self.squared_distance(place, other)).collect();
        *distances.select_nth_unstable_by(all.len().isqrt(), f64::total_cmp).1
    }

    /// Drops the member nearest to another, judging ties by the next nearest, and then the youngest.
    fn thin(&self, mut front: Vec<usize>, count: usize) -> Vec<usize> {
        while front.len() > count {
            let is_youngest_here =
                |&at: &usize| front.get(at + 1).is_none_or(|&next| self.0[next] != self.0[front[at]]);
            let order = |&a: &usize, &b: &usize| {
                let nearer = self.outwards(&front, a).partial_cmp(self.outwards(&front, b));
                nearer.unwrap_or(Ordering::Equal).then(front[b].cmp(&front[a]))
            };
            front.remove((0..front.len()).filter(is_youngest_here).min_by(order).expect("the front is not empty"));
        }
        front
    }

    /// The squared distances from one member of a sorted front to the others. They rise in both directions.
    fn outwards(&self, front: &[usize], at: usize) -> impl Iterator<Item = f64> {
        let distance = move |&other: &usize| self.squared_distance(front[at], other);
        let mut left = front[..at].iter().rev().map(distance).peekable();
        let mut right = front[at + 1..].iter().map(distance).peekable();
        std::iter::from_fn(move || {
            left.next_if(|near| right.peek().is_none_or(|far| near <= far)).or_else(|| right.next())
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn kept(points: &[(f32, u32)], count: usize) -> Vec<usize> {
        let scores: Vec<_> = points.iter().map(|&(loss, size)| Score { loss, size }).collect();
        let mut kept = survivors(&scores, count);
        kept.sort_unstable();
        kept
    }

    /// The paper's definition, pair by pair.
    fn defined(points: &[(f32, u32)], count: usize) -> Vec<usize> {
        let scores: Vec<_> = points.iter().map(|&(loss, size)| Score { loss, size }).collect();
        let all: Vec<_> = (0..scores.len()).collect();
        let plane = Plane::new(&scores, &all);
        let distances = |place: usize, among: &[usize]| {
            let others = among.iter().filter(|&&other| other != place);
            let mut distances: Vec<_> = others.map(|&other| plane.squared_distance(place, other).to_bits()).collect();
            distances.sort_unstable();
            distances
        };
        let strength = |a: &Score| scores.iter().filter(|&&b| a.dominates(b)).count();
        let raw = |b: usize| scores.iter().filter(|a| a.dominates(scores[b])).map(strength).sum::<usize>();
        let mut kept: Vec<_> = all.iter().copied().filter(|&place| raw(place) == 0).collect();
        if kept.len() <= count {
            kept = all.clone();
            kept.sort_by_key(|&place| (raw(place), Reverse(distances(place, &all)[all.len().isqrt() - 1])));
            kept.truncate(count);
        }
        while kept.len() > count {
            kept.remove((0..kept.len()).rev().min_by_key(|&at| distances(kept[at], &kept)).unwrap());
        }
        kept.sort_unstable();
        kept
    }

    #[test]
    fn it_thins_a_full_front_where_it_is_densest() {
        assert_eq!(kept(&[(1.0, 0), (0.55, 45), (0.5, 50), (0.48, 52), (0.0, 100)], 4), [0, 1, 3, 4]);
        assert_eq!(kept(&[(1.0, 0), (0.5, 50), (0.5, 50), (0.0, 100)], 3), [0, 1, 3]);
    }

    #[test]
    fn it_fills_up_with_the_least_dominated_and_takes_failures_last() {
        let points = [(f32::INFINITY, 0), (0.9, 9), (0.1, 5), (0.5, 1), (0.2, 6)];
        assert_eq!(kept(&points, 3), [2, 3, 4]);
        assert_eq!(kept(&points, 4), [1, 2, 3, 4]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

        #[test]
        fn it_keeps_what_the_definition_keeps(drawn in vec((0..9_u32, 0..4_u32), 2..30), scatter in 0..4_u32, share in 0..100_usize) {
            // Points near a falling line make large fronts, and few values make ties.
            let points: Vec<_> = drawn.iter().map(|&(size, off)| ((9 - size + off * scatter) as f32, size)).collect();
            let count = 1 + share * (points.len() - 1) / 100;
            prop_assert_eq!(kept(&points, count), defined(&points, count));
        }
    }
}
