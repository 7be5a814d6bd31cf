//! Going back to an earlier generation, in a copy of a run or in the run itself.

use super::{
    Change, Folder,
    folder::{HISTORY, JOURNAL, SNAPSHOTS},
};
use crate::Result;

impl Folder {
    /// Gives `to` this run's logs and snapshots up to generation `last`. This run may be live.
    pub fn copy_until(&self, last: u64, to: &Folder) -> Result<()> {
        let copy = |from: &_, path: &_| {
            self.directory.read_if_present(from)?.map_or(Ok(()), |bytes| to.replace(path, &[&bytes]))
        };
        for part in [SNAPSHOTS, HISTORY, JOURNAL] {
            for file in self.numbered(part)?.iter().filter(|file| file.generation <= last) {
                copy(&file.path, &to.numbered_path(part, file.generation))?;
            }
        }
        // Last, so that it covers any segment that was thinned before it could be copied.
        copy(&self.thinned_path(), &to.thinned_path())?;
        to.cut_after(last)
    }

    /// Drops all that lies past generation `last`.
    pub fn cut_after(&self, last: u64) -> Result<()> {
        for part in [SNAPSHOTS, HISTORY, JOURNAL] {
            for file in self.numbered(part)?.iter().rev().filter(|file| file.generation > last) {
                self.change(Change::Remove(&file.path))?;
            }
            self.change(Change::SyncFolder(&self.path(part)))?;
        }
        self.history_log().shorten(last)?;
        self.journal_log().shorten(last)?;
        self.cut_stubs_after(last)
    }
}
