//! The history: one small record for each generation, never dropped.

use serde::{Deserialize, Serialize};

use super::{
    Folder, damaged,
    folder::HISTORY,
    log::{End, Log, Segment},
};
use crate::{
    Result, codec,
    search::{Contribution, Counts, Share, Step},
};

#[derive(Serialize, Deserialize)]
struct Row {
    /// Offspring and survivors, by place in the roster.
    shares: Vec<(u32, u32)>,
    stage: u32,
    subset_rows: u32,
    /// Evaluations, rows scored and non-finite scores in this generation alone, which keeps them short.
    spent: (u64, u64, u64),
    best_loss: f32,
    hypervolume: f32,
    front_size: u32,
    validation_loss: Option<f32>,
}

/// Follows the row, except in a history of release 0.1.
#[derive(Default, Serialize, Deserialize)]
struct Accounts {
    contributions: Vec<Contribution>,
    diversity: Option<f32>,
    seconds: Option<f32>,
}

pub fn pack(step: &Step, before: Counts) -> Vec<u8> {
    let Step { counts, stage, subset_rows, best_loss, hypervolume, front_size, validation_loss, .. } = *step;
    let spent = (
        counts.evaluations - before.evaluations,
        counts.rows_scored - before.rows_scored,
        counts.non_finite - before.non_finite,
    );
    let shares = step.shares.iter().map(|share| (share.offspring, share.survivors)).collect();
    let row = Row { shares, stage, subset_rows, spent, best_loss, hypervolume, front_size, validation_loss };
    let accounts =
        Accounts { contributions: step.contributions.clone(), diversity: step.diversity, seconds: step.seconds };
    codec::encode(&(row, accounts))
}

pub fn unpack(mut record: &[u8], generations: u64, before: Counts) -> Result<Step, String> {
    let Row { shares, stage, subset_rows, spent, best_loss, hypervolume, front_size, validation_loss } =
        codec::take(&mut record)?;
    let Accounts { contributions, diversity, seconds } =
        if record.is_empty() { Accounts::default() } else { codec::decode(record)? };
    let counts = Counts {
        generations,
        evaluations: before.evaluations.saturating_add(spent.0),
        rows_scored: before.rows_scored.saturating_add(spent.1),
        non_finite: before.non_finite.saturating_add(spent.2),
    };
    let shares = shares.into_iter().map(|(offspring, survivors)| Share { offspring, survivors }).collect();
    Ok(Step {
        counts,
        shares,
        stage,
        subset_rows,
        best_loss,
        hypervolume,
        front_size,
        validation_loss,
        contributions,
        diversity,
        seconds,
    })
}

impl Folder {
    pub(super) fn history_log(&self) -> Log {
        Log { folder: self.clone(), part: HISTORY }
    }

    /// The last generation that both logs have, which for a live or crashed run lies past its newest snapshot.
    pub fn last_generation(&self) -> Result<Option<u64>> {
        let newest = self.snapshot_generations()?.pop();
        let history = self.history_log().end(0, newest.unwrap_or(0))?.next;
        // Only a power cut leaves the history ahead, and the journal's segments are large.
        let is_ahead = history > newest.map_or(0, |newest| newest + 1) && !self.has_writer();
        let journal = if is_ahead { self.journal_end(history - 1)?.next } else { history };
        Ok(history.min(journal).checked_sub(1).max(newest))
    }

    /// The newest generation whose time the history has, and that time.
    pub fn last_time(&self) -> Result<Option<(u64, f32)>> {
        let Some(file) = self.history_log().segments()?.pop() else { return Ok(None) };
        let Some(segment) = Segment::read(&file)? else { return Ok(None) };
        let time = segment.batches().0.pop().and_then(|placed| {
            let (generation, record) = (placed.generation..).zip(placed.batch.records).last()?;
            Some((generation, unpack(record, generation, Counts::default()).ok()?.seconds?))
        });
        Ok(time)
    }

    /// Visits the generations up to `last` in order.
    pub fn history<E: From<crate::Error>>(
        &self,
        last: u64,
        mut visit: impl FnMut(&Step) -> Result<(), E>,
    ) -> Result<(), E> {
        let log = self.history_log();
        let mut end = End::default();
        let mut counts = Counts::default();
        for file in log.segments()? {
            if file.generation != end.next || end.next > last {
                break;
            }
            let Some(segment) = Segment::read(&file)? else { break };
            let batches;
            (batches, end) = segment.batches();
            for placed in batches {
                for (generation, record) in (placed.generation..=last).zip(placed.batch.records) {
                    let step =
                        unpack(record, generation, counts).map_err(|why| damaged(&file.path, placed.offset, &why))?;
                    visit(&step)?;
                    counts = step.counts;
                }
            }
        }
        if end.next > last { Ok(()) } else { Err(log.broken_at(&end).into()) }
    }
}
