//! Which of the parents and offspring become the next parents.

use super::{Candidate, Score, population::scores, ranking::standings, scenario::Survival};

/// Keeps `count` of `merged`, which is in order of id. The older of two equals survives.
pub fn select(mut merged: Vec<Candidate>, count: usize, rule: Survival) -> Vec<Candidate> {
    let scores = scores(&merged);
    let order = match rule {
        Survival::Crowding => {
            let (standings, mut order) = (standings(&scores), (0..scores.len()).collect::<Vec<_>>());
            order.sort_by(|&a, &b| standings[a].order(&standings[b]));
            order
        }
        Survival::Spea2 => spea2(&scores, count),
    };
    let mut kept = vec![false; merged.len()];
    order.into_iter().take(count).for_each(|place| kept[place] = true);
    let mut kept = kept.into_iter();
    merged.retain(|_| kept.next() == Some(true));
    merged
}

/// SPEA2's environmental selection (Zitzler, Laumanns and Thiele, 2001), as places from best to worst.
fn spea2(scores: &[Score], count: usize) -> Vec<usize> {
    let (finite, failed): (Vec<_>, Vec<_>) = (0..scores.len()).partition(|&place| scores[place].loss.is_finite());
    let objectives = |place: usize| [f64::from(scores[place].loss), f64::from(scores[place].size)];
    let spans = [0, 1].map(|objective| {
        let values = || finite.iter().map(|&place| objectives(place)[objective]);
        (values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min)).max(f64::MIN_POSITIVE)
    });
    let distance = |a: usize, b: usize| {
        let [loss, size] =
            [0, 1].map(|objective| (objectives(a)[objective] - objectives(b)[objective]) / spans[objective]);
        (loss * loss + size * size).sqrt()
    };
    let distances = |place: usize, among: &[usize]| {
        among.iter().filter(|&&other| other != place).map(|&other| distance(place, other)).collect::<Vec<_>>()
    };

    let strengths: Vec<_> = scores.iter().map(|a| finite.iter().filter(|&&b| a.dominates(scores[b])).count()).collect();
    let raw =
        |b: usize| finite.iter().filter(|&&a| scores[a].dominates(scores[b])).map(|&a| strengths[a]).sum::<usize>();
    let mut front: Vec<_> = finite.iter().copied().filter(|&place| raw(place) == 0).collect();
    if front.len() > count {
        // Drop the member nearest to another, judging ties by the next nearest, and then the youngest.
        let sorted = |mut distances: Vec<f64>| {
            distances.sort_by(f64::total_cmp);
            distances
        };
        let mut neighbours: Vec<_> = front.iter().map(|&place| sorted(distances(place, &front))).collect();
        while front.len() > count {
            let order =
                |&a: &usize, &b: &usize| neighbours[a].partial_cmp(&neighbours[b]).expect("distances are finite");
            let worst = (0..front.len()).rev().min_by(order).expect("the front is larger than the count");
            let gone = front.remove(worst);
            neighbours.remove(worst);
            for (&place, distances) in front.iter().zip(&mut neighbours) {
                distances.remove(distances.partition_point(|&other| other < distance(place, gone)));
            }
        }
        return front;
    }
    let fitness = |place: usize| {
        let (mut distances, k) = (distances(place, &finite), finite.len().isqrt() - 1);
        let kth = if k < distances.len() { *distances.select_nth_unstable_by(k, f64::total_cmp).1 } else { 0.0 };
        raw(place) as f64 + 1.0 / (kth + 2.0)
    };
    let mut order: Vec<_> = finite.iter().map(|&place| (fitness(place), place)).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    order.into_iter().map(|(_, place)| place).chain(failed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(points: &[(f32, u32)], count: usize) -> Vec<usize> {
        let scores: Vec<_> = points.iter().map(|&(loss, size)| Score { loss, size }).collect();
        let mut kept = spea2(&scores, count)[..count].to_vec();
        kept.sort_unstable();
        kept
    }

    #[test]
    fn spea2_thins_a_full_front_where_it_is_densest() {
        assert_eq!(kept(&[(1.0, 0), (0.55, 45), (0.5, 50), (0.48, 52), (0.0, 100)], 4), [0, 1, 3, 4]);
        assert_eq!(kept(&[(1.0, 0), (0.5, 50), (0.5, 50), (0.0, 100)], 3), [0, 1, 3]);
    }

    #[test]
    fn spea2_fills_up_with_the_least_dominated_and_takes_failures_last() {
        let points = [(f32::INFINITY, 0), (0.9, 9), (0.1, 5), (0.5, 1), (0.2, 6)];
        assert_eq!(kept(&points, 3), [2, 3, 4]);
        assert_eq!(kept(&points, 4), [1, 2, 3, 4]);
    }
}
