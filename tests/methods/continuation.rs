//! Stages, re-scoring, and what they save.

use bohta::{
    Plan, Registry,
    search::{
        Evaluator, Request, Stage,
        messages::{Job, Purpose, Subset},
    },
};

use crate::{METHODS, all_methods, common::plan, common::table, saddle, search, search_with, summary, test_score};

fn outline(stages: &[Stage]) -> Vec<(u64, usize)> {
    stages.iter().map(|stage| (stage.first_generation, stage.rows)).collect()
}

#[test]
fn fixed_stages_share_the_horizon_and_an_extended_run_stays_on_the_last() {
    let expected = [("linear", [150, 300, 450, 600]), ("geometric", [253, 338, 450, 600])];
    for (growth, rows) in expected {
        let setting = format!("continuation={{ growth = '{growth}', stages = 4, fraction = 0.25 }}");
        let mut search = search(&saddle(1000), "pso", &[&setting]);
        (0..60).for_each(|_| _ = search.advance());
        assert_eq!(outline(search.coordinator.stages()), [0, 11, 21, 31].into_iter().zip(rows).collect::<Vec<_>>());
    }
}

#[test]
fn the_work_saved_is_what_equation_5_predicts() {
    let table = saddle(1000);
    for method in ["pso", "firefly", "cuckoo"] {
        let run = |stages| summary(&Plan::named(&table, method, &["stop.evaluations=8000", stages]).unwrap());
        let full = run("continuation.stages=1");
        let staged = run("continuation.stages=5");
        let saved = 1.0 - staged.rows_scored as f64 / full.rows_scored as f64;
        let reported = staged.continuation.unwrap();
        assert!(full.continuation.is_none() && (reported.predicted_saving.unwrap() - 0.4).abs() < 1e-12);
        assert!((saved - 0.4).abs() < 0.01 && (reported.measured_saving - saved).abs() < 1e-12, "{method}: {saved}");
    }
}

#[test]
fn mini_batches_are_not_reported_as_saved_work() {
    let staged = summary(&plan(&saddle(1000), "bohta", &["continuation.stages=3"], 30));
    assert_eq!(staged.continuation.unwrap().measured_saving, 0.0);
}

#[test]
fn every_score_in_the_population_is_of_the_current_stage() {
    let portfolio = all_methods();
    let runs = METHODS.map(|method| (method, "portfolio.floor=0")).into_iter().chain([("bohta", &*portfolio)]);
    for (scenario, change) in runs {
        let changes = ["continuation.stages=4", "data.batch=0", change];
        let (mut search, setup) = search_with(Registry::default(), &saddle(300), scenario, &changes);
        let mut evaluator = Evaluator::new(setup);
        for generation in 0..=40 {
            let subset = Subset::leading(search.advance().1.subset_rows as usize);
            let members = search.coordinator.population().members();
            let requests = members.iter().map(|member| Request::new(member.genome.clone(), [])).collect();
            let job = Job {
                generation,
                sender: 0,
                purpose: Purpose::Check,
                rows: subset.job_rows(),
                requests,
                foreseen: Vec::new(),
            };
            let fresh = evaluator.evaluate(&job);
            assert!(
                members.iter().zip(fresh).all(|(member, fresh)| member.score == fresh.candidate.score),
                "{scenario}"
            );
        }
    }
}

#[test]
fn a_new_stage_rescores_what_a_swarm_remembers_and_measures_the_old_one() {
    for method in ["pso", "firefly", "cuckoo"] {
        let mut search = search(&saddle(1000), method, &["continuation.stages=2", "continuation.fraction=0.9"]);
        let rescores = |transcript: bohta::search::messages::Transcript| {
            transcript.exchanges.into_iter().filter(|exchange| exchange.purpose == Purpose::Rescore).collect::<Vec<_>>()
        };
        assert!((0..=20).all(|_| rescores(search.advance().0).is_empty()));
        let before = search.coordinator.population().clone();
        let [parents, remembered] = &rescores(search.advance().0)[..] else { panic!("{method} re-scored nothing") };
        assert_eq!((parents.rows, remembered.rows), (600, 600));
        assert!(remembered.entries.iter().all(|entry| before.find(entry.id).is_none()), "{method} scored one twice");

        let changes =
            before.members().iter().zip(&parents.entries).map(|(old, new)| (old.score.loss - new.score.loss).abs());
        let [first, last] = search.coordinator.stages() else { panic!("two stages") };
        assert_eq!((first.intolerance, last.intolerance), (changes.reduce(f32::max), None));
        assert!(first.flipped_pairs.is_some_and(|share| share > 0.0 && share < 1.0));
    }
}

#[test]
fn the_adaptive_schedule_saves_most_of_the_work_and_loses_little() {
    let table = saddle(8000);
    let run = |growth| summary(&Plan::named(&table, "cma", &["stop.evaluations=12000", growth]).unwrap());
    let full = run("continuation.growth=linear");
    let adaptive = run("continuation.growth=adaptive");
    assert!(5 * adaptive.rows_scored < 2 * full.rows_scored, "{:?}", adaptive.continuation);
    assert!(test_score(&adaptive) > 0.9 && test_score(&adaptive) > test_score(&full) - 0.02);
    assert_eq!(adaptive.continuation.unwrap().stages.last().unwrap().rows, adaptive.training_rows);
}

#[test]
fn the_adaptive_schedule_leaves_an_overfitted_stage_at_once() {
    let changes = ["continuation.growth=adaptive", "network.hidden=[64, 64]", "adam.epochs=100", "adam.l2=0"];
    let stages = summary(&Plan::named(&table("concrete"), "adam", &changes).unwrap()).continuation.unwrap().stages;
    assert!(stages.len() == 2 && stages[1].first_generation <= 3, "{stages:?}");
}
