//! `bohta compare` against SciPy's fixtures, and on results with gaps.

use serde_json::{Value, json};

use crate::{Lab, assert_says};

/// Every number in `expected` must be in `found`, and the result is how many there were.
fn matching(found: &Value, expected: &Value, path: &str) -> usize {
    match expected {
        Value::Object(keys) => {
            keys.iter().map(|(key, value)| matching(&found[key], value, &format!("{path}.{key}"))).sum()
        }
        Value::Array(list) => {
            list.iter().enumerate().map(|(at, value)| matching(&found[at], value, &format!("{path}[{at}]"))).sum()
        }
        _ => {
            let found = found.as_f64().unwrap_or(f64::NAN);
            let expected = expected.as_f64().unwrap();
            // SciPy takes Nemenyi's tail as 1 less an integral, which leaves it no digits below this.
            let floor = if path.ends_with("nemenyi_p") { 1e-10 } else { 1e-15 };
            assert!((found - expected).abs() <= 1e-7 * expected.abs() + floor, "{path}: {found}, not {expected}");
            1
        }
    }
}

/// A results file with each table's values by method and seed.
fn results(tables: &[(&str, Value)]) -> Lab {
    let lab = Lab::new("");
    let mut text = String::from("dataset,method,seed,score,error\n");
    for (name, values) in tables {
        for (method, values) in values.as_array().unwrap().iter().enumerate() {
            for (seed, value) in values.as_array().unwrap().iter().enumerate() {
                text += &format!("{name},m{method},{seed},{value},{value}\n");
            }
        }
    }
    lab.write("r.csv", &text);
    lab
}

#[test]
fn every_statistic_matches_scipy() {
    let cases: Value = serde_json::from_str(include_str!("scipy.json")).unwrap();
    let mut checked = 0;
    for (name, case) in cases.as_object().unwrap() {
        let found = &results(&[(name, case["values"].clone())]).json("compare r.csv")["datasets"][name];
        checked += matching(found, &case["expected"], name);
        assert_eq!(found["nemenyi_p"]["m2"]["m0"], found["pairs"][1]["nemenyi_p"]);

        // The same values, as tables of one seed each.
        let columns = case["values"].as_array().unwrap();
        let names: Vec<_> = (0..columns[0].as_array().unwrap().len()).map(|block| block.to_string()).collect();
        let table =
            |block: usize| (names[block].as_str(), columns.iter().map(|column| json!([column[block]])).collect());
        let lab = results(&(0..names.len()).map(table).collect::<Vec<_>>());
        checked += matching(&lab.json("compare r.csv")["across"], &case["expected"], name);
    }
    assert_eq!(checked, 2 * (5 * 3 + 23 * 10 + 50 * 10));
}

#[test]
fn counts_and_gains_follow_the_metric_and_the_level() {
    // Mean ranks of 1, 2 and 3 over 10 seeds: neighbours have a Nemenyi p of 0.065, and an unadjusted one of 0.025.
    let lab = results(&[
        ("a", json!([vec![3; 10], vec![2; 10], vec![1; 10]])),
        ("b", json!([vec![5; 10], vec![5; 10], vec![5; 10]])),
    ]);
    let counts = |flags: &str, key: &str| {
        lab.json(&format!("compare r.csv {flags}"))["counts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|of| of[key].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(counts("--level 0.05", "first_or_tied"), [2, 2, 1]);
    assert_eq!(counts("--level 0.05", "first_or_tied_unadjusted"), [2, 1, 1]);
    assert_eq!(counts("--level 0.1", "first_or_tied"), [2, 1, 1]);
    assert_eq!(counts("--metric error", "first_or_tied"), [1, 2, 2]);
    assert_eq!(counts("--method m1 --method m0", "first_or_tied"), [1, 2]);

    let all = lab.json("compare r.csv");
    let gain = json!({ "first": "m0", "second": "m2", "median_difference": 1.0, "mean_difference": 1.0, "wins": 1, "ties": 1, "losses": 0 });
    assert_eq!(all["gains"][1], gain);
    assert_eq!(
        (&all["datasets"]["b"]["friedman_p"], &all["datasets"]["b"]["pairs"][0]["paired_t"]),
        (&json!(1.0), &Value::Null)
    );
}

#[test]
fn missing_runs_and_too_few_seeds_are_named() {
    let lab = results(&[("a", json!([[1, 2, 3, 4], [2, null, 1]])), ("b", json!([[1, 2]])), ("c", json!([[1], [2]]))]);
    let all = lab.json("compare r.csv");
    assert_eq!((&all["datasets"]["a"]["blocks"], &all["across"]["blocks"]), (&json!(2), &json!(2)));
    for format in ["text", "markdown", "latex", "json"] {
        let text = lab.run(&format!("compare r.csv --format {format}"));
        assert_says(&text, "a: runs of m1 are missing, so these seeds are left out for every method: 1, 3.");
        assert_says(&text, "a: too few complete seeds (2) for Nemenyi");
        assert_says(&text, "b: all runs of m1 are missing");
        assert_says(&text, "c: too few complete seeds (1) for any test");
    }
}

#[test]
fn a_bad_results_file_is_refused() {
    let lab = Lab::new("");
    for (text, message) in [
        ("dataset,method,score\na,m,1", "\"seed\""),
        ("dataset,method,seed,score\na,m,1,", "holds no results"),
        ("dataset,method,seed,score\na,m,1,inf", "\"inf\" is not a finite number"),
        ("dataset,method,seed,score\na,m,1,1\na,m,1,2", "row 3: \"m\" on \"a\" has the seed \"1\" twice"),
        ("dataset,method,seed,score\na,,1,1", "its dataset, method or seed is empty"),
    ] {
        lab.write("r.csv", text);
        assert_says(&lab.refusal("compare r.csv", 2), message);
    }
    lab.write("r.csv", "\u{feff}Score;Seed;Method;Dataset\r\n0,25;1;m;a\r\n;;;\r\n");
    assert_eq!(lab.json("compare r.csv")["datasets"]["a"]["standings"][0]["mean"], 0.25);
    assert_says(&lab.refusal("compare r.csv --level 5", 2), "between 0 and 1");
}

#[test]
fn a_study_and_its_csv_compare_alike() {
    let lab = Lab::new(
        "seeds = 3\nfolds = 2\ntables = ['concrete', 'iris']\nbudget.evaluations = 1200\n\
         methods = [{ scenario = 'pso', grid = { continuation.stages = [1, 3], pso.inertia = [0.8, 0.9] } }]",
    );
    lab.run("study plan.toml --out s");
    for metric in ["score", "error", "training-error", "gap", "size", "hypervolume", "time"] {
        let [folder, file] =
            ["s", "s/results.csv"].map(|results| lab.json(&format!("compare {results} --metric {metric}")));
        assert_eq!(folder["datasets"], file["datasets"]);
    }
    let all = lab.json("compare s");
    let count = |method: usize| all["counts"][method]["first_or_tied"].as_f64().unwrap();
    assert_eq!(
        (&all["factors"][1]["factor"], &all["factors"][1]["level"]),
        (&json!("pso continuation.stages"), &json!("3"))
    );
    assert_eq!(all["factors"][1]["first_or_tied"], (count(2) + count(3)) / 2.0);

    let saving = &all["continuation"][1];
    assert_eq!(saving["against"], "pso continuation.stages=1 pso.inertia=0.9");
    matching(&saving["predicted"], &json!(0.2), "predicted");
    assert!((saving["work"].as_f64().unwrap() - 0.2).abs() < 0.02, "{saving}");

    // The strengths of concrete span about 80 MPa, and their variance is 279.
    let row = &lab.results("s")[0];
    let [score, error] = ["score", "error"].map(|name| row[name].parse::<f64>().unwrap());
    assert!((error / (1.0 - score) * 80.0 * 80.0 / 279.0 - 1.0).abs() < 0.15, "{row:?}");
}
