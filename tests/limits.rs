//! The real program under the shell's limits on memory and on the size of a file.
#![cfg(unix)]

mod common;

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::{Command, Output},
};

use common::printed;
use tempfile::{TempDir, tempdir};

fn limited(folder: &Path, ulimit: &str, call: &str) -> Output {
    // Unless that signal is ignored, a file at its limit kills the program instead of failing as a full disk does.
    let script = format!("trap '' XFSZ; ulimit {ulimit}; exec \"$0\" {call}");
    Command::new("sh").current_dir(folder).args(["-c", &script, env!("CARGO_BIN_EXE_bohta")]).output().unwrap()
}

#[track_caller]
fn assert_ends(output: &Output, status: i32, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && message.contains(words), "{}: {message}", output.status);
}

fn with_run() -> TempDir {
    let folder = tempdir().unwrap();
    let train = "train iris --scenario pso --set network.hidden=[40] --generations 2 --out run";
    printed(folder.path(), &train.split(' ').collect::<Vec<_>>());
    folder
}

#[test]
fn a_full_disk_leaves_an_earlier_export_or_report_whole() {
    let folder = with_run();
    let folder = folder.path();
    for (command, file) in [("export", "m.json"), ("export", "m.onnx"), ("export", "m.h"), ("report", "m.html")] {
        printed(folder, &[command, "run", "--out", file]);
        let whole = fs::read(folder.join(file)).unwrap();
        assert_ends(&limited(folder, "-f 1", &format!("{command} run --out {file}")), 1, "cannot write");
        assert!(fs::read(folder.join(file)).unwrap() == whole, "{file}");
    }
    assert_eq!(fs::read_dir(folder).unwrap().count(), 5, "no draft is left behind");
}

#[test]
fn an_export_keeps_a_link_and_its_files_permissions_and_can_go_to_a_pipe() {
    let folder = with_run();
    let folder = folder.path();
    let file = folder.join("served.json");
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("served.json", folder.join("link.json")).unwrap();
    printed(folder, &["export", "run", "--out", "link.json"]);
    assert!(folder.join("link.json").is_symlink());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let piped = printed(folder, &["export", "run", "--format", "json", "--out", "/dev/stdout"]);
    assert_eq!(piped, fs::read_to_string(file).unwrap());
}

/// macOS takes `ulimit -v` and does not enforce it.
#[cfg(target_os = "linux")]
#[test]
fn what_ulimit_leaves_no_room_for_is_refused_and_the_rest_is_trained() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let line = |cell: &dyn Fn(usize) -> String| (0..40).map(cell).collect::<Vec<_>>().join(",");
    let mut table = format!("{},y\n", line(&|column| format!("c{column}")));
    for row in 0..80_000 {
        table += &format!("{},{}\n", line(&|column| format!("v{}", (row / (column + 1) + row * column) % 50)), row % 7);
    }
    fs::write(folder.join("wide.csv"), table).unwrap();
    let train_in = |ulimit, call: &str| limited(folder, ulimit, &format!("train {call} --generations 1 --threads 1"));
    let train = |call| train_in("-v 500000", call);
    // The inputs take 630 MB, and the search copies most of them.
    assert_ends(&train_in("-v 1000000", "wide.csv --scenario pso"), 2, "inputs need about");
    assert_ends(&train("wide.csv --scenario pso"), 2, "inputs need about");
    assert_ends(&train("iris --scenario pso --set network.hidden=[1000,1000]"), 2, "genes each need about");
    assert!(!folder.join("runs").exists());
    assert_ends(&train("iris"), 0, "");
}
