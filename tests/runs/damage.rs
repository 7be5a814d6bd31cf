//! Files that were cut, altered or lost. Each ends in the unbroken result, or in an error that changes nothing.

use std::{fs, path::Path};

use bohta::store::{frame, unpack_frame};

use crate::support::*;

const LAST: u64 = 5;

/// A run with a frame for each generation and only these snapshots, and the result that it must reach.
fn sample(snapshots: &[u64]) -> (Run, Found) {
    let (run, whole) = Run::of(&tiny(&[EAGER], LAST), &quick());
    run.keep_snapshots(snapshots);
    // Back to the usual timer, which makes thousands of resumes cheap.
    let mut manifest = run.folder().manifest().unwrap();
    manifest.eras[0].scenario = tiny(&[], LAST).scenario.to_table().to_string();
    run.folder().write_manifest(&manifest).unwrap();
    (run, whole)
}

/// Calls `check` with `file` cut at, and then flipped in, every `stride`th byte.
fn at_every_byte(run: &Run, file: &Path, stride: usize, check: impl Fn(usize)) {
    let files = run.files();
    for offset in (0..files[file].len()).step_by(stride) {
        for cuts in [true, false] {
            run.edit(file, |bytes| if cuts { bytes.truncate(offset) } else { bytes[offset] ^= 1 << (offset % 8) });
            check(offset);
            let now = run.files();
            now.keys()
                .filter(|path| !files.contains_key(*path))
                .for_each(|new| fs::remove_file(run.root.join(new)).unwrap());
            write_files(
                &run.root,
                &files.clone().into_iter().filter(|(path, old)| now.get(path) != Some(old)).collect(),
            );
        }
    }
}

/// The larger files have one checksum over many bytes, so a sample is enough on most days.
fn stride() -> usize {
    if std::env::var_os("BOHTA_EVERY_BYTE").is_some() { 1 } else { 37 }
}

fn is_mended_at_every_byte(part: &str, snapshots: &[u64]) {
    let (run, whole) = sample(snapshots);
    let past = (run.journal(), run.history());
    at_every_byte(&run, &numbered(part, 0), 1, |offset| {
        assert_eq!(run.finish(), whole, "byte {offset}");
        assert_eq!((run.journal(), run.history()), past, "byte {offset}");
    });
}

#[test]
fn the_journal_of_a_crashed_run_is_mended_at_every_byte() {
    is_mended_at_every_byte("journal", &[0, 2]);
}

#[test]
fn the_history_of_a_finished_run_is_mended_at_every_byte() {
    is_mended_at_every_byte("history", &[0, 2, LAST]);
}

#[test]
fn a_replay_names_the_frame_that_is_damaged() {
    let (run, _) = sample(&[0, LAST]);
    for part in ["journal", "history"] {
        let file = numbered(part, 0);
        let mut starts = vec![0];
        let bytes = &run.files()[&file];
        let mut frames = frame::Frames::new(bytes);
        while frames.next().is_some() {
            starts.push(frames.offset);
        }
        at_every_byte(&run, &file, 3, |offset| {
            let start = starts.iter().rfind(|&&start| start <= offset).unwrap();
            let error = run.replay().verify().unwrap_err();
            assert_says(error, &format!("{} is damaged at byte {start}:", file.display()));
        });
    }
}

#[test]
fn a_torn_tail_is_cut_and_redone_without_a_word() {
    let (run, whole) = sample(&[0, 2]);
    run.edit(numbered("journal", 0), |bytes| bytes.truncate(bytes.len() - 3));
    assert_eq!(run.replay().verify().unwrap().generations, LAST - 1);
    let (options, notices) = noting(quick());
    assert_eq!(found(run.resume(&set(&[]), &options)), whole);
    assert_eq!(notices(), "");
}

#[test]
fn a_damaged_snapshot_falls_back_to_an_older_one_with_a_notice() {
    let (run, whole) = sample(&[0, 2, 4]);
    let file = numbered("snapshots", 4);
    at_every_byte(&run, &file, stride(), |_| {
        assert_says(run.replay().verify().unwrap_err(), &format!("{} is damaged", file.display()));
        let (options, notices) = noting(quick());
        assert_eq!(found(run.resume(&set(&[]), &options)), whole);
        assert_says(notices(), &format!("{} is damaged at byte", file.display()));
        assert_says(notices(), "Falling back to an older snapshot");
        assert_eq!(run.snapshots(), [0, 2, LAST]);
    });
}

#[test]
fn a_snapshot_under_the_wrong_name_counts_as_damaged() {
    let (run, whole) = sample(&[0, 4]);
    fs::rename(run.root.join(numbered("snapshots", 4)), run.root.join(numbered("snapshots", 1))).unwrap();
    run.edit(numbered("journal", 0), |bytes| bytes.truncate(bytes.len() / 2));
    fs::write(run.root.join("journal/1.bin"), "a user's own file").unwrap();
    assert_eq!(run.finish(), whole);
}

#[test]
fn all_but_the_manifest_and_the_data_can_be_made_again() {
    let (run, whole) = sample(&[0, LAST]);
    let files = run.files();
    for lost in ["journal", "history", "snapshots", "model.json", "scenario.toml"] {
        let left = files.clone().into_iter().filter(|(path, _)| !path.starts_with(lost));
        let run = Run::holding(&left.collect());
        assert_eq!(run.finish(), whole, "{lost}");
        assert_eq!(run.replay().verify().unwrap().digest, whole.digest, "{lost}");
    }
}

#[test]
fn an_altered_model_is_found_and_written_again() {
    let (run, whole) = sample(&[0, LAST]);
    let model = run.files()[Path::new("model.json")].clone();
    at_every_byte(&run, Path::new("model.json"), stride(), |_| {
        assert_says(run.replay().verify().unwrap_err(), "model.json is not the model that the run saved");
        assert_eq!(run.finish(), whole);
        assert_eq!(fs::read(run.root.join("model.json")).unwrap(), model);
    });
}

#[test]
fn damage_that_cannot_be_mended_is_named_and_changes_nothing() {
    let (run, _) = sample(&[0, 2]);
    run.edit(numbered("journal", 0), |bytes| bytes.truncate(bytes.len() - 3));
    for file in ["run.bin", "data.bin"] {
        at_every_byte(&run, Path::new(file), stride(), |offset| {
            let before = run.files();
            let error = run.resume(&set(&[]), &quick()).unwrap_err();
            let named = error.cause().split_once(&format!("{file} is damaged at byte ")).unwrap().1;
            assert!(named.split(':').next().unwrap().parse::<usize>().unwrap() <= offset, "{error}");
            assert!(!error.is_input() && run.files() == before);
        });
    }
}

#[test]
fn the_rows_of_another_run_are_refused() {
    let (run, _) = sample(&[0]);
    let (other, _) = Run::of(&bohta::Plan { seed: 1, ..tiny(&[], 0) }, &quick());
    fs::copy(other.root.join("data.bin"), run.root.join("data.bin")).unwrap();
    assert_says(run.refusal("resume run", 1), "data.bin is damaged at byte 0: it holds the rows of another run");
}

#[test]
fn a_folder_from_a_newer_format_says_so_and_is_left_alone() {
    let (run, _) = sample(&[0]);
    fs::remove_file(run.root.join("bohta.lock")).unwrap();
    run.edit("run.bin", |bytes| {
        bytes.clear();
        frame::append(bytes, |bytes| bytes.extend(b"4000"));
        bytes.extend(b"whatever that format holds");
    });
    let before = run.files();
    for call in ["resume run", "status run", "replay run", "fork run --at 0 --out other"] {
        assert_says(run.refusal(call, 2), "has format 4000, from a newer bohta");
    }
    assert!(run.files() == before && !run.root.join("bohta.lock").exists());
    assert!(!run.home.path().join("other").exists());
}

#[test]
fn a_frame_that_is_nonsense_under_a_sound_checksum_is_an_error() {
    let (run, _) = Run::of(&tiny(&["journal.genomes=true"], 1), &quick());
    let bytes = &run.files()[&numbered("journal", 0)];
    let payload = frame::Frames::new(bytes).last().unwrap();
    assert_eq!(unpack_frame(payload, 1).unwrap(), run.journal()[1..]);
    assert!((0..payload.len()).all(|length| unpack_frame(&payload[..length], 1).is_err()));
    // bincode's mark for an eight-byte number, then a length that no machine could allocate.
    let absurd = [253, 0, 0, 0, 0, 0, 0, 1, 0];
    let refused = (0..payload.len() - 9)
        .filter(|&offset| unpack_frame(&[&payload[..offset], &absurd, &payload[offset + 9..]].concat(), 1).is_err());
    assert!(refused.count() > 100, "only genes and losses can be any bytes");
}
