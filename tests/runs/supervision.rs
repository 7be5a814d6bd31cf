//! Actors that panic.

use std::{
    collections::BTreeSet,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use bohta::{
    Options,
    engine::Seen,
    search::{Scored, StopReason},
};

use crate::support::*;

/// A panic that leaves no message on the terminal.
fn fail() -> ! {
    std::panic::resume_unwind(Box::new("a planted fault"))
}

fn generation_of(seen: &Seen<'_>) -> u64 {
    match seen {
        Seen::Order { order, .. } => order.generation,
        Seen::Answers { job, .. } => job.generation,
        Seen::Brood { generation, .. } => *generation,
    }
}

/// Who handles a message, and a name for each thing in it that no order of arrival changes.
fn contents(seen: &Seen<'_>, roster: &[String]) -> (String, Vec<String>) {
    let breeder = |maker: &u16| format!("the sub-algorithm {}", roster[usize::from(*maker) - 1]);
    let (culprit, things) = match seen {
        Seen::Order { maker, .. } => (breeder(maker), vec!["its order".into()]),
        Seen::Brood { maker, .. } => (breeder(maker), vec!["its brood".into()]),
        Seen::Answers { job, scored } => {
            let name = |answer: &Scored| format!("{:?} {} for {}", job.purpose, answer.candidate.id, job.sender);
            ("an evaluator".into(), scored.iter().map(name).collect())
        }
    };
    (format!("{culprit} failed in generation {}", generation_of(seen)), things)
}

#[test]
fn a_panic_at_any_message_is_redone_with_the_same_result() {
    let plan = tiny(&[], 4);
    let places = Arc::new(Mutex::new(BTreeSet::new()));
    let roster = plan.scenario.portfolio.members.clone();
    let noted = places.clone();
    let note = move |seen: Seen<'_>| {
        let (failure, things) = contents(&seen, &roster);
        noted.lock().unwrap().extend(things.into_iter().map(|thing| (failure.clone(), thing)));
    };
    let (calm, whole) = Run::of(&plan, &tapped(quick(), note));
    let places = places.lock().unwrap();
    assert!(places.len() >= 5 * 6 + 4 * 2 * 3, "each network, order and brood: {places:?}");
    for threads in [1, 3] {
        for place in places.iter() {
            let roster = plan.scenario.portfolio.members.clone();
            let (failure, thing) = place.clone();
            let has_failed = AtomicBool::new(false);
            let (options, notices) = noting(tapped(on(threads), move |seen| {
                let now = contents(&seen, &roster);
                if now.0 == failure && now.1.contains(&thing) && !has_failed.swap(true, SeqCst) {
                    fail()
                }
            }));
            let (run, result) = Run::of(&plan, &options);
            assert_eq!((&result, run.journal()), (&whole, calm.journal()), "{place:?}");
            assert_says(notices(), "is being restarted: a planted fault");
            assert_says(notices(), &place.0);
        }
    }
}

#[test]
fn a_panic_in_every_generation_on_many_threads_loses_nothing() {
    const LAST: u64 = 300;
    let counts: Vec<_> = (0..=LAST).map(|_| AtomicUsize::new(0)).collect();
    let (options, notices) = noting(tapped(on(8), move |seen| {
        let generation = generation_of(&seen) as usize;
        if counts[generation].fetch_add(1, SeqCst) == generation % 10 {
            fail()
        }
    }));
    let plan = tiny(&["population=24"], LAST);
    assert_eq!(found(bohta::train(&plan, &options)), unbroken(&plan));
    assert!(notices().matches("is being restarted").count() as u64 >= LAST);
}

#[test]
fn a_fault_that_repeats_stops_the_run_with_its_cause_and_the_run_resumes() {
    let plan = tiny(&[], 8);
    for (in_evaluator, culprit) in [(true, "an evaluator"), (false, "the sub-algorithm nsde")] {
        let options = tapped(on(2), move |seen| match seen {
            Seen::Answers { job, .. } if in_evaluator && job.generation == 5 => fail(),
            Seen::Order { maker: 2, order } if !in_evaluator && order.generation == 5 => fail(),
            _ => {}
        });
        let run = Run::vacant();
        let error = run.train(&plan, &options).unwrap_err();
        assert_says(&error, &format!("{culprit} failed in generation 5, 3 times over: a planted fault"));
        assert_says(&error, "bohta resume");
        assert_eq!((error.is_input(), run.status().last_generation), (false, 4));
        assert_eq!(run.finish(), unbroken(&plan));
    }
}

#[test]
fn a_panic_and_an_interrupt_as_a_fork_begins_leave_the_parents_state() {
    let (parent, _) = Run::of(&tiny(&[], 9), &quick());
    let changes = set(&["portfolio.members=[omopso, cuckoo]"]);
    let options = quick();
    let cancel = options.cancel.clone();
    let options = tapped(options, move |seen| {
        if generation_of(&seen) == 5 && !cancel.swap(true, SeqCst) {
            fail()
        }
    });
    let fork = Run::vacant();
    let summary = parent.fork_into(&fork, 4, &changes, &options).unwrap().summary;
    assert_eq!((summary.generations, summary.stop_reason), (4, Some(StopReason::Interrupted)));
    assert_eq!(summary.digest, unbroken(&tiny(&[], 4)).digest);
    assert_eq!(fork.finish(), parent.fork(4, &changes).1);
}

#[test]
fn a_panic_in_the_recorder_stops_the_run_and_frees_its_lock() {
    let (run, _) = Run::of(&tiny(&[EAGER], 30), &stopping_at(2, quick()));
    let disk = crate::disks::watched(|change| if change.path().ends_with("model.json") { fail() } else { Ok(()) });
    let error = run.resume(&set(&[]), &Options { disk, ..quick() }).unwrap_err();
    assert_says(error, "the recorder stopped unexpectedly");
    assert_eq!(run.finish(), unbroken(&tiny(&[], 30)));
}
