//! The whole bohta program with one more sub-algorithm: a hill climber under the one-fifth success rule.
//!
//! ```text
//! cargo run --release --example own_method -- train wine --scenario bohta --set portfolio.members=[nsde,climber]
//! ```

use std::process::ExitCode;

use bohta::breeding::*;
use serde::{Deserialize, Serialize};

/// The `[climber]` table of a scenario.
#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    first_step: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { first_step: 0.1 }
    }
}

/// What it remembers between generations. Snapshots hold it.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Climber {
    step: Option<f32>,
}

impl SubAlgorithm for Climber {
    const NAME: &'static str = "climber";
    type Settings = Settings;

    fn check(settings: &Settings, _: &Scenario) -> bohta::Result<()> {
        require_within("climber.first_step", [settings.first_step], 1e-3..=10.0)
    }

    fn ask(&mut self, settings: &Settings, turn: &Turn<'_>) -> Vec<Request> {
        let parent = turn.parents.fittest();
        let step = *self.step.get_or_insert(settings.first_step as f32);
        let child = |slot| {
            let stream = &mut turn.stream(slot);
            let mut genome = Genome::clone(&parent.genome);
            genome.vector_mut(Vector::Weights).iter_mut().for_each(|weight| *weight += step * normal(stream));
            turn.settle(&mut genome, stream);
            Request::new(genome, [parent.id])
        };
        (0..turn.budget).map(child).collect()
    }

    fn tell(&mut self, _: &Settings, turn: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        let tried = scored.len();
        let to_beat = turn.parents.fittest().score.loss;
        let better: Vec<_> =
            scored.into_iter().map(|child| child.candidate).filter(|child| child.score.loss < to_beat).collect();
        let factor = if 5 * better.len() > tried { 1.2 } else { 0.9 };
        self.step = self.step.map(|step| (step * factor).clamp(1e-3, 10.0));
        better
    }
}

fn registry() -> Registry {
    Registry::default().with::<Climber>()
}

fn main() -> ExitCode {
    bohta::cli::main(registry())
}

#[cfg(test)]
mod tests {
    use bohta::{Changes, Limits, Options, Plan, ReadOptions, Replay, Table};

    use super::*;

    const SCENARIO: &str = r#"
        population = 20
        portfolio.members = ["nsde", "climber"]
        climber.first_step = 0.3
    "#;

    #[test]
    fn it_gets_budgets_resume_and_replay() -> bohta::Result<()> {
        let table = Table::open("iris".as_ref(), &ReadOptions::default())?;
        let folder = tempfile::tempdir().unwrap();
        let options = Options { registry: registry(), ..Options::default() };
        let train = |limit: &str, out| {
            let scenario = Scenario::parse(SCENARIO, &[limit], &options.registry)?;
            bohta::train(&Plan { scenario, scenario_name: "climbing".into(), out, ..Plan::new(&table) }, &options)
        };
        assert_eq!(train("stop.evaluations=1234", None)?.summary.evaluations, 1234);

        train("stop.generations=15", Some(folder.path()))?;
        let changes = Changes { limits: Limits { generations: Some(40), ..Limits::default() }, settings: Vec::new() };
        let resumed = bohta::resume(folder.path(), &changes, &options)?;
        assert_eq!(resumed.summary.digest, train("stop.generations=40", None)?.summary.digest);

        let replay = Replay::open(folder.path(), None, &options)?;
        let mut survivors = 0;
        assert_eq!(replay.verify()?.digest, resumed.summary.digest);
        replay.history(|step| -> bohta::Result<()> {
            survivors += step.shares[1].survivors;
            Ok(())
        })?;
        assert!(survivors > 0);
        Ok(())
    }

    #[test]
    fn the_commands_know_it() {
        let folder = tempfile::tempdir().unwrap();
        let status = |registry, line: &str| {
            let words = line.split(' ').map(|word| if word == "RUN" { folder.path().into() } else { word.into() });
            bohta::cli::run(registry, words.collect::<Vec<std::ffi::OsString>>())
        };
        let train = "bohta train iris --scenario bohta --set portfolio.members=[climber] --generations 5 -q --out RUN";
        assert_eq!(status(Registry::default(), train), ExitCode::from(2));
        assert_eq!(status(registry(), &format!("{train} --set climber.first_step=0")), ExitCode::from(2));
        for line in [train, "bohta resume RUN --generations 10 -q", "bohta replay RUN --verify"] {
            assert_eq!(status(registry(), line), ExitCode::SUCCESS, "{line}");
        }
    }
}
