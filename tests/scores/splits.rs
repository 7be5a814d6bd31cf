//! `--group`, `--ordered-by` and `--weight`.

use bohta::{
    Roles,
    data::{Dataset, Preparation, prepare},
    store::data_hash,
};

use crate::support::*;

fn prepared(csv: &str, roles: &Roles) -> Dataset {
    let table = Home::with(csv).table();
    prepare(&table, None, roles, &Preparation::default()).unwrap().0
}

#[test]
fn a_coin_flip_for_each_patient_scores_as_one() {
    let home = Home::with(&patients("case"));
    let summary = home.train("--group case");
    let scores = summary.front[summary.best].scores;
    assert!(test_score(&summary) < 0.7 && scores.validation_score.unwrap() < 0.7, "{scores:?}");
    assert_eq!((summary.test_rows, summary.columns, summary.no_better_than_baseline), (120, 5, Some(true)));
    home.assert_status_says("no better than guessing");

    let flattered = home.train("--ignore case --independent-rows");
    assert!(flattered.front[flattered.best].scores.test_score.unwrap() > 0.85);
    assert_eq!(flattered.no_better_than_baseline, Some(false));
}

#[test]
fn test_and_validation_rows_come_after_the_training_rows_and_times_are_not_parted() {
    let line = |row: usize, _: &mut _| format!("{},{},{}", 2010 + row * 7 % 5, row % 12, row % 17 * 3);
    let table = csv("year,month,y", 600, line);
    for (columns, times) in [(vec!["year"], 5), (vec!["year", "month"], 60), (vec!["rows"], 600)] {
        let ordered_by = columns.into_iter().map(String::from).collect();
        let data = prepared(&table, &Roles { ordered_by, ..Roles::default() });
        let spans = [data.training, data.validation, data.test].map(|rows| {
            let times = rows.times.unwrap();
            *times.iter().min().unwrap()..times.iter().max().unwrap() + 1
        });
        assert_eq!(spans, [0..times * 3 / 5, times * 3 / 5..times * 4 / 5, times * 4 / 5..times]);
    }
}

#[test]
fn in_time_no_score_gains_from_what_is_new_each_day() {
    let home = Home::with(&days());
    let at_random = home.train("");
    let in_time = home.train("--ordered-by day");
    let validation = |summary: &bohta::Summary| summary.front[summary.best].scores.validation_score.unwrap();
    assert!(validation(&in_time) < 0.45 && validation(&at_random) > validation(&in_time) + 0.1);
    assert_eq!((in_time.test_rows, in_time.validation_rows, &in_time.later_rows), (160, 320, &None));
    home.assert_status_says("only from earlier ones");
}

#[test]
fn a_model_in_time_has_learnt_from_the_latest_rows() {
    // Only the last fold's held-out rows have the kind "new".
    let home = Home::with(&csv("kind,x,y", 600, |row, random| {
        let is_new = row >= 520 && row % 2 == 0;
        let x = noise(random);
        format!("{},{x:.3},{:.3}", if is_new { "new" } else { "old" }, x + 3.0 * f64::from(is_new))
    }));
    home.train("--ordered-by rows --test-fraction 0");
    home.write("new.csv", "kind,x\nnew,0\n");
    let answer: f64 = home.printed("predict run new.csv --member best").lines().nth(1).unwrap().parse().unwrap();
    assert!((answer - 3.0).abs() < 0.7, "{answer}");
}

#[test]
fn a_run_with_groups_times_and_weights_resumes_to_the_same_result() {
    let home = Home::with(&csv("shop,day,w,x,y", 400, |row, random| {
        let x = noise(random);
        format!("s{},{},{},{x:.3},{:.3}", row % 20, row / 20, 1 + row % 3, x + noise(random))
    }));
    for search in ["--set recipes.work=0.01", "--scenario bohta"] {
        let flags = format!("t.csv --group shop --ordered-by day --weight w --json {search}");
        let name = search.len();
        let summary = |call: String| serde_json::from_str::<bohta::Summary>(&home.printed(&call)).unwrap();
        let unbroken = summary(format!("train {flags} --generations 2 --out whole{name}"));
        summary(format!("train {flags} --generations 1 --out parted{name}"));
        let resumed = summary(format!("resume parted{name} --generations 2 --json"));
        assert_eq!(
            (resumed.digest, resumed.front, resumed.sampling),
            (unbroken.digest, unbroken.front, unbroken.sampling)
        );
        assert_eq!(unbroken.test_rows, 16);
    }
}

#[test]
fn weights_decide_what_is_learnt_and_a_row_without_weight_is_left_out() {
    let table = csv("x,y,w", 600, |row, random| {
        let x = noise(random);
        format!("{x:.3},{:.3},{}", if row % 3 == 0 { x } else { -x }, [200, 1, 0][row % 3])
    });
    let summary = Home::with(&table).train("--weight w");
    assert_eq!((&*summary.target, summary.columns, summary.training_rows + summary.test_rows), ("y", 1, 400));
    assert!(test_score(&summary) > 0.9);

    let hash = |table: &str| data_hash(&prepared(table, &Roles { weight: Some("w".into()), ..Roles::default() }));
    assert_ne!(hash(&table), hash(&table.replace(",200\n", ",100\n")));
}

#[test]
fn a_column_that_cannot_serve_is_refused_with_the_place_and_the_mend() {
    let home = Home::with(&csv("year,when,w,lone,x,y", 40, |row, _| {
        let when = if row == 5 { "soon".into() } else { row.to_string() };
        format!("{},{when},{},{},{},{}", 2020 + row / 20, 3 - row as i32, row % 2, row % 7, ["a", "b"][row % 2])
    }));
    let refusals = [
        ("--ordered-by year", "only 2 times in \"year\""),
        ("--group year", "only 2 groups in \"year\""),
        ("--ordered-by when", "row 7, column \"when\": \"soon\" does not tell when"),
        ("--weight w", "row 6, column \"w\": \"-1\" is no weight"),
        ("--weight lone", "\"a\" is a class whose every weight is zero"),
        ("--group y --target y", "both --target and --group"),
        ("--group yaer", "no column \"yaer\" to group by"),
        ("--ignore when --metric mae", "the metric mae does not suit a classification"),
    ];
    for (flags, words) in refusals {
        let message = home.refusal(&format!("train t.csv {flags}"));
        assert!(message.contains(words), "{flags}: {message}");
    }
}

#[test]
fn a_study_takes_the_same_keys() {
    let home = Home::with(&patients("case"));
    let results = |keys: &str, out: &str| {
        let table = format!("[[tables]]\nfile = 't.csv'\n{keys}");
        home.write("plan.toml", &format!("seeds = 1\nfolds = 2\nmethods = ['adam']\nbudget.generations = 3\n{table}"));
        home.printed(&format!("study plan.toml --out {out}"));
        let results = home.read(&format!("{out}/results.csv"));
        let rows = csv::Reader::from_reader(results.as_bytes()).into_deserialize();
        let scores = rows.map(|row| {
            let row: std::collections::BTreeMap<String, String> = row.unwrap();
            row["score"].parse().unwrap()
        });
        scores.collect::<Vec<f64>>()
    };
    assert!(results("group = 'case'", "grouped").iter().all(|&score| score < 0.75));
    let losses = results("group = 'case'\nordered_by = 'rows'\nmetric = 'log-loss'", "ordered");
    assert!(losses.len() == 2 && losses.iter().all(|&score| score < -0.3), "{losses:?}");
}
