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
    assert!(summary.front[summary.chosen].parameters < summary.front[summary.best].parameters / 20);
}

#[test]
fn a_run_that_ends_in_generation_0_has_its_whole_front() {
    let summary =
        train(&common::plan(&common::table("concrete"), "auto", &[], 0), &Options::default()).unwrap().summary;
    assert!(summary.front[0].widths.is_empty(), "{:?}", summary.front[0].widths);
    assert!(summary.front.iter().any(|member| member.distilled) && summary.front[summary.best].averaged > 1);
    assert!(summary.linear_baseline.unwrap().test_score.unwrap() < 0.8);
}

#[test]
fn out_of_fold_scores_do_not_flatter_on_pure_noise() {
    let outcome = auto(&table(400, 10, |_, random| normal(random).into()), &[]);
    assert!(outcome.summary.out_of_fold && outcome.summary.validation_rows == 320);
    assert!(outcome.summary.front.iter().all(|member| member.scores.validation_score.unwrap() < 0.06));
}

fn numbers(outcome: &Outcome, table: &Table, choice: Choice) -> Vec<f64> {
    let (Predictions::Numbers(numbers), _) = outcome.model.predict(table, choice).unwrap() else { panic!() };
    numbers
}

#[test]
fn the_chosen_member_is_close_to_the_best_where_there_is_hardly_any_noise() {
    let curved = table(2000, 1, |x, random| libm::atan(2.0 * x[0]) + 0.002 * f64::from(normal(random)));
    let straight = table(200, 3, |x, random| 2.0 * x[0] - x[1] + 0.5 * x[2] + 0.01 * f64::from(normal(random)));
    for table in [curved, straight] {
        let summary = auto(&table, &[]).summary;
        let [chosen, best] = [summary.chosen, summary.best].map(|place| summary.front[place].scores.test_mse.unwrap());
        let linear = summary.linear_baseline.unwrap().test_mse.unwrap();
        assert!(chosen < 1.5 * best.min(linear) && chosen < 2e-4, "{chosen}, {best} and {linear}");
    }
}

#[test]
fn answers_are_never_negative_if_the_target_never_is_and_are_bounded_far_from_the_rows() {
    let outcome = auto(&table(200, 2, |x, _| (3.0 * x[0]).max(0.0)), &[]);
    assert!(outcome.model.member(Choice::Best).unwrap().bounds().is_some());
    let far = Column::Numbers((-50..50).map(|x| f64::from(x * x * x) / 10.0).collect());
    let new = Table::from_columns("new", vec![("x0".into(), far.clone()), ("x1".into(), far)]).unwrap();
    for member in 0..outcome.summary.front.len() {
        let answers = numbers(&outcome, &new, Choice::Index(member));
        assert!(answers.iter().all(|answer| (0.0..15.0).contains(answer)), "member {member}: {answers:?}");
    }
}

#[test]
fn a_target_whose_causes_multiply_gets_an_exponential_link() {
    let mean = |x: &[f64]| libm::exp(3.0 + x[0] + 0.7 * x[1]);
    let known = table(2000, 4, |x, random| mean(x) * libm::exp(0.4 * f64::from(normal(random)) - 0.08));
    let noiseless = table(1000, 4, |x, _| mean(x));
    let outcome = train(&Plan { test: Some(&noiseless), ..Plan::new(&known) }, &Options::default()).unwrap();
    assert!(outcome.summary.recipes.iter().any(|ingredient| ingredient.recipe.tweedie_power >= 1.0));
    // R² would rest on the few largest rows.
    let metrics = outcome.summary.front[outcome.summary.best].scores.test_metrics.unwrap();
    let linear = outcome.summary.linear_baseline.unwrap().test_metrics.unwrap();
    assert!(metrics.mae.unwrap() < 0.25 * linear.mae.unwrap(), "{metrics:?} and {linear:?}");
}

#[test]
fn a_column_of_hundreds_of_categories_is_looked_up() {
    let random = &mut stream(0, 0, 0, "codes");
    let effects: Vec<f64> = (0..400).map(|_| normal(random).into()).collect();
    let stores: Vec<usize> = (0..6000).map(|_| random.random_range(0..400)).collect();
    let sales = stores.iter().map(|&store| effects[store] + 0.3 * f64::from(normal(random))).collect();
    let names = Column::Text(stores.iter().map(|store| format!("store {store}")).collect());
    let table =
        Table::from_columns("t", vec![("store".into(), names), ("sales".into(), Column::Numbers(sales))]).unwrap();
    let outcome = auto(&table, &[]);
    assert_eq!(outcome.model.encoding.inputs(), 1);
    assert!(test_score(&outcome, outcome.summary.chosen) > 0.88);
}

#[test]
fn the_chosen_member_keeps_up_with_the_linear_model_on_many_classes() {
    let random = &mut stream(0, 0, 0, "classes");
    let centres: Vec<Vec<f64>> = (0..60).map(|_| (0..12).map(|_| 1.2 * f64::from(normal(random))).collect()).collect();
    let column = |input: usize| {
        let values = (0..1800).map(|row| centres[row % 60][input] + 0.6 * f64::from(normal(random)));
        (format!("x{input}"), Column::Numbers(values.collect()))
    };
    let mut columns: Vec<_> = (0..12).map(column).collect();
    columns.push(("y".into(), Column::Text((0..1800).map(|row| format!("class {}", row % 60)).collect())));
    let outcome = auto(&Table::from_columns("t", columns).unwrap(), &[]);
    let linear = outcome.summary.linear_baseline.unwrap().test_score.unwrap();
    assert!(linear > 0.9 && test_score(&outcome, outcome.summary.chosen) > linear - 0.015, "{linear}");
}

#[test]
fn a_run_starts_from_the_recipes_of_another() {
    let home = tempfile::tempdir().unwrap();
    let train = |words: &str| {
        let line = format!("train wine --set recipes.work=0.01 {words}");
        common::printed_json(home.path(), &line.split(' ').collect::<Vec<_>>())
    };
    let first = train("--out first --set policy.start=random --generations 2");
    train("--out second --from first --generations 0");
    let scenario: toml::Table =
        std::fs::read_to_string(home.path().join("second/scenario.toml")).unwrap().parse().unwrap();
    assert_eq!(serde_json::to_value(&scenario["recipes"]["follow"][0]).unwrap(), first["recipes"][0]["recipe"]);
    train("--out swarm --scenario pso --generations 1");
    assert!(common::refusal(home.path(), &["train", "wine", "--from", "swarm"], 2).contains("swarm has no recipes"));
}

#[test]
fn a_key_of_the_old_search_is_refused_with_the_upgrade_step() {
    for change in
        ["network.growing=true", "descent.epochs=3", "objective.penalty=calibrated", "portfolio.members=[tune]"]
    {
        let message = Scenario::named("bohta", &[change]).unwrap_err().to_string();
        assert!(
            message.contains("default search of bohta 0.1") && message.contains("bohta scenario auto"),
            "{message}"
        );
    }
}

#[test]
fn a_long_run_on_a_small_noisy_table_does_not_overfit() {
    let answer = |x: &[f64], random: &mut Stream| x[0] - x[1].abs() + f64::from(normal(random));
    let known = table(200, 12, answer);
    let unseen = table(3000, 12, answer);
    let scores = [1, 25].map(|generations| {
        let plan = Plan { test: Some(&unseen), ..common::plan(&known, "auto", &["recipes.work=0.1"], generations) };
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
    let outcome = auto(&table, &[]);
    assert!(test_score(&outcome, outcome.summary.best) > 0.95);
}

#[test]
fn a_fixed_structure_stays_fixed_under_every_activation() {
    for activation in ["relu", "prelu", "two-slope", "tanh", "sigmoid"] {
        let outcome =
            auto(&common::table("iris"), &["network.hidden=[5, 4]", &format!("network.activation={activation}")]);
        assert!(
            outcome.summary.front.iter().all(|member| member.widths == [5, 4] || member.widths.is_empty()),
            "{activation}"
        );
        assert!(test_score(&outcome, outcome.summary.best) > 0.85, "{activation}");
    }
}

#[test]
fn every_operator_on_genes_breeds_recipes_and_the_new_ones_breed_weights() {
    let table = common::table("wine");
    let members = "portfolio.members=[perturb, random, nsga2, nsde, omopso, pso, cma, firefly, cuckoo]";
    for (scenario, generations, least) in [("auto", 3, 0.85), ("bohta", 40, 0.5)] {
        let plan = common::plan(&table, scenario, &[members, "portfolio.floor=0.1", "population=20"], generations);
        let outcome = train(&plan, &Options::default()).unwrap();
        assert!(test_score(&outcome, outcome.summary.best) > least, "{scenario}");
    }
}

#[test]
fn the_smallest_tables_and_settings_still_give_a_model() {
    let settings: [&[&str]; 5] = [
        &[],
        &["data.validation=0.3"],
        &["network.layers=0"],
        &["network.width=1"],
        &["population=5", "portfolio.floor=0"],
    ];
    for (rows, changes) in [6, 11, 40].into_iter().flat_map(|rows| settings.map(|changes| (rows, changes))) {
        let outcome = auto(&table(rows, 1, |x, _| 2.0 * x[0]), changes);
        assert!(
            outcome.model.front.iter().flat_map(|member| member.networks()).all(|network| network.is_finite()),
            "{rows} rows, {changes:?}"
        );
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
    let four = ["continuation.stages=4", "horizon.generations=4", "stop.generations=4", "recipes.work=0.01"];
    let stages =
        |changes: &[&str]| auto(&table, changes).summary.continuation.map(|continuation| continuation.stages.len());
    assert_eq!((stages(&["continuation.stages=1"]), stages(&four)), (None, Some(4)));
}

#[test]
fn it_can_be_called_from_async_code() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let table = common::table("iris");
    assert_eq!(runtime.block_on(async { auto(&table, &[]) }).model, auto(&table, &[]).model);
}

#[test]
fn generation_0_finds_a_sum_and_a_product_among_hundreds_of_columns() {
    let table = table(1500, 700, |x, random| x[7] + 1.5 * x[300] * x[600] + 0.3 * f64::from(normal(random)));
    let outcome = auto(&table, &["stop.generations=0", "policy.finish=ensemble"]);
    assert!(test_score(&outcome, outcome.summary.chosen) > 0.8);
    assert_eq!(outcome.summary.linear_columns, Some(700));
}

/// Columns that were picked on all the rows would fit the held-out ones too.
#[test]
fn screening_does_not_flatter_on_pure_noise() {
    let outcome = auto(&table(100, 2000, |_, random| normal(random).into()), &["stop.generations=0"]);
    assert!(outcome.summary.front.iter().all(|member| member.scores.validation_score.unwrap() < 0.1));
}

#[test]
fn a_limit_on_columns_that_does_not_bind_changes_nothing_on_a_wide_table() {
    let table = table(400, 600, |x, _| x[7] * x[7]);
    let [free, limited] = [&[][..], &["front.max_columns=1000"]].map(|limit| {
        let changes = [&["policy.finish=ensemble", "recipes.work=0.2"], limit].concat();
        auto(&table, &changes).summary.digest
    });
    assert_eq!(free, limited);
}

#[test]
fn a_long_run_breeds_more_in_each_generation() {
    let table = common::table("iris");
    let evaluations = |generations| {
        train(&common::plan(&table, "auto", &[], generations), &Options::default()).unwrap().summary.evaluations
    };
    let [six, seven, eight] = [6, 7, 8].map(evaluations);
    assert_eq!((seven - six, eight - seven), (8, 16));
}

#[test]
fn an_ensemble_predicts_the_same_on_several_threads() {
    let as_classes = |x: &[f64], _: &mut Stream| f64::from(x[0] * x[1] > 0.0);
    let as_number = |x: &[f64], _: &mut Stream| x[0] * x[1];
    for answer in [as_classes, as_number] {
        let wide = ["recipes.start=[{width = 96, rate = 0.02}]", "stop.generations=0", "policy.finish=ensemble"];
        let outcome = auto(&table(300, 3, answer), &wide);
        assert!(outcome.summary.front[outcome.summary.best].parameters > 40_000);
        let unseen = table(40_001, 3, answer);
        let [one, three] = [1, 3].map(|threads| {
            let mut predictor = outcome.model.predictor(Choice::Best).unwrap();
            predictor.threads = threads.try_into().unwrap();
            (predictor.predict(&unseen).unwrap(), predictor.predict_intervals(&unseen, 0.9).ok(), predictor.notices())
        });
        assert!(one == three);
    }
}

#[test]
fn a_few_columns_are_often_found_among_hundreds() {
    let table = table(200, 600, |x, _| f64::from(x[7] + x[300] > 0.0));
    let is_found = |&seed: &u64| {
        let outcome = train(&Plan { seed, ..Plan::new(&table) }, &Options::default()).unwrap();
        test_score(&outcome, outcome.summary.chosen) > 0.85 && outcome.summary.chosen_columns.len() < 30
    };
    assert!((0..3).filter(is_found).count() >= 2);
}
