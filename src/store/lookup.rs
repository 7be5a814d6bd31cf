//! Reading single generations of a run that may still be growing, without going through all before them.

use std::{
    collections::BTreeMap,
    io::{self, Read, Seek, SeekFrom},
};

use super::{
    Folder, damaged,
    directory::unreadable,
    folder::Numbered,
    frame::Frames,
    history,
    log::{Batch, Segment},
    unpack_frame,
};
use crate::{
    Result, codec,
    files::retrying_if_stale,
    search::{Counts, Step, messages::Transcript},
};

impl Folder {
    /// Visits the history from the generation after `known`, or from 0, to `last` or as far as it is sound.
    pub fn history_after(&self, mut known: Option<Counts>, last: u64, mut visit: impl FnMut(Step)) -> Result<()> {
        let next = |known: Option<Counts>| known.map_or(0, |counts| counts.generations + 1);
        let segments = self.history_log().segments()?;
        let first = segments.iter().rposition(|file| file.generation <= next(known)).unwrap_or(0);
        for file in &segments[first..] {
            if file.generation > next(known) || next(known) > last {
                break;
            }
            let Some(segment) = Segment::read(file)? else { break };
            for placed in segment.batches().0 {
                let seen = next(known).saturating_sub(placed.generation) as usize;
                for (generation, record) in (placed.generation..=last).zip(placed.batch.records).skip(seen) {
                    let step = history::unpack(record, generation, known.unwrap_or_default())
                        .map_err(|why| damaged(&file.path, placed.offset, &why))?;
                    known = Some(step.counts);
                    visit(step);
                }
            }
        }
        Ok(())
    }
}

/// Where the frames of the journal lie. Each part of a segment is read through once, when first needed.
pub struct JournalIndex {
    folder: Folder,
    /// By segment, the generation and the byte that follow each frame.
    ends: BTreeMap<u64, Vec<(u64, u64)>>,
    /// The generations of the frame that was read last.
    at_hand: Vec<Transcript>,
}

impl JournalIndex {
    pub fn new(folder: Folder) -> Self {
        Self { folder, ends: BTreeMap::new(), at_hand: Vec::new() }
    }

    /// Nothing for a generation that is thinned, torn or not yet written.
    pub fn transcript(&mut self, generation: u64) -> Result<Option<&Transcript>> {
        if self.at_hand.iter().all(|transcript| transcript.generation != generation) {
            self.at_hand = self.frame_of(generation)?;
        }
        Ok(self.at_hand.iter().find(|transcript| transcript.generation == generation))
    }

    fn frame_of(&mut self, generation: u64) -> Result<Vec<Transcript>> {
        let segments = self.folder.journal_log().segments()?;
        let Some(file) = segments.iter().rfind(|file| file.generation <= generation) else { return Ok(Vec::new()) };
        let ends = self.ends.entry(file.generation).or_insert_with(|| vec![(file.generation, 0)]);
        let (mut next, indexed) = ends[ends.len() - 1];
        if next <= generation {
            let bytes = read_part(file, indexed, u64::MAX)?;
            let mut frames = Frames::new(&bytes);
            while let Some(Ok(batch)) = frames.next().map(codec::decode::<Batch>) {
                next += batch.records.len() as u64;
                ends.push((next, indexed + frames.offset as u64));
            }
        }
        let place = ends.partition_point(|end| end.0 <= generation);
        let Some(&[(first, start), (_, end)]) = ends.get(place - 1..=place) else { return Ok(Vec::new()) };
        match Frames::new(&read_part(file, start, end - start)?).next() {
            Some(payload) => unpack_frame(payload, first).map_err(|why| damaged(&file.path, start as usize, &why)),
            None => {
                // A resume has written the segment anew.
                self.ends.remove(&file.generation);
                Ok(Vec::new())
            }
        }
    }
}

/// Nothing if a live run has just thinned the file away.
fn read_part(file: &Numbered, start: u64, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = retrying_if_stale(|| {
        bytes.clear();
        let mut opened = file.directory.open(&file.path)?;
        opened.seek(SeekFrom::Start(start))?;
        opened.take(most).read_to_end(&mut bytes)
    });
    match read {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unreadable(&file.path, &error)),
        _ => Ok(bytes),
    }
}
