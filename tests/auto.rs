//! What the default scenario promises, on tables whose answers are known.

mod common;

use bohta::{
    Choice, Column, Options, Outcome, Plan, Predictions, Scenario, Table,
    random::{Stream, normal, stream},
    train,
};
use rand::RngExt;

/// `rows` of `inputs` standard normal columns, with the target that `answer` gives each row.
fn table(rows: usize, inputs: usize, answer: impl Fn(&[f64], &mut Stream) -> f64) -> Table {
    let random = &mut stream(rows as u64, 0, 0, "table");
    let rows: Vec<Vec<f64>> = (0..rows).map(|_| (0..inputs).map(|_| normal(random).into()).collect()).collect();
    let column = |input| (format!("x{input}"), Column::Numbers(rows.iter().map(|row| row[input]).collect()));
    let target = ("y".into(), Column::Numbers(rows.iter().map(|row| answer(row, random)).collect()));
    Table::from_columns("t", (0..inputs).map(column).chain([target]).collect()).unwrap()
}

fn auto(table: &Table, changes: &[&str]) -> Outcome {
    train(&Plan { scenario: Scenario::named("auto", changes).unwrap(), ..Plan::new(table) }, &Options::default())
        .unwrap()
}

fn test_score(outcome: &Outcome, member: usize) -> f64 {
    outcome.summary.front[member].scores.test_score.unwrap()
}

#[test]
fn it_finds_what_no_linear_model_can_and_drops_the_columns_that_do_not_matter() {
    let outcome = auto(&table(1200, 8, |x, _| f64::from(x[2] * x[5] > 0.0)), &[]);
    let summary = &outcome.summary;
    assert!(test_score(&outcome, summary.chosen) > 0.95);
    assert!(summary.linear_baseline.unwrap().test_score.unwrap() < 0.65);
    assert!(summary.front[0].widths.is_empty(), "the front begins with a linear model");
    assert_eq!(summary.chosen_columns, ["x2", "x5"]);
    assert!(summary.front[summary.chosen].parameters < 100);
}

#[test]
fn a_run_that_ends_in_generation_0_keeps_its_linear_model_apart_from_the_first_networks() {
    let concrete = common::table("concrete");
    for seed in [0, 1] {
        let plan = Plan { seed, ..common::plan(&concrete, "auto", &["objective.penalty=1"], 0) };
        let summary = train(&plan, &Options::default()).unwrap().summary;
        assert!(summary.front[0].widths.is_empty(), "{:?}", summary.front[0].widths);
        assert!(summary.linear_baseline.unwrap().test_score.unwrap() < 0.8);
    }
}

#[test]
fn the_penalty_follows_the_noise() {
    let penalty = |noise: f64| {
        auto(&table(300, 10, |x, random| x[0].abs() + noise * f64::from(normal(random))), &[]).summary.penalty
    };
    let clean = penalty(0.02);
    let noisy = penalty(1.0);
    assert!(noisy > 10.0 * clean, "{clean} and {noisy}");
}

#[test]
fn a_long_run_on_a_small_noisy_table_does_not_overfit() {
    let answer = |x: &[f64], random: &mut Stream| x[0] - x[1].abs() + f64::from(normal(random));
    let known = table(200, 12, answer);
    let unseen = table(3000, 12, answer);
    let scores = [3, 300].map(|generations| {
        let plan = Plan { test: Some(&unseen), ..common::plan(&known, "auto", &[], generations) };
        let outcome = train(&plan, &Options::default()).unwrap();
        test_score(&outcome, outcome.summary.best)
    });
    // The noise leaves at most 0.58.
    assert!(scores[1] > 0.45 && scores[1] > scores[0] - 0.02, "{scores:?}");
}

#[test]
fn class_weights_leave_the_probabilities_unskewed() {
    let chance = |x: f64| 1.0 / (1.0 + libm::exp(3.0 - 1.5 * x));
    let known = table(3000, 2, |x, random| f64::from(random.random_bool(chance(x[0]))));
    let points = [-1.0, 0.0, 1.0, 2.0];
    let columns = vec![("x0".into(), Column::Numbers(points.into())), ("x1".into(), Column::Numbers(vec![0.0; 4]))];
    let model = auto(&known, &[]).model;
    let new = Table::from_columns("new", columns).unwrap();
    let (Predictions::Classes { probabilities, .. }, _) = model.predict(&new, Choice::Best).unwrap() else { panic!() };
    for (&x, &predicted) in points.iter().zip(probabilities.row(1).iter()) {
        assert!(
            (f64::from(predicted) / chance(x) - 1.0).abs() < 0.5 && (f64::from(predicted) - chance(x)).abs() < 0.06,
            "{x}: {predicted}"
        );
    }
}

#[test]
fn a_column_with_a_long_tail_is_learnt() {
    let random = &mut stream(0, 0, 0, "tail");
    let logs: Vec<f64> = (0..600).map(|_| 3.0 * f64::from(normal(random))).collect();
    let x = Column::Numbers(logs.iter().map(|&log| libm::exp(log)).collect());
    let y = Column::Numbers(logs.iter().map(|log| f64::from((0.0..2.0).contains(log))).collect());
    let table = Table::from_columns("t", vec![("x".into(), x), ("y".into(), y)]).unwrap();
    let [robust, standard] = ["robust", "standard"].map(|scaling| auto(&table, &[&format!("data.scaling={scaling}")]));
    let [robust, standard] = [robust, standard].map(|outcome| test_score(&outcome, outcome.summary.best));
    assert!(robust > 0.95 && robust > standard, "{robust} and {standard}");
}

#[test]
fn a_fixed_structure_stays_fixed_under_every_activation() {
    for activation in ["relu", "prelu", "two-slope", "tanh", "sigmoid"] {
        let outcome =
            auto(&common::table("iris"), &["network.hidden=[5, 4]", &format!("network.activation={activation}")]);
        assert!(
            outcome.summary.front.iter().all(|member| member.widths == [5, 4] && member.columns == 4),
            "{activation}"
        );
        assert!(test_score(&outcome, outcome.summary.best) > 0.85, "{activation}");
    }
}

#[test]
fn its_sub_algorithms_combine_with_the_published_ones_in_either_kind_of_network() {
    let table = common::table("wine");
    let members = "portfolio.members=[tune, prune, grow, nsga2, nsde, omopso, pso, adam]";
    for scenario in ["auto", "bohta"] {
        let plan = common::plan(&table, scenario, &[members, "portfolio.floor=0.1", "population=16"], 6);
        let outcome = train(&plan, &Options::default()).unwrap();
        assert!(test_score(&outcome, outcome.summary.best) > 0.85, "{scenario}");
    }
}

#[test]
fn the_smallest_tables_and_settings_still_give_a_model() {
    let settings: [&[&str]; 5] = [
        &[],
        &["data.validation=0"],
        &["network.layers=0"],
        &["network.width=1"],
        &["population=3", "portfolio.floor=0"],
    ];
    for (rows, changes) in [6, 11, 40].into_iter().flat_map(|rows| settings.map(|changes| (rows, changes))) {
        let outcome = auto(&table(rows, 1, |x, _| 2.0 * x[0]), changes);
        assert!(outcome.model.front.iter().all(|network| network.is_finite()), "{rows} rows, {changes:?}");
        assert!(outcome.summary.front[outcome.summary.best].training_loss < 0.2, "{rows} rows, {changes:?}");
    }
}

#[test]
fn no_class_is_starved_where_the_signal_is_weak() {
    // Class 2 is never the most probable, even with class weights.
    let answer = |x: &[f64], random: &mut Stream| match random.random::<f64>() {
        draw if draw < 0.08 + 0.03 * x[1].clamp(-2.0, 2.0) => 2.0,
        _ => f64::from(x[0] + 4.0 * f64::from(normal(random)) > 0.0),
    };
    let known = table(3000, 2, answer);
    let unseen = table(1000, 2, answer);
    let model = auto(&known, &[]).model;
    let (Predictions::Classes { labels, probabilities }, _) = model.predict(&unseen, Choice::Best).unwrap() else {
        panic!()
    };
    assert!((30..90).contains(&labels.iter().filter(|&&label| label == "2").count()));
    assert!((probabilities.row(2).mean() - 0.08).abs() < 0.015);
}

#[test]
fn a_number_of_stages_replaces_the_adaptive_schedule() {
    let table = table(1500, 2, |x, _| x[0] * x[1]);
    let stages = |changes| auto(&table, changes).summary.continuation.map(|continuation| continuation.stages.len());
    assert_eq!((stages(&["continuation.stages=1"]), stages(&["continuation.stages=4"])), (None, Some(4)));
}

#[test]
fn it_can_be_called_from_async_code() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let table = common::table("iris");
    assert_eq!(runtime.block_on(async { auto(&table, &[]) }).model, auto(&table, &[]).model);
}

#[test]
fn a_few_columns_are_often_found_among_hundreds() {
    let table = table(200, 600, |x, _| f64::from(x[7] + x[300] > 0.0));
    let is_found = |&seed: &u64| {
        let outcome = train(&Plan { seed, ..Plan::new(&table) }, &Options::default()).unwrap();
        test_score(&outcome, outcome.summary.chosen) > 0.85 && outcome.summary.chosen_columns.len() < 30
    };
    assert!((0..8).filter(is_found).count() >= 3);
}
