//! The extension module under the estimators: columns and settings in, one library call, plain data out.

mod cells;
mod explain;
mod model;

use std::{
    io,
    num::NonZero,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
    thread,
    time::Duration,
};

use bohta::{
    Changes, Error, Limits, Options, Outcome, Plan, Replay, Roles, Table, Task,
    engine::Source,
    store::{Change, Directory, Disk, Folder, RealDisk, data_hash},
};
use cells::{Named, copied};
use pyo3::{
    exceptions::{PyOSError, PyValueError},
    prelude::*,
};
use serde::Deserialize;

#[derive(Deserialize)]
struct Settings {
    task: Task,
    categorical: Vec<String>,
    numeric: Vec<String>,
    missing: Vec<String>,
    keep_wild: bool,
    group: Option<String>,
    ordered_by: Vec<String>,
    weight: Option<String>,
    independent_rows: bool,
    test_fraction: f64,
    /// A built-in scenario or a file.
    scenario: PathBuf,
    /// The estimators' own defaults, which a resumed run may have been started without.
    defaults: Vec<String>,
    changes: Vec<String>,
    /// The run whose recipes come first.
    start_from: Option<PathBuf>,
    limits: Limits,
    seed: u64,
    threads: Option<NonZero<usize>>,
    folder: PathBuf,
    is_temporary: bool,
    resume: bool,
}

/// A folder that is about to be deleted need not survive a power cut.
struct Unsynced;

impl Disk for Unsynced {
    fn apply(&self, directory: &Directory, change: Change<'_>) -> io::Result<()> {
        if let Change::SyncFile(_) | Change::SyncFolder(_) = change {
            Ok(())
        } else {
            RealDisk.apply(directory, change)
        }
    }
}

fn raised(error: Error) -> PyErr {
    if error.is_input() { PyValueError::new_err(error.to_string()) } else { PyOSError::new_err(error.to_string()) }
}

fn search(table: Table, settings: Settings, options: &Options) -> bohta::Result<Outcome> {
    let Settings { defaults, changes, limits, seed, folder, .. } = settings;
    let source = Source::read(&settings.scenario, Path::new(""))?;
    let scenario = source.parse(&[defaults, changes.clone()].concat(), &options.registry)?.limited(limits);
    let scenario = settings.start_from.iter().try_fold(scenario, |scenario, run| scenario.starting_from(run))?;
    let roles = Roles {
        task: Some(settings.task),
        categorical: settings.categorical,
        numeric: settings.numeric,
        test_fraction: settings.test_fraction,
        // Python tells "a" from "A", and so must the labels.
        keep_case: true,
        keep_wild: settings.keep_wild,
        group: settings.group,
        ordered_by: settings.ordered_by,
        weight: settings.weight,
        independent_rows: settings.independent_rows,
        ..Roles::default()
    };
    let is_new = !settings.resume || Folder::check_vacant(&folder).is_ok();
    let scenario_name = source.name().to_owned();
    let out = is_new.then_some(&*folder);
    let prepared = Plan { table, test: None, roles, scenario, scenario_name, seed, out }.prepare(options)?;
    if is_new {
        return prepared.train(options);
    }
    let manifest = Folder::open(&folder, options.disk.clone())?.manifest()?;
    let rows = data_hash(&prepared.dataset);
    drop(prepared);
    if manifest.data_hash != rows || manifest.seed != seed || manifest.scenario_name != source.name() {
        let cause = format!("{} holds a run with other rows, another seed or another scenario", folder.display());
        return Err(Error::input(cause, "Give the same as before, or another run_dir."));
    }
    bohta::resume(&folder, &Changes { limits, settings: changes }, options)
}

/// Searches with the last column as the target. Returns the model, the summary, the roster and the history as JSON,
/// and the notices.
#[pyfunction]
fn train(py: Python<'_>, columns: Named<'_>, settings: &str) -> PyResult<(Vec<u8>, String, Vec<String>)> {
    let settings: Settings = serde_json::from_str(settings).map_err(|why| PyValueError::new_err(why.to_string()))?;
    let columns = copied(columns)?;
    let notices = Arc::new(Mutex::new(Vec::new()));
    let mut options = Options::default();
    let noted = notices.clone();
    options.notify = Arc::new(move |notice| noted.lock().expect("pushing does not panic").push(notice.to_owned()));
    options.threads = settings.threads.unwrap_or(options.threads);
    if settings.is_temporary {
        options.disk = Arc::new(Unsynced);
    }
    let cancel = options.cancel.clone();
    let caller = thread::current();
    let worker = thread::spawn(move || {
        let folder = settings.folder.clone();
        let table = Table::from_columns("X", columns)?.with_missing(&settings.missing);
        let Outcome { summary, model } = search(table, settings, &options)?;
        let replay = Replay::open(&folder, None, &options)?;
        let mut steps = Vec::new();
        replay.history(|step| {
            steps.push(step.clone());
            Ok::<_, Error>(())
        })?;
        let record = serde_json::to_string(&(summary, &replay.manifest().roster, steps)).expect("they are plain data");
        caller.unpark();
        Ok((model.to_json(), record))
    });
    // Python runs signal handlers only on its main thread, and only when asked.
    let mut signalled = Ok(());
    while signalled.is_ok() && !worker.is_finished() {
        py.detach(|| thread::park_timeout(Duration::from_millis(10)));
        signalled = py.check_signals();
    }
    cancel.store(true, Relaxed);
    let outcome = py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    signalled?;
    let (model, record) = outcome.map_err(raised)?;
    let notices = notices.lock().expect("pushing does not panic").clone();
    Ok((model, record, notices))
}

#[pymodule]
mod _bohta {
    #[pymodule_export]
    use super::{
        explain::{contributions, explanation, intervals},
        model::Model,
        train,
    };
}
