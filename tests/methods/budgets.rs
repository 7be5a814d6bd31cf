//! A budget in evaluations is spent to the last one, whatever else is going on.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bohta::{Options, Plan, engine::Seen};

use crate::{METHODS, all_methods, quadrants};

const SCHEDULES: [&str; 4] = [
    "continuation={}",
    "continuation={ stages = 4, fraction = 0.3 }",
    "continuation={ growth = 'geometric', stages = 7, fraction = 0.4 }",
    "continuation={ growth = 'adaptive' }",
];

/// Counts what the evaluators really answer, under every schedule and for budgets that end in every part of a
/// generation.
fn assert_exact(scenario: &str, changes: &[&str]) {
    let table = quadrants(1000);
    let answered = Arc::new(AtomicU64::new(0));
    let counter = answered.clone();
    let tap = move |seen: Seen<'_>| match seen {
        Seen::Answers { job, scored } if job.purpose.is_counted() => {
            _ = counter.fetch_add(scored.len() as u64, Relaxed)
        }
        _ => {}
    };
    let options = Options { tap: Some(Arc::new(tap)), threads: 1.try_into().unwrap(), ..Options::default() };
    for schedule in SCHEDULES {
        for batch in ["data.batch=0", "data.batch=128"] {
            for budget in [12, 13, 25, 38].into_iter().chain((300..340).step_by(7)) {
                let limit = format!("stop={{ evaluations = {budget} }}");
                let changes = [&["population=12", schedule, batch, &limit], changes].concat();
                let summary =
                    bohta::train(&Plan::named(&table, scenario, &changes).unwrap(), &options).unwrap().summary;
                assert_eq!(
                    (summary.evaluations, answered.swap(0, Relaxed)),
                    (budget, budget),
                    "{scenario} {changes:?}"
                );
            }
        }
    }
}

#[test]
fn each_method_alone_keeps_its_budget() {
    METHODS.iter().for_each(|method| assert_exact(method, &[]));
}

#[test]
fn portfolios_keep_their_budget() {
    assert_exact("bohta", &[]);
    assert_exact("bohta", &[&all_methods()]);
    assert_exact("pso", &["portfolio.members=[pso,firefly,cuckoo]"]);
    assert_exact("bohta-i", &["refine.most_epochs=1"]);
    assert_exact("bohta-p", &["refine.most_epochs=1"]);
}
