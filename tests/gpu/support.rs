use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex},
};

use bohta::{
    Changes, Device, Limits, Options, Outcome, Plan, Replay, Result, Table,
    engine::Seen,
    kernel::gpu::{Gpu, Portions},
    store::{Folder, Manifest, RealDisk},
};
use tempfile::TempDir;

use crate::common;

pub static IRIS: LazyLock<Table> = LazyLock::new(|| common::table("iris"));
pub const TINY: [&str; 2] = ["population=12", "network.layers=2"];

pub fn gpu() -> Gpu {
    Gpu::open(0, Portions::default()).unwrap()
}

/// Three sub-algorithms on mini-batches of iris.
pub fn tiny(generations: u64) -> Plan<'static> {
    common::plan(&IRIS, "bohta", &TINY, generations)
}

pub fn on(device: Device) -> Options {
    Options { device: Some(device), ..common::threads(1) }
}

/// No device is asked for.
pub fn usual() -> Options {
    common::threads(1)
}

/// Calls `act` whenever a sub-algorithm gets its order for `generation`.
pub fn during(generation: u64, options: Options, act: impl Fn() + Send + Sync + 'static) -> Options {
    let tap = move |seen: Seen<'_>| {
        if matches!(seen, Seen::Order { order, .. } if order.generation == generation) {
            act();
        }
    };
    Options { tap: Some(Arc::new(tap)), ..options }
}

/// Also returns a function that gives the notices so far.
pub fn noting(options: Options) -> (Options, impl Fn() -> String) {
    let notices = Arc::new(Mutex::new(Vec::new()));
    let read = notices.clone();
    let notify = Arc::new(move |line: &str| notices.lock().unwrap().push(line.to_owned()));
    (Options { notify, ..options }, move || read.lock().unwrap().join("\n"))
}

pub fn until(generations: u64) -> Changes {
    Changes { limits: Limits { generations: Some(generations), ..Limits::default() }, ..Changes::default() }
}

pub fn digest(outcome: Result<Outcome>) -> String {
    outcome.unwrap().summary.digest
}

#[track_caller]
pub fn assert_says(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}

/// A run folder called `run`, in a temporary folder of its own.
pub struct Run {
    pub root: PathBuf,
    home: TempDir,
}

impl Run {
    pub fn vacant() -> Self {
        let home = tempfile::tempdir().unwrap();
        Self { root: home.path().join("run"), home }
    }

    /// A [`tiny`] run that crashed in generation 9, and has snapshots of generations 0 and 4.
    pub fn crashed(options: &Options) -> Self {
        let run = Self::vacant();
        let plan = tiny(12);
        let cancel = Arc::<std::sync::atomic::AtomicBool>::default();
        let stopping = Options { cancel: cancel.clone(), ..options.clone() };
        run.train(&plan, &during(4, stopping, move || cancel.store(true, std::sync::atomic::Ordering::Relaxed)))
            .unwrap();
        run.resume(&until(9), options).unwrap();
        fs::remove_file(run.root.join(format!("snapshots/{:012}.bin", 9))).unwrap();
        run
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn train(&self, plan: &Plan<'_>, options: &Options) -> Result<Outcome> {
        bohta::train(&Plan { out: Some(&self.root), ..plan.clone() }, options)
    }

    pub fn resume(&self, changes: &Changes, options: &Options) -> Result<Outcome> {
        bohta::resume(&self.root, changes, options)
    }

    pub fn replay(&self) -> Replay {
        Replay::open(&self.root, None, &usual()).unwrap()
    }

    /// Each era's `after`, and whether a GPU scored it.
    pub fn eras(&self) -> Vec<(u64, bool)> {
        self.replay().manifest().eras.iter().map(|era| (era.after, era.adapter.is_some())).collect()
    }

    pub fn edit_manifest(&self, edit: impl FnOnce(&mut Manifest)) {
        let folder = Folder::open(&self.root, Arc::new(RealDisk)).unwrap();
        let mut manifest = folder.manifest().unwrap();
        edit(&mut manifest);
        folder.write_manifest(&manifest).unwrap();
    }
}
