//! Signals to the real program, and its folder moved away under it.

use std::{
    fs,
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
        Self::start_by(common::program(run.home.path(), &[]), run, changes, threads)
    }

    fn start_by(mut command: Command, run: &Run, changes: &[&str], threads: usize) -> Self {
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

    fn signal(&self, signal: &str) {
        let kill = format!("kill -s {signal} {}", self.0.as_ref().unwrap().id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn end_by(mut self, signal: &str) -> Output {
        self.signal(signal);
        self.0.take().unwrap().wait_with_output().unwrap()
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
fn a_closed_terminal_saves_the_run() {
    let run = Run::vacant();
    // The tests may themselves run under nohup.
    let mut command = Command::new("perl");
    command.current_dir(run.home.path()).args(["-e", "$SIG{HUP} = 'DEFAULT'; exec @ARGV", env!("CARGO_BIN_EXE_bohta")]);
    let mut program = Endless::start_by(command, &run, &[], 1);
    program.wait_until_past(&run, 0);
    let child = program.0.as_mut().unwrap();
    drop(child.stdout.take());
    drop(child.stderr.take());
    assert_eq!(program.end_by("HUP").status.code(), Some(129));
    assert_eq!(run.json("status run")["state"], "interrupted");
    assert_ends_as_if_unbroken(&run);
}

#[test]
fn under_nohup_a_run_outlives_its_terminal() {
    let run = Run::vacant();
    let mut command = Command::new("nohup");
    command.current_dir(run.home.path()).arg(env!("CARGO_BIN_EXE_bohta")).stdin(Stdio::null());
    let mut program = Endless::start_by(command, &run, &[EAGER], 1);
    program.wait_until_past(&run, 0);
    program.signal("HUP");
    program.wait_until_past(&run, run.status().last_generation + 20);
    assert_eq!(program.end_by("TERM").status.code(), Some(143));
}

#[test]
fn a_program_whose_folder_is_moved_says_so_and_leaves_nothing_under_the_old_name() {
    let run = Run::vacant();
    let moved = Run::vacant();
    let mut program = Endless::start(&run, &[EAGER], 1);
    program.wait_until_past(&run, 0);
    fs::rename(&run.root, &moved.root).unwrap();
    run.train(&tiny(&[], 3), &quick()).unwrap();
    let newcomer = run.files();
    program.wait_until_past(&moved, moved.status().last_generation + 2);
    assert_says(String::from_utf8_lossy(&program.end_by("TERM").stdout), "run was moved meanwhile");
    assert!(run.files() == newcomer);
    assert!(moved.root.join("vitals.json").exists());
    assert_ends_as_if_unbroken(&moved);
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
