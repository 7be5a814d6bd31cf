//! The journal: every message of every generation, with the oldest segments shrunk to their hashes.

use std::{collections::VecDeque, ops::RangeInclusive, path::PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::{
    Change, Folder, damaged,
    folder::{JOURNAL, Numbered, read},
    frame::{self, Frames},
    log::{End, Log, Segment},
    packing::{pack, unpack_batch},
};
use crate::{Result, codec, search::messages::Transcript};

/// What is left of a thinned segment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Thinned {
    first: u64,
    last: u64,
    /// Of the records alone, so that their grouping into frames does not show.
    hash: u128,
    bytes: u64,
}

/// Some consecutive generations of the journal.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub generations: RangeInclusive<u64>,
    kept: Kept,
}

#[derive(Clone, Debug)]
enum Kept {
    Whole(Numbered),
    Hash(u128),
}

impl Stretch {
    pub fn is_thinned(&self) -> bool {
        matches!(self.kept, Kept::Hash(_))
    }
}

impl Folder {
    pub(super) fn journal_log(&self) -> Log {
        Log { folder: self.clone(), part: JOURNAL }
    }

    pub(super) fn thinned_path(&self) -> PathBuf {
        self.path(JOURNAL).join("thinned.bin")
    }

    /// The sound entries, and the bytes that they take.
    fn thinned(&self) -> Result<(Vec<Thinned>, usize)> {
        let bytes = if self.thinned_path().exists() { read(&self.thinned_path())? } else { Vec::new() };
        let mut frames = Frames::new(&bytes);
        Ok((frames.by_ref().map_while(|payload| codec::decode(payload).ok()).collect(), frames.offset))
    }

    /// The first generation that is not thinned.
    fn thinned_end(&self) -> Result<u64> {
        Ok(self.thinned()?.0.last().map_or(0, |thinned| thinned.last + 1))
    }

    pub(super) fn journal_end(&self, generation: u64) -> Result<End> {
        self.journal_log().end(self.thinned_end()?, generation)
    }

    /// The bytes that the journal would take had none of it been thinned.
    pub(super) fn journal_bytes_written(&self) -> Result<u64> {
        Ok(self.bytes_of(JOURNAL)? + self.thinned()?.0.iter().map(|thinned| thinned.bytes).sum::<u64>())
    }

    /// Shrinks the oldest segments until the rest fit in `room`. Returns whether these were the first.
    pub(super) fn thin_journal(&self, room: u64) -> Result<bool> {
        let (segments, path) = (self.journal_log().segments()?, self.thinned_path());
        let (mut bytes, mut began) = (segments.iter().map(Numbered::bytes).sum::<u64>(), false);
        for pair in segments.windows(2) {
            if bytes <= room {
                break;
            }
            let ((thinned, sound), file, size) = (self.thinned()?, &pair[0], pair[0].bytes());
            // A crash may have come between noting a segment's hash and removing it.
            if thinned.last().is_none_or(|thinned| thinned.last < file.generation) {
                let (segment, mut hasher, mut entry) = (Segment::read(file)?, Xxh3::new(), Vec::new());
                segment
                    .batches()
                    .0
                    .iter()
                    .flat_map(|placed| &placed.batch.records)
                    .for_each(|record| hasher.update(record));
                let left = Thinned {
                    first: file.generation,
                    last: pair[1].generation - 1,
                    hash: hasher.digest128(),
                    bytes: size,
                };
                frame::append(&mut entry, |bytes| codec::append(&left, bytes));
                if path.exists() {
                    self.change(Change::Truncate(&path, sound as u64))?;
                }
                let steps =
                    [Change::Append(&path, &entry), Change::SyncFile(&path), Change::SyncFolder(&self.path(JOURNAL))];
                steps.into_iter().try_for_each(|step| self.change(step))?;
                began |= thinned.is_empty();
            }
            self.change(Change::Remove(&file.path))?;
            bytes -= size;
        }
        Ok(began)
    }

    /// Makes `to` hold the journal up to `last`, or up to the start of a thinned stretch that runs past it.
    pub(super) fn copy_journal_until(&self, last: u64, to: &Folder) -> Result<()> {
        self.journal_log().copy_until(last, to)?;
        let mut bytes = Vec::new();
        for thinned in self.thinned()?.0.iter().filter(|thinned| thinned.last <= last) {
            frame::append(&mut bytes, |bytes| codec::append(thinned, bytes));
        }
        if bytes.is_empty() {
            to.change(Change::Remove(&to.thinned_path()))
        } else {
            to.replace(&to.thinned_path(), &bytes)
        }
    }

    /// The stretches that hold `wanted`, in order and cut off at its end unless they are thinned.
    pub fn stretches(&self, wanted: RangeInclusive<u64>) -> Result<Vec<Stretch>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        // In this order, a segment that a live run thins meanwhile is in both lists, not in neither.
        let (segments, (thinned, sound)) = (self.journal_log().segments()?, self.thinned()?);
        let hashed =
            thinned.iter().map(|left| Stretch { generations: left.first..=left.last, kept: Kept::Hash(left.hash) });
        let lasts = segments.iter().skip(1).map(|next| next.generation - 1).chain([u64::MAX]);
        let whole = segments
            .iter()
            .zip(lasts)
            .filter(|(file, _)| thinned.last().is_none_or(|left| left.last < file.generation));
        let whole = whole.map(|(file, last)| Stretch {
            generations: file.generation..=last.min(*wanted.end()),
            kept: Kept::Whole(file.clone()),
        });
        let overlaps = |stretch: &Stretch| {
            stretch.generations.start() <= wanted.end() && stretch.generations.end() >= wanted.start()
        };
        let stretches: Vec<_> = hashed.chain(whole).filter(overlaps).collect();

        let mut next = *wanted.start();
        for stretch in &stretches {
            next = if *stretch.generations.start() <= next { stretch.generations.end() + 1 } else { next };
        }
        match next > *wanted.end() {
            true => Ok(stretches),
            false if self.thinned_path().exists() => {
                Err(damaged(&self.thinned_path(), sound, &format!("generation {next} is missing")))
            }
            false => Err(self.journal_log().broken_at(&End::at(next))),
        }
    }

    /// Visits the generations of a stretch that is not thinned, from `first` on.
    pub fn transcripts<E: From<crate::Error>>(
        &self,
        stretch: &Stretch,
        first: u64,
        mut visit: impl FnMut(Transcript) -> Result<(), E>,
    ) -> Result<(), E> {
        let Kept::Whole(file) = &stretch.kept else { return Ok(()) };
        let (segment, wanted) = (Segment::read(file)?, first..=*stretch.generations.end());
        let (batches, end) = segment.batches();
        for placed in batches.iter().filter(|placed| placed.generation + placed.batch.records.len() as u64 > first) {
            if placed.generation <= *wanted.end() {
                let batch = unpack_batch(&placed.batch, placed.generation)
                    .map_err(|why| damaged(&file.path, placed.offset, &why))?;
                batch
                    .into_iter()
                    .filter(|transcript| wanted.contains(&transcript.generation))
                    .try_for_each(&mut visit)?;
            }
        }
        if end.next > *wanted.end() { Ok(()) } else { Err(self.journal_log().broken_at(&end).into()) }
    }
}

/// Recomputation and the journal disagree.
pub enum Mismatch {
    /// The journal's version of the generation.
    Messages(Transcript),
    Hash(RangeInclusive<u64>),
}

/// Compares recomputed generations, which must come in order, with the journal.
pub struct Checker {
    folder: Folder,
    first: u64,
    stretches: VecDeque<Stretch>,
    records: VecDeque<Vec<u8>>,
    hasher: Xxh3,
}

impl Checker {
    pub fn new(folder: &Folder, generations: RangeInclusive<u64>) -> Result<Self> {
        let (first, stretches) = (*generations.start(), folder.stretches(generations)?.into());
        Ok(Self { folder: folder.clone(), first, stretches, records: VecDeque::new(), hasher: Xxh3::new() })
    }

    pub fn check(&mut self, transcript: &Transcript) -> Result<Option<Mismatch>> {
        let Some(stretch) = self.stretches.front().cloned() else { return Ok(None) };
        let (generation, record) = (transcript.generation, pack(transcript));
        let ends = generation == *stretch.generations.end();
        if ends {
            self.stretches.pop_front();
        }
        if let Kept::Hash(hash) = stretch.kept {
            self.hasher.update(&record);
            // A hash says nothing about a stretch that was joined midway.
            let differs = ends
                && std::mem::take(&mut self.hasher).digest128() != hash
                && self.first <= *stretch.generations.start();
            return Ok(differs.then_some(Mismatch::Hash(stretch.generations)));
        }
        if self.records.is_empty() {
            self.folder.transcripts(&stretch, generation, |stored| -> Result<()> {
                self.records.push_back(pack(&stored));
                Ok(())
            })?;
        }
        let mut mismatch = None;
        if self.records.pop_front() != Some(record) {
            let alone = Stretch { generations: generation..=generation, ..stretch };
            self.folder.transcripts(&alone, generation, |stored| -> Result<()> {
                mismatch = Some(Mismatch::Messages(stored));
                Ok(())
            })?;
        }
        Ok(mismatch)
    }
}
