//! What the actors and the run folder cost. Each figure stands beside its target.
//!
//! `cargo bench --bench runs -- [recording] [million] [iris] [threads TABLE] [memory TABLE]`
//!
//! Without arguments it runs the three that need no table. Memory is read from Linux's `/proc`.

use std::{
    fs,
    num::NonZero,
    path::Path,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use bohta::{Changes, Error, Limits, Options, Plan, ReadOptions, Replay, Result, Scenario, Table, engine::Seen};

fn main() -> Result<()> {
    let mut words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if words.is_empty() {
        words = ["million", "recording", "iris"].map(String::from).into();
    }
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match (word.as_str(), matches!(word.as_str(), "threads" | "memory").then(|| words.next()).flatten()) {
            ("recording", _) => recording()?,
            ("million", _) => million()?,
            ("iris", _) => iris()?,
            ("threads", Some(table)) => threads(&open(table)?)?,
            ("memory", Some(table)) => memory(&open(table)?)?,
            _ => return Err(Error::input(format!("cannot run {word}"), "See the top of benches/runs.rs.")),
        }
    }
    Ok(())
}

fn open(table: &str) -> Result<Table> {
    Table::open(Path::new(table), &ReadOptions::default())
}

fn until(generations: u64) -> Limits {
    Limits { generations: Some(generations), ..Limits::default() }
}

fn plan<'a>(table: &'a Table, changes: &[&str], generations: u64) -> Result<Plan<'a>> {
    Ok(Plan { scenario: Scenario::named("bohta", changes)?.limited(until(generations)), ..Plan::new(table) })
}

fn on(threads: usize) -> Options {
    Options { threads: NonZero::new(threads).expect("a thread or more"), ..Options::default() }
}

fn report(what: &str, figure: f64, unit: &str, target: &str) {
    println!("  {what:<58} {figure:>10.3} {unit:<6} {target}");
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let began = Instant::now();
    work().map(|_| began.elapsed().as_secs_f64())
}

/// A run folder on the disk that holds the build, since the system's temporary folder may be in memory.
fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("the build folder is writable")
}

/// The seconds that `plan` takes from start to end, in a folder if it is `recorded`.
fn train(plan: &Plan<'_>, options: &Options, recorded: bool) -> Result<f64> {
    let folder = scratch();
    timed(|| bohta::train(&Plan { out: recorded.then_some(folder.path()), ..plan.clone() }, options))
}

/// The median seconds of each, taken in turns so that a drift in the machine's speed hits both alike.
fn compare(rounds: usize, pair: [&dyn Fn() -> Result<f64>; 2]) -> Result<[f64; 2]> {
    let mut samples = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        for side in [round % 2, 1 - round % 2] {
            samples[side].push(pair[side]()?);
        }
    }
    Ok(samples.map(|mut seconds| *seconds.select_nth_unstable_by(rounds / 2, f64::total_cmp).1))
}

fn megabytes(field: &str) -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok());
    kibibytes.unwrap_or(f64::NAN) * 1024.0 / 1e6
}

fn bytes_in(folder: &Path) -> f64 {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len() as f64).sum()
}

fn recording() -> Result<()> {
    const GENERATIONS: u64 = 2000;
    println!("Recording: wine, 120 networks, {GENERATIONS} generations, with and without a run folder, on every core");
    let (table, options) = (open("wine")?, Options::default());
    let plan = plan(&table, &["population=120"], GENERATIONS)?;
    let [bare, recorded] = compare(5, [&|| train(&plan, &options, false), &|| train(&plan, &options, true)])?;
    report("a generation", 1e3 * bare / GENERATIONS as f64, "ms", "about 1");
    report("added by recording", 100.0 * (recorded / bare - 1.0), "%", "at most 5");
    Ok(())
}

fn million() -> Result<()> {
    const GENERATIONS: u64 = 1_000_000;
    println!("A million generations: iris, 12 networks of up to 4 neurons");
    let (table, folder, options) = (open("iris")?, scratch(), Options::default());
    let plan = plan(&table, &["population=12", "network.layers=1", "network.width=4"], GENERATIONS)?;
    let (root, resident) = (folder.path(), Arc::new(Mutex::new(Vec::new())));
    let samples = resident.clone();
    let tap = move |seen: Seen<'_>| {
        if matches!(seen, Seen::Order { maker: 1, order } if order.generation % (GENERATIONS / 10) == 0) {
            samples.lock().unwrap().push(megabytes("VmRSS"));
        }
    };
    let watched = Options { tap: Some(Arc::new(tap)), ..options.clone() };
    let summary = bohta::train(&Plan { out: Some(root), ..plan }, &watched)?.summary;
    let (generations, resident) = (GENERATIONS as f64, resident.lock().unwrap());
    report("the run", summary.seconds, "s", "");
    report("memory after a tenth of it", resident[0], "MB", "");
    report("the most memory at any later tenth", resident[1..].iter().copied().fold(0.0, f64::max), "MB", "flat");
    let journal = bytes_in(&root.join("journal"));
    let budget = 16.0 * summary.evaluations as f64 + 200.0 * generations;
    report("journal for each evaluation, all included", journal / summary.evaluations as f64, "bytes", "");
    report("journal against 16 an evaluation and 200 a generation", 100.0 * journal / budget, "%", "at most 100");
    report("history for each generation", bytes_in(&root.join("history")) / generations, "bytes", "at most 48");
    report("status", timed(|| bohta::status(root, &options))?, "s", "under 0.1");
    let reading = timed(|| Replay::open(root, None, &options)?.dynamics(10))?;
    report("reading the whole history, against the run", summary.seconds / reading, "times", "at least 100");

    let store = bohta::store::Folder::open(root, options.disk.clone())?;
    let snapshots = store.snapshot_generations()?;
    let seconds = |generation| Ok(store.snapshot_header(generation)?.summary["seconds"].as_f64().unwrap_or(f64::NAN));
    let gaps = snapshots.windows(2).map(|pair| Ok((seconds(pair[1])? - seconds(pair[0])?, pair[1] - 1)));
    let gaps = gaps.collect::<Result<Vec<_>>>()?;
    let (widest, farthest) = gaps.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("a run has two snapshots");
    report("the most work that a crash would have lost", widest, "s", "at most 30");
    let reaching = timed(|| Replay::open(root, None, &options)?.population(farthest))?;
    report("reaching the generation farthest from a snapshot", reaching, "s", "at most 30");

    fs::remove_file(root.join(format!("snapshots/{GENERATIONS:012}.bin"))).expect("the run ended with a snapshot");
    report("status after a crash", timed(|| bohta::status(root, &options))?, "s", "under 0.1");
    report("resume after a crash, until its first order", until_first_order(root)?, "s", "at most 2");
    Ok(())
}

fn until_first_order(root: &Path) -> Result<f64> {
    let (began, cancel, first) = (Instant::now(), Arc::new(AtomicBool::new(false)), Arc::new(OnceLock::new()));
    let (stop, seconds) = (cancel.clone(), first.clone());
    let tap = move |seen: Seen<'_>| {
        if let Seen::Order { .. } = seen {
            seconds.get_or_init(|| began.elapsed().as_secs_f64());
            stop.store(true, Relaxed);
        }
    };
    bohta::resume(root, &Changes::default(), &Options { cancel, tap: Some(Arc::new(tap)), ..Options::default() })?;
    Ok(first.get().copied().unwrap_or(f64::NAN))
}

fn iris() -> Result<()> {
    let (table, all) = (open("iris")?, Options::default());
    println!("Iris, 300 generations: one thread against the default of {}", all.threads);
    for changes in [&[][..], &["data.batch=0"]] {
        let plan = plan(&table, changes, 300)?;
        // Without a folder, since one wait for the disk varies by more than the difference that is sought.
        let [one, default] = compare(41, [&|| train(&plan, &on(1), false), &|| train(&plan, &all, false)])?;
        report(&format!("speed-up with {changes:?}"), one / default, "times", "at least 1");
    }
    Ok(())
}

fn threads(table: &Table) -> Result<()> {
    const GENERATIONS: u64 = 100;
    println!("Two threads against one: {}, {GENERATIONS} generations on all rows", table.name());
    let plan = plan(table, &["data.batch=0"], GENERATIONS)?;
    let [one, two] = compare(3, [&|| train(&plan, &on(1), true), &|| train(&plan, &on(2), true)])?;
    report("one thread", one, "s", "");
    report("speed-up, from the table in memory to the saved run", one / two, "times", "at least 1.7");
    Ok(())
}

/// The peak is the process's, so this one must run alone.
fn memory(table: &Table) -> Result<()> {
    println!("Memory: {}, 200 generations, a snapshot each second, then a resume", table.name());
    let (folder, plan) = (scratch(), plan(table, &["journal.snapshot_every=1s"], 200)?);
    bohta::train(&Plan { out: Some(folder.path()), ..plan }, &Options::default())?;
    report("peak", megabytes("VmHWM"), "MB", "under 500");
    bohta::resume(folder.path(), &Changes { limits: until(220), ..Changes::default() }, &Options::default())?;
    report("peak with the resume", megabytes("VmHWM"), "MB", "under 500");
    Ok(())
}
