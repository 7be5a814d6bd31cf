//! Ctrl-C, SIGTERM and SIGKILL on the real program.

use std::{
    os::unix::process::ExitStatusExt,
    process::{Child, Command, Output, Stdio},
    time::Duration,
};

use bohta::random::stream;
use rand::RngExt;

use crate::{common, support::*};

/// A program whose run has no end in sight. It is killed if the test fails.
struct Endless(Option<Child>);

impl Endless {
    /// Resumes `run`, or begins it with these changes to [`tiny`].
    fn start(run: &Run, changes: &[&str], threads: usize) -> Self {
        let mut command = common::program(run.home.path(), &[]);
        if run.root.join("run.bin").exists() {
            command.args(["resume", "run"]);
        } else {
            command.args(["train", "iris", "--scenario", "bohta", "--out", "run", "--generations", "1000000000"]);
            command.args(TINY.iter().chain(changes).flat_map(|&setting| ["--set", setting]));
        }
        command.args(["--threads", &threads.to_string()]).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(Some(command.spawn().unwrap()))
    }

    fn wait_until_past(&mut self, run: &Run, generation: u64) {
        while !bohta::status(&run.root, &quick()).is_ok_and(|status| status.last_generation > generation) {
            assert_eq!(self.0.as_mut().unwrap().try_wait().unwrap(), None, "the program has ended");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn end_by(mut self, signal: &str) -> Output {
        let child = self.0.take().unwrap();
        assert!(
            Command::new("sh").arg("-c").arg(format!("kill -s {signal} {}", child.id())).status().unwrap().success()
        );
        child.wait_with_output().unwrap()
    }
}

impl Drop for Endless {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            _ = (child.kill(), child.wait());
        }
    }
}

fn assert_ends_as_if_unbroken(run: &Run) {
    let last = run.status().last_generation + 10;
    let digest = unbroken(&tiny(&[], last)).digest;
    assert_eq!(run.json(&format!("resume run --generations {last}"))["digest"], digest);
    assert_eq!(run.json("replay run --verify")["digest"], digest);
}

#[test]
fn ctrl_c_and_sigterm_save_and_print_the_front_and_the_way_on() {
    let run = Run::vacant();
    let mut reached = 0;
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let mut program = Endless::start(&run, &[], 2);
        program.wait_until_past(&run, reached);
        let output = program.end_by(signal);
        assert_eq!(output.status.code(), Some(status), "{output:?}");
        for words in ["parameters", "bohta resume run"] {
            assert_says(String::from_utf8_lossy(&output.stdout), words);
        }
        assert_eq!(run.json("status run")["state"], "interrupted");
        reached = run.status().summary.generations;
    }
    assert_ends_as_if_unbroken(&run);
}

#[test]
fn a_run_survives_a_series_of_sigkills() {
    let kills = std::env::var("BOHTA_KILLS").map_or(12, |kills| kills.parse().unwrap());
    let run = Run::vacant();
    let dice = &mut stream(0, 0, 0, "kills");
    for kill in 1..=kills {
        let reached = bohta::status(&run.root, &quick()).map_or(0, |status| status.last_generation);
        // It is nearly always in the middle of a snapshot or of thinning.
        let changes = ["journal.snapshot_every=2ms", "journal.limit=100KB"];
        let mut program = Endless::start(&run, &changes, dice.random_range(1..=3));
        // The others hit it as it starts up and recovers.
        if kill % 2 == 0 || kill == kills {
            program.wait_until_past(&run, reached);
        }
        std::thread::sleep(Duration::from_micros(dice.random_range(0..25_000)));
        let output = program.end_by("KILL");
        assert!(output.status.signal() == Some(9), "{output:?}");
        assert!(!String::from_utf8_lossy(&output.stderr).contains("damaged"), "{output:?}");
    }
    assert_eq!(run.json("status run")["state"], "crashed");
    assert_eq!(run.printed("predict run iris").lines().count(), 151);
    assert_ends_as_if_unbroken(&run);
}
