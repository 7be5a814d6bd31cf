//! What the benchmarks of whole runs share.

use std::{num::NonZero, path::Path, time::Instant};

use bohta::{Error, Limits, Options, Plan, ReadOptions, Result, Scenario, Table};

/// As in the program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Calls `run` for each part that the command line names, or for the `usual` ones. Those `with_table` are
/// followed by one. `run` gives nothing for a part that it does not know.
pub fn each_part(
    usual: &[&str],
    with_table: &[&str],
    run: impl Fn(&str, Option<&Table>) -> Option<Result<()>>,
) -> Result<()> {
    let given: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let words = if given.is_empty() { usual.to_vec() } else { given.iter().map(String::as_str).collect() };
    let mut words = words.into_iter();
    while let Some(part) = words.next() {
        let table = with_table.contains(&part).then(|| words.next()).flatten().map(open).transpose()?;
        let unknown = || Err(Error::input(format!("cannot run {part}"), "See the top of the benchmark's source."));
        run(part, table.as_ref()).unwrap_or_else(unknown)?;
    }
    Ok(())
}

pub fn open(table: &str) -> Result<Table> {
    Table::open(Path::new(table), &ReadOptions::default())
}

pub fn until(generations: u64) -> Limits {
    Limits { generations: Some(generations), ..Limits::default() }
}

pub fn limited<'a>(table: &'a Table, scenario: &str, changes: &[&str], generations: u64) -> Result<Plan<'a>> {
    Ok(Plan { scenario: Scenario::named(scenario, changes)?.limited(until(generations)), ..Plan::new(table) })
}

pub fn on(threads: usize) -> Options {
    Options { threads: NonZero::new(threads).expect("a thread or more"), ..Options::default() }
}

pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let began = Instant::now();
    work().map(|_| began.elapsed().as_secs_f64())
}

/// A run folder on the disk that holds the build, since the system's temporary folder may be in memory.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("the build folder is writable")
}
