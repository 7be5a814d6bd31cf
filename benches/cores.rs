//! What threads gain, what actors cost, and how far a run could spread over more cores than are here.
//!
//! `cargo bench --bench cores -- [loop] [tiny] [threads TABLE] [serial TABLE]`
//!
//! Without arguments it runs the two that need no table.

mod timing;

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use bohta::{
    Options, Plan, Result, Table,
    engine::Seen,
    observe::Board,
    search::{Problem, Setup, inline::Inline},
};
use timing::*;

const ROUNDS: usize = 15;

fn main() -> Result<()> {
    let board = Board::default();
    metrics::set_global_recorder(board.clone()).expect("no other recorder is installed");
    each_part(&["loop", "tiny"], &["threads", "serial"], |part, table| match (part, table) {
        ("loop", _) => Some(plain_loop()),
        ("tiny", _) => Some(tiny()),
        ("threads", Some(table)) => Some(threads(table)),
        ("serial", Some(table)) => Some(serial(table, &board)),
        _ => None,
    })
}

/// How many times longer the first takes than the second: the median over the rounds, and their middle half.
/// They take turns, so that a drift in the machine's speed hits both alike.
fn ratio(rounds: usize, pair: [&dyn Fn() -> Result<f64>; 2]) -> Result<String> {
    let mut ratios = Vec::new();
    for round in 0..rounds {
        let mut seconds = [0.0; 2];
        for side in [round % 2, 1 - round % 2] {
            seconds[side] = pair[side]()?;
        }
        ratios.push(seconds[0] / seconds[1]);
    }
    ratios.sort_by(f64::total_cmp);
    Ok(format!("{:.2} ({:.2} to {:.2})", ratios[rounds / 2], ratios[rounds / 4], ratios[rounds - 1 - rounds / 4]))
}

/// The mean seconds of a recorded run's generations, without what comes before the first and after the last.
fn pace(plan: &Plan<'_>, options: Options) -> Result<f64> {
    let ends = Arc::new(Mutex::new(Vec::new()));
    let noted = ends.clone();
    let options = Options { follow: Some(Arc::new(move |_| noted.lock().unwrap().push(Instant::now()))), ..options };
    bohta::train(&Plan { out: Some(scratch().path()), ..plan.clone() }, &options)?;
    let ends = ends.lock().unwrap();
    Ok((ends[ends.len() - 1] - ends[0]).as_secs_f64() / (ends.len() - 1) as f64)
}

/// `work` while every core has something else to do.
fn on_a_busy_machine<T>(work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..Options::default().threads.get() {
            scope.spawn(|| while !std::hint::black_box(&is_done).load(Relaxed) {});
        }
        let result = work();
        is_done.store(true, Relaxed);
        result
    })
}

fn plain_loop() -> Result<()> {
    const GENERATIONS: u64 = 400;
    println!("\nActors, journal and metrics on one thread, against a plain loop. The target is at most 1.05.\n");
    println!("| Search | ms a generation | Times as long |\n| --- | --- | --- |");
    for (name, scenario, change) in [("wine", "bohta", "population=200"), ("concrete", "pso", "population=200")] {
        let table = open(name)?;
        let options = on(1);
        let plan = limited(&table, scenario, &[change], GENERATIONS)?;
        let plain = || {
            let data = plan.clone().prepare(&options)?.dataset;
            let mut scenario = plan.scenario.clone();
            scenario.fix_horizon();
            let roster = scenario.portfolio.members.clone();
            let problem =
                Problem::new(&scenario, &data.encoding, data.training, data.validation, &Default::default()).into();
            let setup = Setup {
                seed: 0,
                scenario,
                problem,
                roster,
                registry: options.registry.clone(),
                isa: options.isa,
                helpers: Default::default(),
            };
            let mut search = Inline::new(setup.into())?;
            search.advance();
            let generations = || Ok((0..GENERATIONS).fold(None, |_, _| Some(search.advance())));
            Ok(timed(generations)? / GENERATIONS as f64)
        };
        let times = ratio(ROUNDS, [&|| pace(&plan, on(1)), &plain])?;
        println!("| {scenario} on {name}, {change} | {:.2} | {times} |", 1e3 * plain()?);
    }
    Ok(())
}

fn speed_ups(cases: &[(&Table, &str, &[&str])]) -> Result<()> {
    const SECONDS_A_RUN: f64 = 0.1;
    println!("| Search | ms a generation | Two threads | Two runs at once | Two threads, busy machine |");
    println!("| --- | --- | --- | --- | --- |");
    for &(table, scenario, changes) in cases {
        let generations = (SECONDS_A_RUN / pace(&limited(table, scenario, changes, 2)?, on(1))?).max(3.0) as u64;
        let plan = limited(table, scenario, changes, generations)?;
        let [one, two] = [1, 2].map(|threads| {
            let plan = &plan;
            move || pace(plan, on(threads))
        });
        // What the machine gives two threads that share nothing.
        let pair = || {
            let [first, second] = std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(one)).map(|run| run.join()));
            Ok((first.expect("no run panics")? + second.expect("no run panics")?) / 4.0)
        };
        let quiet = ratio(ROUNDS, [&one, &two])?;
        let ceiling = ratio(ROUNDS / 2, [&one, &pair])?;
        let busy = on_a_busy_machine(|| ratio(ROUNDS / 2, [&one, &two]))?;
        let search = [&[scenario, "on", table.name()], changes].concat().join(" ");
        println!("| {search} | {:.2} | {quiet} | {ceiling} | {busy} |", 1e3 * one()?);
    }
    Ok(())
}

fn tiny() -> Result<()> {
    println!("\nTimes faster than one thread on tiny work. The target is never slower.\n");
    let iris = &open("iris")?;
    let concrete = &open("concrete")?;
    speed_ups(&[(iris, "bohta", &[]), (iris, "auto", &[]), (concrete, "pso", &[])])
}

fn threads(table: &Table) -> Result<()> {
    println!("\nTimes faster than one thread. The target is 1.85 from 2 ms a generation.\n");
    let on_all_rows = &["data.batch=0", "network.width=24"];
    speed_ups(&[(table, "pso", &["network.hidden=[32]"]), (table, "bohta", on_all_rows), (table, "bohta", &[])])
}

/// All that one thread does outside its evaluator counts as serial, although each sub-algorithm may have a thread.
fn serial(table: &Table, board: &Board) -> Result<()> {
    const CORES: [f64; 2] = [16.0, 64.0];
    println!("\nThe serial share of a generation, and the speed-up that it allows: a projection, not a measurement.\n");
    println!("| Search | Serial share | Longest request | 16 cores | 64 cores |\n| --- | --- | --- | --- | --- |");
    for (scenario, changes, generations) in
        [("pso", &[][..], 50), ("bohta", &[], 100), ("bohta", &["data.batch=0", "network.width=24"], 20)]
    {
        // For each generation, the work of all its requests and of the longest that cannot be split.
        let efforts = Arc::new(Mutex::new(BTreeMap::<u64, (f64, f64)>::new()));
        let noted = efforts.clone();
        let marks = Arc::new(Mutex::new(Vec::new()));
        let tap = move |seen: Seen<'_>| {
            let Seen::Brood { generation, brood, .. } = seen else { return };
            let mut efforts = noted.lock().unwrap();
            let (all, longest) = efforts.entry(generation).or_default();
            for exchange in &brood.exchanges {
                *all += exchange.multiply_adds();
                let trained = exchange.entries.iter().filter(|entry| entry.trained_rows > 0);
                *longest = trained.map(|entry| entry.multiply_adds(exchange.rows)).fold(*longest, f64::max);
            }
        };
        let noted = marks.clone();
        let board = board.clone();
        let busy = move || board.count("bohta_evaluator_busy_nanoseconds_total") as f64 / 1e9;
        let follow = move |_: &_| noted.lock().unwrap().push((Instant::now(), busy()));
        let options = Options { tap: Some(Arc::new(tap)), follow: Some(Arc::new(follow)), ..on(1) };
        bohta::train(
            &Plan { out: Some(scratch().path()), ..limited(table, scenario, changes, generations)? },
            &options,
        )?;

        let marks = marks.lock().unwrap();
        let efforts = efforts.lock().unwrap();
        let first = marks[0];
        let last = marks[marks.len() - 1];
        let serial = 1.0 - (last.1 - first.1) / (last.0 - first.0).as_secs_f64();
        let all: f64 = efforts.values().map(|(all, _)| all).sum();
        let span = |cores: f64| efforts.values().map(|(all, longest)| longest.max(all / cores)).sum::<f64>() / all;
        let [few, many] = CORES.map(|cores| 1.0 / (serial + (1.0 - serial) * span(cores)));
        let search = [&[scenario, "on", table.name()], changes].concat().join(" ");
        let longest = span(f64::INFINITY);
        println!("| {search} | {:.1}% | {:.0}% | {few:.1} | {many:.1} |", 100.0 * serial, 100.0 * longest);
    }
    Ok(())
}
