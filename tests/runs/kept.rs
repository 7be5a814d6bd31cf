//! A run folder that an earlier release wrote. It must open for ever, so it is never made anew once
//! its format has been released.

use std::{fs, path::Path};

use bohta::{Choice, Model, Predictions, engine::REVISION};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::support::*;

const KEPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runs/kept/format-1");
const FORK: u64 = 8;
const LAST: u64 = 14;

/// A thinned start, then a fork in which every sub-algorithm of the time saves its state.
fn write_kept() {
    let (parent, _) = Run::of(&tiny(&["population=14", "continuation.stages=2", EAGER, NO_ROOM], 5), &quick());
    parent.resume(&set(&["journal.limit=2GB", "stop.generations=10"]), &quick()).unwrap();
    let members = format!("portfolio.members={:?}", quick().registry.names());
    let changes = [&*members, "portfolio.floor=0", "journal.genomes=true", &format!("stop.generations={LAST}")];
    let (run, _) = parent.fork(FORK, &set(&changes));
    run.keep_snapshots(&[0, FORK, LAST]);
    _ = fs::remove_dir_all(KEPT);
    write_files(&Path::new(KEPT).join("run"), &run.files());
    fs::write(Path::new(KEPT).join("contents.json"), format!("{:#}\n", contents(&run))).unwrap();
}

/// What can be read without recomputing, and so under any engine revision.
fn contents(run: &Run) -> Value {
    let replay = run.replay();
    let model = Model::load(&run.root.join("model.json")).unwrap();
    let Predictions::Classes { labels, .. } = model.predict(&IRIS, Choice::Best).unwrap().0 else { unreachable!() };
    let hash = |text: String| format!("{:016x}", xxh3_64(text.as_bytes()));
    let journal = transcripts(&replay, run.folder().thinned_end().unwrap(), LAST).unwrap();
    let entries = journal.iter().flat_map(|transcript| &transcript.exchanges).flat_map(|exchange| &exchange.entries);
    let scores = entries.map(|entry| {
        let genes = entry.genome.as_ref().map(|genome| genome.genes.as_slice());
        json!([entry.id, entry.lineage, entry.score.loss, entry.score.size, entry.trained_rows, genes]).to_string()
    });
    let steps = run.history().into_iter().map(|step| json!([step.counts.evaluations, step.best_loss]).to_string());
    let ids = |generation| hash(json!(replay.population(generation).unwrap().ids()).to_string());
    json!({
        "digest": run.status().summary.digest,
        "history": hash(steps.collect()),
        "journal": hash(scores.collect()),
        "populations": [ids(0), ids(FORK), ids(LAST)],
        "predictions": hash(labels.concat()),
    })
}

#[test]
fn a_folder_of_format_1_is_opened_replayed_and_resumed() {
    if is_to_rewrite("kept") {
        write_kept();
    }
    let expected: Value = serde_json::from_slice(&fs::read(Path::new(KEPT).join("contents.json")).unwrap()).unwrap();
    // The second pass shows today what the first will do once the revision has gone up.
    for disown in [false, true] {
        let run = Run::holding(&files_in(&Path::new(KEPT).join("run")));
        if disown {
            run.disown();
        }
        let manifest = run.folder().manifest().unwrap();
        assert!(manifest.roster.len() > 3 && run.folder().thinned_end().unwrap() > 0 && run.eras() == [0, FORK]);
        assert_eq!(contents(&run), expected);
        assert_eq!(run.replay().dynamics(3).unwrap().whole.last_generation, LAST);
        assert_eq!(run.finish().digest, expected["digest"]);

        let is_own = manifest.last_era().revision == REVISION;
        if is_own {
            assert_eq!(run.journal().len() as u64, LAST + 1);
            assert_eq!(run.fork(2, &set(&[])).1.digest, expected["digest"]);
        }
        let longer = found(run.resume(&until(LAST + 4), &quick()));
        let verified = run.replay().verify().unwrap();
        assert_eq!((verified.digest, verified.generations), (longer.digest, LAST + 4));
        assert_eq!(verified.first_generation, if is_own { 0 } else { LAST + 1 });
    }
}
