//! What a long run costs in memory, disk and waiting. Each figure stands beside its target.
//!
//! `cargo bench --bench runs -- [million] [memory TABLE]`
//!
//! Without arguments it runs the first. Memory is read from Linux's `/proc`.

mod timing;

use std::{
    fs,
    path::Path,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use bohta::{Changes, Options, Plan, Replay, Result, Table, engine::Seen};
use timing::*;

fn main() -> Result<()> {
    each_part(&["million"], &["memory"], |part, table| match (part, table) {
        ("million", _) => Some(million()),
        ("memory", Some(table)) => Some(memory(table)),
        _ => None,
    })
}

fn report(what: &str, figure: f64, unit: &str, target: &str) {
    println!("  {what:<58} {figure:>10.3} {unit:<6} {target}");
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

fn million() -> Result<()> {
    const GENERATIONS: u64 = 1_000_000;
    println!("A million generations: iris, 12 networks of up to 4 neurons");
    let table = open("iris")?;
    let folder = scratch();
    let options = on(1);
    let plan = limited(&table, "bohta", &["population=12", "network.layers=1", "network.width=4"], GENERATIONS)?;
    let root = folder.path();
    let resident = Arc::new(Mutex::new(Vec::new()));
    let samples = resident.clone();
    let tap = move |seen: Seen<'_>| {
        if matches!(seen, Seen::Order { maker: 1, order } if order.generation % (GENERATIONS / 10) == 0) {
            samples.lock().unwrap().push(megabytes("VmRSS"));
        }
    };
    let watched = Options { tap: Some(Arc::new(tap)), ..options.clone() };
    let summary = bohta::train(&Plan { out: Some(root), ..plan }, &watched)?.summary;
    let generations = GENERATIONS as f64;
    let resident = resident.lock().unwrap();
    report("the run", summary.seconds, "s", "");
    report("memory after a tenth of it", resident[0], "MB", "");
    report("the most memory at any later tenth", resident[1..].iter().copied().fold(0.0, f64::max), "MB", "flat");
    let journal = bytes_in(&root.join("journal"));
    let budget = 16.0 * summary.evaluations as f64 + 200.0 * generations;
    report("journal for each evaluation, all included", journal / summary.evaluations as f64, "bytes", "");
    report("journal against 16 an evaluation and 200 a generation", 100.0 * journal / budget, "%", "at most 100");
    report("history for each generation", bytes_in(&root.join("history")) / generations, "bytes", "at most 120");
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
    let began = Instant::now();
    let cancel = Arc::new(AtomicBool::new(false));
    let first = Arc::new(OnceLock::new());
    let stop = cancel.clone();
    let seconds = first.clone();
    let tap = move |seen: Seen<'_>| {
        if let Seen::Order { .. } = seen {
            seconds.get_or_init(|| began.elapsed().as_secs_f64());
            stop.store(true, Relaxed);
        }
    };
    bohta::resume(root, &Changes::default(), &Options { cancel, tap: Some(Arc::new(tap)), ..Options::default() })?;
    Ok(first.get().copied().unwrap_or(f64::NAN))
}

/// The peak is the process's, so this one must run alone.
fn memory(table: &Table) -> Result<()> {
    println!("Memory: {}, 200 generations, a snapshot each second, then a resume", table.name());
    let folder = scratch();
    let plan = limited(table, "bohta", &["journal.snapshot_every=1s"], 200)?;
    bohta::train(&Plan { out: Some(folder.path()), ..plan }, &Options::default())?;
    report("peak", megabytes("VmHWM"), "MB", "under 500");
    bohta::resume(folder.path(), &Changes { limits: until(220), ..Changes::default() }, &Options::default())?;
    report("peak with the resume", megabytes("VmHWM"), "MB", "under 500");
    Ok(())
}
