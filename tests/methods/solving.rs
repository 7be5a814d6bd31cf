//! Each method solves a small known problem within a budget.

use bohta::Plan;

use crate::{
    METHODS,
    common::{plan, table},
    quadrants, saddle, summary, test_score,
};

const NETWORK: [&str; 4] =
    ["network.hidden=[6]", "network.activation=tanh", "data.batch=0", "objective.loss=cross-entropy"];
/// The thesis's SGD rate suits tables with more steps in an epoch.
const BRISK_SGD: [&str; 2] = ["sgd.rate=0.05", "sgd.momentum=0.9"];

#[test]
fn each_sub_algorithm_solves_exclusive_or_and_a_saddle() {
    // NSGA-II never makes a small change to a weight, so it gets only halfway up the saddle.
    for (table, goal, nsga2_goal) in [(quadrants(400), 0.85, 0.85), (saddle(400), 0.8, 0.4)] {
        for method in METHODS {
            let changes = [&NETWORK[..], &BRISK_SGD, &["data.scaling=standard", "network.output=linear"]].concat();
            let [first, last] =
                [0, 600].map(|generations| test_score(&summary(&plan(&table, method, &changes, generations))));
            let goal = if method == "nsga2" { nsga2_goal } else { goal };
            assert!(first < goal - 0.2 && last > goal, "{method} went from {first} to {last}");
        }
    }
}

#[test]
fn each_donor_of_nsde_solves_exclusive_or() {
    let table = quadrants(400);
    for donor in ["rand1", "rand2", "best1", "best2", "target-to-best1"] {
        let donor = format!("nsde.donor={donor}");
        let changes = [&NETWORK[..], &[&donor, "nsde.amplification=0.5", "nsde.crossover=0.9"]].concat();
        let score = test_score(&summary(&plan(&table, "nsde", &changes, 1000)));
        assert!(score > 0.85, "{donor}: {score}");
    }
}

/// It fails on some seeds, so the median of five is judged.
#[test]
fn the_published_portfolio_solves_exclusive_or_and_on_mini_batches_wine() {
    for (table, changes) in [(quadrants(400), &["network.width=8", "data.batch=0"][..]), (table("wine"), &[])] {
        let [first, last] = [0, 600].map(|generations| {
            let score = |seed| test_score(&summary(&Plan { seed, ..plan(&table, "bohta", changes, generations) }));
            let mut scores = [0, 1, 2, 3, 4].map(score);
            scores.sort_by(f64::total_cmp);
            scores[2]
        });
        assert!(first < 0.7 && last > 0.8, "{} went from {first} to {last}", table.name());
    }
}
