//! `bohta study`

use std::{
    ffi::OsString,
    num::NonZero,
    path::PathBuf,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use clap::Args;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::{
    flags::MachineFlags,
    output::{Done, Failure, Out, notice, shown, typed},
    signals::catch_signals,
};
use crate::{
    Error,
    engine::Options,
    observe::park_cursor,
    search::Registry,
    study::{self, Job, Ledger, Narrowing, Record, Results, Runner, Shard, slurm},
};

#[derive(Args)]
pub struct Study {
    /// A TOML file of tables, methods and seeds, such as scenarios/studies/small.toml
    plan: PathBuf,
    /// The study's folder. Running into it again does only what is missing
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A CSV file that lists the tables, in place of the plan's
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Only these of the plan's tables
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Vec<String>,
    /// Only these of the plan's methods
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    methods: Vec<String>,
    /// This many seeds, in place of the plan's
    #[arg(long, value_name = "N")]
    seeds: Option<u32>,
    /// Check the plan and count what is missing, but run and submit nothing
    #[arg(long)]
    dry_run: bool,
    /// Make the run of one row of results.csv again, and keep its folder
    #[arg(long, value_name = "RUN", conflicts_with_all = ["shard", "slurm", "dry_run"])]
    again: Option<String>,
    /// Print no progress
    #[arg(long, short)]
    quiet: bool,
    /// Do only part I of N, counting from 1; all parts share --out
    #[arg(long, value_name = "I/N", help_heading = "Several machines")]
    shard: Option<Shard>,
    /// A task of a Slurm array leaves the design to the newest submission, which may not be its own
    #[arg(long, hide = true, requires = "shard")]
    submitted: bool,
    /// Write a Slurm job array, and submit it
    #[arg(long, conflicts_with_all = ["shard", "threads"], help_heading = "Several machines")]
    slurm: bool,
    /// The size of the array [default: a task for 100 runs, and at most 1,000]
    #[arg(long, value_name = "N", requires = "slurm", help_heading = "Several machines")]
    tasks: Option<NonZero<usize>>,
    /// An option for sbatch, such as --sbatch=--time=2:00:00; may be repeated
    #[arg(
        long,
        value_name = "OPTION",
        requires = "slurm",
        allow_hyphen_values = true,
        help_heading = "Several machines"
    )]
    sbatch: Vec<String>,
    #[command(flatten)]
    machine: MachineFlags,
}

/// A bar on a terminal, and else a line now and then, as a log wants it.
pub(super) struct Pace {
    bar: Option<ProgressBar>,
    logged: Instant,
}

impl Pace {
    pub fn new(all: usize, unit: &str, is_quiet: bool) -> Self {
        let template = format!("{{bar:30}} {{pos}} of {{len}} {unit} {{msg}}");
        let style = ProgressStyle::with_template(&template).expect("the template is sound");
        let bar = (!is_quiet).then(|| ProgressBar::new(all as u64).with_style(style));
        bar.iter().for_each(ProgressBar::tick);
        bar.iter().for_each(park_cursor);
        Self { bar, logged: Instant::now() }
    }

    pub fn step(&mut self) {
        let Some(bar) = &self.bar else { return };
        let done = bar.position() + 1;
        let all = bar.length().unwrap_or(0);
        // Runs differ too much in length for the latest few to tell.
        let left = HumanDuration(bar.elapsed().mul_f64(all.saturating_sub(done) as f64 / done as f64));
        bar.set_position(done);
        bar.set_message(format!("({left} left)"));
        park_cursor(bar);
        if bar.is_hidden() && self.logged.elapsed() > Duration::from_secs(30) {
            self.logged = Instant::now();
            notice(&format!("{done} of {all} done, {left} left"));
        }
    }

    fn say(&self, line: &str) {
        self.bar.as_ref().map_or_else(|| notice(line), |bar| bar.suspend(|| notice(line)));
        self.bar.iter().for_each(park_cursor);
    }
}

impl Drop for Pace {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Study {
    pub fn run(self, registry: Registry, out: Out<'_>) -> Done {
        let narrowing = Narrowing {
            manifest: self.manifest.clone(),
            tables: self.tables.clone(),
            methods: self.methods.clone(),
            seeds: self.seeds,
        };
        let study = study::Study::read(&self.plan, &narrowing, &registry)?;
        let mut jobs = study.jobs();
        let options = self.machine.options(registry);
        if let Some(label) = &self.again {
            return self.again(label, &jobs, &options, out);
        }
        self.shard.iter().for_each(|shard| shard.keep(&mut jobs));
        let earlier = Ledger::open(&self.out).ok();
        let records = earlier.as_ref().map(Ledger::records).transpose()?.unwrap_or_default();
        let missing = jobs.iter().filter(|job| records.measures(job.id()).is_none()).count();
        drop(records);
        let design = &study.design;
        let stored = earlier.and_then(|ledger| ledger.design().ok());
        let keeps_stored = self.submitted && stored.is_some();
        let changes = stored.as_ref().map(|stored| design.changes_from(stored)).unwrap_or_default();
        changes.iter().for_each(|change| notice(&shown(change)));
        let tables = design.tables.len();
        let methods = design.methods.len();
        let seeds = design.seeds.len();
        let all = jobs.len();
        let share = if self.shard.is_some() { " in this shard" } else { "" };
        writeln!(
            out,
            "Tables: {tables}, methods: {methods}, seeds: {seeds}. Runs{share}: {all}, of which {missing} to do."
        )?;
        out.flush()?;
        if self.dry_run && !self.slurm {
            return Ok(());
        }

        let ledger = Ledger::create(&self.out)?;
        if !keeps_stored {
            if let Some(superseded) = stored.filter(|_| !changes.is_empty())
                && let Some(path) = Results::set_aside(superseded, &ledger)?
            {
                notice(&format!("The earlier results are kept in {}.", typed(&path)));
            }
            ledger.write_design(design)?;
        }
        if self.slurm && missing > 0 {
            return self.submit(&ledger, missing, out);
        }
        let caught = catch_signals(&options)?;
        let mut pace = Pace::new(missing, "runs", self.quiet);
        let mut failed = 0;
        Runner::new(&ledger, &options, study.keep_runs)?.run(&jobs, |job, record| {
            if let Record::Failed(cause) = record {
                failed += 1;
                pace.say(&shown(&format!("{} failed: {cause}", job.describe())));
            }
            pace.step();
        })?;
        drop(pace);

        let (results, path) = Results::publish(&ledger)?;
        let done = results.runs().count();
        let all = results.places.len();
        let folder = typed(&self.out);
        writeln!(out, "{done} of {all} results are in {}.", typed(&path))?;
        if options.cancel.load(Relaxed) {
            writeln!(out, "The same command carries on.")?;
            return Err(Failure::Signal(caught.load(Relaxed) as u8));
        }
        if failed > 0 {
            let mend = "results.csv has each cause. The same command tries only those again.";
            return Err(Error::failure(format!("{failed} of the runs failed"), mend).into());
        }
        Ok(writeln!(out, "For statistics and charts:\n  bohta compare {folder}\n  bohta watch {folder}")?)
    }

    fn again(&self, label: &str, jobs: &[Job], options: &Options, out: Out<'_>) -> Done {
        let ledger = Ledger::open(&self.out)?;
        let job = jobs.iter().find(|job| Ledger::label(job.id()) == label).ok_or_else(|| {
            let mend =
                "Take it from the column `run` of results.csv, and give the plan, tables and flags that made it.";
            Error::input(format!("the plan has no run {label:?}"), mend)
        })?;
        let folder = ledger.run_folder(job.id());
        let records = ledger.records()?;
        let made = job.run(Some(&folder), options)?;
        let verdict = match records.measures(job.id()).zip(made) {
            Some((recorded, made)) if recorded.repeats(&made) => "It equals the study's run.",
            Some(_) => "It differs from the study's run, as runs with a limit in time do.",
            None => "The study has no result to compare it with.",
        };
        Ok(writeln!(out, "{} is in {}. {verdict}", job.describe(), typed(&folder))?)
    }

    fn submit(&self, ledger: &Ledger, missing: usize, out: Out<'_>) -> Done {
        let lost = |error| {
            Error::failure(format!("cannot find this program or its folder: {error}"), "Try again from another folder.")
        };
        let program = std::env::current_exe().map_err(lost)?;
        let folder = std::env::current_dir().map_err(lost)?;
        let flag = |name: &str, value: OsString| OsString::from_iter([format!("--{name}=").into(), value]);
        let mut command =
            vec![program.into(), "study".into(), folder.join(&self.plan).into(), flag("out", self.out.clone().into())];
        command.extend(self.manifest.iter().map(|manifest| flag("manifest", manifest.into())));
        command.extend(self.tables.iter().map(|name| flag("tables", name.into())));
        command.extend(self.methods.iter().map(|name| flag("methods", name.into())));
        command.extend(self.seeds.iter().map(|seeds| flag("seeds", seeds.to_string().into())));
        command.push("--submitted".into());
        let tasks = self.tasks.map_or_else(|| slurm::tasks_for(missing), NonZero::get);
        let script = slurm::write_script(ledger, &folder, &command, tasks)?;
        writeln!(out, "Wrote {}, an array of size {tasks}.", typed(&script))?;
        if !self.dry_run {
            out.flush()?;
            writeln!(
                out,
                "{}\nTo follow it:\n  bohta watch {}",
                slurm::submit(ledger, &self.sbatch)?,
                typed(&self.out)
            )?;
        }
        Ok(())
    }
}
