//! The way to a run folder's files: by path for a reader, and through a handle for the writer.
//!
//! A path can come to name another folder at any moment, while a handle stays with the folder that was opened.
//! Callers always give whole paths, since messages need those.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::{ambient_authority, fs::Dir};

use crate::{Error, Result, files::retrying_if_stale};

#[derive(Clone, Debug)]
pub struct Directory {
    root: PathBuf,
    handle: Option<Arc<Dir>>,
}

impl Directory {
    /// Whichever folder is at `root` when a file is used.
    pub(super) fn at(root: &Path) -> Self {
        Self { root: root.into(), handle: None }
    }

    /// The folder that is at `root` now, wherever it is moved to.
    pub(super) fn held(root: &Path) -> io::Result<Self> {
        Ok(Self { root: root.into(), handle: Some(Self::at(root).handle()?) })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn handle(&self) -> io::Result<Arc<Dir>> {
        match &self.handle {
            Some(handle) => Ok(handle.clone()),
            None => Dir::open_ambient_dir(&self.root, ambient_authority()).map(Arc::new),
        }
    }

    /// The same path from the handle.
    pub(super) fn inside<'a>(&self, path: &'a Path) -> &'a Path {
        let inside = path.strip_prefix(&self.root).expect("a run's paths begin with its root");
        if inside.as_os_str().is_empty() { Path::new(".") } else { inside }
    }

    pub(super) fn open(&self, path: &Path) -> io::Result<File> {
        match &self.handle {
            Some(handle) => handle.open(self.inside(path)).map(cap_std::fs::File::into_std),
            None => File::open(path),
        }
    }

    pub(super) fn names_in(&self, path: &Path) -> io::Result<Vec<OsString>> {
        match &self.handle {
            Some(handle) => handle.read_dir(self.inside(path))?.map(|entry| Ok(entry?.file_name())).collect(),
            None => fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect(),
        }
    }

    /// Nothing if there is no such file.
    pub(super) fn length(&self, path: &Path) -> Option<u64> {
        match &self.handle {
            Some(handle) => Some(handle.metadata(self.inside(path)).ok()?.len()),
            None => Some(fs::metadata(path).ok()?.len()),
        }
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        self.length(path).is_some()
    }

    pub(super) fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.bytes(path).map_err(|error| unreadable(path, &error))
    }

    /// For the files that a live run thins away.
    pub(super) fn read_if_present(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.bytes(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
            bytes => bytes.map(Some).map_err(|error| unreadable(path, &error)),
        }
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        retrying_if_stale(|| {
            let mut bytes = Vec::new();
            self.open(path)?.read_to_end(&mut bytes)?;
            Ok(bytes)
        })
    }
}

pub(super) fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::failure(
        format!("cannot read {}: {error}", path.display()),
        "Check its permissions, or restore it from a copy.",
    )
}
