//! Recomputing a run, and naming the first place where it differs from what is stored.

use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{Message, Replay};
use crate::{
    Error, Result, codec,
    engine::{REVISION, run::digest},
    search::{Share, Step, messages::Transcript},
    store::{Checker, Mismatch},
};

const MEND: &str = "Either the folder was altered, or a sub-algorithm depends on more than its state and its streams.";

#[derive(Clone, Debug, Serialize)]
pub struct Verified {
    /// Above 0 if another engine revision made the earlier generations.
    pub first_generation: u64,
    pub generations: u64,
    pub snapshots: usize,
    pub digest: String,
}

impl Replay {
    /// Recomputes all that this engine revision made, and checks the journal, the history and the snapshots.
    pub fn verify(&self) -> Result<Verified> {
        let eras = &self.manifest.eras[..=self.manifest.era_of(self.last)];
        let foreign = eras.iter().rposition(|era| era.revision != REVISION);
        let first = foreign.map_or(0, |foreign| eras.get(foreign + 1).map_or(self.last, |own| own.after + 1));
        let mut state = self.state_before(first, self.last)?;
        if foreign.is_some_and(|foreign| foreign + 1 == eras.len()) {
            let mend = format!("Verify it with bohta {}.", eras[eras.len() - 1].version);
            return Err(Error::input("the run was computed by another engine revision", mend));
        }
        let (first, mut rows) = (state.next_generation(), Vec::new());
        self.history(|step| -> Result<()> {
            rows.push(fingerprint(step));
            Ok(())
        })?;
        let mut checker = Checker::new(&self.folder, first..=self.last)?;
        let mut snapshots = self.folder.snapshot_generations()?;
        snapshots.retain(|generation| (first..=self.last).contains(generation));
        let ends = snapshots.iter().map(|&generation| (generation, true)).chain([(self.last, false)]);
        for (end, has_snapshot) in ends {
            state = self.recompute(state, end, |transcript, step| match checker.check(&transcript)? {
                Some(mismatch) => Err(explain(&transcript, mismatch, &self.manifest.roster)),
                None if rows[transcript.generation as usize] == fingerprint(&step) => Ok(()),
                None => Err(differs(format!("the history's row for generation {}", transcript.generation))),
            })?;
            // A live run may have thinned the snapshot away by now.
            if has_snapshot
                && self.folder.snapshot_bytes(end) > 0
                && digest(&self.run()?.state(Some(&self.folder.snapshot(end)?))?.parts()) != digest(&state.parts())
            {
                return Err(differs(format!("the snapshot of generation {end}")));
            }
        }
        Ok(Verified {
            first_generation: first,
            generations: self.last,
            snapshots: snapshots.len(),
            digest: digest(&state.parts()),
        })
    }
}

/// A fork may lengthen the roster, which adds empty shares to the generations before it.
fn fingerprint(step: &Step) -> u64 {
    let mut step = step.clone();
    while step.shares.pop_if(|share| *share == Share::default()).is_some() {}
    xxh3_64(&codec::encode(&step))
}

fn differs(what: String) -> Error {
    Error::failure(format!("{what} differs from its recomputation"), MEND)
}

pub(in crate::engine) fn explain(recomputed: &Transcript, mismatch: Mismatch, roster: &[String]) -> Error {
    let stored = match mismatch {
        Mismatch::Hash(span) => return differs(format!("the hash of generations {} to {}", span.start(), span.end())),
        Mismatch::Messages(stored) => stored,
    };
    let [stored, again] = [&stored, recomputed].map(|transcript| Message::all_of(transcript, roster));
    let place = stored.iter().zip(&again).take_while(|(stored, again)| stored == again).count();
    let [stored, again] = [stored, again].map(|messages| serde_json::to_value(messages.get(place)).unwrap_or_default());
    let (path, was, is) = first_difference(String::new(), &stored, &again);
    let cause = format!(
        "message {} of generation {} ({} from {} to {}) differs: {path} is {was} in the journal and {is} when recomputed",
        place + 1,
        recomputed.generation,
        stored["type"].as_str().unwrap_or("none"),
        stored["from"].as_str().unwrap_or("nobody"),
        stored["to"].as_str().unwrap_or("nobody"),
    );
    Error::failure(cause, MEND)
}

fn first_difference<'a>(path: String, a: &'a Value, b: &'a Value) -> (String, &'a Value, &'a Value) {
    let inner = match (a, b) {
        (Value::Object(keys), Value::Object(_)) => {
            keys.keys().find(|&key| a[key] != b[key]).map(|key| (format!("{path}.{key}"), &a[key], &b[key]))
        }
        (Value::Array(x), Value::Array(y)) => (0..x.len().max(y.len()))
            .find(|&place| a[place] != b[place])
            .map(|place| (format!("{path}[{place}]"), &a[place], &b[place])),
        _ => None,
    };
    inner.map_or((path.trim_start_matches('.').into(), a, b), |(path, a, b)| first_difference(path, a, b))
}
