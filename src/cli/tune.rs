//! `bohta tune`

use std::{fs, path::PathBuf, sync::atomic::Ordering::Relaxed};

use clap::Args;

use super::{
    flags::{LimitFlags, MachineFlags, ReadFlags, RoleFlags},
    output::{Done, Failure, Out, figure, json, notice, row, shown, table, typed},
    signals::catch_signals,
    study::Pace,
    train::stem,
};
use crate::{
    Error,
    data::Roles,
    engine::Source,
    search::{Metric, Registry, scenario},
    study::{
        Ledger, Runner, Subject, replace,
        tune::{Range, Tuning},
    },
};

#[derive(Args)]
pub struct Tune {
    /// A CSV file, or a built-in table
    data: PathBuf,
    /// A built-in scenario or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = scenario::DEFAULT)]
    scenario: PathBuf,
    /// The scenario to write. The trials are kept beside it, so the same command resumes or extends a search
    #[arg(long, value_name = "FILE.toml")]
    out: PathBuf,
    /// Fix one key of the scenario; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Search one key, between LOW..HIGH or among A,B,C; may be repeated [default: the scenario's usual keys]
    #[arg(long, value_name = "KEY=RANGE")]
    range: Vec<Range>,
    /// The measure to compare the trials by [default: macro-f1 or the squared error]
    #[arg(long, value_name = "NAME")]
    metric: Option<Metric>,
    /// How many settings to try, the scenario's own included
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = clap::value_parser!(u16).range(2..=1000))]
    trials: u16,
    /// Each trial is cross-validated in this many folds
    #[arg(long, value_name = "K", default_value_t = 4, value_parser = clap::value_parser!(u16).range(2..))]
    folds: u16,
    /// The rows that `bohta train` tests on with this seed are never used
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The share of those rows
    #[arg(long, value_name = "F", default_value_t = Roles::default().test_fraction)]
    test_fraction: f64,
    /// Draw every trial at random, as a yardstick
    #[arg(long)]
    random: bool,
    /// Print all trials as JSON
    #[arg(long)]
    json: bool,
    /// Print no progress
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    reading: ReadFlags,
}

/// The first line of what it writes, by which it knows a file that it may replace.
const MARK: &str = "# Tuned by `bohta tune`";

impl Tune {
    pub fn run(self, registry: Registry, out: Out<'_>) -> Done {
        refuse_foreign(&self.out, MARK)?;
        let options = self.machine.options(registry);
        let roles = self.roles.roles(self.test_fraction);
        let subject = Subject::open(&stem(&self.data), &self.data, &self.reading.options(), roles, self.folds.into())?;
        let tuning = Tuning {
            subject: subject.into(),
            source: Source::read(&self.scenario, "".as_ref())?,
            changes: self.set.into_iter().chain(self.metric.map(Metric::setting)).collect(),
            limits: self.limits.limits(),
            ranges: self.range,
            seed: self.seed,
            is_random: self.random,
            registry: &options.registry,
        };
        let tuning = tuning.checked()?;
        let ledger = Ledger::create(&self.out.with_added_extension("trials"))?;
        let caught = catch_signals(&options)?;
        let mut pace = Pace::new(self.trials.into(), "trials", self.quiet);
        let tuned = tuning.search(self.trials.into(), &mut Runner::new(&ledger, &options, false)?, |_| pace.step())?;
        drop(pace);
        let Some(tuned) = tuned else {
            notice("The trials so far are kept. The same command carries on.");
            return Err(Failure::Signal(caught.load(Relaxed) as u8));
        };

        let best = &tuned.trials[tuned.best];
        let about =
            shown(&format!("from {} on {}, in {} trials.", self.scenario.display(), self.data.display(), self.trials));
        replace(&self.out, format!("{MARK} {about}\n\n{}", tuning.scenario(&best.settings)?.to_table()).as_bytes())?;
        if self.json {
            return json(out, &tuned);
        }
        writeln!(out, "Error over {} folds", self.folds)?;
        let errors = [
            ("the scenario as given".into(), tuned.trials[0].error),
            (format!("the best trial, {} of {}", tuned.best + 1, self.trials), best.error),
            ("the same, corrected for having been picked".into(), tuned.corrected_error),
        ];
        table(out, &errors.map(|(name, error): (String, f64)| row![name, figure(error)]), &[0])?;
        writeln!(
            out,
            "{}",
            if best.settings.is_empty() { "No trial beat the scenario as given." } else { "Its settings" }
        )?;
        best.settings.iter().try_for_each(|setting| writeln!(out, "  {}", shown(setting)))?;
        let data = typed(&self.data);
        let file = typed(&self.out);
        let hint = "To test it on rows that no trial saw, add any flags about the table to";
        Ok(writeln!(out, "\nWrote {file}. {hint}:\n  bohta train {data} --scenario {file} --seed {}", self.seed)?)
    }
}

/// A slip must not overwrite a table, or a scenario that someone wrote by hand.
pub(super) fn refuse_foreign(path: &std::path::Path, mark: &str) -> Done {
    if path.exists() && !fs::read(path).is_ok_and(|bytes| bytes.is_empty() || bytes.starts_with(mark.as_bytes())) {
        return Err(Error::input(
            format!("{} exists, and this command did not write it", path.display()),
            "Pass another --out.",
        )
        .into());
    }
    Ok(())
}
