//! Reading the journal, and checking recomputed generations against it.

use std::{collections::VecDeque, ops::RangeInclusive};

use xxhash_rust::xxh3::Xxh3;

use super::{
    Folder, damaged,
    folder::JOURNAL,
    log::{End, Log, Segment},
    packing::{pack, unpack_batch},
};
use crate::{Result, search::messages::Transcript};

/// The generations of one segment of the journal.
pub struct Stretch {
    pub generations: RangeInclusive<u64>,
    kept: Kept,
}

enum Kept {
    Whole(Segment),
    Hash(Option<u128>),
}

impl Stretch {
    pub fn is_thinned(&self) -> bool {
        matches!(self.kept, Kept::Hash(_))
    }

    /// Visits those of the `wanted` generations that it holds whole.
    pub fn transcripts<E: From<crate::Error>>(
        &self,
        wanted: RangeInclusive<u64>,
        mut visit: impl FnMut(Transcript) -> Result<(), E>,
    ) -> Result<(), E> {
        let Kept::Whole(segment) = &self.kept else { return Ok(()) };
        for placed in segment.batches().0 {
            if placed.generation <= *wanted.end() && placed.next() > *wanted.start() {
                let batch = unpack_batch(&placed.batch, placed.generation)
                    .map_err(|why| damaged(&segment.file.path, placed.offset, &why))?;
                batch.into_iter().filter(|one| wanted.contains(&one.generation)).try_for_each(&mut visit)?;
            }
        }
        Ok(())
    }
}

impl Folder {
    pub(super) fn journal_log(&self) -> Log {
        Log { folder: self.clone(), part: JOURNAL }
    }

    /// Follows the journal from the segment that holds `generation` for as long as it is sound.
    pub(super) fn journal_end(&self, generation: u64) -> Result<End> {
        self.journal_log().end(self.thinned_end()?, generation)
    }

    /// The stretch that holds `generation`, as it is now. A live run may thin it at any moment, so
    /// it is read at once, and the next is looked up only when it is needed.
    pub fn stretch(&self, generation: u64) -> Result<Stretch> {
        let log = self.journal_log();
        // In this order, a segment that is thinned meanwhile is in both lists, not in neither.
        let segments = log.segments()?;
        let thinned = self.thinned()?;
        if let Some(stub) = thinned.stubs.iter().find(|stub| (stub.first..=stub.last).contains(&generation)) {
            return Ok(Stretch { generations: stub.first..=stub.last, kept: Kept::Hash(stub.hash) });
        }
        let Some(file) = segments.iter().rfind(|file| (thinned.end()..=generation).contains(&file.generation)) else {
            return Err(match self.has_stubs() {
                true => damaged(&self.thinned_path(), thinned.sound, &format!("generation {generation} is missing")),
                false => log.broken_at(&End::at(0)),
            });
        };
        let Some(segment) = Segment::read(file)? else { return self.stretch(generation) };
        let end = segment.batches().1;
        if end.next <= generation {
            return Err(log.broken_at(&end));
        }
        Ok(Stretch { generations: file.generation..=end.next - 1, kept: Kept::Whole(segment) })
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
    open: Option<Open>,
}

struct Open {
    stretch: Stretch,
    /// The stored records that are still to come, if the stretch is whole.
    records: VecDeque<Vec<u8>>,
    /// A hash says nothing about a stretch that was joined midway.
    hasher: Option<Xxh3>,
}

impl Open {
    fn new(stretch: Stretch, generation: u64) -> Self {
        let behind = (generation - stretch.generations.start()) as usize;
        let records = match &stretch.kept {
            Kept::Whole(segment) => segment.records().skip(behind).map(<[u8]>::to_vec).collect(),
            Kept::Hash(_) => VecDeque::new(),
        };
        Self { stretch, records, hasher: (behind == 0).then(Xxh3::new) }
    }
}

impl Checker {
    pub fn new(folder: &Folder) -> Self {
        Self { folder: folder.clone(), open: None }
    }

    pub fn check(&mut self, transcript: &Transcript) -> Result<Option<Mismatch>> {
        let generation = transcript.generation;
        let record = pack(transcript);
        let mut mismatch = None;
        let mut open = match self.open.take() {
            Some(open) => open,
            None => Open::new(self.folder.stretch(generation)?, generation),
        };
        let ends = generation == *open.stretch.generations.end();
        match (&open.stretch.kept, &mut open.hasher) {
            (Kept::Hash(Some(hash)), Some(hasher)) => {
                hasher.update(&record);
                if ends && hasher.digest128() != *hash {
                    mismatch = Some(Mismatch::Hash(open.stretch.generations.clone()));
                }
            }
            (Kept::Whole(_), _) if open.records.pop_front() != Some(record) => {
                open.stretch.transcripts(generation..=generation, |stored| -> Result<()> {
                    mismatch = Some(Mismatch::Messages(stored));
                    Ok(())
                })?;
            }
            _ => {}
        }
        self.open = (!ends).then_some(open);
        Ok(mismatch)
    }
}
