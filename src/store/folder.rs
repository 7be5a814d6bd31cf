//! A run folder's paths, and the few ways in which its files are read and written.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Change, Disk, Lock, damaged, frame::Frames};
use crate::{Error, Result};

pub const MANIFEST: &str = "run.bin";
pub const DATA: &str = "data.bin";
pub const MODEL: &str = "model.json";
pub const JOURNAL: &str = "journal";
pub const HISTORY: &str = "history";
pub const SNAPSHOTS: &str = "snapshots";
/// A file is written under this name in its folder, and renamed when it is whole.
pub const UNFINISHED: &str = "unfinished.tmp";

#[derive(Clone)]
pub struct Folder {
    root: PathBuf,
    disk: Arc<dyn Disk>,
}

/// A file that is named for a generation.
#[derive(Clone, Debug)]
pub struct Numbered {
    pub generation: u64,
    pub path: PathBuf,
}

impl Numbered {
    /// 0 if a live run has just removed the file.
    pub fn bytes(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |file| file.len())
    }
}

impl Folder {
    pub fn open(root: &Path, disk: Arc<dyn Disk>) -> Result<Self> {
        if root.join(MANIFEST).exists() {
            return Ok(Self { root: root.into(), disk });
        }
        let state = if root.exists() { "holds no run" } else { "does not exist" };
        Err(Error::input(format!("{} {state}", root.display()), "Give the folder that `bohta train` saved to."))
    }

    /// Takes a new or empty folder. It holds a run only once the manifest is written.
    pub fn create(root: &Path, disk: Arc<dyn Disk>) -> Result<(Self, Lock)> {
        let folder = Self { root: root.into(), disk };
        Self::check_vacant(root)?;
        folder.change(Change::CreateFolder(root))?;
        let lock = Lock::take(root)?;
        Self::check_vacant(root)?;
        for part in [JOURNAL, HISTORY, SNAPSHOTS] {
            folder.change(Change::CreateFolder(&folder.path(part)))?;
            // A fork that died before its manifest leaves copies behind.
            folder.numbered(part)?.iter().try_for_each(|file| folder.change(Change::Remove(&file.path)))?;
        }
        folder.change(Change::Remove(&folder.thinned_path()))?;
        if let Some(parent) = root.parent() {
            folder.change(Change::SyncFolder(&Path::new(".").join(parent)))?;
        }
        Ok((folder, lock))
    }

    /// Refuses a path that holds a run, or anything that is not left over from starting one.
    pub fn check_vacant(root: &Path) -> Result<()> {
        let refuse = |state: &str, mend: &str| Err(Error::input(format!("{} {state}", root.display()), mend));
        if root.join(MANIFEST).exists() {
            return refuse("already holds a run", "Pass another --out, or carry that run on with `bohta resume`.");
        }
        match fs::read_dir(root).map(|mut entries| entries.next()) {
            Ok(Some(_)) if root.join(MODEL).exists() || !root.join(Lock::FILE).exists() => {
                refuse("is not empty", "Pass a new or empty folder as --out.")
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                refuse(&format!("cannot hold a run: {error}"), "Pass a new or empty folder as --out.")
            }
            _ => Ok(()),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The model of a run folder, or `path` itself if it is a file.
    pub fn model_path(path: &Path) -> PathBuf {
        if path.is_dir() { path.join(MODEL) } else { path.into() }
    }

    pub(super) fn path(&self, part: &str) -> PathBuf {
        self.root.join(part)
    }

    pub(super) fn numbered_path(&self, part: &str, generation: u64) -> PathBuf {
        self.path(part).join(format!("{generation:012}.bin"))
    }

    /// The files of one part, from the earliest generation to the latest.
    pub(super) fn numbered(&self, part: &str) -> Result<Vec<Numbered>> {
        let mut files = Vec::new();
        let entries = match fs::read_dir(self.path(part)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(files),
            entries => entries.and_then(|entries| entries.collect::<io::Result<Vec<_>>>()),
        };
        for entry in entries.map_err(|error| unreadable(&self.path(part), &error))? {
            let generation = entry.file_name().to_str().and_then(|name| name.strip_suffix(".bin")?.parse().ok());
            // A user's copy under a name such as 5.bin is no part of the run.
            if let Some(generation) = generation.filter(|&number| self.numbered_path(part, number) == entry.path()) {
                files.push(Numbered { generation, path: entry.path() });
            }
        }
        files.sort_by_key(|file| file.generation);
        Ok(files)
    }

    /// The bytes that the run takes on disk.
    pub fn bytes(&self) -> Result<u64> {
        let parts = [JOURNAL, HISTORY, SNAPSHOTS].map(|part| self.bytes_of(part));
        let files = [DATA, MODEL].map(|file| fs::metadata(self.path(file)).map_or(0, |file| file.len()));
        Ok(parts.into_iter().sum::<Result<u64>>()? + files.iter().sum::<u64>())
    }

    pub(super) fn bytes_of(&self, part: &str) -> Result<u64> {
        Ok(self.numbered(part)?.iter().map(Numbered::bytes).sum())
    }

    pub(super) fn change(&self, change: Change<'_>) -> Result<()> {
        self.disk.apply(change).map_err(|error| {
            let mend = match self.path(MANIFEST).exists() {
                true => "The run is safe. Make room or mend the cause, then carry on with `bohta resume`.",
                false => "Make room or mend the cause, then start the run again.",
            };
            Error::failure(format!("cannot write {}: {error}", change.path().display()), mend)
        })
    }

    /// After a crash, `path` has either all of `pieces` or what it had before.
    pub(super) fn replace(&self, path: &Path, pieces: &[&[u8]]) -> Result<()> {
        let unfinished = &path.with_file_name(UNFINISHED);
        let write = || {
            self.change(Change::Remove(unfinished))?;
            pieces.iter().try_for_each(|piece| self.change(Change::Append(unfinished, piece)))?;
            self.change(Change::SyncFile(unfinished))?;
            self.change(Change::Rename(unfinished, path))?;
            self.change(Change::SyncFolder(path.parent().unwrap_or(&self.root)))
        };
        // On a full disk the half-written file is all that can be given back.
        write().inspect_err(|_| drop(self.change(Change::Remove(unfinished))))
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| unreadable(path, &error))
}

/// For the files that a live run thins away.
pub(super) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        bytes => bytes.map(Some).map_err(|error| unreadable(path, &error)),
    }
}

pub(super) fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::failure(
        format!("cannot read {}: {error}", path.display()),
        "Check its permissions, or restore it from a copy.",
    )
}

/// Reads the next frame of the file at `path`, which must be sound and must `parse`.
pub(super) fn expect_frame<'a, T>(
    path: &Path,
    frames: &mut Frames<'a>,
    parse: impl FnOnce(&'a [u8]) -> Result<T, String>,
) -> Result<T> {
    let offset = frames.offset;
    let payload = frames.next().ok_or_else(|| damaged(path, offset, "a frame fails its checksum"))?;
    parse(payload).map_err(|why| damaged(path, offset, &why))
}

pub(super) fn from_json<T: serde::de::DeserializeOwned>(payload: &[u8]) -> Result<T, String> {
    serde_json::from_slice(payload).map_err(|error| error.to_string())
}

pub(super) fn append_json(bytes: &mut Vec<u8>, value: &impl serde::Serialize) {
    super::frame::append(bytes, |bytes| serde_json::to_writer(bytes, value).expect("stored types are plain data"));
}
