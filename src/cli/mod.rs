//! The command line: flags in, one library call, text out. One file for each command.

mod adapters;
mod columns;
mod compare;
mod diagnosis;
mod dynamics;
mod explain;
mod explanation;
mod export;
mod flags;
mod fork;
mod front;
mod inspect;
mod leaders;
mod output;
mod plots;
mod predict;
mod replay;
mod report;
mod resume;
mod scenario;
mod scores;
mod sections;
mod session;
mod side_by_side;
mod signals;
mod status;
mod study;
mod train;
mod tune;
mod watch;

use std::{
    ffi::OsString,
    io::{self, BufWriter, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};
use output::{Done, Failure};

use crate::search::Registry;

/// Evolves small neural networks for tables, and returns a front of accuracy against size.
#[derive(Parser)]
#[command(name = "bohta", version, after_help = "To begin: bohta train penguins", max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Search for networks that predict one column of a table
    #[command(after_help = examples(&["train penguins", "train sales.xlsx --sheet 2024 --target price --ignore notes", "train plants.csv --time 2h --out friday"]))]
    Train(Box<train::Train>),
    /// Print a model's predictions for a table, as CSV
    #[command(after_help = examples(&["predict friday new.csv --keep id --probabilities > predictions.csv", "predict sales new.csv --interval 0.9"]))]
    Predict(predict::Predict),
    /// Show which columns matter, how each moves the answer, and why a row got its answer
    #[command(after_help = examples(&["explain friday", "explain friday --member 0", "explain friday --rows new.csv"]))]
    Explain(explain::Explain),
    /// Write one network as JSON, ONNX or a C header that takes raw columns
    #[command(after_help = examples(&["export friday --format onnx --out plants.onnx", "export friday --member 0 --out plants.h"]))]
    Export(export::Export),
    /// Carry on an interrupted run, or extend a finished one
    #[command(after_help = examples(&["resume friday", "resume friday --generations 2000"]))]
    Resume(resume::Resume),
    /// Summarise a live, stopped or crashed run
    #[command(after_help = examples(&["status friday --json"]))]
    Status(status::Status),
    /// Serve a dashboard and /metrics for a live or finished run, several runs, or a study
    #[command(after_help = examples(&["watch friday --port 8080", "watch friday saturday"]))]
    Watch(watch::Watch),
    /// Write that dashboard as one HTML file
    #[command(after_help = examples(&["report friday --out friday.html"]))]
    Report(report::Report),
    /// Show how a run's search unfolded
    #[command(after_help = examples(&["replay friday --history > history.csv", "replay friday --verify"]))]
    Replay(replay::Replay),
    /// Run on from any generation of a run, with other settings
    #[command(after_help = examples(&["fork friday --at 10 --out saturday --set portfolio.floor=0.1", "fork friday --at 10 --out again --seed 1"]))]
    Fork(fork::Fork),
    /// List the built-in scenarios, or print one to edit
    #[command(after_help = examples(&["scenario", "scenario auto > mine.toml"]))]
    Scenario(scenario::Scenario),
    /// Show how a table is read, its meta-features, and the sub-algorithm predicted to lead
    #[command(after_help = examples(&["inspect penguins", "inspect sales.csv --target price --categorical postcode"]))]
    Inspect(inspect::Inspect),
    /// Make the many matched runs of a plan, on this machine or on Slurm
    #[command(after_help = examples(&["study plan.toml --out results"]))]
    Study(study::Study),
    /// Print runs side by side, or statistics for a study or any CSV of scores
    #[command(after_help = examples(&["compare friday saturday", "compare results"]))]
    Compare(compare::Compare),
    /// Learn from a study which sub-algorithm leads on which tables
    #[command(after_help = examples(&["leaders results --out leaders.toml"]))]
    Leaders(leaders::Leaders),
    /// Search a scenario's settings, and write the best as a scenario
    #[command(after_help = examples(&["tune wine --scenario pso --out tuned.toml"]))]
    Tune(tune::Tune),
    /// List the GPUs that --device gpu can use
    #[command(after_help = examples(&["adapters", "train sales.csv --scenario pso --adapter 1"]))]
    Adapters(adapters::Adapters),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/bohta"]))]
    Completions { shell: clap_complete::Shell },
}

fn examples(calls: &[&str]) -> String {
    calls.iter().fold("Examples:".into(), |text, call| text + "\n  bohta " + call)
}

fn completions(shell: clap_complete::Shell, out: output::Out<'_>) -> Done {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "bohta", &mut script);
    Ok(out.write_all(&script)?)
}

/// The whole program. Another crate can call it with sub-algorithms of its own in `registry`.
pub fn main(registry: Registry) -> ExitCode {
    run(registry, std::env::args_os())
}

/// [`main`] with other arguments than the process's. The first is the program's name.
pub fn run(registry: Registry, arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let command = Cli::parse_from(arguments).command;
    let mut out = BufWriter::new(io::stdout().lock());
    let done: Done = match command {
        Command::Train(train) => train.run(registry, &mut out),
        Command::Predict(predict) => predict.run(&mut out),
        Command::Explain(explain) => explain.run(&mut out),
        Command::Export(export) => export.run(),
        Command::Adapters(adapters) => adapters.run(&mut out),
        Command::Completions { shell } => completions(shell, &mut out),
        Command::Resume(resume) => resume.run(registry, &mut out),
        Command::Status(status) => status.run(&mut out),
        Command::Watch(watch) => watch.run(registry, &mut out),
        Command::Report(report) => report.run(registry, &mut out),
        Command::Replay(replay) => replay.run(registry, &mut out),
        Command::Fork(fork) => fork.run(registry, &mut out),
        Command::Scenario(scenario) => scenario.run(&mut out),
        Command::Inspect(inspect) => inspect.run(&registry, &mut out),
        Command::Study(study) => study.run(registry, &mut out),
        Command::Compare(compare) => compare.run(&mut out),
        Command::Leaders(leaders) => leaders.run(&mut out),
        Command::Tune(tune) => tune.run(registry, &mut out),
    };
    let flushed = out.flush().map_err(Failure::from);
    // After SIGHUP there is no terminal left to print to.
    let done = if let Err(Failure::Signal(_)) = done { done } else { flushed.and(done) };
    let (message, status) = match done {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Signal(signal)) => return ExitCode::from(128 + signal),
        // The reader, such as `head`, has all that it wants.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Err(Failure::Output(error)) => (format!("cannot write to standard output: {error}"), 1),
        Err(Failure::Error(error)) => (error.to_string(), if error.is_input() { 2 } else { 1 }),
    };
    output::notice(&format!("error: {message}"));
    ExitCode::from(status)
}
