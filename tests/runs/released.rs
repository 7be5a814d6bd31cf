//! What release 0.1.0 stored opens whole, predicts the same, and carries on.

use std::fs;

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::{common, support::*};

const RUNS: [&str; 4] = ["finished", "interrupted", "fork", "published-fork"];

/// A copy of one of the kept runs, with the rows to predict beside it.
fn copy_of(name: &str) -> Run {
    let run = Run::holding(&files_in(&common::released(name)));
    fs::copy(common::released("new.csv"), run.home.path().join("new.csv")).unwrap();
    run
}

fn printed_then(file: &str) -> String {
    fs::read_to_string(common::released("printed").join(file)).unwrap()
}

/// Later releases may add keys.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match then {
        Value::Object(keys) => {
            for (key, value) in keys {
                assert_holds(&now[key], value, &format!("{place}.{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{place}");
            for (index, item) in items.iter().enumerate() {
                assert_holds(&now[index], item, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

fn csv_rows(text: &str) -> Value {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let rows = reader.deserialize::<std::collections::BTreeMap<String, String>>();
    rows.map(|row| serde_json::to_value(row.unwrap()).unwrap()).collect()
}

fn json_lines(text: &str) -> Value {
    text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

fn predictions(run: &Run, name: &str, member: &str) -> String {
    let probabilities = if name == "interrupted" { "" } else { " --probabilities" };
    run.printed(&format!("predict run new.csv --member {member}{probabilities}"))
}

#[test]
fn released_runs_open_whole_and_reading_changes_nothing() {
    for name in RUNS {
        let run = copy_of(name);
        let before = run.files();
        let status: Value = serde_json::from_str(&printed_then(&format!("{name}-status.json"))).unwrap();
        assert_holds(&run.json("status run"), &status, name);
        assert_says(run.printed("status run"), "chosen");

        let history = printed_then(&format!("{name}-history.csv"));
        assert_holds(&csv_rows(&run.printed("replay run --history")), &csv_rows(&history), name);

        let last = status["last_generation"].as_u64().unwrap();
        let messages = json_lines(&run.printed(&format!("replay run --messages --from {last}")));
        assert_holds(&messages, &json_lines(&printed_then(&format!("{name}-messages.jsonl"))), name);
        assert_eq!(run.journal().len() as u64, last + 1, "{name}");

        run.printed("report run --out page.html --frames 2");
        let page = fs::read_to_string(run.home.path().join("page.html")).unwrap();
        for answer in [format!("\"frame/{last}\""), format!("\"saved/{last}\""), format!("\"member/{last}/0\"")] {
            assert!(page.contains(&answer), "the report of {name} lacks {answer}");
        }
        assert!(run.files() == before, "{name}");
    }
}

#[test]
fn released_models_predict_the_same() {
    for name in RUNS {
        let run = copy_of(name);
        for member in ["0", "chosen", "best"] {
            assert_eq!(predictions(&run, name, member), printed_then(&format!("{name}-{member}.csv")), "{name}");
        }
    }
    let call = ["predict", "exported.json", "new.csv", "--probabilities"];
    assert_eq!(common::printed(&common::released(""), &call), printed_then("exported.csv"));
}

#[test]
fn a_released_model_is_exported_anew() {
    let run = copy_of("finished");
    for file in ["best.json", "best.onnx", "best.h"] {
        run.printed(&format!("export run --member best --out {file}"));
    }
    assert_eq!(run.printed("predict best.json new.csv --probabilities"), printed_then("exported.csv"));
}

#[test]
fn released_runs_carry_on_and_keep_their_past() {
    for name in RUNS {
        let run = copy_of(name);
        let past = run.history();
        let last = run.status().last_generation;
        let longer = found(run.resume(&until(last + 2), &quick()));
        assert_eq!(longer.generations, last + 2, "{name}");
        assert_eq!(run.replay().verify().unwrap().digest, longer.digest, "{name}");
        assert_eq!(run.history()[..past.len()], past, "{name}");
        assert_eq!(predictions(&run, name, "best").lines().count(), 25, "{name}");
    }
}

#[test]
fn a_released_run_of_a_published_scenario_is_verified_and_goes_on_as_it_would_have() {
    let name = "published-fork";
    let run = copy_of(name);
    assert_eq!(run.replay().verify().unwrap().first_generation, 0);
    run.resume(&until(12), &quick()).unwrap();
    assert_eq!(predictions(&run, name, "best"), printed_then("published-fork-extended.csv"));
}

#[test]
fn each_published_scenario_gives_the_model_that_it_was_released_with() {
    let pinned = printed_then("models.txt");
    assert_eq!(pinned.lines().count(), 28);
    for line in pinned.lines() {
        let (case, hash) = line.split_once(": ").unwrap();
        let (scenario, table) = case.split_once(" on ").unwrap();
        let model = unbroken(&common::plan(&common::table(table), scenario, &[], 24)).model;
        assert_eq!(format!("{:016x}", xxh3_64(&model.to_json())), hash, "{case}");
    }
}
