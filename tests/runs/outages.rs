//! A full disk or a power cut at every write of a run, of its resume, and of a fork.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use bohta::{Options, Outcome, Plan, Result, engine::Seen, store::Change};

use crate::{
    disks::{self, PowerCut},
    support::*,
};

const LAST: u64 = 5;

/// It rolls and thins its journal and its snapshots, so that every kind of write occurs.
fn busy() -> Plan<'static> {
    tiny(&[EAGER, "journal.limit=700"], LAST)
}

/// What the user would do next: resume, or start again if no run had come into being.
fn go_on(run: &Run, options: &Options, start: impl Fn(&Options) -> Result<Outcome>) -> Result<Outcome> {
    if run.root.join("run.bin").exists() { run.resume(&set(&[]), options) } else { start(options) }
}

/// A crash is no damage, so the run must end as `whole` did without falling back on anything.
fn assert_recovers(run: &Run, whole: &Found, start: impl Fn(&Options) -> Result<Outcome>) {
    let (options, notices) = noting(quick());
    assert_eq!(&found(go_on(run, &options, start)), whole);
    assert!(!notices().contains("damaged"), "{}", notices());
    assert_eq!(run.replay().verify().unwrap().digest, whole.digest);
}

/// Cuts the power at each write in turn, and again during the resume that follows.
fn survives_power_cuts(whole: &Found, start: impl Fn(&Run, &Options) -> Result<Outcome>) {
    for number in 0.. {
        for luck in [0, number as u64 + 1] {
            println!("power cut after {number} changes, with luck {luck}");
            let run = Run::vacant();
            let cut = PowerCut::after(number, &run.root);
            let is_done = start(&run, &Options { disk: cut.disk(), ..quick() }).is_ok();
            cut.reboot(luck);
            if is_done {
                assert!(number > 20);
                assert_eq!(run.status().summary.digest, whole.digest, "a run that has ended is all on disk");
                return;
            }
            let again = PowerCut::after(number * 7 % 41, &run.root);
            _ = go_on(&run, &Options { disk: again.disk(), ..quick() }, |options| start(&run, options));
            again.reboot(luck);
            assert_recovers(&run, whole, |options| start(&run, options));
        }
    }
}

#[test]
fn a_run_survives_a_power_cut_at_every_write_and_another_during_its_resume() {
    survives_power_cuts(&unbroken(&busy()), |run, options| run.train(&busy(), options));
}

#[test]
fn a_fork_survives_the_same() {
    let (parent, _) = Run::of(&busy(), &quick());
    let changes = set(&["portfolio.members=[nsde, pso]"]);
    let whole = parent.fork(2, &changes).1;
    survives_power_cuts(&whole, |run, options| parent.fork_into(run, 2, &changes, options));
}

#[test]
fn a_resume_that_mends_a_gap_survives_a_power_cut_at_every_write() {
    let (run, whole) = Run::of(&tiny(&[EAGER], LAST), &quick());
    run.edit(numbered("journal", 0), |bytes| bytes[300] ^= 1);
    let files = run.files();
    for number in 0.. {
        let run = Run::holding(&files);
        let cut = PowerCut::after(number, &run.root);
        let is_done = run.resume(&set(&[]), &Options { disk: cut.disk(), ..quick() }).is_ok();
        cut.reboot(number as u64 % 3);
        assert_eq!(run.finish(), whole, "change {number}");
        assert_eq!(run.replay().verify().unwrap().digest, whole.digest);
        if is_done {
            return assert!(number > 20);
        }
    }
}

#[test]
fn a_full_disk_at_any_write_stops_the_run_cleanly_and_it_resumes() {
    let whole = unbroken(&busy());
    for number in 0.. {
        let run = Run::vacant();
        let Err(error) = run.train(&busy(), &Options { disk: disks::failing_at(number), ..quick() }) else {
            return assert!(number > 100);
        };
        assert_says(&error, "cannot write ");
        assert_says(&error, if run.root.join("run.bin").exists() { "`bohta resume`" } else { "start the run again" });
        assert!(!error.is_input() && run.files().keys().all(|path| !path.ends_with("unfinished.tmp")));
        assert_recovers(&run, &whole, |options| run.train(&busy(), options));
    }
}

#[test]
fn the_search_waits_for_a_slow_disk() {
    let [reached, lead] = [(); 2].map(|()| Arc::new(AtomicU64::new(0)));
    let searching = reached.clone();
    let most = lead.clone();
    let disk = disks::watched(move |change| {
        if let Change::Rename(_, to) = change
            && let Ok(saved) = to.file_stem().unwrap().to_string_lossy().parse()
        {
            std::thread::sleep(std::time::Duration::from_millis(5));
            most.fetch_max(searching.load(SeqCst).saturating_sub(saved), SeqCst);
        }
        Ok(())
    });
    let options = tapped(Options { disk, ..quick() }, move |seen| {
        if let Seen::Order { order, .. } = seen {
            reached.store(order.generation, SeqCst);
        }
    });
    assert_eq!(Run::of(&tiny(&[EAGER], 40), &options).1.generations, 40);
    assert!(lead.load(SeqCst) <= 1, "two snapshots never wait in memory together");
}
