//! A run folder's paths, and the few ways in which its files are read and written.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use super::{
    Change, Directory, Disk, damaged,
    directory::unreadable,
    frame::Frames,
    lock::{LOCK, Lock},
};
use crate::{Error, Result, files::synced_if_possible};

pub const MANIFEST: &str = "run.bin";
pub const DATA: &str = "data.bin";
pub const MODEL: &str = "model.json";
pub const JOURNAL: &str = "journal";
pub const HISTORY: &str = "history";
pub const SNAPSHOTS: &str = "snapshots";
/// A file is written under this name in its folder, and renamed when it is whole.
pub const UNFINISHED: &str = "unfinished.tmp";
const VITALS: &str = "vitals.json";
const UNFINISHED_VITALS: &str = "vitals.tmp";

/// Once locked, it reaches only the folder that it locked, and stays locked until its last clone is dropped.
#[derive(Clone)]
pub struct Folder {
    pub(super) directory: Directory,
    disk: Arc<dyn Disk>,
    lock: Option<Arc<Lock>>,
}

/// A file that is named for a generation.
#[derive(Clone, Debug)]
pub struct Numbered {
    pub generation: u64,
    pub path: PathBuf,
    pub(super) directory: Directory,
}

impl Numbered {
    /// 0 if a live run has just removed the file.
    pub fn bytes(&self) -> u64 {
        self.directory.length(&self.path).unwrap_or(0)
    }
}

impl Folder {
    pub fn open(root: &Path, disk: Arc<dyn Disk>) -> Result<Self> {
        if root.join(MANIFEST).exists() {
            return Ok(Self { directory: Directory::at(root), disk, lock: None });
        }
        let state = if root.exists() { "holds no run" } else { "does not exist" };
        Err(Error::input(format!("{} {state}", root.display()), "Give the folder that `bohta train` saved to."))
    }

    /// Makes this process the one writer of the folder at `root`.
    pub fn lock(root: &Path, disk: Arc<dyn Disk>) -> Result<Self> {
        let directory = Directory::held(root).map_err(|error| unreadable(root, &error))?;
        let lock = Lock::take(&directory, &*disk)?;
        Ok(Self { directory, disk, lock: Some(Arc::new(lock)) })
    }

    /// Locks a new or empty folder. It holds a run only once the manifest is written.
    pub fn create(root: &Path, disk: Arc<dyn Disk>) -> Result<Self> {
        Self::check_vacant(root)?;
        fs::create_dir_all(root).map_err(|error| unwritable(root, &error, START_AGAIN))?;
        let folder = Self::lock(root, disk)?;
        Self::check_vacant(root)?;
        for part in [JOURNAL, HISTORY, SNAPSHOTS] {
            folder.change(Change::CreateFolder(&folder.path(part)))?;
            // A fork that died before its manifest leaves copies behind.
            folder.numbered(part)?.iter().try_for_each(|file| folder.change(Change::Remove(&file.path)))?;
        }
        folder.change(Change::Remove(&folder.thinned_path()))?;
        if let Some(parent) = root.parent() {
            let parent = &Path::new(".").join(parent);
            let synced = folder.disk.apply(&Directory::at(parent), Change::SyncFolder(parent));
            synced_if_possible(synced).map_err(|error| unwritable(parent, &error, START_AGAIN))?;
        }
        Ok(folder)
    }

    /// Refuses a path that holds a run, or anything that is not left over from starting one.
    pub fn check_vacant(root: &Path) -> Result<()> {
        let refuse = |state: &str, mend: &str| Err(Error::input(format!("{} {state}", root.display()), mend));
        if root.join(MANIFEST).exists() {
            return refuse("already holds a run", "Pass another --out, or carry that run on with `bohta resume`.");
        }
        match fs::read_dir(root).map(|mut entries| entries.next()) {
            Ok(Some(_)) if root.join(MODEL).exists() || !root.join(LOCK).exists() => {
                refuse("is not empty", "Pass a new or empty folder as --out.")
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                refuse(&format!("cannot hold a run: {error}"), "Pass a new or empty folder as --out.")
            }
            _ => Ok(()),
        }
    }

    pub fn root(&self) -> &Path {
        self.directory.root()
    }

    /// The folder's own name, which says nothing of where it lies.
    pub fn name(&self) -> String {
        let root = self.root();
        let whole = if root.file_name().is_some() { root.into() } else { root.canonicalize().unwrap_or_default() };
        whole.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// When the run began. It tells apart two runs with the same settings that have had the same folder.
    pub fn begun_at(&self) -> Option<SystemTime> {
        self.modified(DATA)
    }

    pub fn model_saved_at(&self) -> Option<SystemTime> {
        self.modified(MODEL)
    }

    fn modified(&self, file: &str) -> Option<SystemTime> {
        self.directory.open(&self.path(file)).and_then(|file| file.metadata()?.modified()).ok()
    }

    /// Whether some process, this one included, holds the lock.
    pub fn has_writer(&self) -> bool {
        self.lock.is_some() || Lock::is_held(&self.directory, &*self.disk)
    }

    /// Whether [`Self::root`] no longer names the folder that was locked.
    pub fn has_moved(&self) -> bool {
        self.has_lost_lock_in(&Directory::at(self.root())).unwrap_or(false)
    }

    fn has_lost_lock_in(&self, directory: &Directory) -> io::Result<bool> {
        self.lock.as_ref().map_or(Ok(false), |lock| Ok(!lock.guards(directory)?))
    }

    /// The model of a run folder, or `path` itself if it is a file.
    pub fn model_path(path: &Path) -> PathBuf {
        if path.is_dir() { path.join(MODEL) } else { path.into() }
    }

    pub(super) fn path(&self, part: &str) -> PathBuf {
        self.root().join(part)
    }

    pub(super) fn numbered_path(&self, part: &str, generation: u64) -> PathBuf {
        self.path(part).join(format!("{generation:012}.bin"))
    }

    /// The files of one part, from the earliest generation to the latest.
    pub(super) fn numbered(&self, part: &str) -> Result<Vec<Numbered>> {
        let mut files = Vec::new();
        let names = match self.directory.names_in(&self.path(part)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(files),
            names => names.map_err(|error| unreadable(&self.path(part), &error))?,
        };
        for name in names {
            let Some(generation) = name.to_str().and_then(|name| name.strip_suffix(".bin")?.parse().ok()) else {
                continue;
            };
            let path = self.numbered_path(part, generation);
            // A user's copy under a name such as 5.bin is no part of the run.
            if path.ends_with(name) {
                files.push(Numbered { generation, path, directory: self.directory.clone() });
            }
        }
        files.sort_by_key(|file| file.generation);
        Ok(files)
    }

    /// The bytes that the run takes on disk.
    pub fn bytes(&self) -> Result<u64> {
        let parts = [JOURNAL, HISTORY, SNAPSHOTS].map(|part| self.bytes_of(part));
        let files = [DATA, MODEL].map(|file| self.directory.length(&self.path(file)).unwrap_or(0));
        Ok(parts.into_iter().sum::<Result<u64>>()? + files.iter().sum::<u64>())
    }

    pub(super) fn bytes_of(&self, part: &str) -> Result<u64> {
        Ok(self.numbered(part)?.iter().map(Numbered::bytes).sum())
    }

    /// The live figures that the writer leaves for other processes.
    pub fn vitals(&self) -> Option<Vec<u8>> {
        self.directory.read(&self.path(VITALS)).ok()
    }

    /// A run is whole without them, so nothing is synced.
    pub fn write_vitals(&self, json: &[u8]) -> Result<()> {
        let unfinished = &self.path(UNFINISHED_VITALS);
        self.change(Change::Remove(unfinished))?;
        self.change(Change::Append(unfinished, json))?;
        self.change(Change::Rename(unfinished, &self.path(VITALS)))
    }

    pub(super) fn change(&self, change: Change<'_>) -> Result<()> {
        let failed = |error| {
            let mend = if self.directory.has(&self.path(MANIFEST)) { RESUME } else { START_AGAIN };
            unwritable(change.path(), &error, mend)
        };
        // A folder that was emptied in place is still the handle's, but may hold another run by now.
        if self.has_lost_lock_in(&self.directory).map_err(failed)? {
            return Err(Error::failure(
                format!("{} or its lock file was removed while the run was writing to it", self.root().display()),
                "The run has stopped. If its files are still there, carry on with `bohta resume`.",
            ));
        }
        let applied = self.disk.apply(&self.directory, change);
        let is_sync = matches!(change, Change::SyncFile(_) | Change::SyncFolder(_));
        if is_sync { synced_if_possible(applied) } else { applied }.map_err(failed)
    }

    /// After a crash, `path` has either all of `pieces` or what it had before.
    pub(super) fn replace(&self, path: &Path, pieces: &[&[u8]]) -> Result<()> {
        let unfinished = &path.with_file_name(UNFINISHED);
        let write = || {
            self.change(Change::Remove(unfinished))?;
            pieces.iter().try_for_each(|piece| self.change(Change::Append(unfinished, piece)))?;
            self.change(Change::SyncFile(unfinished))?;
            self.change(Change::Rename(unfinished, path))?;
            self.change(Change::SyncFolder(path.parent().unwrap_or(self.root())))
        };
        // On a full disk the half-written file is all that can be given back.
        write().inspect_err(|_| drop(self.change(Change::Remove(unfinished))))
    }
}

const RESUME: &str = "The run is safe. Make room or mend the cause, then carry on with `bohta resume`.";
const START_AGAIN: &str = "Make room or mend the cause, then start the run again.";

fn unwritable(path: &Path, error: &io::Error, mend: &str) -> Error {
    Error::failure(format!("cannot write {}: {error}", path.display()), mend)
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
