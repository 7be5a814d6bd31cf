//! Snapshots: the whole state of a search between two generations, behind a header that reads quickly.

use std::io::Read;

use serde::{Deserialize, Serialize};

use super::{
    Folder,
    directory::unreadable,
    folder::{SNAPSHOTS, append_json, expect_frame, from_json},
    frame::{self, Frames},
};
use crate::{Result, files::retrying_if_stale};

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

impl Header {
    fn of(generation: u64, payload: &[u8]) -> Result<Self, String> {
        let header: Self = from_json(payload)?;
        if header.generation == generation {
            Ok(header)
        } else {
            Err(format!("it holds generation {}", header.generation))
        }
    }
}

/// The state of the coordinator or of one sub-algorithm, which alone knows how to read it.
#[derive(Clone, Debug, PartialEq)]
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

    /// A live run may have thinned it away since it was listed.
    pub fn has_snapshot(&self, generation: u64) -> bool {
        self.directory.has(&self.numbered_path(SNAPSHOTS, generation))
    }

    pub fn snapshot_bytes(&self, generation: u64) -> u64 {
        self.directory.length(&self.numbered_path(SNAPSHOTS, generation)).unwrap_or(0)
    }

    pub fn snapshot_header(&self, generation: u64) -> Result<Header> {
        let path = self.numbered_path(SNAPSHOTS, generation);
        let mut bytes = Vec::new();
        let read_start = || {
            bytes.clear();
            let file = &self.directory.open(&path)?;
            file.take(frame::HEADER as u64).read_to_end(&mut bytes)?;
            file.take(frame::claimed_length(&bytes).unwrap_or(0)).read_to_end(&mut bytes)
        };
        retrying_if_stale(read_start).map_err(|error| unreadable(&path, &error))?;
        expect_frame(&path, &mut Frames::new(&bytes), |payload| Header::of(generation, payload))
    }

    pub fn snapshot(&self, generation: u64) -> Result<Snapshot> {
        let path = self.numbered_path(SNAPSHOTS, generation);
        let bytes = self.directory.read(&path)?;
        let frames = &mut Frames::new(&bytes);
        let header = expect_frame(&path, frames, |payload| Header::of(generation, payload))?;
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
                Err(_) if !self.has_snapshot(generation) => {}
                Err(error) => notify(&format!("{}. Falling back to an older snapshot.", error.cause())),
            }
        }
        Ok(None)
    }

    pub fn write_snapshot(&self, Snapshot { header, parts }: &Snapshot) -> Result<()> {
        let mut start = Vec::new();
        append_json(&mut start, header);
        append_json(&mut start, &parts.iter().map(|part| (&part.name, part.version)).collect::<Vec<_>>());
        // The parts can be a good share of the program's memory, so they are not copied.
        let headers: Vec<_> = parts.iter().map(|part| frame::header(&part.bytes)).collect();
        let frames = headers.iter().zip(parts).flat_map(|(header, part)| [&header[..], &part.bytes]);
        let pieces: Vec<_> = [&start[..]].into_iter().chain(frames).collect();
        self.replace(&self.numbered_path(SNAPSHOTS, header.generation), &pieces)
    }
}
