//! A study's folder. Each process appends to a file of its own, so shards need no locks, even over NFS.
//!
//! ```text
//! study.json        the design, replaced whole
//! records/*.jsonl   one line for each run that ended; a line that is torn or damaged is a run still to do
//! records/*.alive   touched every few seconds by a process that is making runs
//! results.csv       made from those two
//! superseded/*.csv  results.csv as it was before a change put some of its rows out of use
//! runs/ID           run folders, where they are kept
//! ```

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;

use super::{Design, Record, Records};
use crate::{Error, Result, files, ticker::Ticker};

const DESIGN: &str = "study.json";
const RECORDS: &str = "records";
const BETWEEN_HEARTBEATS: Duration = Duration::from_secs(2);
/// Long enough for a busy file server, and for clocks that differ a little.
const HEARTBEAT_LASTS: Duration = Duration::from_secs(30);
const FORMAT: u32 = 2;

pub struct Ledger {
    root: PathBuf,
}

pub fn unwritable(path: &Path, error: &io::Error) -> Error {
    let mend = "Free some space or mend the permissions, and run the command again. Finished runs are kept.";
    Error::failure(format!("cannot write {}: {error}", path.display()), mend)
}

/// Process ids repeat across the machines of a cluster.
fn unique() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}

/// Readers see the old file or the new one.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    files::replace(path, bytes).map_err(|error| unwritable(path, &error))
}

impl Ledger {
    pub fn is_study(root: &Path) -> bool {
        root.join(DESIGN).is_file()
    }

    pub fn open(root: &Path) -> Result<Self> {
        let cause = format!("{} holds no study", root.display());
        Self::is_study(root)
            .then(|| Self { root: root.into() })
            .ok_or_else(|| Error::input(cause, "Give the folder that `bohta study` saved to."))
    }

    /// Takes a new or empty folder, or one that holds records already.
    pub fn create(root: &Path) -> Result<Self> {
        let ledger = Self { root: root.into() };
        let records = root.join(RECORDS);
        // In this order, so that a shard which starts at the same moment is not taken for a stranger.
        let is_taken = root.is_file() || fs::read_dir(root).is_ok_and(|mut entries| entries.next().is_some());
        if is_taken && !records.is_dir() {
            return Err(Error::input(
                format!("{} is not empty, and holds no study", root.display()),
                "Pass another --out.",
            ));
        }
        if Self::is_study(root) {
            ledger.stored()?;
        }
        fs::create_dir_all(&records).map_err(|error| unwritable(&records, &error))?;
        Ok(ledger)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn run_folder(&self, id: u64) -> PathBuf {
        self.root.join("runs").join(Self::label(id))
    }

    /// The letter keeps a spreadsheet from reading it as a number.
    pub fn label(id: u64) -> String {
        format!("r{id:016x}")
    }

    /// The stored design, or nothing if it is damaged.
    fn stored(&self) -> Result<Option<Design>> {
        let path = self.root.join(DESIGN);
        let bytes = files::read(&path).map_err(|error| Error::unreadable(&path, &error))?;
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if json["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            return Err(Error::input(format!("{} is from a newer bohta", path.display()), "Upgrade bohta to open it."));
        }
        Ok(Design::deserialize(&json["design"]).ok().filter(|design| {
            design.tables.iter().all(|table| table.folds > 0 && table.settings.len() == design.methods.len())
        }))
    }

    pub fn design(&self) -> Result<Design> {
        let cause = format!("{} is damaged", self.root.join(DESIGN).display());
        self.stored()?
            .ok_or_else(|| Error::failure(cause, "`bohta study` writes it again, and keeps the finished runs."))
    }

    /// Shards of one command have the same design, and do not replace the file under each other.
    pub fn write_design(&self, design: &Design) -> Result<()> {
        let path = self.root.join(DESIGN);
        let json = serde_json::json!({ "format": FORMAT, "design": design }).to_string();
        if files::read(&path).is_ok_and(|stored| stored == json.as_bytes()) {
            return Ok(());
        }
        replace(&path, json.as_bytes())
    }

    fn files(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let folder = self.root.join(RECORDS);
        let listed = fs::read_dir(&folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = listed.map_err(|error| Error::unreadable(&folder, &error))?;
        files.retain(|file| file.extension().is_some_and(|end| end == extension));
        files.sort();
        Ok(files)
    }

    /// It grows with every record.
    pub fn size(&self) -> Result<u64> {
        Ok(self.files("jsonl")?.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum())
    }

    pub fn records(&self) -> Result<Records> {
        let mut records = Records::default();
        for file in self.files("jsonl")? {
            let bytes = files::read(&file).map_err(|error| Error::unreadable(&file, &error))?;
            let lines = String::from_utf8_lossy(&bytes);
            lines.lines().filter_map(Record::from_line).for_each(|(id, record)| records.note(id, record));
        }
        Ok(records)
    }

    /// Whether any process, on any machine, is making its runs.
    pub fn is_running(&self) -> bool {
        let files = self.files("alive").unwrap_or_default();
        let mut times = files.iter().filter_map(|file| file.metadata().ok()?.modified().ok());
        times.any(|time| time.elapsed().unwrap_or_default() < HEARTBEAT_LASTS)
    }

    /// The study counts as running for as long as this is held. No result depends on it, so failures are ignored.
    pub(super) fn heartbeat(&self) -> Heartbeat {
        let path = self.root.join(RECORDS).join(format!("{}.alive", unique()));
        let beating = path.clone();
        let beat = move |_| _ = fs::write(&beating, "alive");
        beat(Duration::ZERO);
        Heartbeat { path, ticker: Some(Ticker::start(|_| BETWEEN_HEARTBEATS, beat)) }
    }

    pub fn pen(&self) -> Pen {
        Pen { path: self.root.join(RECORDS).join(format!("{}.jsonl", unique())) }
    }
}

pub(super) struct Heartbeat {
    path: PathBuf,
    ticker: Option<Ticker>,
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        drop(self.ticker.take());
        _ = fs::remove_file(&self.path);
    }
}

/// Appends records for one process.
pub struct Pen {
    path: PathBuf,
}

impl Pen {
    /// NFS shows a write to other machines only once the file is closed.
    pub fn write(&mut self, id: u64, record: &Record) -> Result<()> {
        let line = record.to_line(id);
        let file = File::options().create(true).append(true).open(&self.path);
        file.and_then(|mut file| file.write_all(line.as_bytes())).map_err(|error| unwritable(&self.path, &error))
    }
}
