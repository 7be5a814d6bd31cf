//! A writer touches only the folder that it locked, also on file systems that cannot lock or sync.

use std::{
    fs::{self, File, TryLockError},
    io,
    sync::{Arc, OnceLock},
};

use bohta::{
    Options, Outcome, Plan, Result,
    engine::Condition,
    store::{Change, Directory, Disk, RealDisk, Sharing},
};
use rustix::io::Errno;

use crate::{disks, support::*};

const LAST: u64 = 8;

/// It thins as it goes, so that it also lists and removes files.
fn busy() -> Plan<'static> {
    tiny(&[EAGER, "journal.limit=700"], LAST)
}

/// Calls `disturb` in the middle of a run, trains another under its name, and checks that this one is left alone.
fn displaced(run: &Run, disturb: impl Fn() + Send + Sync + 'static) -> Result<Outcome> {
    let root = run.root.clone();
    let newcomer = Arc::new(OnceLock::new());
    let noted = newcomer.clone();
    let disk = disks::watched(move |change| {
        if matches!(change, Change::SyncFolder(_)) && root.join(numbered("snapshots", 3)).exists() {
            noted.get_or_init(|| {
                disturb();
                bohta::train(&Plan { out: Some(&root), ..tiny(&[], 2) }, &quick()).unwrap();
                files_in(&root)
            });
        }
        Ok(())
    });
    let outcome = run.train(&busy(), &Options { disk, ..quick() });
    assert!(run.files() == *newcomer.get().unwrap());
    outcome
}

#[test]
fn a_run_that_is_moved_goes_on_in_its_new_place() {
    let run = Run::vacant();
    let moved = Run::vacant();
    let from = run.root.clone();
    let to = moved.root.clone();
    let outcome = displaced(&run, move || fs::rename(&from, &to).unwrap());
    let whole = unbroken(&busy());
    assert_eq!(found(outcome), whole);
    assert_eq!(moved.replay().verify().unwrap().digest, whole.digest);
}

#[test]
fn a_run_that_is_removed_stops() {
    let run = Run::vacant();
    let root = run.root.clone();
    let error = displaced(&run, move || fs::remove_dir_all(&root).unwrap()).unwrap_err();
    assert_says(error, "was removed while the run was writing to it");
}

#[test]
fn a_run_whose_folder_is_emptied_in_place_stops() {
    let run = Run::vacant();
    let root = run.root.clone();
    let empty = move || {
        for path in fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        }
    };
    assert_says(displaced(&run, empty).unwrap_err(), "was removed while the run was writing to it");
}

/// Answers every lock and every sync with one error.
struct Refusing(Errno);

impl Disk for Refusing {
    fn apply(&self, directory: &Directory, change: Change<'_>) -> io::Result<()> {
        match change {
            Change::SyncFile(_) | Change::SyncFolder(_) => Err(self.0.into()),
            _ => RealDisk.apply(directory, change),
        }
    }

    fn try_lock(&self, _: &File, _: Sharing) -> Result<(), TryLockError> {
        Err(TryLockError::Error(self.0.into()))
    }
}

fn refusing(error: Errno) -> Options {
    Options { disk: Arc::new(Refusing(error)), ..quick() }
}

#[test]
fn a_file_system_without_locks_or_syncs_holds_a_run() {
    let whole = unbroken(&busy());
    for error in [Errno::NOSYS, Errno::NOTSUP, Errno::NOLCK, Errno::INVAL, Errno::NOTTY] {
        let run = Run::vacant();
        run.train(&busy(), &stopping_at(3, refusing(error))).unwrap();
        assert_eq!(bohta::status(&run.root, &refusing(error)).unwrap().state, Condition::Interrupted);
        assert_eq!(found(run.resume(&set(&[]), &refusing(error))), whole, "{error}");
    }
}

#[test]
fn a_sync_that_fails_stops_the_run() {
    let failing = |change: Change<'_>| if let Change::SyncFile(_) = change { Err(Errno::IO.into()) } else { Ok(()) };
    let error = Run::vacant().train(&busy(), &Options { disk: disks::watched(failing), ..quick() }).unwrap_err();
    assert_says(error, "cannot write");
}

#[test]
fn without_locks_a_writer_is_still_seen_and_one_that_was_killed_is_not() {
    let options = refusing(Errno::NOSYS);
    let (run, _) = Run::of(&tiny(&[], 2), &options);
    let state = || bohta::status(&run.root, &options).unwrap().state;
    let writer = bohta::store::Folder::lock(&run.root, options.disk.clone()).unwrap();
    assert_eq!(state(), Condition::Running);
    assert_says(run.resume(&until(4), &options).unwrap_err(), "another bohta is already writing");
    drop(writer);
    assert_eq!(state(), Condition::Finished);

    let long_ago = 1_000_000_u64;
    fs::write(run.root.join("bohta.lock"), long_ago.to_le_bytes()).unwrap();
    assert_eq!(found(run.resume(&until(4), &options)).generations, 4);
}
