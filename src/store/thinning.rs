//! Bounded disk use: the oldest segments of the journal shrink to their hashes, and old snapshots thin out.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::{
    Change, Folder,
    folder::{JOURNAL, Numbered, SNAPSHOTS},
    frame::{self, Frames},
    log::Segment,
};
use crate::{Result, codec};

/// Spread evenly, this many leave no gap above 0.2% of a run. More would only slow `status` and `fork`.
const MOST_SNAPSHOTS: usize = 1000;

/// What is left of a thinned segment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Stub {
    pub first: u64,
    pub last: u64,
    /// Of the records alone, so that their grouping into frames does not show. A stretch that a fork
    /// cut short has none, nor has one that was damaged.
    pub hash: Option<u128>,
    bytes: u64,
}

impl Stub {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        frame::append(bytes, |bytes| codec::append(self, bytes));
    }
}

/// The sound start of `thinned.bin`.
pub(super) struct Thinned {
    pub stubs: Vec<Stub>,
    /// Its length in bytes.
    pub sound: usize,
}

impl Thinned {
    /// The first generation that is not thinned.
    pub fn end(&self) -> u64 {
        self.stubs.last().map_or(0, |stub| stub.last.saturating_add(1))
    }
}

impl Folder {
    pub(super) fn thinned_path(&self) -> PathBuf {
        self.path(JOURNAL).join("thinned.bin")
    }

    pub(super) fn has_stubs(&self) -> bool {
        self.directory.has(&self.thinned_path())
    }

    pub(super) fn thinned(&self) -> Result<Thinned> {
        let bytes = self.directory.read_if_present(&self.thinned_path())?.unwrap_or_default();
        let mut frames = Frames::new(&bytes);
        let stubs = frames.by_ref().map_while(|payload| codec::decode(payload).ok()).collect();
        Ok(Thinned { stubs, sound: frames.offset })
    }

    /// The first generation whose messages are not thinned.
    pub fn thinned_end(&self) -> Result<u64> {
        Ok(self.thinned()?.end())
    }

    /// The bytes that the journal would take had none of it been thinned.
    pub(super) fn journal_bytes_written(&self) -> Result<u64> {
        Ok(self.bytes_of(JOURNAL)? + self.thinned()?.stubs.iter().map(|stub| stub.bytes).sum::<u64>())
    }

    /// Shrinks the oldest segments until the rest fit in `room`. Returns whether any did.
    pub(super) fn thin_journal(&self, room: u64) -> Result<bool> {
        let segments = self.journal_log().segments()?;
        let all: u64 = segments.iter().map(Numbered::bytes).sum();
        let mut bytes = all;
        for pair in segments.windows(2) {
            if bytes <= room {
                break;
            }
            bytes = bytes.saturating_sub(pair[0].bytes());
            self.write_stub(&pair[0], pair[1].generation)?;
            self.change(Change::Remove(&pair[0].path))?;
        }
        Ok(bytes < all)
    }

    /// Makes the stubs reach `next`, where the segment after `file` begins.
    fn write_stub(&self, file: &Numbered, next: u64) -> Result<()> {
        let thinned = self.thinned()?;
        let path = self.thinned_path();
        let mut bytes = Vec::new();
        // A crash may have come between writing a segment's stub and removing it.
        if thinned.end() < next {
            let is_sound = |segment: &Segment| thinned.end() == file.generation && segment.batches().1.next == next;
            let hash = Segment::read(file)?.filter(is_sound).map(|segment| {
                let mut hasher = Xxh3::new();
                segment.records().for_each(|record| hasher.update(record));
                hasher.digest128()
            });
            Stub { first: thinned.end(), last: next - 1, hash, bytes: file.bytes() }.append_to(&mut bytes);
            if self.directory.has(&path) {
                self.change(Change::Truncate(&path, thinned.sound as u64))?;
            }
            self.change(Change::Append(&path, &bytes))?;
        }
        self.change(Change::SyncFile(&path))?;
        self.change(Change::SyncFolder(&self.path(JOURNAL)))
    }

    /// Drops the stubs of the generations after `last`.
    pub(super) fn cut_stubs_after(&self, last: u64) -> Result<()> {
        let thinned = self.thinned()?;
        let mut bytes = Vec::new();
        for stub in thinned.stubs.iter().filter(|stub| stub.first <= last) {
            let hash = stub.hash.filter(|_| stub.last <= last);
            Stub { last: stub.last.min(last), hash, ..*stub }.append_to(&mut bytes);
        }
        if thinned.end() > last + 1 { self.replace(&self.thinned_path(), &[&bytes]) } else { Ok(()) }
    }

    /// Drops snapshots until the rest are few and fit in `room`, keeping them evenly spread. The first,
    /// the two newest and the `pinned` stay. Returns whether any went for lack of room.
    pub(super) fn thin_snapshots(&self, room: u64, pinned: &[u64]) -> Result<bool> {
        let mut files = self.numbered(SNAPSHOTS)?;
        let mut bytes = files.iter().map(Numbered::bytes).sum::<u64>();
        let mut lacked_room = false;
        while bytes > room || files.len() > MOST_SNAPSHOTS {
            let free = (1..files.len().saturating_sub(2)).filter(|&place| !pinned.contains(&files[place].generation));
            let Some(place) = free.min_by_key(|place| files[place + 1].generation - files[place - 1].generation) else {
                break;
            };
            lacked_room |= bytes > room;
            bytes = bytes.saturating_sub(files[place].bytes());
            self.change(Change::Remove(&files.remove(place).path))?;
        }
        Ok(lacked_room)
    }
}
