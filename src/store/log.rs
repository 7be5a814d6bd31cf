//! A log of one record for each generation, as the journal and the history both are.
//!
//! It is a folder of segments, each named for its first generation. A frame holds some consecutive
//! records and a preface, which is what a reader needs to decode them without the frames before.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::{
    Change, Folder, damaged,
    folder::Numbered,
    frame::{self, Frames},
};
use crate::{Result, codec};

#[derive(Serialize, Deserialize)]
pub struct Batch<'a> {
    #[serde(borrow)]
    pub preface: &'a Bytes,
    #[serde(borrow)]
    pub records: Vec<&'a Bytes>,
}

impl Batch<'_> {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        frame::append(bytes, |bytes| codec::append(self, bytes));
    }
}

pub struct Segment {
    pub file: Numbered,
    bytes: Vec<u8>,
}

/// A batch, with its first generation and its place in the segment.
pub struct Placed<'a> {
    pub generation: u64,
    pub offset: usize,
    pub batch: Batch<'a>,
}

impl Placed<'_> {
    /// The generation after its last.
    pub fn next(&self) -> u64 {
        self.generation + self.batch.records.len() as u64
    }
}

impl Segment {
    /// Nothing if a live run has removed the file since it was listed.
    pub fn read(file: &Numbered) -> Result<Option<Self>> {
        Ok(file.directory.read_if_present(&file.path)?.map(|bytes| Self { file: file.clone(), bytes }))
    }

    pub fn records(&self) -> impl Iterator<Item = &[u8]> {
        self.batches().0.into_iter().flat_map(|placed| placed.batch.records).map(|record| &**record)
    }

    /// The sound batches, and where they end.
    pub fn batches(&self) -> (Vec<Placed<'_>>, End) {
        let mut frames = Frames::new(&self.bytes);
        let mut batches = Vec::new();
        let mut generation = self.file.generation;
        let mut offset = 0;
        while let Some(Ok(batch)) = frames.next().map(codec::decode::<Batch>) {
            let placed = batches.push_mut(Placed { generation, offset, batch });
            generation = placed.next();
            offset = frames.offset;
        }
        let last = Some((self.file.clone(), offset));
        (batches, End { next: generation, last, torn: offset < self.bytes.len() })
    }

    /// The segment as it would be had the run stopped at `last`.
    fn until(&self, last: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        for Placed { generation, mut batch, .. } in
            self.batches().0.into_iter().filter(|placed| placed.generation <= last)
        {
            batch.records.truncate((last - generation + 1).try_into().unwrap_or(usize::MAX));
            batch.append_to(&mut bytes);
        }
        bytes
    }
}

/// Where the sound part of a log ends.
#[derive(Clone, Debug, Default)]
pub struct End {
    /// The first generation that it lacks.
    pub next: u64,
    /// The last segment and its sound length.
    last: Option<(Numbered, usize)>,
    /// Whether that segment has more bytes.
    pub torn: bool,
}

impl End {
    pub fn at(next: u64) -> Self {
        Self { next, ..Self::default() }
    }
}

#[derive(Clone)]
pub struct Log {
    pub folder: Folder,
    pub part: &'static str,
}

impl Log {
    pub fn segments(&self) -> Result<Vec<Numbered>> {
        self.folder.numbered(self.part)
    }

    /// Follows the log from the segment that holds `generation` for as long as it is sound.
    /// `start` is the first generation that it should have at all.
    pub fn end(&self, start: u64, generation: u64) -> Result<End> {
        let mut segments = self.segments()?;
        segments.retain(|file| file.generation >= start);
        let first = segments.iter().rposition(|file| file.generation <= generation);
        let mut end = End::at(first.map_or(start, |first| segments[first].generation));
        for file in &segments[first.unwrap_or(0)..] {
            let follows = file.generation == end.next && !end.torn;
            let Some(segment) = follows.then(|| Segment::read(file)).transpose()?.flatten() else { break };
            end = segment.batches().1;
        }
        Ok(end)
    }

    /// The error for a log that should go on past `end`.
    pub fn broken_at(&self, end: &End) -> crate::Error {
        let (path, offset) = match &end.last {
            Some((file, length)) => (file.path.clone(), *length),
            None => (self.folder.numbered_path(self.part, end.next), 0),
        };
        damaged(&path, offset, &format!("generation {} is missing or fails its checksum", end.next))
    }

    /// Drops the generations after `last` from the newest segment.
    pub fn shorten(&self, last: u64) -> Result<()> {
        match self.segments()?.last().map(Segment::read).transpose()?.flatten() {
            Some(segment) => self.folder.replace(&segment.file.path, &[&segment.until(last)]),
            None => Ok(()),
        }
    }

    /// Cuts off whatever follows `end`, and carries on from there.
    pub fn append_at(self, end: End, segment_bytes: u64) -> Result<Appender> {
        let kept = |file: &Numbered| {
            end.last.as_ref().map_or(file.generation < end.next, |last| file.generation <= last.0.generation)
        };
        for file in self.segments()?.iter().rev().filter(|file| !kept(file)) {
            self.folder.change(Change::Remove(&file.path))?;
        }
        if let (true, Some((file, length))) = (end.torn, &end.last) {
            self.folder.change(Change::Truncate(&file.path, *length as u64))?;
        }
        let open = end.last.map(|(file, length)| (file.path, length as u64));
        // What an earlier process wrote may never have been synced.
        Ok(Appender { log: self, next: end.next, open, segment_bytes, unsynced: true })
    }
}

pub struct Appender {
    log: Log,
    /// The generation whose record comes next.
    pub next: u64,
    open: Option<(PathBuf, u64)>,
    segment_bytes: u64,
    unsynced: bool,
}

impl Appender {
    /// Returns whether it began a new segment.
    pub fn append(&mut self, preface: &[u8], records: &[Vec<u8>]) -> Result<bool> {
        let rolls = self.open.as_ref().is_none_or(|open| open.1 >= self.segment_bytes);
        if rolls {
            self.sync()?;
            self.open = Some((self.log.folder.numbered_path(self.log.part, self.next), 0));
        }
        let mut bytes = Vec::new();
        Batch { preface: Bytes::new(preface), records: records.iter().map(|record| Bytes::new(record)).collect() }
            .append_to(&mut bytes);
        if let Some((path, length)) = &mut self.open {
            self.log.folder.change(Change::Append(path, &bytes))?;
            *length += bytes.len() as u64;
        }
        self.next += records.len() as u64;
        self.unsynced = true;
        Ok(rolls)
    }

    pub fn sync(&mut self) -> Result<()> {
        if let (true, Some((path, _))) = (std::mem::take(&mut self.unsynced), &self.open) {
            self.log.folder.change(Change::SyncFile(path))?;
            self.log.folder.change(Change::SyncFolder(&self.log.folder.path(self.log.part)))?;
        }
        Ok(())
    }
}
