//! The run folder: its files, their formats, and the order of writes that makes a crash harmless.
//! Knows nothing of actors. `docs/run-folder.md` has the layout.
//!
//! The promise: a snapshot appears only after the journal and the history are on disk up to its
//! generation. Whatever lies past the newest snapshot may be torn, and is recomputed.

mod copying;
mod dataset;
mod directory;
mod disk;
mod folder;
pub mod frame;
mod history;
mod journal;
mod lock;
mod log;
mod lookup;
mod manifest;
mod model;
mod packing;
mod recovery;
mod snapshot;
mod thinning;
mod writer;

pub use dataset::data_hash;
pub use directory::Directory;
pub use disk::{Change, Disk, RealDisk, Sharing};
pub use folder::Folder;
pub use journal::{Checker, Mismatch, Stretch};
pub use lookup::JournalIndex;
pub use manifest::{Era, Manifest, Origin};
pub use model::load_model;
pub use packing::unpack_frame;
pub use recovery::Recovery;
pub use snapshot::{Header, Part, Snapshot};
pub use writer::Writer;

use std::path::Path;

use crate::Error;

/// Damage that nothing here can mend.
fn damaged(path: &Path, offset: usize, why: &str) -> Error {
    Error::failure(
        format!("{} is damaged at byte {offset}: {why}", path.display()),
        "Nothing was changed. Restore that file from a copy of the run.",
    )
}
