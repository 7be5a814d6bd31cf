//! One writer for each run. The system drops the lock when its process ends, however that happens.

use std::{
    fs::{File, OpenOptions, TryLockError},
    path::Path,
    time::Duration,
};

use crate::{Error, Result};

pub struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough while a child process that another thread has just started shares the file.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

impl Lock {
    pub(super) const FILE: &str = "bohta.lock";

    pub fn take(root: &Path) -> Result<Self> {
        let path = root.join(Self::FILE);
        let failed = |error| {
            Error::failure(format!("cannot lock {}: {error}", path.display()), "Check that the folder is writable.")
        };
        let file = OpenOptions::new().create(true).append(true).open(&path).map_err(failed)?;
        // `bohta status` holds the lock for an instant to see whether it is free.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
        }
        Err(Error::input(
            format!("another bohta is already writing to {}", root.display()),
            "Wait for it or stop it. `bohta status`, `predict`, `replay` and `fork` work while it runs.",
        ))
    }

    pub fn is_held(root: &Path) -> bool {
        File::open(root.join(Self::FILE))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
