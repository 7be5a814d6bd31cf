//! The same checks for every built-in scenario, present and future.

use std::{
    fs,
    sync::{Arc, LazyLock, Mutex},
};

use bohta::{
    Options, Plan, ReadOptions, Scenario, Table,
    engine::Seen,
    kernel::Isa,
    search::{
        Id, Problem, Setup, StopReason,
        inline::Inline,
        messages::{Exchange, Purpose},
        scenario::BUILT_IN,
    },
};

use crate::{common, support::*};

const LAST: u64 = 9;
static PENGUINS: LazyLock<Table> = LazyLock::new(|| common::table("penguins"));

fn plan(name: &str, changes: &[&str], generations: u64) -> Plan<'static> {
    let mut plan = common::plan(&PENGUINS, name, changes, LAST);
    plan.scenario.fix_horizon();
    Plan { scenario: plan.scenario.clone().limited(until(generations).limits), seed: 7, ..plan }
}

/// Gives `check` each scenario's name, with the folder and the result of an unbroken run.
fn for_each_scenario(check: impl Fn(&str, &Run, &Found)) {
    for (name, _) in BUILT_IN {
        println!("scenario {name}");
        let (run, whole) = Run::of(&plan(name, &[], LAST), &quick());
        assert_eq!(whole.generations, LAST);
        check(name, &run, &whole);
    }
}

#[test]
fn an_interrupted_or_crashed_run_equals_an_unbroken_one() {
    for_each_scenario(|name, unbroken, whole| {
        let (run, first) = Run::of(&plan(name, &[], LAST), &stopping_at(0, quick()));
        assert_eq!(first.generations, 0);
        for (generation, threads) in [(1, 2), (4, 1), (5, 3), (8, 1)] {
            let summary = run.resume(&set(&[]), &stopping_at(generation, on(threads))).unwrap().summary;
            // A generation that takes gradient steps is given up.
            assert!([generation - 1, generation].contains(&summary.generations));
            assert_eq!(summary.stop_reason, Some(StopReason::Interrupted));
        }
        run.keep_snapshots(&[0, 4, 5]);
        assert_eq!(&run.finish(), whole);
        assert_eq!((run.journal(), run.history()), (unbroken.journal(), unbroken.history()));
    });
}

#[test]
fn an_extended_run_equals_a_longer_one_under_the_same_horizon() {
    for_each_scenario(|name, _, whole| {
        let (run, short) = Run::of(&plan(name, &[], 3), &quick());
        assert_ne!(short.digest, whole.digest);
        assert_eq!(found(run.resume(&until(7), &quick())).generations, 7);
        assert_eq!(&found(run.resume(&until(LAST), &quick())), whole);
        assert_eq!(found(run.replay().outcome(3)), short);
    });
}

#[test]
fn snapshots_thinning_and_an_unchanged_fork_change_nothing() {
    for_each_scenario(|name, unbroken, whole| {
        let (run, thinned) = Run::of(&plan(name, &[EAGER, NO_ROOM], LAST), &quick());
        assert_eq!((&thinned, run.folder().thinned_end().unwrap()), (whole, LAST));
        assert_eq!((run.journal(), run.history()), (unbroken.journal(), unbroken.history()));
        assert_eq!(run.replay().verify().unwrap().digest, whole.digest);
        assert_eq!(&run.fork(4, &set(&[])).1, whole);
    });
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Sent {
    Order { maker: u16, budget: usize, parents: Vec<Id> },
    Score { sender: u16, purpose: Purpose, id: Id, score: (u32, u32), trained_rows: u64 },
    Brood { maker: u16, offered: Vec<Id> },
}

/// Each message with its generation.
fn sent(seen: Seen<'_>) -> Vec<(u64, Sent)> {
    match seen {
        Seen::Order { maker, order } => {
            vec![(order.generation, Sent::Order { maker, budget: order.budget, parents: order.parents.ids() })]
        }
        Seen::Brood { maker, generation, brood } => {
            vec![(generation, Sent::Brood { maker, offered: brood.offered.iter().map(|one| one.id).collect() })]
        }
        // A summary's work is done on a copy, whenever a snapshot happens to be due.
        Seen::Answers { job, .. } if job.purpose == Purpose::Finish => Vec::new(),
        Seen::Answers { job, scored } => Vec::from_iter(scored.iter().map(|answer| {
            let id = answer.candidate.id;
            let score = answer.candidate.score;
            let trained_rows = answer.trained_rows;
            let score = (score.loss.to_bits(), score.size);
            (job.generation, Sent::Score { sender: job.sender, purpose: job.purpose, id, score, trained_rows })
        })),
    }
}

#[test]
fn every_message_that_an_actor_sent_is_in_the_journal() {
    for (name, _) in BUILT_IN {
        let heard = Arc::new(Mutex::new(Vec::new()));
        let ear = heard.clone();
        // Students that are up to date leave the finish nothing to train.
        let changes: &[_] = if *name == "auto" { &["horizon.generations=9"] } else { &[] };
        let (run, _) =
            Run::of(&plan(name, changes, LAST), &tapped(on(3), move |seen| ear.lock().unwrap().extend(sent(seen))));

        let mut stored = Vec::new();
        for transcript in run.journal() {
            let mut add = |message| stored.push((transcript.generation, message));
            let parents = transcript.parents_of_orders();
            for allotment in transcript.allotments {
                add(Sent::Order { maker: allotment.maker, budget: allotment.budget, parents: parents.clone() });
                add(Sent::Brood { maker: allotment.maker, offered: allotment.offered });
            }
            // A recipe's whole score is worked out from those of its folds, and is sent by no evaluator.
            let is_sent = |exchange: &Exchange| *name != "auto" || !exchange.purpose.is_counted();
            for exchange in transcript.exchanges.into_iter().filter(is_sent) {
                for entry in exchange.entries {
                    let sender = exchange.sender;
                    let purpose = exchange.purpose;
                    let score = (entry.score.loss.to_bits(), entry.score.size);
                    add(Sent::Score { sender, purpose, id: entry.id, score, trained_rows: entry.trained_rows });
                }
            }
        }
        let mut heard = heard.lock().unwrap();
        heard.sort();
        stored.sort();
        assert_eq!(heard.last().unwrap().0, LAST);
        assert_eq!(*heard, stored, "{name}");
    }
}

#[test]
fn every_thread_count_and_vector_width_gives_one_result() {
    for_each_scenario(|name, _, whole| {
        for threads in [2, 8] {
            assert_eq!(&found(bohta::train(&plan(name, &[], LAST), &on(threads))), whole, "{threads} threads");
        }
        // Without a fused multiply-add, gradient steps take dozens of times as long.
        let plan = plan(name, &[], if name == "auto" { 1 } else { LAST });
        let widest = found(bohta::train(&plan, &quick()));
        for isa in Isa::available().into_iter().skip(1) {
            assert_eq!(found(bohta::train(&plan, &Options { isa, ..on(2) })), widest, "{isa}");
        }
    });
}

#[test]
fn the_actors_do_what_a_plain_loop_does() {
    for_each_scenario(|_, run, _| {
        let manifest = run.folder().manifest().unwrap();
        let Options { registry, isa, .. } = quick();
        let data = run.folder().dataset(&manifest).unwrap();
        let scenario = Scenario::parse(&manifest.last_era().scenario, &[""; 0], &registry).unwrap();
        let problem =
            Arc::new(Problem::new(&scenario, &data.encoding, data.training, data.validation, &Default::default()));
        let setup = Setup {
            seed: manifest.seed,
            scenario,
            problem,
            roster: manifest.roster,
            registry,
            isa,
            helpers: Default::default(),
        };
        let mut inline = Inline::new(Arc::new(setup)).unwrap();
        let (journal, history): (Vec<_>, Vec<_>) = (0..=LAST).map(|_| inline.advance()).unzip();
        assert_eq!((journal, history), (run.journal(), run.history()));
        assert_eq!(inline.coordinator.population().members(), run.replay().population(LAST).unwrap().members());
    });
}

#[test]
fn other_test_rows_change_no_network() {
    let folder = tempfile::tempdir().unwrap();
    let lines: Vec<_> = include_str!("../../datasets/penguins.csv").lines().collect();
    let tests = [&lines[1..30], &lines[140..]].map(|rows| {
        let path = folder.path().join("test.csv");
        fs::write(&path, [&lines[..1], rows].concat().join("\n")).unwrap();
        Table::open(&path, &ReadOptions::default()).unwrap()
    });
    for (name, _) in BUILT_IN {
        let train = |test| bohta::train(&Plan { test: Some(test), ..plan(name, &[], LAST) }, &quick()).unwrap();
        let [one, other] = tests.each_ref().map(train);
        assert_ne!(one.summary.baseline.test_score, other.summary.baseline.test_score);
        assert_eq!(found(Ok(one)), found(Ok(other)), "{name}");
    }
}
