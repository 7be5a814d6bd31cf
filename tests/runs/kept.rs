//! A run folder that an earlier release wrote. It must open for ever, so it is never made anew once
//! its format has been released.

use std::{fs, path::Path};

use bohta::{Choice, Model, Predictions};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::support::*;

/// A thinned start, then a fork in which every sub-algorithm of the time saved its state.
const KEPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runs/kept/format-1");
const FORK: u64 = 8;
const LAST: u64 = 14;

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

        if !disown {
            assert_eq!(run.journal().len() as u64, LAST + 1, "its thinned start is still recomputed");
        }
        // Some of the fork's sub-algorithms are gone, so it goes on without them.
        let longer = found(run.resume(&until(LAST + 4), &quick()));
        let verified = run.replay().verify().unwrap();
        assert_eq!((verified.digest, verified.generations), (longer.digest, LAST + 4));
        assert_eq!(verified.first_generation, LAST + 1);
    }
}
