//! The one writer of a run: appends generations, checks recomputed ones, saves snapshots, and thins.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::{
    Change, Checker, Folder, Mismatch, Recovery, Snapshot,
    folder::{HISTORY, JOURNAL, SNAPSHOTS},
    history,
    log::Appender,
    packing::{pack, preface},
};
use crate::{
    Result,
    search::{Counts, Step, messages::Transcript},
};

const JOURNAL_SEGMENT_BYTES: u64 = 16 << 20;
const HISTORY_SEGMENT_BYTES: u64 = 1 << 20;

pub struct Writer {
    folder: Folder,
    journal: Appender,
    history: Appender,
    tail: Checker,
    counts: Counts,
    /// The newest snapshot, whose model an older one must not replace.
    reached: u64,
    /// Of the `model.json` on disk, if that is sound.
    model_checksum: Option<u64>,
    /// The bytes that the journal, and also the snapshots, may take, if there is a limit.
    room: Option<u64>,
    pinned: Vec<u64>,
    thinning: bool,
    notify: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Writer {
    /// Takes a locked folder, and cuts off what `recovery` found torn. `counts` are those of its snapshot, and `limit` is 0 for none.
    pub fn new(
        folder: Folder,
        recovery: Recovery,
        counts: Counts,
        limit: u64,
        notify: Arc<dyn Fn(&str) + Send + Sync>,
    ) -> Result<Self> {
        for part in [JOURNAL, HISTORY, SNAPSHOTS] {
            folder.change(Change::CreateFolder(&folder.path(part)))?;
        }
        for &generation in &recovery.damaged_snapshots {
            folder.change(Change::Remove(&folder.numbered_path(SNAPSHOTS, generation)))?;
        }
        let room = (limit > 0).then_some(limit / 2);
        let segment_bytes = JOURNAL_SEGMENT_BYTES.min(room.map_or(u64::MAX, |room| room / 16));
        let journal = folder.journal_log().append_at(recovery.journal, segment_bytes)?;
        let history = folder.history_log().append_at(recovery.history, HISTORY_SEGMENT_BYTES)?;
        let tail = Checker::new(&folder);
        let pinned = folder.manifest()?.eras.iter().map(|era| era.after).collect();
        let reached = recovery.reached.unwrap_or(0);
        let thinning = folder.has_stubs();
        let model_checksum = folder.sound_model_json().ok().map(|json| xxh3_64(&json));
        Ok(Self { folder, journal, history, tail, counts, reached, model_checksum, room, pinned, thinning, notify })
    }

    /// Takes the next generations. One that the journal already has is compared with it, and
    /// returned with the journal's version if the two differ.
    pub fn record<'a>(&mut self, generations: &'a [(Transcript, Step)]) -> Result<Option<(&'a Transcript, Mismatch)>> {
        let (known, new) =
            generations.split_at(generations.partition_point(|(old, _)| old.generation < self.journal.next));
        for (transcript, _) in known {
            if let Some(mismatch) = self.tail.check(transcript)? {
                return Ok(Some((transcript, mismatch)));
            }
        }
        if let Some((first, _)) = new.first() {
            let records: Vec<_> = new.iter().map(|(transcript, _)| pack(transcript)).collect();
            // The segment that was just begun will grow to about a sixteenth of the room.
            if self.journal.append(&preface(first), &records)?
                && let Some(room) = self.room
                && self.folder.thin_journal(room - room / 8)?
            {
                self.note_thinning();
            }
        }
        let mut rows = Vec::new();
        for (_, step) in generations {
            let before = std::mem::replace(&mut self.counts, step.counts);
            rows.extend((step.counts.generations >= self.history.next).then(|| history::pack(step, before)));
        }
        if !rows.is_empty() {
            self.history.append(&[], &rows)?;
        }
        Ok(None)
    }

    pub fn save(&mut self, mut snapshot: Snapshot, model: &[u8]) -> Result<()> {
        self.sync()?;
        if snapshot.header.generation >= self.reached {
            self.model_checksum = Some(self.folder.write_model(model, self.model_checksum)?);
        }
        snapshot.header.model_hash = xxh3_64(model);
        snapshot.header.logged_bytes = self.folder.journal_bytes_written()? + self.folder.bytes_of(HISTORY)?;
        self.folder.write_snapshot(&snapshot)?;
        if let Some(room) = self.room
            && self.folder.thin_snapshots(room, &self.pinned)?
        {
            self.note_thinning();
        }
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        self.journal.sync()?;
        self.history.sync()
    }

    fn note_thinning(&mut self) {
        if !std::mem::replace(&mut self.thinning, true) {
            (self.notify)(
                "The run is nearing journal.limit, so old messages now shrink to their hashes and old snapshots thin out. \
                 Nothing is lost: replay recomputes them.",
            );
        }
    }
}
