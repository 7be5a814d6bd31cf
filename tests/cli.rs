//! `train`, `predict` and `scenario`, as a user calls them.

mod common;

use std::{fs, path::Path};

use common::{printed, printed_json, refusal};
use tempfile::{TempDir, tempdir};

/// A folder with `t.csv`: 90 rows whose last column is `label` of whether `x` is positive.
fn with_table(label: impl Fn(bool) -> &'static str) -> TempDir {
    let folder = tempdir().unwrap();
    let x = |row: i32| (row * 7) % 30 * 2 - 29;
    let rows =
        (0..90).map(|row| format!("{},{},{}\n", x(row), ["red", "green", "blue"][row as usize % 3], label(x(row) > 0)));
    fs::write(folder.path().join("t.csv"), format!("x,colour,side\n{}", rows.collect::<String>())).unwrap();
    folder
}

fn sides() -> TempDir {
    with_table(|positive| if positive { "right" } else { "left" })
}

fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

#[test]
fn a_newcomer_gets_a_front_and_a_next_command_that_works() {
    let folder = tempdir().unwrap();
    let front = printed(folder.path(), &["train", "penguins"]);
    assert_has(&front, &["<- chosen", "linear model", "commonest class", "test F1", "Chinstrap", "Out of fold"]);
    let next: Vec<_> = front.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(next, ["bohta", "predict", "runs/penguins-auto-1", "penguins"]);
    let predicted = printed(folder.path(), &next[1..]);
    let table = bohta::data::BUILT_IN[3].1;
    assert_eq!(predicted.lines().count(), table.lines().count());
    assert!(predicted.lines().zip(table.lines()).filter(|(label, row)| row.ends_with(label)).count() > 335);
    assert_has(&printed(folder.path(), &["train", "penguins"]), &["runs/penguins-auto-2"]);
}

#[test]
fn the_readme_shows_what_the_program_prints() {
    let front = printed(tempdir().unwrap().path(), &["train", "penguins"]);
    let readme = include_str!("../README.md");
    let table = front.lines().filter(|line| line.starts_with("  "));
    table.for_each(|line| assert!(readme.contains(line), "the README lacks {line:?} of:\n{front}"));
}

#[test]
fn the_summary_has_its_fixed_keys_and_a_front_from_small_to_large() {
    let folder = tempdir().unwrap();
    let summary =
        printed_json(folder.path(), &["train", "wine", "--generations", "3", "--test-fraction", "0", "--seed", "4"]);
    assert_eq!((&summary["generations"], &summary["seed"]), (&3.into(), &4.into()));
    assert_eq!(summary["stop_reason"], "generation limit");
    for key in ["evaluations", "rows_scored", "training_rows"] {
        assert!(summary[key].as_u64().unwrap() > 0, "{key}");
    }
    let front = summary["front"].as_array().unwrap();
    assert!(front.is_sorted_by_key(|member| member["parameters"].as_u64().unwrap()));
    assert!(front.iter().all(|member| member["test_score"].is_null() && member["validation_score"].is_f64()));
    assert!(
        summary["chosen"].as_u64() <= summary["best"].as_u64() && summary["best"].as_u64() < Some(front.len() as u64)
    );
}

#[test]
fn a_test_score_is_that_of_the_saved_network_in_the_users_units() {
    let folder = tempdir().unwrap();
    let lines = bohta::data::BUILT_IN[4].1.lines().collect::<Vec<_>>();
    let part = |keep: fn(usize) -> bool| {
        (0..lines.len()).filter(|&row| row == 0 || keep(row)).map(|row| lines[row]).collect::<Vec<_>>()
    };
    let known = part(|row| row % 4 == 1);
    let unseen = part(|row| row % 4 == 3);
    fs::write(folder.path().join("known.csv"), known.join("\n")).unwrap();
    fs::write(folder.path().join("unseen.csv"), unseen.join("\n")).unwrap();
    let summary = printed_json(folder.path(), &["train", "known.csv", "--test", "unseen.csv", "--out", "run"]);
    for (place, member) in summary["front"].as_array().unwrap().iter().enumerate() {
        let predicted =
            printed(folder.path(), &["predict", "run/model.json", "unseen.csv", "--member", &place.to_string()]);
        let number = |line: &str| line.rsplit(',').next().unwrap().parse::<f64>().unwrap();
        let errors = predicted.lines().zip(&unseen).skip(1).map(|(predicted, row)| number(predicted) - number(row));
        let error = errors.map(|error| error * error).sum::<f64>() / (unseen.len() - 1) as f64;
        assert!((error / member["test_mse"].as_f64().unwrap() - 1.0).abs() < 1e-4, "member {place}: {error}");
    }
}

#[test]
fn predict_needs_only_the_columns_that_the_member_reads() {
    let folder = sides();
    let summary = printed_json(folder.path(), &["train", "t.csv", "--out", "run"]);
    assert_eq!(summary["chosen_columns"], serde_json::json!(["x"]));
    fs::write(folder.path().join("new.csv"), "note,x\na,-20\nb,20\n").unwrap();
    assert_eq!(printed(folder.path(), &["predict", "run", "new.csv"]), "prediction\nleft\nright\n");
    let both = printed(folder.path(), &["predict", "run", "new.csv", "--probabilities"]);
    assert!(both.starts_with("prediction,probability_left,probability_right\nleft,"), "{both}");

    fs::write(folder.path().join("new.csv"), "colour,z\nred,1\n").unwrap();
    assert_has(&refusal(folder.path(), &["predict", "run", "new.csv"], 2), &["new.csv", "\"x\""]);
    assert_has(&refusal(folder.path(), &["predict", "run", "t.csv", "--member", "99"], 2), &["no member 99"]);
}

#[test]
fn a_label_that_a_spreadsheet_would_run_stays_text() {
    let folder = with_table(|positive| if positive { "=HYPERLINK(A1)" } else { "-ve" });
    printed(folder.path(), &["train", "t.csv", "--out", "run"]);
    fs::write(folder.path().join("new.csv"), "x,colour\n-20,red\n20,red\n").unwrap();
    assert_eq!(printed(folder.path(), &["predict", "run", "new.csv"]), "prediction\n-ve\n'=HYPERLINK(A1)\n");
}

#[test]
fn a_printed_scenario_gives_the_built_in_ones_result_however_it_was_saved() {
    let folder = sides();
    let text = printed(folder.path(), &["scenario", "bohta"]).replace('\n', "\r\n");
    fs::write(folder.path().join("marked.toml"), format!("\u{feff}{text}")).unwrap();
    let wide: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path().join("wide.toml"), wide).unwrap();
    // The program itself is often in the working folder.
    fs::write(folder.path().join("bohta"), [0x7f, 0xff]).unwrap();
    let digest = |scenario| printed_json(folder.path(), &["train", "t.csv", "--scenario", scenario])["digest"].clone();
    assert_eq!([digest("marked.toml"), digest("wide.toml")], [digest("bohta"), digest("bohta")]);
    let list = printed(folder.path(), &["scenario"]);
    bohta::search::scenario::BUILT_IN.iter().for_each(|(name, _)| assert_has(&list, &[&format!("  {name} ")]));
}

#[test]
fn bad_input_is_named_with_its_mend_and_nothing_is_written() {
    let folder = sides();
    fs::write(folder.path().join("one.csv"), "x,y\n1,a\n2,a\n3,a\n4,a\n").unwrap();
    fs::write(folder.path().join("empty.toml"), "\n").unwrap();
    fs::write(folder.path().join("few.csv"), "x,y\n1,a\n2,b\n").unwrap();
    let cases: [(&[&str], &[&str]); 10] = [
        (&["t.csv", "--scenario", "empty.toml"], &["empty.toml is empty", "bohta scenario"]),
        (&["none.csv"], &["no file none.csv", "Check the path"]),
        (&["t.csv", "--target", "sid"], &["\"sid\"", "\"side\""]),
        (&["one.csv"], &["one.csv", "\"a\""]),
        (&["few.csv"], &["too few rows", "Add rows"]),
        (&["t.csv", "--scenario", "best"], &["no scenario \"best\"", "auto"]),
        (&["t.csv", "--set", "portfolio.flor=0.1"], &["portfolio.flor", "`floor`"]),
        (&["t.csv", "--set", "portfolio.floor=0.5"], &["portfolio.floor sums to 2.5", "Lower"]),
        (&["t.csv", "--set", "recipes.folds=1"], &["recipes.folds is 1", "at least 2"]),
        (
            &["t.csv", "--scenario", "bohta", "--set", "network.width=100000"],
            &["need about", "TB", "Lower network.width"],
        ),
    ];
    for (arguments, parts) in cases {
        assert_has(&refusal(folder.path(), &[&["train", "--out", "run"], arguments].concat(), 2), parts);
        assert!(!folder.path().join("run").exists(), "{arguments:?}");
    }
}

#[test]
fn a_folder_that_holds_anything_is_left_alone() {
    let folder = sides();
    let model = || fs::read(folder.path().join(Path::new("run/model.json"))).unwrap();
    printed(folder.path(), &["train", "t.csv", "--out", "run"]);
    let before = model();
    assert_has(
        &refusal(folder.path(), &["train", "iris", "--out", "run"], 2),
        &["already holds a run", "bohta resume"],
    );
    assert_has(&refusal(folder.path(), &["train", "iris", "--out", "."], 2), &["is not empty"]);
    assert_eq!(model(), before);
}

#[test]
fn a_model_no_better_than_the_baseline_says_so() {
    let folder = tempdir().unwrap();
    // Each x has every target equally often.
    let rows = (0..400).map(|row| format!("{},{}.5\n", row % 4, row / 4 % 25));
    fs::write(folder.path().join("noise.csv"), format!("x,y\n{}", rows.collect::<String>())).unwrap();
    assert_has(&printed(folder.path(), &["train", "noise.csv"]), &["no better than always answering the mean"]);
    assert!(!printed(folder.path(), &["train", "iris"]).contains("no better"));
}
