//! Where a stopped run can carry on from. Finding that out changes nothing.
//!
//! | Found | Done |
//! | --- | --- |
//! | A log is torn or damaged after the snapshot | It is cut there, and the rest is recomputed. |
//! | A log ends before the snapshot | An older snapshot is used, so that the gap is recomputed. |
//! | A snapshot is damaged | An older one is used. |
//! | No snapshot is usable | The run starts again from its seed. |

use super::{Folder, Snapshot, log::End};
use crate::{Error, Result};

pub struct Recovery {
    pub snapshot: Option<Snapshot>,
    /// The generation of the newest sound snapshot, which is later than `snapshot` if a log has a gap.
    pub(super) reached: Option<u64>,
    /// Why an older snapshot had to be used, if a log is the cause.
    pub gap: Option<Error>,
    pub(super) damaged_snapshots: Vec<u64>,
    pub(super) journal: End,
    pub(super) history: End,
}

impl Recovery {
    /// The last generation that the run is known to have computed.
    pub fn last_generation(&self) -> u64 {
        self.journal.next.min(self.history.next).saturating_sub(1).max(self.reached.unwrap_or(0))
    }
}

impl Folder {
    pub fn recover(&self, notify: &dyn Fn(&str)) -> Result<Recovery> {
        let mut last = Some(u64::MAX);
        let mut reached = None;
        let mut gap = None;
        let mut damaged_snapshots = Vec::new();
        loop {
            let mut read = |generation| self.snapshot(generation).inspect_err(|_| damaged_snapshots.push(generation));
            let snapshot = last.map(|last| self.newest(last, notify, &mut read)).transpose()?.flatten();
            let generation = snapshot.as_ref().map(|snapshot| snapshot.header.generation);
            reached = reached.or(generation);
            let start = generation.unwrap_or(0);
            let journal = self.journal_end(start)?;
            let history = self.history_log().end(0, start)?;
            let (log, end) = if journal.next <= history.next {
                (self.journal_log(), &journal)
            } else {
                (self.history_log(), &history)
            };
            if generation.is_none_or(|generation| generation < end.next) {
                return Ok(Recovery { snapshot, reached, gap, damaged_snapshots, journal, history });
            }
            last = end.next.checked_sub(1);
            gap = Some(log.broken_at(end));
        }
    }
}
