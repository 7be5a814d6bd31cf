//! Ranks, crowding and hypervolume, against pymoo and against brute force.

use bohta::search::{
    Score,
    hypervolume::{Frame, SizeScale},
    ranking::{Standing, standings},
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde::Deserialize;

const FRAME: Frame = Frame { worst_loss: 1.0, size: SizeScale::Linear { largest: 19 } };

/// One line of what `pymoo_fixtures.py` prints. Infinite crowding is null.
#[derive(Debug, Deserialize)]
struct Fixture {
    points: Vec<(f32, u32)>,
    ranks: Vec<usize>,
    crowding: Vec<Option<f64>>,
    hypervolume: f64,
}

#[test]
fn ranks_crowding_and_hypervolume_match_pymoo() {
    let fixtures: Vec<Fixture> = serde_json::from_str(include_str!("pymoo.json")).unwrap();
    assert_eq!(fixtures.len(), 20);
    for fixture in fixtures {
        let scores: Vec<_> = fixture.points.iter().map(|&(loss, size)| Score { loss, size }).collect();
        for (place, Standing { rank, crowding }) in standings(&scores).into_iter().enumerate() {
            assert_eq!(rank, fixture.ranks[place], "point {place} of {fixture:?}");
            // The thesis sums over the two objectives, where pymoo takes their mean.
            let agrees = match fixture.crowding[place] {
                Some(mean) => (crowding - 2.0 * mean).abs() < 1e-9,
                None => crowding.is_infinite(),
            };
            assert!(agrees, "crowding {crowding} for point {place} of {fixture:?}");
        }
        assert!((FRAME.hypervolume(scores) - fixture.hypervolume).abs() < 1e-9, "{fixture:?}");
    }
}

/// Losses in eighths, of which some are failures.
fn scores() -> impl Strategy<Value = Vec<Score>> {
    let score = |(eighths, size): (u8, u32)| Score {
        loss: if eighths > 9 { f32::INFINITY } else { f32::from(eighths) / 8.0 },
        size,
    };
    vec((0..11_u8, 0..22_u32).prop_map(score), 0..40)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn sorting_matches_peeling_off_the_undominated(scores in scores()) {
        let beats = |a: Score, b: Score| a.loss <= b.loss && a.size <= b.size && a != b;
        let mut ranks = vec![Standing::FAILED; scores.len()];
        for rank in 0..scores.len() {
            let left: Vec<_> = (0..scores.len()).filter(|&place| ranks[place] > rank && scores[place].loss.is_finite()).collect();
            for &place in left.iter().filter(|&&b| left.iter().all(|&a| !beats(scores[a], scores[b]))) {
                ranks[place] = rank;
            }
        }
        prop_assert_eq!(standings(&scores).iter().map(|standing| standing.rank).collect::<Vec<_>>(), ranks);
    }

    #[test]
    fn hypervolume_matches_counting_cells(scores in scores()) {
        let cells = (0..8_u8).flat_map(|eighths| (0..20).map(move |size| (f32::from(eighths) / 8.0, size)));
        let covered = cells.filter(|&(loss, size)| scores.iter().any(|score| score.loss <= loss && score.size <= size));
        prop_assert!((covered.count() as f64 / 160.0 - FRAME.hypervolume(scores.clone())).abs() < 1e-9);
    }
}
