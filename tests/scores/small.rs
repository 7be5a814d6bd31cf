//! Limits on the front's members, and members in integers.

use bohta::{
    Choice, Column, Model, Options, Outcome, Plan, Predictions, Table,
    export::{self, Format, Precision},
    random::{normal, stream},
    train,
};

use crate::{
    common::{plan, printed_json, refusal, table, threads},
    support::{Home, days, patients, rare_yes, test_score},
};

/// Twelve columns, of which x2 and x5 matter only together, x7 matters alone, and x8 is a noisy copy of x7.
fn sensors(rows: usize, seed: u64) -> (Table, Vec<f64>) {
    let random = &mut stream(seed, 0, 0, "sensors");
    let mut draw = || (0..rows).map(|_| (f64::from(normal(random)) * 1e5).round() / 1e5).collect::<Vec<_>>();
    let mut x: Vec<_> = (0..12).map(|_| draw()).collect();
    x[8] = x[8].iter().zip(&x[7]).map(|(noise, value)| value + 0.5 * noise).collect();
    let y: Vec<_> =
        draw().iter().enumerate().map(|(row, noise)| x[2][row] * x[5][row] + x[7][row] + 0.2 * noise).collect();
    let columns = x.into_iter().enumerate().map(|(place, values)| (format!("x{place}"), Column::Numbers(values)));
    let target = ("y".into(), Column::Numbers(y.clone()));
    (Table::from_columns("sensors", columns.chain([target]).collect()).unwrap(), y)
}

fn limited(table: &Table, changes: &[&str]) -> Outcome {
    train(&plan(table, "auto", &[changes, &["recipes.work=0.2"]].concat(), 1), &Options::default()).unwrap()
}

fn numbers(model: &Model, table: &Table, member: Choice) -> Vec<f64> {
    let (Predictions::Numbers(numbers), _) = model.predict(table, member).unwrap() else { panic!("it has classes") };
    numbers
}

fn mean_square(answers: &[f64], truth: &[f64]) -> f64 {
    answers.iter().zip(truth).map(|(answer, truth)| (answer - truth) * (answer - truth)).sum::<f64>()
        / truth.len() as f64
}

fn best_score(outcome: &Outcome) -> f64 {
    outcome.summary.front[outcome.summary.best].scores.test_score.unwrap()
}

#[test]
fn a_limit_on_columns_finds_those_that_matter_only_together() {
    let outcome = limited(&sensors(1000, 0).0, &["front.max_columns=3"]);
    assert!(outcome.summary.front.iter().all(|member| member.columns <= 3));
    assert_eq!(outcome.summary.chosen_columns, ["x2", "x5", "x7"]);
    assert_eq!((outcome.summary.columns, outcome.summary.linear_columns), (12, Some(3)));
    assert!(best_score(&outcome) > 0.93);
}

#[test]
fn the_front_can_be_one_of_accuracy_against_columns() {
    let front = limited(&sensors(600, 0).0, &["objective.size=columns", "front.max_columns=4"]).summary.front;
    assert!(front.is_sorted_by(|a, b| a.columns < b.columns && a.scores.validation_loss > b.scores.validation_loss));
    let score = |columns| front.iter().find(|member| member.columns == columns).unwrap().scores.test_score.unwrap();
    assert!(score(1) > 0.3 && score(3) > 0.9, "{front:?}");
}

#[test]
fn a_limit_on_parameters_is_spent_on_the_inputs_that_matter() {
    let outcome = limited(&sensors(1000, 0).0, &["front.max_parameters=40"]);
    assert!(outcome.summary.front.iter().all(|member| member.parameters <= 40));
    assert!(best_score(&outcome) > 0.9);
}

#[test]
fn under_a_limit_on_bytes_the_test_scores_are_those_of_the_integers() {
    let (known, _) = sensors(600, 0);
    let (unseen, truth) = sensors(300, 1);
    let plan = Plan { test: Some(&unseen), ..plan(&known, "auto", &["front.max_bytes=900", "recipes.work=0.2"], 1) };
    let outcome = train(&plan, &threads(1)).unwrap();
    assert!(best_score(&outcome) > 0.9);
    let saved = Model::from_json("saved", &outcome.model.to_json()).unwrap();
    for (place, member) in outcome.summary.front.iter().enumerate() {
        let quantised = saved.int8(Choice::Index(place)).unwrap().unwrap();
        assert!(member.bytes == Some(quantised.footprint().flash) && member.bytes <= Some(900));
        let answers = numbers(&saved, &unseen, Choice::Index(place));
        let unit = quantised.answer.unwrap();
        assert!(answers.iter().all(|&answer| unit.value(unit.integer(answer).into()) == answer));
        // The run keeps its targets in single precision.
        assert!((mean_square(&answers, &truth) / member.scores.test_mse.unwrap() - 1.0).abs() < 1e-6);
    }
    assert_eq!(train(&plan, &threads(3)).unwrap().model, outcome.model);
}

#[test]
fn rounding_any_member_for_export_costs_little_and_takes_the_bytes_that_it_stated() {
    let Outcome { summary, model } = limited(&sensors(600, 0).0, &[]);
    let (unseen, truth) = sensors(2000, 1);
    for (place, member) in summary.front.iter().enumerate() {
        let rounded = export::in_precision(&model, Choice::Index(place), Precision::Int8).unwrap();
        assert_eq!(Some(rounded.int8(Choice::Best).unwrap().unwrap().footprint().flash), member.bytes);
        let float = mean_square(&numbers(&model, &unseen, Choice::Index(place)), &truth);
        let int8 = mean_square(&numbers(&rounded, &unseen, Choice::Best), &truth);
        assert!((int8 / float).sqrt() < 1.01, "member {place}: {int8} for {float}");
    }
}

#[test]
fn a_limit_that_nothing_can_meet_is_refused_with_the_least_that_can() {
    let folder = tempfile::tempdir().unwrap();
    for (flag, key) in [("--max-bytes", "bytes"), ("--max-parameters", "parameters"), ("--max-columns", "columns")] {
        let command = |most: &str| ["train", "penguins", "--set", "recipes.work=0.01", flag, most].map(String::from);
        let refused = |most: &str| refusal(folder.path(), &command(most).each_ref().map(String::as_str), 2);
        let message = refused("0");
        let least = message.trim_end().trim_end_matches('.').rsplit(' ').next().unwrap();
        let most: u64 = least.parse().unwrap();
        assert!(refused(&(most - 1).to_string()).contains(&format!(" is {least}.")));
        let summary = printed_json(folder.path(), &command(least).each_ref().map(String::as_str));
        assert!(summary["front"].as_array().unwrap().iter().all(|member| member[key].as_u64().unwrap() <= most));
        assert!(summary["front"][0]["test_score"].as_f64() > summary["baseline"]["test_score"].as_f64(), "{flag}");
    }
    let message = refusal(folder.path(), &["train", "iris", "--scenario", "adam", "--max-bytes", "2048"], 2);
    assert!(message.contains("only a search of recipes"), "{message}");
}

#[test]
fn a_model_whose_integers_do_not_fit_its_front_is_refused() {
    let model = train(&plan(&table("iris"), "auto", &["front.max_bytes=600"], 0), &Options::default()).unwrap().model;
    let json = export::to_bytes(&model, Choice::Best, Format::Json, "").unwrap();
    for (place, damage) in [("channels/0/column", 9), ("layers/0/shifts/0", 40)] {
        let mut damaged: serde_json::Value = serde_json::from_slice(&json).unwrap();
        *damaged.pointer_mut(&format!("/int8/0/networks/0/{place}")).unwrap() = damage.into();
        let error = Model::from_json("m", damaged.to_string().as_bytes()).unwrap_err();
        assert!(error.to_string().contains("`int8` does not fit"), "{error}");
    }
}

#[test]
fn a_threshold_moves_the_line_of_a_member_in_integers_and_of_its_export() {
    // The rarer class comes second, and then first.
    for rarer in ["yes", "aye"] {
        let home = Home::with(&rare_yes(400).replace("yes", rarer));
        home.train("--max-bytes 600");
        let shares = |printed: &str| -> Vec<f64> {
            let place = printed.lines().next().unwrap().split(',').position(|name| name.ends_with(rarer)).unwrap();
            printed.lines().skip(1).map(|line| line.split(',').nth(place).unwrap().parse().unwrap()).collect()
        };
        let before = shares(&home.printed("predict run t.csv --probabilities"));
        for threshold in [0.05, 0.6] {
            let printed = home.printed(&format!("predict run t.csv --probabilities --threshold {threshold}"));
            for ((line, share), before) in printed.lines().skip(1).zip(shares(&printed)).zip(&before) {
                // An output moves in steps of about a thousandth.
                assert!(line.starts_with(rarer) == (share >= threshold) || (share / threshold - 1.0).abs() < 1e-3);
                assert!((share - before).abs() < 1e-6);
            }
            home.printed(&format!("export run --threshold {threshold} --out moved.json"));
            assert_eq!(home.printed("predict moved.json t.csv --probabilities"), printed);
        }
    }
}

#[test]
fn limits_keep_to_the_groups_and_to_the_order() {
    let summary = Home::with(&patients("who")).train("--group who --max-columns 3 --max-bytes 900 --metric accuracy");
    assert!(summary.front.iter().all(|member| member.scores.validation_score < Some(0.75)), "{:?}", summary.front);

    // Only a network that has seen later rows could gain by the day.
    let summary = Home::with(&days()).train("--ordered-by day --max-columns 1");
    assert!(summary.chosen_columns == ["x"] && test_score(&summary) < 0.7);
}
