//! However a study is carried out, it has the same results.

use std::{collections::BTreeSet, fs, process::Stdio, time::Duration};

use bohta::{Options, Replay, study::Ledger};

use crate::{Lab, assert_says, common::program, words};

const PLAN: &str = r#"
seeds = 4
tables = ["wine", { name = "concrete", folds = 2 }]
methods = ["bohta", "pso", { scenario = "adam", budget.generations = 5 }]
budget.evaluations = 3000
"#;

#[test]
fn cores_shards_and_kills_change_no_result() {
    let lab = Lab::new(PLAN);
    lab.run("study plan.toml --out one --threads 1");
    let whole = lab.results("one");
    assert_eq!((whole.len(), whole.iter().filter(|row| row["status"] == "done").count()), (36, 36));
    lab.run("study plan.toml --out two --threads 2");
    assert_eq!(lab.results("two"), whole);

    let start = |command: &str| program(lab.path(), &words(command)).stdout(Stdio::null()).spawn().unwrap();
    for mut shard in [1, 2, 3].map(|part| start(&format!("study plan.toml --out shards --shard {part}/3"))) {
        assert!(shard.wait().unwrap().success());
    }
    assert_eq!((lab.results("shards"), lab.records("shards")), (whole.clone(), 36));

    for (out, more) in [("killed", ""), ("kept", "keep_runs = true")] {
        lab.write("plan.toml", &format!("{PLAN}{more}"));
        for made in [3, 14] {
            let mut study = start(&format!("study plan.toml --out {out} --threads 2"));
            while lab.records(out) < made && study.try_wait().unwrap().is_none() {
                std::thread::sleep(Duration::from_millis(1));
            }
            study.kill().unwrap();
            study.wait().unwrap();
        }
        lab.run(&format!("study plan.toml --out {out}"));
        assert_eq!((lab.results(out), lab.records(out)), (whole.clone(), 36), "{out}");
    }
    assert_eq!(fs::read_dir(lab.path().join("kept/runs")).unwrap().count(), 36);
    assert!(!lab.path().join("killed/runs").exists());

    // With its records gone, a study reads everything back from the kept folders, the shares included.
    fs::remove_dir_all(lab.path().join("kept/records")).unwrap();
    fs::create_dir(lab.path().join("kept/records")).unwrap();
    lab.run("study plan.toml --out kept");
    assert_eq!(lab.json("leaders kept"), lab.json("leaders one"));
}

#[test]
fn only_what_is_missing_or_changed_is_done() {
    let plan =
        "seeds = 2\ntables = ['own.csv', 'wine']\nmethods = ['nsde', { scenario = 'nsga2' }]\nbudget.generations = 2";
    let lab = Lab::new(plan);
    let iris = include_str!("../../datasets/iris.csv");
    lab.write("own.csv", iris);
    let study = |to_do: usize| assert_says(&lab.run("study plan.toml --out s"), &format!("of which {to_do} to do"));
    study(8);
    study(0);
    let first = lab.results("s");

    let file = fs::read_dir(lab.path().join("s/records")).unwrap().next().unwrap().unwrap().path();
    let bytes = fs::read(&file).unwrap();
    fs::write(&file, &bytes[..bytes.len() - 9]).unwrap();
    study(1);
    assert_eq!(lab.results("s"), first);

    lab.write("plan.toml", &plan.replace("'nsga2'", "'nsga2', name = 'renamed'"));
    study(0);
    lab.write("plan.toml", plan);
    study(0);
    lab.write("plan.toml", &plan.replace("'nsga2'", "'nsga2', set.population = 20"));
    assert_says(&lab.refusal("study plan.toml --out s --dry-run", 0), "\"nsga2\"} have changed");
    study(4);
    lab.write("plan.toml", &plan.replace("seeds = 2", "seeds = 3"));
    study(4);
    lab.write("own.csv", &iris.replacen("5.1", "5.2", 1));
    assert_says(&lab.refusal("study plan.toml --out s --dry-run", 0), "The table \"own\" has changed");
    study(6);
    assert_eq!(lab.records("s"), 22);
}

#[test]
fn a_record_with_any_digit_altered_does_not_count_and_its_run_is_made_again() {
    let lab = Lab::new("seeds = 1\ntables = ['iris']\nmethods = ['nsde']\nbudget.generations = 2");
    lab.run("study plan.toml --out s");
    let sound = lab.results("s");
    let file = fs::read_dir(lab.path().join("s/records")).unwrap().next().unwrap().unwrap().path();
    let bytes = fs::read(&file).unwrap();
    let ledger = Ledger::open(&lab.path().join("s")).unwrap();
    assert_eq!(ledger.records().unwrap().0.len(), 1);
    for place in (0..bytes.len()).filter(|&place| bytes[place].is_ascii_digit()) {
        let mut altered = bytes.clone();
        altered[place] ^= 1;
        fs::write(&file, altered).unwrap();
        assert!(ledger.records().unwrap().0.is_empty(), "byte {place}");
    }
    assert_says(&lab.run("study plan.toml --out s"), "of which 1 to do");
    assert_eq!(lab.results("s"), sound);
}

#[cfg(unix)]
#[test]
fn shards_and_late_slurm_tasks_leave_the_design_as_it_is() {
    use std::os::unix::fs::MetadataExt;
    let lab = Lab::new("seeds = 2\ntables = ['iris']\nmethods = ['nsde']\nbudget.generations = 1");
    lab.run("study plan.toml --out s --slurm --dry-run");
    lab.write("earlier.sh", &lab.read("s/slurm.sh"));
    lab.run("study plan.toml --out s --slurm --dry-run --seeds 4");
    // The link keeps the file's number from being used again.
    fs::hard_link(lab.path().join("s/study.json"), lab.path().join("submitted.json")).unwrap();
    let number = |name: &str| lab.path().join(name).metadata().unwrap().ino();

    let mut task = std::process::Command::new("sh");
    assert!(task.arg(lab.path().join("earlier.sh")).env("SLURM_ARRAY_TASK_ID", "1").output().unwrap().status.success());
    let statuses: Vec<_> = lab.results("s").into_iter().map(|row| row["status"].clone()).collect();
    assert_eq!(statuses, ["done", "done", "missing", "missing"]);
    lab.run("study plan.toml --out s --seeds 4 --shard 1/2");
    assert_eq!(number("s/study.json"), number("submitted.json"));
}

#[test]
fn a_failed_run_is_recorded_and_tried_again() {
    let lab = Lab::new("seeds = 3\ntables = ['iris']\nmethods = ['nsde']\nbudget.generations = 2\nkeep_runs = true");
    lab.run("study plan.toml --out sound");
    let blocked = format!("s/runs/{}", lab.results("sound")[1]["run"]);
    ["s/records", "s/runs"].iter().for_each(|folder| fs::create_dir_all(lab.path().join(folder)).unwrap());
    lab.write(&blocked, "in the way");

    assert_says(&lab.refusal("study plan.toml --out s", 1), "\"nsde\" on \"iris\", seed 1 failed");
    let rows = lab.results("s");
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["done", "failed", "done"]);
    assert_says(&rows[1]["failure"], "cannot hold a run");
    assert_says(
        &lab.run("compare s"),
        "iris: runs of nsde are missing, so these seeds are left out for every method: 1.",
    );

    fs::remove_file(lab.path().join(blocked)).unwrap();
    assert_says(&lab.run("study plan.toml --out s"), "of which 1 to do");
    assert_eq!(lab.results("s"), lab.results("sound"));
}

#[test]
fn a_row_is_what_train_gives_and_can_be_made_again() {
    let lab =
        Lab::new("seeds = [7]\ntables = ['penguins']\nmethods = ['nsga2', 'nsde', 'omopso']\nbudget.generations = 6");
    lab.run("study plan.toml --out s");
    let mut starts = Vec::new();
    for row in lab.results("s") {
        let alone = lab.json(&format!("train penguins --scenario {} --seed 7 --generations 6", row["method"]));
        let best = &alone["front"][alone["best"].as_u64().unwrap() as usize];
        assert_eq!(
            (alone["digest"].as_str(), best["test_score"].as_f64()),
            (Some(&*row["digest"]), row["score"].parse().ok())
        );

        assert_says(&lab.run(&format!("study plan.toml --out s --again {}", row["run"])), "It equals the study's run");
        let replay = Replay::open(&lab.path().join("s/runs").join(&row["run"]), None, &Options::default()).unwrap();
        starts.push((alone["data_hash"].clone(), replay.population(0).unwrap().members().to_vec()));
    }
    assert!(starts.iter().all(|start| *start == starts[0]), "one seed is one split and one starting population");
}

#[test]
fn a_budget_in_rows_stops_every_method_within_a_generation_of_it() {
    let lab =
        Lab::new("seeds = 1\ntables = ['wine']\nmethods = ['bohta', 'adam', 'pso']\nbudget.rows_scored = 100_000");
    lab.run("study plan.toml --out s");
    for row in lab.results("s") {
        assert_eq!(row["stop_reason"], "row limit");
        assert!((100_000..115_000).contains(&row["rows_scored"].parse::<u64>().unwrap()), "{row:?}");
    }
}

#[test]
fn folds_test_each_row_once_and_never_touch_sealed_rows() {
    use bohta::data::{Column, Fold, Preparation, Roles, Rows, Table, Target, prepare};
    let numbers = |of: fn(u32) -> f64| Column::Numbers((0..103).map(of).collect());
    let table = Table::from_columns(
        "t",
        vec![("x".into(), numbers(|row| f64::from(row % 7))), ("y".into(), numbers(|row| f64::from(row) + 0.5))],
    )
    .unwrap();
    let parts = |test_fraction, fold| {
        let preparation = Preparation { seed: 3, ..Preparation::default() };
        let data = prepare(&table, None, &Roles { test_fraction, fold, ..Roles::default() }, &preparation).unwrap().0;
        let Target::Number { offset, scale, .. } = data.encoding.target else { panic!("the target is a number") };
        let rows = |rows: &Rows| {
            rows.targets.iter().map(|&target| (offset + scale * f64::from(target)) as u32).collect::<BTreeSet<_>>()
        };
        (&rows(&data.training) | &rows(&data.validation), rows(&data.test))
    };
    for sealed in [0.0, 0.2] {
        let open = parts(sealed, None).0;
        let mut tested = Vec::new();
        for index in 0..4 {
            let (known, test) = parts(sealed, Some(Fold { index, count: 4 }));
            assert_eq!(known, &open - &test);
            tested.extend(test);
        }
        tested.sort_unstable();
        assert!(tested.iter().eq(&open));
    }
}

#[test]
fn a_class_with_one_row_survives_every_fold() {
    let lab = Lab::new("seeds = 2\nfolds = 3\ntables = ['own.csv']\nmethods = ['nsde']\nbudget.generations = 1");
    lab.write("own.csv", &format!("{}5,3,1,1,rare\n", include_str!("../../datasets/iris.csv")));
    assert_says(&lab.run("study plan.toml --out s"), "6 of 6 results");
}
