//! One writer for each run. The system drops the lock when its process ends, however that happens.
//!
//! Lustre and some NFS mounts have no locks. There the writer keeps the time of day in the lock file, and the
//! lock counts as held while that time is recent.

use std::{
    fs::{File, TryLockError},
    io::{self, Read, Seek, Write},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use cap_std::fs::OpenOptions;
use same_file::Handle;

use super::{Directory, Disk, Sharing};
use crate::{Error, Result, files::is_unsupported, ticker::Ticker};

pub(super) const LOCK: &str = "bohta.lock";
const BETWEEN_HEARTBEATS: Duration = Duration::from_secs(2);
/// Long enough for a busy file server, and for clocks that differ a little.
const HEARTBEAT_LASTS_SECONDS: u64 = 30;

pub(super) struct Lock {
    file: Handle,
    /// Only where the file system has no locks.
    heartbeat: Option<Ticker>,
}

impl Drop for Lock {
    /// Closing is not enough while a child process that another thread has just started shares the file.
    fn drop(&mut self) {
        let file = self.file.as_file();
        match self.heartbeat.take() {
            Some(heartbeat) => {
                drop(heartbeat);
                _ = file.set_len(0);
            }
            None => _ = file.unlock(),
        }
    }
}

impl Lock {
    pub fn take(directory: &Directory, disk: &dyn Disk) -> Result<Self> {
        let taken = Self::try_take(directory, disk).map_err(|error| {
            let cause = format!("cannot lock {}: {error}", path_in(directory).display());
            Error::failure(cause, "Check that the folder is writable.")
        })?;
        taken.ok_or_else(|| {
            let mut mend = String::from(
                "Wait for it or stop it. `bohta status`, `predict`, `replay` and `fork` work while it runs.",
            );
            if has_heartbeat(directory) {
                mend += &format!(" If it was killed, the run is free {HEARTBEAT_LASTS_SECONDS} seconds later.");
            }
            Error::input(format!("another bohta is already writing to {}", directory.root().display()), mend)
        })
    }

    /// Nothing if another writer has it.
    fn try_take(directory: &Directory, disk: &dyn Disk) -> io::Result<Option<Self>> {
        // Windows cannot lock a file that is open only to append, nor NFS one that is open only to read.
        let file = directory.handle()?.open_with(LOCK, OpenOptions::new().create(true).read(true).write(true))?;
        let file = file.into_std();
        // `bohta status` holds the lock for an instant to see whether it is free.
        for _ in 0..20 {
            match disk.try_lock(&file, Sharing::Exclusive) {
                Ok(()) => return Ok(Some(Self { file: Handle::from_file(file)?, heartbeat: None })),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) if is_unsupported(&error) => {
                    drop(file);
                    return Self::take_by_heartbeat(directory);
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    fn take_by_heartbeat(directory: &Directory) -> io::Result<Option<Self>> {
        if has_heartbeat(directory) {
            return Ok(None);
        }
        // A writer that was only paused then finds that the file is no longer its own, and stops.
        let handle = directory.handle()?;
        handle.remove_file(LOCK)?;
        let file = handle.open_with(LOCK, OpenOptions::new().create_new(true).read(true).write(true))?.into_std();
        beat(&file)?;
        let beating = file.try_clone()?;
        let heartbeat = Ticker::start(|_| BETWEEN_HEARTBEATS, move |_| _ = beat(&beating));
        Ok(Some(Self { file: Handle::from_file(file)?, heartbeat: Some(heartbeat) }))
    }

    /// Whether the lock file in `directory` is this one. Once it is removed, another writer can take the folder.
    pub fn guards(&self, directory: &Directory) -> io::Result<bool> {
        match directory.open(&path_in(directory)).and_then(Handle::from_file) {
            Ok(file) => Ok(file == self.file),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub fn is_held(directory: &Directory, disk: &dyn Disk) -> bool {
        let Ok(file) = directory.open(&path_in(directory)) else { return false };
        match disk.try_lock(&file, Sharing::Shared) {
            Ok(()) => false,
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(_)) => has_heartbeat(directory),
        }
    }
}

fn path_in(directory: &Directory) -> PathBuf {
    directory.root().join(LOCK)
}

fn seconds_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}

fn beat(mut file: &File) -> io::Result<()> {
    file.rewind()?;
    file.write_all(&seconds_now().to_le_bytes())?;
    // Other machines see nothing until then. A mount that cannot sync shows it a little later.
    _ = file.sync_data();
    Ok(())
}

fn has_heartbeat(directory: &Directory) -> bool {
    let mut seconds = [0; 8];
    directory.open(&path_in(directory)).and_then(|mut file| file.read_exact(&mut seconds)).is_ok()
        && seconds_now().abs_diff(u64::from_le_bytes(seconds)) < HEARTBEAT_LASTS_SECONDS
}
