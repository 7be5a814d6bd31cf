//! Credit, floors and survival, with any number of sub-algorithms.

use bohta::{breeding::*, search::Share};
use serde::{Deserialize, Serialize};

use crate::{METHODS, all_methods, common::plan, quadrants, saddle, search, search_with, summary, test_score};

#[test]
fn a_portfolio_of_all_methods_solves_both_tasks() {
    let changes = [&all_methods(), "portfolio.switching=centred", "network.width=8", "data.batch=0"];
    for table in [quadrants(400), saddle(400)] {
        let mut search = search(&table, "bohta", &changes);
        let mut survivors = [0; METHODS.len()];
        search.advance();
        for _ in 0..30 {
            let shares = search.advance().1.shares;
            assert_eq!(shares.iter().map(|share| share.offspring).sum::<u32>(), 65);
            assert!(shares.iter().all(|share| share.offspring >= 3), "{shares:?}");
            survivors.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share.survivors);
        }
        assert!(survivors.iter().all(|&sum| sum > 0), "{survivors:?}");
        let score = test_score(&summary(&plan(&table, "bohta", &changes, 150)));
        assert!(score > 0.9, "{score}");
    }
}

#[test]
fn the_next_budgets_follow_each_members_share_of_survivors() {
    let mut search = search(&quadrants(400), "bohta", &["portfolio.floor=0", "population=90"]);
    let steps: Vec<_> = (0..12).map(|_| search.advance().1).collect();
    assert!(steps[1].shares.iter().all(|share| share.offspring == 30));
    for pair in steps[1..].windows(2) {
        let merit = |share: &Share| f64::from(share.survivors) / f64::from(share.offspring.max(1));
        let total: f64 = pair[0].shares.iter().map(merit).sum();
        for (before, after) in pair[0].shares.iter().zip(&pair[1].shares) {
            assert!((90.0 * merit(before) / total - f64::from(after.offspring)).abs() < 1.0, "{pair:?}");
        }
    }
}

/// Its offspring survive, and add nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Copier {}

impl SubAlgorithm for Copier {
    const NAME: &'static str = "copier";
    type Settings = Self;

    fn ask(&mut self, _: &Self, turn: &Turn<'_>) -> Vec<Request> {
        let fittest = turn.parents.fittest();
        vec![Request::new(fittest.genome.clone(), [fittest.id]); turn.budget]
    }
}

#[test]
fn hypervolume_credit_pays_for_progress_and_not_for_copies() {
    let copiers_budget = |credit| {
        let changes = ["portfolio={ members = ['cma', 'copier'], floor = 0.1 }", credit];
        let mut search = search_with(Registry::default().with::<Copier>(), &saddle(400), "cma", &changes).0;
        (0..20).map(|_| search.advance().1.shares[1].offspring).collect::<Vec<_>>()
    };
    let by_survivors = copiers_budget("portfolio.credit=survivors");
    let by_volume = copiers_budget("portfolio.credit=hypervolume");
    assert!(by_survivors[2] > 20, "{by_survivors:?}");
    assert!(by_volume[1..].is_sorted_by(|a, b| a >= b) && by_volume[19] == 4, "{by_volume:?}");
}

#[test]
fn both_survival_rules_keep_the_front_and_differ_behind_it() {
    let survivors = ["portfolio.survival=crowding", "portfolio.survival=spea2"].map(|rule| {
        let mut search = search(&quadrants(400), "bohta", &[rule, "data.batch=0"]);
        let volumes: Vec<_> = (0..40).map(|_| search.advance().1.hypervolume).collect();
        assert!(volumes.is_sorted() && volumes[39] > volumes[0] + 0.1, "{rule}: {volumes:?}");
        search.coordinator.population().ids()
    });
    assert!(survivors.iter().all(|ids| ids.len() == 65));
    assert_ne!(survivors[0], survivors[1]);
}
