//! Snapshots: the whole state of a search between two generations, behind a header that reads quickly.

use std::{fs::File, io::Read};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Change, Folder,
    folder::{MODEL, Numbered, SNAPSHOTS, append_json, expect_frame, from_json, read, unreadable},
    frame::{self, Frames},
};
use crate::Result;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Header {
    pub generation: u64,
    /// As `--json` prints it.
    pub summary: serde_json::Value,
    /// Of the `model.json` that was written with it.
    pub model_hash: u64,
    /// What the journal and the history had taken by then, before any thinning.
    pub logged_bytes: u64,
}

/// The state of the coordinator or of one sub-algorithm, which alone knows how to read it.
#[derive(Clone, Debug)]
pub struct Part {
    pub name: String,
    pub version: u32,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub header: Header,
    pub parts: Vec<Part>,
}

impl Folder {
    /// From the earliest to the latest.
    pub fn snapshot_generations(&self) -> Result<Vec<u64>> {
        Ok(self.numbered(SNAPSHOTS)?.iter().map(|file| file.generation).collect())
    }

    pub fn snapshot_bytes(&self, generation: u64) -> u64 {
        Numbered { generation, path: self.numbered_path(SNAPSHOTS, generation) }.bytes()
    }

    pub fn snapshot_header(&self, generation: u64) -> Result<Header> {
        let (path, mut bytes) = (self.numbered_path(SNAPSHOTS, generation), Vec::new());
        let mut read_start = || {
            let file = &File::open(&path)?;
            file.take(frame::HEADER as u64).read_to_end(&mut bytes)?;
            file.take(frame::claimed_length(&bytes).unwrap_or(0)).read_to_end(&mut bytes)
        };
        read_start().map_err(|error| unreadable(&path, &error))?;
        expect_frame(&path, &mut Frames::new(&bytes), from_json)
    }

    pub fn snapshot(&self, generation: u64) -> Result<Snapshot> {
        let path = self.numbered_path(SNAPSHOTS, generation);
        let bytes = read(&path)?;
        let frames = &mut Frames::new(&bytes);
        let header = expect_frame(&path, frames, from_json)?;
        let names: Vec<(String, u32)> = expect_frame(&path, frames, from_json)?;
        let part =
            |(name, version)| expect_frame(&path, frames, |bytes| Ok(Part { name, version, bytes: bytes.to_vec() }));
        Ok(Snapshot { header, parts: names.into_iter().map(part).collect::<Result<_>>()? })
    }

    /// The newest of the snapshots up to `last` that `read` accepts. Each that it refuses gets a notice.
    pub fn newest<T>(
        &self,
        last: u64,
        notify: &dyn Fn(&str),
        mut read: impl FnMut(u64) -> Result<T>,
    ) -> Result<Option<T>> {
        for generation in self.snapshot_generations()?.into_iter().rev().filter(|&generation| generation <= last) {
            match read(generation) {
                Ok(sound) => return Ok(Some(sound)),
                Err(error) => notify(&format!("{}. Falling back to an older snapshot.", error.cause())),
            }
        }
        Ok(None)
    }

    pub fn write_snapshot(&self, snapshot: Snapshot) -> Result<()> {
        let mut bytes = Vec::with_capacity(snapshot.parts.iter().map(|part| part.bytes.len()).sum::<usize>() + 65_536);
        append_json(&mut bytes, &snapshot.header);
        append_json(&mut bytes, &snapshot.parts.iter().map(|part| (&part.name, part.version)).collect::<Vec<_>>());
        snapshot.parts.into_iter().for_each(|part| frame::append(&mut bytes, |bytes| bytes.extend(part.bytes)));
        self.replace(&self.numbered_path(SNAPSHOTS, snapshot.header.generation), &bytes)
    }

    pub fn has_model_of(&self, header: &Header) -> bool {
        read(&self.path(MODEL)).is_ok_and(|model| xxh3_64(&model) == header.model_hash)
    }

    /// Drops snapshots until the rest fit in `room`, keeping them evenly spread. The first, the two
    /// newest and the `pinned` stay. Returns whether any went.
    pub(super) fn thin_snapshots(&self, room: u64, pinned: &[u64]) -> Result<bool> {
        let mut files = self.numbered(SNAPSHOTS)?;
        let (mut bytes, count) = (files.iter().map(Numbered::bytes).sum::<u64>(), files.len());
        while bytes > room {
            let free = (1..files.len().saturating_sub(2)).filter(|&place| !pinned.contains(&files[place].generation));
            let Some(place) = free.min_by_key(|place| files[place + 1].generation - files[place - 1].generation) else {
                break;
            };
            bytes = bytes.saturating_sub(files[place].bytes());
            self.change(Change::Remove(&files.remove(place).path))?;
        }
        Ok(files.len() < count)
    }

    /// Gives `to` this run's logs and snapshots up to `last`. It may be the same folder.
    pub fn copy_until(&self, last: u64, to: &Folder) -> Result<()> {
        let in_place = to.root() == self.root();
        for file in self.numbered(SNAPSHOTS)?.iter().rev() {
            match (in_place, file.generation <= last) {
                (true, false) => to.change(Change::Remove(&file.path))?,
                // A live parent may have thinned it away since the listing.
                (false, true) if file.path.exists() => {
                    to.replace(&to.numbered_path(SNAPSHOTS, file.generation), &read(&file.path)?)?
                }
                _ => {}
            }
        }
        self.copy_journal_until(last, to)?;
        self.history_log().copy_until(last, to)
    }
}
