//! Going on from any generation, with the same settings or with others.

use bohta::{Changes, Options, engine::Seen, store::Change};

use crate::{disks, support::*};

const FLOOR: &str = "portfolio.floor=0.33";
const LONE: &str = "portfolio.members=[nsde]";

#[test]
fn unchanged_settings_give_the_parents_result_from_every_generation() {
    let (parent, whole) = Run::of(&tiny(&[], 8), &stopping_at(4, quick()));
    assert_eq!(whole.generations, 4);
    let whole = parent.finish();
    let before = parent.files();
    for at in 0..=8 {
        for changes in [set(&[]), set(&["portfolio.floor=0.15"])] {
            let (fork, result) = parent.fork(at, &changes);
            assert_eq!((&result, fork.journal()), (&whole, parent.journal()), "at {at}");
        }
    }
    assert!(parent.files() == before, "the parent is only read");
}

#[test]
fn new_settings_hold_from_the_next_generation() {
    let (parent, whole) = Run::of(&tiny(&[], 10), &quick());
    let (fork, result) = parent.fork(4, &set(&[LONE]));
    assert_ne!(result.digest, whole.digest);
    assert_eq!((&fork.journal()[..5], fork.eras()), (&parent.journal()[..5], vec![0, 4]));
    let offspring = |run: &Run| -> Vec<Vec<u32>> {
        run.history()[5..].iter().map(|step| step.shares.iter().map(|share| share.offspring).collect()).collect()
    };
    assert_eq!(offspring(&fork), [[0, 6, 0]; 6]);
    assert_eq!(fork.replay().verify().unwrap().digest, result.digest);
    assert_eq!(offspring(&parent.fork(4, &set(&["portfolio.floor=0.3333333333333"])).0), [[2, 2, 2]; 6]);

    fork.keep_snapshots(&[0]);
    assert_eq!(fork.finish(), result, "a resume passes through the change again");
}

#[test]
fn a_replicate_goes_another_way_and_repeats_itself() {
    let (parent, whole) = Run::of(&tiny(&["data.batch=20"], 12), &quick());
    // In the middle of an epoch, whose order of the rows has been drawn already.
    let fork =
        |seed: u64, out: &str| parent.json(&format!("fork run --at 2 --seed {seed} --out {out}"))["digest"].clone();
    let first = fork(1, "first");
    assert!(first != whole.digest && first != fork(2, "second"));
    assert_eq!(fork(0, "same"), whole.digest);
    assert_eq!(parent.json("replay first --verify")["digest"], first);
    assert_eq!(parent.json("fork first --at 2 --out clone --set portfolio.floor=0.15")["digest"], first);
}

#[test]
fn a_fork_knows_its_parent_its_point_and_its_changes() {
    let (parent, _) = Run::of(&tiny(&[], 6), &quick());
    let origin = |changes| parent.fork(3, &changes).0.folder().manifest().unwrap().origin.unwrap();
    let unchanged = origin(until(5));
    assert_eq!((&*unchanged.parent, unchanged.at, unchanged.changes), ("run", 3, vec![]));
    assert_eq!(origin(set(&["portfolio.floor=0.05"])).changes, ["portfolio.floor=0.05"]);
    assert_eq!(parent.folder().manifest().unwrap().origin, None);
}

#[test]
fn any_sub_algorithm_can_join_or_take_over() {
    let (parent, _) = Run::of(&tiny(&[], 8), &quick());
    for name in quick()
        .registry
        .names()
        .into_iter()
        .filter(|&name| name != "enlarge")
        .collect::<Vec<_>>()
        .into_iter()
        .filter(|&name| name != "nsga2")
    {
        for members in [format!("portfolio.members=[nsga2, {name}]"), format!("portfolio.members=[{name}]")] {
            let (fork, result) = parent.fork(3, &set(&[&members, "portfolio.floor=0.4"]));
            let dynamics = fork.replay().dynamics(8).unwrap();
            let place = dynamics.sub_algorithms.iter().position(|known| known == name).unwrap();
            assert!(dynamics.periods[7].tallies[place].offspring >= 2, "{members}");
            assert_eq!(fork.replay().verify().unwrap().digest, result.digest, "{members}");
        }
    }
}

#[test]
fn a_fork_of_a_fork_follows_or_leaves_its_parents_changes() {
    let (first, whole) = Run::of(&tiny(&[], 12), &quick());
    let (second, changed) = first.fork(6, &set(&["portfolio.members=[nsde, cuckoo]"]));
    for at in [2, 6, 9] {
        assert_eq!(second.fork(at, &set(&[])).1, changed, "at {at}");
    }
    let (third, result) = second.fork(9, &set(&[FLOOR]));
    assert_eq!((third.eras(), third.replay().verify().unwrap().digest), (vec![0, 6, 9], result.digest));

    // Before its parent's own fork, any setting leaves that fork's changes behind.
    assert_eq!(second.fork(2, &set(&["portfolio.floor=0.15"])).1, whole);
    let swarm = set(&["portfolio.members=[nsga2, pso]"]);
    assert_eq!(second.fork(2, &swarm).1, first.fork(2, &swarm).1);
}

#[test]
fn a_fork_that_stops_before_its_parents_changes_stays_there() {
    let second = Run::of(&tiny(&[], 12), &quick()).0.fork(8, &set(&[LONE])).0;
    let (third, short) = second.fork(2, &until(5));
    assert_eq!(short, unbroken(&tiny(&[], 5)));
    assert_eq!(third.finish(), short);
    assert_eq!(found(third.resume(&until(12), &quick())), second.finish());
}

#[test]
fn a_fork_has_a_model_before_its_first_new_generation_ends() {
    let parent = Run::of(&tiny(&[], 4), &quick()).0;
    let fork = Run::vacant();
    let options = tapped(quick(), |seen| {
        if let Seen::Order { .. } = seen {
            std::panic::resume_unwind(Box::new("a planted fault"))
        }
    });
    parent.fork_into(&fork, 4, &until(9), &options).unwrap_err();
    assert_eq!(fork.printed("predict run iris"), parent.printed("predict run iris"));
}

#[test]
fn a_parent_that_is_thinned_while_it_is_copied_gives_the_same_fork() {
    let (parent, _) = Run::of(&tiny(&[EAGER, "journal.limit=60KB"], 40), &quick());
    assert_eq!(parent.folder().thinned_end().unwrap(), 0);
    let root = parent.root.clone();
    let disk = disks::watched(move |change| {
        if matches!(change, Change::Rename(_, to) if to.ends_with(numbered("journal", 0))) {
            bohta::resume(&root, &Changes { limits: until(43).limits, ..set(&[NO_ROOM]) }, &quick()).unwrap();
        }
        Ok(())
    });
    let fork = Run::vacant();
    let result = found(parent.fork_into(&fork, 35, &set(&[]), &Options { disk, ..quick() }));
    assert_eq!(parent.folder().thinned_end().unwrap(), 43);
    assert_eq!((&result, &fork.journal()[..]), (&unbroken(&tiny(&[], 40)), &parent.journal()[..=40]));
}

#[test]
fn what_cannot_change_is_refused_by_name_and_no_folder_is_made() {
    let (run, whole) = Run::of(&tiny(&[], 6), &quick());
    let fixed =
        ["population=8", "network.width=4", "objective.size=parameters", "data.batch=0", "continuation.stages=2"];
    for setting in fixed {
        let refusal = run.refusal(&format!("fork run --at 3 --out other --set {setting}"), 2);
        assert_says(refusal, &format!("{} cannot change", setting.split('=').next().unwrap()));
    }
    for (flags, words) in [
        ("--at 7 --out other", "Pass --at 0 to 6"),
        ("--at 3 --out other --generations 2", "lies before the fork at 3"),
        ("--at 3 --out other --set portfolio.flor=0.1", "flor"),
        ("--at 3 --out other --set portfolio.floor=0.5", "portfolio.floor sums to"),
        ("--at 3 --out run", "already holds a run"),
    ] {
        assert_says(run.refusal(&format!("fork run {flags}"), 2), words);
    }
    assert!(!run.home.path().join("other").exists());
    assert_eq!(run.json("fork run --at 3 --out other")["digest"], whole.digest);
}
