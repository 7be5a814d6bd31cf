//! Small runs in temporary folders, and ways to watch and disturb them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex, atomic::Ordering::Relaxed},
};

use bohta::{
    Changes, Error, Limits, Model, Options, Outcome, Plan, Replay, Result, Scenario, SubAlgorithm, Table,
    engine::Seen,
    search::{Request, Step, Turn, messages::Transcript},
    store::{Folder, RealDisk},
};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::{common, disks};

pub static IRIS: LazyLock<Table> = LazyLock::new(|| common::table("iris"));
pub const TINY: [&str; 4] = ["population=6", "network.layers=1", "network.width=3", "horizon.generations=12"];
/// A snapshot, and so a frame of each log, for each generation.
pub const EAGER: &str = "journal.snapshot_every=0s";
/// With [`EAGER`], only the newest generation of the journal stays whole.
pub const NO_ROOM: &str = "journal.limit=1";

/// The `bohta` scenario on iris, so small that a run takes milliseconds.
pub fn tiny(changes: &[&str], generations: u64) -> Plan<'static> {
    common::plan(&IRIS, "bohta", &[&TINY, changes].concat(), generations)
}

/// One thread, and no waiting for the disk.
pub fn quick() -> Options {
    on(1)
}

pub fn on(threads: usize) -> Options {
    Options { disk: disks::watched(|_| Ok(())), ..common::threads(threads) }
}

pub fn tapped(options: Options, tap: impl Fn(Seen<'_>) + Send + Sync + 'static) -> Options {
    Options { tap: Some(Arc::new(tap)), ..options }
}

/// Interrupts the run during `generation`, so that it is the last or is given up.
pub fn stopping_at(generation: u64, options: Options) -> Options {
    let cancel = options.cancel.clone();
    cancel.store(generation == 0, Relaxed);
    tapped(options, move |seen| {
        if matches!(seen, Seen::Order { order, .. } if order.generation == generation) {
            cancel.store(true, Relaxed);
        }
    })
}

/// Also returns a function that gives the notices so far.
pub fn noting(options: Options) -> (Options, impl Fn() -> String) {
    let notices = Arc::new(Mutex::new(String::new()));
    let read = notices.clone();
    let notify = Arc::new(move |line: &str| *notices.lock().unwrap() += &format!("{line}\n"));
    (Options { notify, ..options }, move || read.lock().unwrap().clone())
}

pub fn until(generations: u64) -> Changes {
    Changes { limits: Limits { generations: Some(generations), ..Limits::default() }, settings: Vec::new() }
}

pub fn set(settings: &[&str]) -> Changes {
    Changes { settings: settings.iter().map(|&setting| setting.into()).collect(), ..Changes::default() }
}

/// What two runs must share to be the same.
#[derive(Debug, PartialEq)]
pub struct Found {
    pub digest: String,
    pub generations: u64,
    pub model: Model,
}

pub fn found(outcome: Result<Outcome>) -> Found {
    let Outcome { summary, model } = outcome.unwrap();
    Found { digest: summary.digest, generations: summary.generations, model }
}

pub fn unbroken(plan: &Plan<'_>) -> Found {
    found(bohta::train(plan, &quick()))
}

#[track_caller]
pub fn assert_says(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}

pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// Every file under `root`, by its path from there, apart from the lock.
pub fn files_in(root: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(root).into_iter().flatten().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files.extend(files_in(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else if name != Path::new("bohta.lock") {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

pub fn write_files(root: &Path, files: &Files) {
    for (path, bytes) in files {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), bytes).unwrap();
    }
}

pub fn numbered(part: &str, generation: u64) -> PathBuf {
    Path::new(part).join(format!("{generation:012}.bin"))
}

/// A run folder called `run`, in a temporary folder of its own.
pub struct Run {
    pub root: PathBuf,
    pub home: TempDir,
}

impl Run {
    pub fn vacant() -> Self {
        let home = tempfile::tempdir().unwrap();
        Self { root: home.path().join("run"), home }
    }

    pub fn holding(files: &Files) -> Self {
        let run = Self::vacant();
        write_files(&run.root, files);
        run
    }

    pub fn of(plan: &Plan<'_>, options: &Options) -> (Self, Found) {
        let run = Self::vacant();
        let found = found(run.train(plan, options));
        (run, found)
    }

    pub fn train(&self, plan: &Plan<'_>, options: &Options) -> Result<Outcome> {
        bohta::train(&Plan { out: Some(&self.root), ..plan.clone() }, options)
    }

    pub fn resume(&self, changes: &Changes, options: &Options) -> Result<Outcome> {
        bohta::resume(&self.root, changes, options)
    }

    pub fn finish(&self) -> Found {
        found(self.resume(&Changes::default(), &quick()))
    }

    pub fn fork_into(&self, out: &Self, at: u64, changes: &Changes, options: &Options) -> Result<Outcome> {
        bohta::fork(&self.root, at, &out.root, changes, options)
    }

    pub fn fork(&self, at: u64, changes: &Changes) -> (Self, Found) {
        let fork = Self::vacant();
        let found = found(self.fork_into(&fork, at, changes, &quick()));
        (fork, found)
    }

    pub fn replay(&self) -> Replay {
        Replay::open(&self.root, None, &quick()).unwrap()
    }

    pub fn status(&self) -> bohta::engine::Status {
        bohta::status(&self.root, &quick()).unwrap()
    }

    pub fn folder(&self) -> Folder {
        Folder::open(&self.root, Arc::new(RealDisk)).unwrap()
    }

    pub fn files(&self) -> Files {
        files_in(&self.root)
    }

    pub fn snapshots(&self) -> Vec<u64> {
        self.folder().snapshot_generations().unwrap()
    }

    /// Without its last snapshot, a run is as a crash would leave it.
    pub fn keep_snapshots(&self, kept: &[u64]) {
        for generation in self.snapshots().into_iter().filter(|generation| !kept.contains(generation)) {
            fs::remove_file(self.root.join(numbered("snapshots", generation))).unwrap();
        }
    }

    pub fn edit(&self, file: impl AsRef<Path>, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.root.join(&file)).unwrap();
        edit(&mut bytes);
        fs::write(self.root.join(file), bytes).unwrap();
    }

    /// Each era's `after`.
    pub fn eras(&self) -> Vec<u64> {
        self.folder().manifest().unwrap().eras.iter().map(|era| era.after).collect()
    }

    /// Makes it a run of an engine revision that there never was.
    pub fn disown(&self) {
        let mut manifest = self.folder().manifest().unwrap();
        manifest.eras.iter_mut().for_each(|era| (era.revision, era.version) = (0, "0.0.1".into()));
        self.folder().write_manifest(&manifest).unwrap();
    }

    /// Without the times, which no two runs share.
    pub fn history(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        let keep = |step: &Step| {
            steps.push(Step { seconds: None, ..step.clone() });
            Ok::<_, Error>(())
        };
        self.replay().history(keep).unwrap();
        steps
    }

    pub fn journal(&self) -> Vec<Transcript> {
        let replay = self.replay();
        transcripts(&replay, 0, replay.last_generation()).unwrap()
    }

    /// What the real program prints on standard output when called beside the folder.
    pub fn printed(&self, call: &str) -> String {
        common::printed(self.home.path(), &call.split(' ').collect::<Vec<_>>())
    }

    pub fn json(&self, call: &str) -> serde_json::Value {
        common::printed_json(self.home.path(), &call.split(' ').collect::<Vec<_>>())
    }

    pub fn refusal(&self, call: &str, status: i32) -> String {
        common::refusal(self.home.path(), &call.split(' ').collect::<Vec<_>>(), status)
    }
}

pub fn transcripts(replay: &Replay, first: u64, last: u64) -> Result<Vec<Transcript>> {
    let mut all = Vec::new();
    replay.transcripts(first..=last, |transcript| -> Result<()> {
        all.push(transcript);
        Ok(())
    })?;
    Ok(all)
}

/// Whether `BOHTA_REWRITE` asks for the stored expectations called `what` to be made anew.
pub fn is_to_rewrite(what: &str) -> bool {
    std::env::var("BOHTA_REWRITE").is_ok_and(|list| list.split(',').any(|item| item == what))
}

/// A sub-algorithm of another program, whose arithmetic changes from generation `FROM` on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Drift<const FROM: u64>;

#[derive(Default, Serialize, Deserialize)]
pub struct NoSettings {}

impl<const FROM: u64> SubAlgorithm for Drift<FROM> {
    const NAME: &'static str = "drift";
    type Settings = NoSettings;

    fn ask(&mut self, _: &NoSettings, turn: &Turn<'_>) -> Vec<Request> {
        let breed = |slot| {
            let stream = &mut turn.stream(slot);
            let parent = &turn.parents.members()[turn.parent(slot, stream)];
            let genes = &parent.genome.genes * if turn.generation() < FROM { 1.1 } else { 0.7 };
            Request::new(turn.genome(&parent.genome, genes, stream), [parent.id])
        };
        (0..turn.budget).map(breed).collect()
    }
}

pub const NEVER: u64 = u64::MAX;

pub fn with_drift<const FROM: u64>() -> Options {
    Options { registry: bohta::Registry::default().with::<Drift<FROM>>(), ..quick() }
}

/// A tiny run in which [`Drift`] takes part.
pub fn drifting(changes: &[&str], generations: u64) -> Plan<'static> {
    let plan = tiny(changes, generations);
    let text = plan.scenario.to_table().to_string();
    let members = ["portfolio.members=[nsga2, drift]", "portfolio.floor=0.5"];
    let scenario = Scenario::parse(&text, &members, &with_drift::<NEVER>().registry).unwrap();
    Plan { scenario, ..plan }
}
