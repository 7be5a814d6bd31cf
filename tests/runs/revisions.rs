//! Runs whose generations this engine would compute differently.

use bohta::{Options, Replay};

use crate::{disks::PowerCut, support::*};

/// A run that crashed in generation 9, with these snapshots, under other arithmetic than [`today`]'s.
fn old_run(changes: &[&str], snapshots: &[u64]) -> Run {
    let (run, _) = Run::of(&drifting(changes, 12), &stopping_at(4, with_drift::<NEVER>()));
    run.resume(&set(&[]), &stopping_at(9, with_drift::<NEVER>())).unwrap();
    run.keep_snapshots(snapshots);
    run.disown();
    run
}

fn today() -> Options {
    with_drift::<0>()
}

/// The old arithmetic up to generation 4, and today's from then on.
fn handed_over() -> Found {
    let [mixed, old, new] = [with_drift::<5>(), with_drift::<NEVER>(), today()]
        .map(|options| found(bohta::train(&drifting(&[], 12), &options)));
    assert!(mixed != old && mixed != new);
    mixed
}

#[test]
fn a_resume_starts_from_the_snapshot_and_records_that_it_did() {
    let run = old_run(&[], &[0, 4]);
    let (options, notices) = noting(today());
    let past = run.journal();
    assert_eq!(found(run.resume(&set(&[]), &options)), handed_over());
    assert_says(notices(), "another engine revision");
    assert_says(notices(), "snapshot of generation 4");
    assert_eq!((run.eras(), &run.journal()[..5]), (vec![0, 4], &past[..5]));
    let verified = Replay::open(&run.root, None, &today()).unwrap().verify().unwrap();
    assert_eq!((verified.first_generation, verified.generations), (5, 12));
}

#[test]
fn a_power_cut_during_the_handover_changes_nothing() {
    let files = old_run(&[], &[0, 4]).files();
    let whole = handed_over();
    for number in 0.. {
        let run = Run::holding(&files);
        let cut = PowerCut::after(number, &run.root);
        let is_done = run.resume(&set(&[]), &Options { disk: cut.disk(), ..today() }).is_ok();
        cut.reboot(number as u64 % 2 * number as u64);
        assert_eq!(found(run.resume(&set(&[]), &today())), whole, "change {number}");
        if is_done {
            return assert!(number > 20);
        }
    }
}

#[test]
fn a_fork_starts_from_the_snapshot_before_its_generation() {
    let run = old_run(&[], &[0, 4, 9]);
    let fork = Run::vacant();
    let (options, notices) = noting(today());
    assert_eq!(found(run.fork_into(&fork, 7, &set(&[]), &options)), handed_over());
    assert_says(notices(), "snapshot of generation 4");
    assert_eq!(fork.eras(), [0, 4]);
}

#[test]
fn a_snapshot_inside_a_thinned_stretch_serves_as_well() {
    let (run, _) = Run::of(&drifting(&["journal.limit=60KB"], 12), &stopping_at(4, with_drift::<NEVER>()));
    run.resume(&set(&[]), &stopping_at(9, with_drift::<NEVER>())).unwrap();
    let saved = run.files()[&numbered("snapshots", 4)].clone();
    run.resume(&set(&[NO_ROOM]), &with_drift::<NEVER>()).unwrap();
    assert!(run.folder().stretch(4).unwrap().is_thinned() && run.folder().stretch(4).unwrap().generations == (0..=9));
    std::fs::write(run.root.join(numbered("snapshots", 4)), saved).unwrap();
    run.keep_snapshots(&[0, 4]);
    run.disown();

    assert_eq!(found(run.fork_into(&Run::vacant(), 4, &set(&[]), &today())), handed_over());
    assert_eq!(found(run.resume(&set(&[]), &today())), handed_over());
}

#[test]
fn what_is_stored_is_read_and_the_rest_is_refused() {
    let run = old_run(&[], &[0, 4, 9]);
    let replay = Replay::open(&run.root, None, &today()).unwrap();
    let before = run.files();
    assert_eq!((run.history().len(), run.journal().len()), (10, 10));
    assert_eq!(replay.population(4).unwrap().ids(), run.journal()[4].survivors);
    assert_eq!(replay.summary(0).unwrap().generations, 0);
    assert_says(replay.summary(6).unwrap_err(), "Use bohta 0.0.1, or look at the snapshot of generation 4.");
    assert_says(replay.verify().unwrap_err(), "Verify it with bohta 0.0.1");
    assert!(run.files() == before);
}

#[test]
fn a_gap_that_only_the_old_engine_could_fill_is_named_and_changes_nothing() {
    let run = old_run(&[], &[0, 4]);
    run.edit(numbered("journal", 0), |bytes| bytes[20] ^= 1);
    let before = run.files();
    let error = run.resume(&set(&[]), &today()).unwrap_err();
    assert_says(&error, "000000000000.bin is damaged at byte 0");
    assert_says(&error, "Use the bohta that made it");
    assert!(run.files() == before);
}
