//! Recomputing a run, and naming the first place where it differs from what is stored.

use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{Message, Replay};
use crate::{
    Error, Result, codec,
    engine::{changes::Foreign, run::State},
    search::{Contribution, Share, Step, messages::Transcript},
    store::{Checker, Folder, Mismatch},
};

const MEND: &str = "Either the folder was altered, or a sub-algorithm depends on more than its state and its streams, \
                    or the run's GPU does not repeat its own sums.";

#[derive(Clone, Debug, Serialize)]
pub struct Verified {
    /// Above 0 if another revision of the engine or of a method, or a GPU that is not at hand, made the earlier generations.
    pub first_generation: u64,
    pub generations: u64,
    pub snapshots: usize,
    pub digest: String,
}

impl Replay {
    /// Recomputes all that this engine can, and checks the journal, the history and the snapshots.
    pub fn verify(&self) -> Result<Verified> {
        self.run()?;
        let eras = &self.manifest.eras[..=self.manifest.era_of(self.last)];
        let foreign = eras
            .iter()
            .enumerate()
            .rev()
            .find_map(|(place, era)| Some((era.foreign(&self.options.registry)?, eras.get(place + 1))));
        let first = match foreign {
            None => 0,
            Some((_, Some(own))) => own.after + 1,
            Some((Foreign { maker, means }, None)) => {
                return Err(Error::input(
                    format!("the run was computed by {maker}"),
                    format!("Verify it with {means}."),
                ));
            }
        };
        let mut state = self.state_before(first, self.last)?;
        let first = state.next_generation();
        let mut rows = Vec::new();
        // The generations that release 0.1 recorded come first, and have no accounts.
        let mut accounted_from = 0;
        self.history(|step| -> Result<()> {
            rows.push(fingerprint(step));
            accounted_from += u64::from(step.contributions.is_empty());
            Ok(())
        })?;
        let as_recorded = |step: Step| match step.counts.generations < accounted_from {
            true => Step { contributions: Vec::new(), diversity: None, ..step },
            false => step,
        };
        let mut checker = Checker::new(&self.folder);
        let mut snapshots = self.folder.snapshot_generations()?;
        snapshots.retain(|generation| (first..=self.last).contains(generation));
        let ends = snapshots.iter().map(|&generation| (generation, true)).chain([(self.last, false)]);
        for (end, has_snapshot) in ends {
            state = self.recompute(state, end, |transcript, step| match checker.check(&transcript)? {
                Some(mismatch) => Err(explain(&transcript, mismatch, &self.manifest.roster)),
                None if rows[transcript.generation as usize] == fingerprint(&as_recorded(step)) => Ok(()),
                None => Err(differs(format!("the history's row for generation {}", transcript.generation))),
            })?;
            if has_snapshot {
                self.verify_snapshot(end, &state)?;
            }
        }
        self.verify_model()?;
        Ok(Verified {
            first_generation: first,
            generations: self.last,
            snapshots: snapshots.len(),
            digest: state.digest(),
        })
    }

    fn verify_snapshot(&self, generation: u64, state: &State) -> Result<()> {
        let stored = match self.folder.snapshot(generation) {
            Err(_) if !self.folder.has_snapshot(generation) => return Ok(()),
            // Through a state, since an older release may have stored its parts in older layouts.
            snapshot => self.run()?.state(Some(&snapshot?))?,
        };
        match stored.parts() == state.parts() {
            true => Ok(()),
            false => Err(differs(format!("the snapshot of generation {generation}"))),
        }
    }

    /// The model is plain JSON, and the snapshot that a run stopped with has its checksum.
    fn verify_model(&self) -> Result<()> {
        let root = self.folder.root();
        let last = self.last;
        let header = self.folder.snapshot_header(last).ok().filter(|header| !header.summary["stop_reason"].is_null());
        let differs = header.is_some_and(|header| !self.folder.has_model_of(&header));
        if differs && !self.folder.has_writer() && self.folder.last_generation()? == Some(last) {
            let cause = format!("{} is not the model that the run saved", Folder::model_path(root).display());
            return Err(Error::failure(cause, "`bohta resume` writes it again."));
        }
        Ok(())
    }
}

/// A fork may lengthen the roster, which adds empty shares to the generations before it. Times never repeat.
fn fingerprint(step: &Step) -> u64 {
    let mut step = Step { seconds: None, ..step.clone() };
    while step.contributions.pop_if(|own| *own == Contribution::default()).is_some() {}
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
