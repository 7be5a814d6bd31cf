//! `bohta status`

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use bytesize::ByteSize;
use clap::Args;
use indicatif::HumanCount;
use serde::Serialize;

use super::{
    front::{self, duration},
    output::{Done, Out, figure, json, notice, percent, row, shown, table, typed},
};
use crate::{
    engine::{
        self, Condition, Options,
        replay::{Checkpoints, Improvements},
        status,
        summary::Moment,
    },
    observe::{Timing, Vitals, latest_step},
    search::Step,
    store::{Folder, Origin},
};

#[derive(Args)]
pub struct Status {
    /// The run's folder
    run: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self, out: Out<'_>) -> Done {
        #[derive(Serialize)]
        struct Whole {
            #[serde(flatten)]
            status: engine::Status,
            improved: Improvements,
            vitals: Option<Vitals>,
        }
        let options = Options { notify: Arc::new(notice), ..Options::default() };
        let mut status = status(&self.run, &options)?;
        let vitals = Vitals::read(&self.run);
        let silence = vitals.as_ref().and_then(|vitals| vitals.update(&mut status));
        let mut checkpoints = Checkpoints::default();
        checkpoints.update(&Folder::open(&self.run, options.disk.clone())?)?;
        let improved = checkpoints.improvements(&status.summary);
        if self.json {
            let vitals = vitals.map(|vitals| Vitals { laps: Vec::new(), ..vitals });
            return json(out, &Whole { status, improved, vitals });
        }
        let run = typed(&self.run);
        let generation = HumanCount(status.last_generation);
        let (state, resumable) = match status.state {
            Condition::Running => ("is running, at", false),
            Condition::Finished => ("finished at", false),
            Condition::Interrupted => ("was interrupted at", true),
            Condition::Crashed => ("ended without saving, at", true),
        };
        writeln!(out, "{run} {state} generation {generation}.")?;
        if let Some(seconds) = silence {
            writeln!(out, "It has given no sign of life for {}, and may be suspended.", duration(seconds))?;
        }
        if let Some(Origin { parent, at, changes }) = &status.origin {
            let changes = if changes.is_empty() { "nothing changed".into() } else { changes.join(", ") };
            writeln!(out, "It was forked from {} at generation {at}, with {}.", shown(parent), shown(&changes))?;
        }
        let [size, growth] =
            [status.disk_bytes, status.disk_bytes_per_hour].map(|bytes| ByteSize(bytes).display().si());
        writeln!(out, "It takes {size} on disk, and an hour of running adds about {growth} until thinning begins.")?;
        let (roster, step) = latest_step(&self.run, &options)?;
        // A damaged history ends early.
        let step = step.filter(|step| step.counts.generations >= status.last_generation);
        let search = step.map(|step| search_rows(&step, &roster)).unwrap_or_default();
        writeln!(out)?;
        let outlook = outlook_rows(&status, improved);
        table(out, &[outlook, search, vitals.as_ref().map(process_rows).unwrap_or_default()].concat(), &[0, 1])?;
        if let Some(age) = status.model_age_seconds {
            writeln!(out, "\nWhat follows is from its newest snapshot, saved {} ago.", duration(age))?;
        } else if status.last_generation > status.summary.generations {
            writeln!(out, "\nWhat follows is from its newest snapshot.")?;
        }
        front::print(out, &status.summary)?;
        if resumable {
            writeln!(out, "\nTo go on:\n  bohta resume {run}")?;
        }
        Ok(())
    }
}

/// Whether it is worth going on.
fn outlook_rows(status: &engine::Status, improved: Improvements) -> Vec<Vec<String>> {
    let waits_for_progress = status.limits.patience.or(status.limits.stall).is_some();
    let left = match status.seconds_left {
        Some(left) => format!(", {} {} left", if waits_for_progress { "at most" } else { "about" }, duration(left)),
        None if status.state != Condition::Running => String::new(),
        None if waits_for_progress => ", and it stops when it no longer improves".into(),
        None => ", and it has no limit".into(),
    };
    let mut rows = vec![row!["time", format!("{} used{left}", duration(status.seconds_used))]];
    for (name, moment) in [("best", improved.best), ("chosen", improved.chosen)] {
        rows.extend(moment.map(|Moment { generation, seconds }| {
            row![name, format!("last improved by generation {}, after {}", HumanCount(generation), duration(seconds))]
        }));
    }
    rows
}

/// Says how old the model of a live run is. Anything else needs no word.
pub fn note_age_of_model(run: &Path) {
    if let Ok(status) = status(run, &Options::default())
        && let Some(age) = status.model_age_seconds
    {
        let generation = HumanCount(status.summary.generations);
        notice(&format!(
            "{} is still running. This is its model of generation {generation}, saved {} ago.",
            typed(run),
            duration(age)
        ));
    }
}

fn search_rows(step: &Step, roster: &[String]) -> Vec<Vec<String>> {
    let all = step.shares.iter().map(|share| f64::from(share.offspring)).sum();
    let shares = roster.iter().zip(&step.shares).map(|(name, share)| {
        format!("{} {} ({} survived)", shown(name), percent(share.offspring.into(), all), share.survivors)
    });
    let loss = figure(step.best_loss.into());
    let rows = HumanCount(step.subset_rows.into());
    vec![
        row!["best loss", format!("{loss} on {rows} rows, in stage {}", step.stage)],
        row!["population", format!("{} non-dominated, hypervolume {:.4}", step.front_size, step.hypervolume)],
        row!["offspring", shares.collect::<Vec<_>>().join(", ")],
    ]
}

fn process_rows(vitals: &Vitals) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    if let Some(lap) = vitals.recent {
        let rate = |rate: f64| if rate < 1000.0 { figure(rate) } else { HumanCount(rate as u64).to_string() };
        let [generations, evaluations, scored] = lap.rates().map(rate);
        let busy = percent(lap.evaluator_use(), 1.0);
        let restarts = vitals.restarts;
        rows.push(row!["each second", format!("{generations} generations, {evaluations} evaluations, {scored} rows")]);
        rows.push(row!["evaluators", format!("{}, busy {busy} of the time; {restarts} restarts", vitals.evaluators)]);
    }
    let timings = [vitals.generation_seconds, vitals.evaluation_seconds, vitals.snapshot_seconds];
    for (name, timing) in ["a generation", "a job", "a snapshot"].into_iter().zip(timings) {
        rows.extend(timing.map(|Timing { p50, p99, max, .. }| {
            let [p50, p99, max] = [p50, p99, max].map(Duration::from_secs_f64);
            row![name, format!("median {p50:.1?}, p99 {p99:.1?}, longest {max:.1?}")]
        }));
    }
    rows.extend(vitals.memory_bytes.map(|bytes| row!["memory", ByteSize(bytes).display().si()]));
    rows
}
