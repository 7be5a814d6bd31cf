//! Disks that fill up, lose power, or let a test look on. None of them waits for the hardware.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use bohta::{
    random::stream,
    store::{Change, Directory, Disk, RealDisk},
};
use rand::RngExt;

use crate::support::{files_in, write_files};

struct Watched<F>(F);

impl<F: Fn(&Directory, Change<'_>) -> io::Result<()> + Send + Sync> Disk for Watched<F> {
    fn apply(&self, directory: &Directory, change: Change<'_>) -> io::Result<()> {
        self.0(directory, change)?;
        if matches!(change, Change::SyncFile(_) | Change::SyncFolder(_)) {
            Ok(())
        } else {
            RealDisk.apply(directory, change)
        }
    }
}

/// Calls `before` ahead of each change, which its error prevents.
pub fn watched(before: impl Fn(Change<'_>) -> io::Result<()> + Send + Sync + 'static) -> Arc<dyn Disk> {
    Arc::new(Watched(move |_: &Directory, change: Change<'_>| before(change)))
}

/// Fails the change with this number, counting from 0, and only that one. Half of an append gets through.
pub fn failing_at(number: usize) -> Arc<dyn Disk> {
    let left = Mutex::new(Some(number));
    Arc::new(Watched(move |directory: &Directory, change: Change<'_>| {
        let mut left = left.lock().unwrap();
        let fails = *left == Some(0);
        *left = left.and_then(|left| left.checked_sub(1));
        if let (true, Change::Append(path, bytes)) = (fails, change) {
            RealDisk.apply(directory, Change::Append(path, &bytes[..bytes.len() / 2]))?;
        }
        if fails { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }))
}

#[derive(Default)]
struct Contents {
    now: Vec<u8>,
    synced: Vec<u8>,
}

/// What a file system promises: bytes last once their file is synced, and names once their folder is.
#[derive(Default)]
struct Ledger {
    files: Vec<Contents>,
    names: BTreeMap<PathBuf, usize>,
    synced_names: BTreeMap<PathBuf, usize>,
    changes_left: usize,
}

impl Ledger {
    fn file(&mut self, path: &Path) -> &mut Contents {
        let place = *self.names.entry(path.into()).or_insert(self.files.len());
        self.files.resize_with(self.files.len().max(place + 1), Contents::default);
        &mut self.files[place]
    }

    fn note(&mut self, change: Change<'_>) -> io::Result<()> {
        self.changes_left = self.changes_left.checked_sub(1).ok_or(io::Error::other("the power is off"))?;
        match change {
            Change::Append(path, bytes) => self.file(path).now.extend(bytes),
            Change::Truncate(path, length) => self.file(path).now.truncate(length as usize),
            Change::Rename(from, to) => {
                let place = self.names.remove(from).unwrap();
                self.names.insert(to.into(), place);
            }
            Change::Remove(path) => _ = self.names.remove(path),
            Change::CreateFolder(_) => {}
            Change::SyncFile(path) => self.file(path).synced = self.file(path).now.clone(),
            Change::SyncFolder(folder) => {
                let inside = |path: &Path| path.parent() == Some(folder);
                self.synced_names.retain(|path, _| !inside(path));
                self.synced_names.extend(self.names.clone().into_iter().filter(|(path, _)| inside(path)));
            }
        }
        Ok(())
    }
}

pub struct PowerCut {
    root: PathBuf,
    ledger: Arc<Mutex<Ledger>>,
}

impl PowerCut {
    /// The power goes after this many changes to the folder.
    pub fn after(changes: usize, root: &Path) -> Self {
        let mut ledger = Ledger { changes_left: changes, ..Ledger::default() };
        for (path, bytes) in files_in(root) {
            *ledger.file(&root.join(path)) = Contents { now: bytes.clone(), synced: bytes };
        }
        ledger.synced_names = ledger.names.clone();
        Self { root: root.into(), ledger: Arc::new(ledger.into()) }
    }

    pub fn disk(&self) -> Arc<dyn Disk> {
        let ledger = self.ledger.clone();
        watched(move |change| ledger.lock().unwrap().note(change))
    }

    /// Leaves the folder as the machine finds it again. With `luck` 0, all that was not synced is gone.
    /// Otherwise each such name may have lasted, and any part of such bytes, perhaps followed by zeros.
    pub fn reboot(self, luck: u64) {
        let ledger = self.ledger.lock().unwrap();
        let dice = &mut stream(luck, 0, 0, "power cut");
        files_in(&self.root).keys().for_each(|path| fs::remove_file(self.root.join(path)).unwrap());
        let paths: BTreeSet<_> = ledger.names.keys().chain(ledger.synced_names.keys()).collect();
        let remains = |path: &PathBuf| {
            let names = if luck > 0 && dice.random() { &ledger.names } else { &ledger.synced_names };
            let Contents { now, synced } = &ledger.files[*names.get(path)?];
            let mut bytes = synced.clone();
            if luck > 0 && dice.random_bool(0.75) {
                let shared = now.iter().zip(synced).take_while(|(now, synced)| now == synced).count();
                bytes = now[..dice.random_range(shared..=now.len())].into();
                bytes.resize(dice.random_range(bytes.len()..=now.len()), 0);
            }
            Some((path.clone(), bytes))
        };
        write_files(&self.root, &paths.into_iter().filter_map(remains).collect());
    }
}
