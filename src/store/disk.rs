//! Every change to a run folder goes through one call, so that a test can fail it or cut the power.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    path::Path,
};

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

pub trait Disk: Send + Sync {
    fn apply(&self, change: Change<'_>) -> io::Result<()>;
}

pub struct RealDisk;

impl Disk for RealDisk {
    fn apply(&self, change: Change<'_>) -> io::Result<()> {
        match change {
            Change::Append(path, bytes) => OpenOptions::new().create(true).append(true).open(path)?.write_all(bytes),
            Change::Truncate(path, length) => OpenOptions::new().write(true).open(path)?.set_len(length),
            Change::Rename(from, to) => fs::rename(from, to),
            Change::Remove(path) => match fs::remove_file(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                removed => removed,
            },
            Change::CreateFolder(path) => fs::create_dir_all(path),
            Change::SyncFile(path) => OpenOptions::new().write(true).open(path)?.sync_data(),
            // Only Unix lets a folder be opened.
            Change::SyncFolder(path) if cfg!(unix) => File::open(path)?.sync_all(),
            Change::SyncFolder(_) => Ok(()),
        }
    }
}
