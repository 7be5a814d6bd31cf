//! Reading and writing whole files safely, also on network and cluster file systems.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::Path,
};

const STALE_READS: usize = 5;

/// Whether a file system has answered that it has no locks, or cannot sync. Lustre, NFS, SMB and FUSE mounts do.
pub fn is_unsupported(error: &io::Error) -> bool {
    #[cfg(unix)]
    let codes = {
        use rustix::io::Errno;
        [Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOLCK, Errno::INVAL, Errno::NOTTY]
            .map(Errno::raw_os_error)
    };
    #[cfg(not(unix))]
    let codes = {
        const ERROR_INVALID_FUNCTION: i32 = 1;
        const ERROR_NOT_SUPPORTED: i32 = 50;
        [ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED]
    };
    error.kind() == ErrorKind::Unsupported || error.raw_os_error().is_some_and(|code| codes.contains(&code))
}

/// Where a file system cannot sync, its own promises are all that there is to have.
pub fn synced_if_possible(synced: io::Result<()>) -> io::Result<()> {
    synced.or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })
}

/// On NFS, a file that another machine has just replaced is stale, and opening it again finds the new one.
pub fn retrying_if_stale<T>(mut read: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for _ in 1..STALE_READS {
        match read() {
            Err(error) if error.kind() == ErrorKind::StaleNetworkFileHandle => {}
            result => return result,
        }
    }
    read()
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    retrying_if_stale(|| fs::read(path))
}

/// After a failure or a crash, and to a reader meanwhile, `path` has either all of `bytes` or what it had before.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_err() {
        return rename_into_place(path, bytes, None);
    }
    match path.canonicalize() {
        Ok(target) if target.is_file() => {
            let permissions = target.metadata()?.permissions();
            if permissions.readonly() {
                return Err(ErrorKind::PermissionDenied.into());
            }
            rename_into_place(&target, bytes, Some(permissions))
        }
        // A pipe, a device or a link to nothing has no contents to lose, and must stay what it is.
        _ => fs::write(path, bytes),
    }
}

fn rename_into_place(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    // tempfile's own files are private to their owner, which a new output must not be.
    let mut draft = tempfile::Builder::new().suffix(".part").make_in(folder, |path| File::create_new(path))?;
    let file = draft.as_file_mut();
    if let Some(permissions) = permissions {
        // SMB and FAT have no permissions to keep.
        _ = file.set_permissions(permissions);
    }
    file.write_all(bytes)?;
    synced_if_possible(file.sync_data())?;
    draft.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_file_is_read_again_but_not_for_ever() {
        let after_failures = |mut failures: usize| {
            retrying_if_stale(|| {
                let Some(left) = failures.checked_sub(1) else { return Ok("read") };
                failures = left;
                Err(ErrorKind::StaleNetworkFileHandle.into())
            })
        };
        assert_eq!(after_failures(2).unwrap(), "read");
        assert_eq!(after_failures(usize::MAX).unwrap_err().kind(), ErrorKind::StaleNetworkFileHandle);
    }
}
