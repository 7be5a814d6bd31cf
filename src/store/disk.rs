//! Every change to a run folder goes through one call, so that a test can fail it or cut the power.

use std::{
    fs::{File, TryLockError},
    io::{self, Write},
    path::Path,
};

use cap_std::fs::OpenOptions;

use super::Directory;

#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    /// Creates the file if need be.
    Append(&'a Path, &'a [u8]),
    Truncate(&'a Path, u64),
    Rename(&'a Path, &'a Path),
    /// Succeeds if there is no such file.
    Remove(&'a Path),
    CreateFolder(&'a Path),
    SyncFile(&'a Path),
    /// Makes the folder's new, renamed and removed files last.
    SyncFolder(&'a Path),
}

impl<'a> Change<'a> {
    pub fn path(self) -> &'a Path {
        match self {
            Self::Append(path, _) | Self::Truncate(path, _) | Self::Rename(_, path) => path,
            Self::Remove(path) | Self::CreateFolder(path) | Self::SyncFile(path) | Self::SyncFolder(path) => path,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Sharing {
    Exclusive,
    Shared,
}

pub trait Disk: Send + Sync {
    /// The paths of `change` lie in `directory`.
    fn apply(&self, directory: &Directory, change: Change<'_>) -> io::Result<()>;

    fn try_lock(&self, file: &File, sharing: Sharing) -> Result<(), TryLockError> {
        match sharing {
            Sharing::Exclusive => file.try_lock(),
            Sharing::Shared => file.try_lock_shared(),
        }
    }
}

pub struct RealDisk;

impl Disk for RealDisk {
    fn apply(&self, directory: &Directory, change: Change<'_>) -> io::Result<()> {
        let handle = directory.handle()?;
        let path = directory.inside(change.path());
        let for_writing = || handle.open_with(path, OpenOptions::new().write(true));
        match change {
            Change::Append(_, bytes) => {
                handle.open_with(path, OpenOptions::new().create(true).append(true))?.write_all(bytes)
            }
            Change::Truncate(_, length) => for_writing()?.set_len(length),
            Change::Rename(from, _) => handle.rename(directory.inside(from), &handle, path),
            Change::Remove(_) => match handle.remove_file(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                removed => removed,
            },
            Change::CreateFolder(_) => handle.create_dir_all(path),
            Change::SyncFile(_) => for_writing()?.sync_data(),
            // Only Unix lets a folder be opened.
            Change::SyncFolder(_) if cfg!(unix) => handle.open(path)?.sync_all(),
            Change::SyncFolder(_) => Ok(()),
        }
    }
}
