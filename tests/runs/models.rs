//! A run's `model.json` is used only if it is the one that the run saved.

use std::fs;

use bohta::{Options, load_model};

use crate::{common, disks::PowerCut, support::*};

const DAMAGED: &str = "model.json is not the model that the run saved";

/// Changes a digit of the last decimal number, which leaves a sound model with other values.
fn alter_model(run: &Run) {
    run.edit("model.json", |bytes| {
        let digit = bytes.iter().rposition(|&byte| byte == b'.').unwrap() + 1;
        bytes[digit] ^= 1;
    });
}

#[test]
fn an_altered_model_is_refused_until_a_resume_writes_it_again() {
    let (run, whole) = Run::of(&tiny(&[EAGER], 5), &quick());
    let sound = run.printed("predict run iris");
    for has_crashed in [false, true] {
        if has_crashed {
            run.keep_snapshots(&[0, 2]);
        }
        alter_model(&run);
        for call in ["predict run iris", "predict run/model.json iris", "export run --out best.onnx"] {
            assert_says(run.refusal(call, 1), DAMAGED);
        }
        fs::copy(run.root.join("model.json"), run.home.path().join("model.json")).unwrap();
        assert_eq!(run.printed("predict model.json iris").lines().count(), 151);
        assert_eq!(run.finish(), whole);
        assert_eq!(run.printed("predict run iris"), sound);
    }
}

#[test]
fn an_altered_model_is_noticed_in_a_released_run() {
    for name in ["finished", "interrupted"] {
        let run = Run::holding(&files_in(&common::released(name)));
        alter_model(&run);
        assert_says(load_model(&run.root).unwrap_err(), DAMAGED);
    }
}

#[test]
fn a_sound_model_is_used_without_its_snapshots_or_its_checksums() {
    let (run, whole) = Run::of(&tiny(&[], 5), &quick());
    let files = run.files();
    for lost in ["snapshots", "checksums.bin"] {
        let run = Run::holding(&files.clone().into_iter().filter(|(path, _)| !path.starts_with(lost)).collect());
        assert_eq!(load_model(&run.root).unwrap(), whole.model, "{lost}");
    }
    run.edit("checksums.bin", |bytes| bytes[20] ^= 1);
    assert_eq!(load_model(&run.root).unwrap(), whole.model);
}

#[test]
fn no_power_cut_leaves_a_model_that_is_taken_for_damaged() {
    let mut loaded = 0;
    for number in 0..120 {
        let run = Run::vacant();
        for changes in [number, number * 7 % 41] {
            let cut = PowerCut::after(changes, &run.root);
            let options = Options { disk: cut.disk(), ..quick() };
            _ = match run.root.join("run.bin").exists() {
                true => run.resume(&set(&[]), &options),
                false => run.train(&tiny(&[EAGER], 5), &options),
            };
            cut.reboot(number as u64 % 3);
            if run.root.join("model.json").exists() {
                load_model(&run.root).unwrap();
                loaded += 1;
            }
        }
    }
    assert!(loaded > 100);
}

#[test]
fn the_model_of_a_run_that_keeps_saving_is_never_taken_for_damaged() {
    let (run, _) = Run::of(&tiny(&[EAGER], 1), &quick());
    std::thread::scope(|scope| {
        let search = scope.spawn(|| found(run.resume(&until(300), &quick())));
        while !search.is_finished() {
            load_model(&run.root).unwrap();
        }
        assert_eq!(search.join().unwrap().model, load_model(&run.root).unwrap());
    });
}
