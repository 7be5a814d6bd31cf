//! Limits, locks, and what `status` says of a run in each state.

use std::{
    fs,
    sync::{Barrier, atomic::Ordering::SeqCst},
    time::Duration,
};

use bohta::{
    Changes, Limits, Options, Plan,
    engine::{Condition, Seen},
    search::StopReason,
};

use crate::{disks, support::*};

fn limits(limits: Limits) -> Changes {
    Changes { limits, ..Changes::default() }
}

#[test]
fn a_resume_with_nothing_to_do_writes_nothing() {
    let (run, whole) = Run::of(&tiny(&[], 6), &quick());
    let disk = disks::watched(|change| panic!("{change:?}"));
    let (options, notices) = noting(tapped(Options { disk, ..quick() }, |_| panic!("nothing is computed")));
    for changes in [set(&[]), until(6), until(2), set(&["portfolio.floor=0.15"])] {
        assert_eq!(found(run.resume(&changes, &options)), whole);
    }
    assert_says(notices(), "The run has reached its limit");
}

#[test]
fn a_moved_folder_resumes_without_its_source_table() {
    let run = Run::vacant();
    let source = run.home.path().join("plants.csv");
    fs::write(&source, include_str!("../../datasets/iris.csv")).unwrap();
    let train = "train plants.csv --scenario bohta --set horizon.generations=9";
    let whole = run.json(&format!("{train} --generations 9 --out whole"));
    run.json(&format!("{train} --generations 4 --out before"));
    fs::remove_file(source).unwrap();
    fs::rename(run.home.path().join("before"), &run.root).unwrap();
    let resumed = run.json("resume run --generations 9 --threads 3");
    assert_eq!((&resumed["digest"], &resumed["front"]), (&whole["digest"], &whole["front"]));
    assert_says(run.printed("resume run"), "bohta predict run");
}

#[test]
fn only_limits_and_housekeeping_change_in_a_resume() {
    let (run, _) = Run::of(&tiny(&[], 3), &quick());
    let before = run.files();
    for key in ["portfolio.floor=0.1", "journal.genomes=true", "horizon.generations=5"] {
        let named = key.split('=').next().unwrap();
        assert_says(run.refusal(&format!("resume run --set {key}"), 2), &format!("{named} cannot change"));
    }
    assert_says(run.refusal("resume elsewhere", 2), "elsewhere does not exist");
    assert!(run.files() == before);

    run.resume(&set(&["stop.generations=9", EAGER]), &stopping_at(5, quick())).unwrap();
    assert_eq!(run.finish(), unbroken(&tiny(&[], 9)));
    assert_eq!(run.snapshots(), [0, 3, 4, 5, 6, 7, 8, 9], "the changes are stored");
}

#[test]
fn a_run_that_ended_by_patience_or_evaluations_is_extended() {
    let patient = Limits { patience: Some(1), ..Limits::default() };
    let counted = Limits { evaluations: Some(50), ..Limits::default() };
    for (stop, reason) in [(patient, StopReason::Patience), (counted, StopReason::Evaluations)] {
        let plan = Plan { scenario: tiny(&[], 0).scenario.limited(stop), ..tiny(&[], 0) };
        let (run, first) = Run::of(&plan, &quick());
        assert_eq!(run.status().summary.stop_reason, Some(reason));
        run.keep_snapshots(&[0]);
        assert_eq!(run.finish(), first);
        let longer = first.generations + 5;
        assert_eq!(found(run.resume(&until(longer), &quick())), unbroken(&tiny(&[], longer)));
    }
}

#[test]
fn time_counts_over_all_resumes_and_never_takes_a_run_back() {
    let (run, _) = Run::of(&tiny(&[], 7), &quick());
    run.keep_snapshots(&[0]);
    let time = |seconds| limits(Limits { time: Some(Duration::from_secs_f64(seconds)), ..Limits::default() });
    let spent = run.resume(&time(0.0), &quick()).unwrap().summary;
    assert_eq!((spent.generations, spent.stop_reason), (7, Some(StopReason::Time)));
    assert_eq!(run.resume(&time(spent.seconds / 2.0), &quick()).unwrap().summary, spent);

    let more = run.resume(&time(spent.seconds + 0.02), &quick()).unwrap();
    assert!(more.summary.generations > 7 && more.summary.seconds >= spent.seconds + 0.02);
    let longer = unbroken(&tiny(&[], more.summary.generations));
    assert_eq!(found(Ok(more)), longer);
    assert_eq!(run.fork(3, &set(&[])).1, longer, "a fork stops where the clock stopped its parent");
}

#[test]
fn a_snapshot_is_taken_before_a_generation_that_would_overrun_the_timer() {
    let slow = tapped(quick(), |seen| {
        if let Seen::Order { maker: 1, .. } = seen {
            std::thread::sleep(Duration::from_millis(30));
        }
    });
    assert_eq!(Run::of(&tiny(&["journal.snapshot_every=50ms"], 4), &slow).0.snapshots(), [0, 1, 2, 3, 4]);
}

#[test]
fn status_tells_interrupted_from_crashed_and_finished() {
    let (run, stopped) = Run::of(&tiny(&[], 8), &stopping_at(3, quick()));
    assert_eq!((run.status().state, run.status().summary.digest), (Condition::Interrupted, stopped.digest.clone()));
    let whole = run.finish();
    let status = run.status();
    assert_eq!((status.state, status.summary.digest), (Condition::Finished, whole.digest));
    let bytes: usize = run.files().values().map(Vec::len).sum();
    assert!((bytes * 8 / 10..=bytes).contains(&(status.disk_bytes as usize)) && status.disk_bytes_per_hour > 0);

    run.keep_snapshots(&[0, 3]);
    let status = run.json("status run");
    assert_eq!((&status["state"], &status["last_generation"]), (&"crashed".into(), &8.into()));
    assert!(status["digest"] == stopped.digest && status["stop_reason"].is_null());
    assert_eq!(run.printed("predict run iris").lines().count(), 151);
}

/// Calls `look` while `search` stands still in `generation`.
fn while_live(generation: u64, search: impl FnOnce(&Options) + Send, look: impl FnOnce()) {
    let gate = std::sync::Arc::new(Barrier::new(2));
    let inner = gate.clone();
    let options = tapped(quick(), move |seen| {
        if matches!(seen, Seen::Order { maker: 1, order } if order.generation == generation) {
            inner.wait();
            inner.wait();
        }
    });
    std::thread::scope(|scope| {
        scope.spawn(|| search(&options));
        gate.wait();
        let looked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(look));
        options.cancel.store(looked.is_err(), SeqCst);
        gate.wait();
        looked.unwrap();
    });
}

#[test]
fn a_live_run_is_read_and_forked_but_refuses_a_second_writer() {
    let run = Run::vacant();
    let plan = tiny(&[EAGER], 9);
    let look = || {
        assert_says(run.refusal("resume run", 2), "another bohta is already writing to run");
        assert_says(run.refusal("train iris --scenario bohta --out run", 2), "already holds a run");
        assert_eq!(run.json("status run")["state"], "running");
        assert_eq!(run.printed("predict run iris").lines().count(), 151);
        assert!(run.replay().verify().unwrap().generations >= 4);
        assert_eq!(run.fork(3, &set(&[])).1, unbroken(&plan));
    };
    while_live(6, |options| assert_eq!(found(run.train(&plan, options)), unbroken(&plan)), look);
}
