//! The run folder as the recorder's sink.

use super::{
    Options,
    actors::Sink,
    replay::explain,
    run::{Run, State},
};
use crate::{
    Result,
    search::{Step, messages::Transcript},
    store::{Folder, Recovery, Snapshot, Writer},
};

pub struct Recording {
    writer: Writer,
    roster: Vec<String>,
}

impl Recording {
    pub fn open(folder: Folder, recovery: Recovery, run: &Run, state: &State, options: &Options) -> Result<Self> {
        let limit = run.scenario().journal.limit.as_u64();
        let writer = Writer::new(folder, recovery, state.coordinator.counts(), limit, options.notify.clone())?;
        Ok(Self { writer, roster: run.manifest.roster.clone() })
    }
}

impl Sink for Recording {
    fn record(&mut self, generations: Vec<(Transcript, Step)>) -> Result<()> {
        match self.writer.record(&generations)? {
            Some((recomputed, mismatch)) => Err(explain(recomputed, mismatch, &self.roster)),
            None => Ok(()),
        }
    }

    fn keeps_snapshots(&self) -> bool {
        true
    }

    fn save(&mut self, snapshot: Snapshot, model: &[u8]) -> Result<()> {
        self.writer.save(snapshot, model)
    }

    fn close(&mut self) -> Result<()> {
        self.writer.sync()
    }
}
