//! Bounded disk use.

use bohta::{Changes, Result};

use crate::support::*;

fn bytes_in(run: &Run, part: &str) -> usize {
    run.files().iter().filter(|(path, _)| path.starts_with(part)).map(|(_, bytes)| bytes.len()).sum()
}

#[test]
fn a_run_stays_within_its_limit_and_says_once_that_it_thins() {
    let (options, notices) = noting(quick());
    let (run, result) = Run::of(&tiny(&[EAGER, "journal.limit=100KB"], 600), &options);
    assert!(bytes_in(&run, "journal") + bytes_in(&run, "snapshots") <= 100_000);
    assert_eq!(notices().matches("nearing journal.limit").count(), 1);

    let snapshots = run.snapshots();
    assert!(snapshots.starts_with(&[0]) && snapshots.ends_with(&[599, 600]) && snapshots.len() > 4);
    let widest = snapshots.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
    assert!(widest <= 3 * 600 / (snapshots.len() as u64 - 2), "{snapshots:?} are evenly spread");

    let (whole, expected) = Run::of(&tiny(&["journal.limit=0"], 600), &quick());
    let thinned_end = run.folder().thinned_end().unwrap();
    assert!(result == expected && thinned_end > 100 && whole.folder().thinned_end().unwrap() == 0);
    assert_eq!(run.history(), whole.history());
    let first = thinned_end - 50;
    let last = thinned_end + 20;
    assert_eq!(transcripts(&run.replay(), first, last), transcripts(&whole.replay(), first, last));
}

#[test]
fn the_snapshot_at_which_an_era_begins_is_never_dropped() {
    let (parent, _) = Run::of(&tiny(&[EAGER, NO_ROOM], 12), &quick());
    assert_eq!(parent.snapshots(), [0, 11, 12]);
    assert_eq!(parent.fork(5, &set(&["portfolio.floor=0"])).0.snapshots(), [0, 5, 11, 12]);
}

#[test]
fn a_reader_gets_every_generation_of_a_journal_that_is_thinned_under_it() {
    let (run, _) = Run::of(&tiny(&[EAGER, "journal.limit=60KB"], 40), &quick());
    let expected = run.journal();
    let mut read = Vec::new();
    let thin_and_keep = |transcript| -> Result<()> {
        if read.len() == 2 {
            assert_eq!(run.folder().thinned_end()?, 0);
            run.resume(&Changes { limits: until(43).limits, ..set(&[NO_ROOM]) }, &quick())?;
        }
        read.push(transcript);
        Ok(())
    };
    run.replay().transcripts(0..=40, thin_and_keep).unwrap();
    assert_eq!((read, run.folder().thinned_end().unwrap()), (expected, 43));
}

#[test]
fn damage_to_an_old_segment_or_its_stub_is_named_and_ends_when_more_is_thinned() {
    let (run, _) = Run::of(&tiny(&[EAGER, NO_ROOM], 4), &quick());
    run.resume(&set(&["journal.limit=60KB", "stop.generations=40"]), &quick()).unwrap();
    let files = run.files();
    for file in ["journal/thinned.bin".into(), numbered("journal", 4)] {
        let run = Run::holding(&files);
        run.edit(&file, |bytes| bytes[60] ^= 1);
        assert_says(run.replay().verify().unwrap_err(), &format!("{} is damaged at byte", file.display()));
        let result = found(run.resume(&set(&[NO_ROOM, "stop.generations=43"]), &quick()));
        assert_eq!(result, unbroken(&tiny(&[], 43)));
        assert_eq!(run.replay().verify().unwrap().digest, result.digest);
    }
}

#[test]
fn the_logs_keep_to_their_budgets_even_with_a_frame_for_each_generation() {
    let (run, _) = Run::of(&crate::common::plan(&IRIS, "bohta", &[EAGER], 30), &quick());
    let evaluations = run.status().summary.evaluations as usize;
    assert!(bytes_in(&run, "journal") <= 16 * evaluations + 200 * 31);
    assert!(bytes_in(&run, "history") <= 120 * 31);
}
