//! Intervals, far rows and explanations, on tables whose effects and noise are known.

use std::{fmt::Write, sync::LazyLock};

use bohta::{
    Choice, Explainer, Explanation, Interval, Model, Options, Plan, Predictions, ReadOptions, Table,
    explain::{Aspect, Effect, Value},
    random::{Stream, normal, stream},
    train,
};
use rand::RngExt;

use crate::{common, support::Home};

/// CSV with the `names` of its columns, and a `line` for each row.
fn text(names: &str, rows: usize, seed: u64, line: impl Fn(&mut Stream) -> String) -> String {
    let random = &mut stream(seed, 0, 0, "table");
    (0..rows).fold(format!("{names}\n"), |mut text, _| {
        writeln!(text, "{}", line(random)).unwrap();
        text
    })
}

fn parsed(text: &str) -> Table {
    Table::parse("t", text.as_bytes(), &ReadOptions::default()).unwrap()
}

fn uniform(random: &mut Stream, low: f64, high: f64) -> f64 {
    (random.random_range(low..high) * 100.0).round() / 100.0
}

/// A parabola in the dose, a line in the age, and a step for one site. The noise grows with the age.
fn trial(rows: usize, seed: u64) -> String {
    text("noise,site,age,dose,y", rows, seed, |random| {
        let site = ["North", "North", "South", "West"][random.random_range(0..4)];
        let age = uniform(random, 20.0, 80.0);
        let dose = uniform(random, 0.0, 10.0);
        let mean = 50.0 - (dose - 5.0) * (dose - 5.0) + 0.2 * age + 4.0 * f64::from(site == "West");
        format!(
            "{},{site},{age},{dose},{:.3}",
            uniform(random, 0.0, 1.0),
            mean + (age - 10.0) / 30.0 * f64::from(normal(random))
        )
    })
}

fn trained(text: &str) -> Model {
    train(&common::plan(&parsed(text), "auto", &["recipes.work=0.05"], 1), &Options::default()).unwrap().model
}

static TRIAL: LazyLock<Model> = LazyLock::new(|| trained(&trial(2500, 0)));

fn explained(model: &Model, member: Choice, text: &str) -> Explanation {
    Explainer::new(model, member).unwrap().explain(&parsed(text)).unwrap().0
}

fn effect<'a>(explanation: &'a Explanation, column: &str, aspect: Aspect) -> &'a Effect {
    explanation.effects.iter().find(|effect| effect.column == column && effect.aspect == aspect).unwrap()
}

fn column(table: &Table, place: usize) -> Vec<f64> {
    (0..table.rows()).map(|row| table.cell(place, row).parse().unwrap()).collect()
}

fn intervals(model: &Model, member: Choice, table: &Table, coverage: f64) -> Vec<Interval> {
    model.predictor(member).unwrap().predict_intervals(table, coverage).unwrap()
}

fn coverage<'a>(rows: impl Iterator<Item = (&'a Interval, &'a f64)>) -> f64 {
    let covered: Vec<_> = rows.map(|(interval, truth)| (interval.lower..=interval.upper).contains(truth)).collect();
    covered.iter().filter(|&&is_covered| is_covered).count() as f64 / covered.len() as f64
}

#[test]
fn every_members_intervals_cover_the_share_that_was_asked_for() {
    let new = parsed(&trial(5000, 1));
    let truth = column(&new, 4);
    for member in 0..TRIAL.front.len() {
        for wanted in [0.5, 0.9, 0.975] {
            let found = coverage(intervals(&TRIAL, Choice::Index(member), &new, wanted).iter().zip(&truth));
            let standard_error = (wanted * (1.0 - wanted) * (1.0 / 2000.0 + 1.0 / 5000.0_f64)).sqrt();
            assert!((found - wanted).abs() < 4.0 * standard_error, "member {member}: {found} for {wanted}");
        }
    }
}

#[test]
fn intervals_are_wider_where_the_noise_is() {
    let new = parsed(&trial(5000, 1));
    let truth = column(&new, 4);
    let ages = column(&new, 2);
    let found = intervals(&TRIAL, Choice::Best, &new, 0.9);
    let [young, old] = [20.0..35.0, 65.0..80.0].map(|band| {
        let rows = || found.iter().zip(&truth).zip(&ages).filter(|(_, age)| band.contains(*age)).map(|(row, _)| row);
        assert!((0.85..0.95).contains(&coverage(rows())), "{band:?}: {}", coverage(rows()));
        rows().map(|(interval, _)| interval.upper - interval.lower).sum::<f64>() / rows().count() as f64
    });
    assert!(old > 2.0 * young, "{young} and {old}");
}

#[test]
fn a_member_saved_alone_keeps_its_intervals_and_ranges() {
    let new = parsed(&(trial(50, 1) + "0.5,West,50,900,0\n"));
    for member in (0..TRIAL.front.len()).map(Choice::Index) {
        let alone = Model::from_json("alone", &TRIAL.only(member).unwrap().to_json()).unwrap();
        assert_eq!(intervals(&alone, Choice::Chosen, &new, 0.9), intervals(&TRIAL, member, &new, 0.9));
        assert_eq!(alone.predict(&new, Choice::Chosen).unwrap(), TRIAL.predict(&new, member).unwrap());
    }
}

#[test]
fn intervals_for_counts_end_on_whole_numbers_and_cover_zero() {
    let visits = |rows, seed| {
        text("x,visits", rows, seed, |random| {
            let x = uniform(random, -3.0, 6.0);
            format!("{x},{}", (3.0 * x + 1.5 * f64::from(normal(random))).round().max(0.0))
        })
    };
    let new = parsed(&visits(2000, 1));
    let found = intervals(&trained(&visits(600, 0)), Choice::Best, &new, 0.9);
    assert!(coverage(found.iter().zip(&column(&new, 1))) > 0.86);
    let is_whole = |end: f64, interval: &Interval| end >= 0.0 && (end.fract() == 0.0 || end == interval.prediction);
    assert!(found.iter().all(|interval| is_whole(interval.lower, interval) && is_whole(interval.upper, interval)));
}

#[test]
fn far_rows_are_counted_and_named_and_their_answers_bounded() {
    let new = parsed("noise,site,age,dose\n0.5,West,50,5\n0.5,West,50,5000\n0.5,West,90,11\n0.5,West,-400,1e6\n");
    for member in (0..TRIAL.front.len()).map(Choice::Index) {
        let (Predictions::Numbers(answers), _) = TRIAL.predict(&new, member).unwrap() else {
            panic!("it is a regression")
        };
        assert!(answers.iter().all(|answer| (10.0..90.0).contains(answer)), "{member}: {answers:?}");
    }
    let notices = TRIAL.predict(&new, Choice::Best).unwrap().1;
    assert_eq!(notices[0], r#"t, row 3, column "dose": 5000 is far outside the training range, 0 to 10"#);
    assert!(
        notices[2].starts_with(r#"2 rows far outside the training range, in "dose" (2), "age" (1)."#),
        "{notices:?}"
    );
    let found = intervals(&TRIAL, Choice::Best, &new, 0.9);
    assert!(found[0].upper - found[0].lower < 8.0 && found[1].upper - found[1].lower > 40.0, "{found:?}");
    assert!(TRIAL.predict(&parsed(&trial(5000, 1)), Choice::Best).unwrap().1.is_empty());
}

#[test]
fn importances_have_the_order_and_the_size_of_the_effects() {
    let explanation = explained(&TRIAL, Choice::Best, &trial(1000, 1));
    let found = &explanation.importances;
    let order: Vec<_> = found.importance.iter().map(|one| one.column.as_str()).collect();
    assert_eq!(order, ["dose", "age", "site", "noise"]);
    // Shuffling adds twice an effect's variance to the squared error.
    for (one, variance) in found.importance.iter().zip([55.6, 12.0, 3.0, 0.0]) {
        let right = (found.error * found.error + 2.0 * variance).sqrt() - found.error;
        assert!((one.importance - right).abs() < 0.05 + 0.1 * right && one.spread < 0.05 + 0.1 * right, "{one:?}");
    }
}

#[test]
fn effects_have_their_shapes_in_the_users_units() {
    let explanation = explained(&TRIAL, Choice::Best, &trial(1000, 1));
    let parabola: fn(f64) -> f64 = |dose| -(dose - 5.0) * (dose - 5.0);
    for (column, right) in [("dose", parabola), ("age", |age| 0.2 * age)] {
        let effect = effect(&explanation, column, Aspect::Number);
        let number = |value: &Value| if let Value::Number(number) = value { *number } else { panic!("{value:?}") };
        let levels: Vec<_> = effect
            .values
            .iter()
            .zip(&effect.answers["y"])
            .map(|(value, answer)| answer - right(number(value)))
            .collect();
        assert!(
            levels.len() == 25 && levels.iter().all(|level| (level - levels[12]).abs() < 1.5),
            "{column}: {levels:?}"
        );
    }
    let site = effect(&explanation, "site", Aspect::Category);
    let at = |name: &str| {
        site.answers["y"][site.values.iter().position(|value| *value == Value::Text(name.into())).unwrap()]
    };
    assert!((at("West") - at("North") - 4.0).abs() < 0.5 && (at("South") - at("North")).abs() < 0.5, "{site:?}");
}

#[test]
fn contributions_are_the_true_effects_and_sum_to_the_answer() {
    let new = parsed("noise,site,age,dose\n0.9,West,70,1\n0.1,North,30,5\n,East,,3\n");
    for member in (0..TRIAL.front.len()).map(Choice::Index) {
        let found = Explainer::new(&TRIAL, member).unwrap().contributions(&new, None).unwrap().0;
        assert_eq!(
            TRIAL.predict(&new, member).unwrap().0,
            Predictions::Numbers(found.rows.iter().map(|row| row.answer).collect())
        );
        assert!(
            found.rows.iter().all(|row| (row.base + row.contributions.iter().sum::<f64>() - row.answer).abs() < 1e-9)
        );
    }
    let found = Explainer::new(&TRIAL, Choice::Best).unwrap().contributions(&new, None).unwrap().0;
    for (row, right) in found.rows.iter().zip([[0.0, 4.0, 4.0, -16.0], [0.0, 0.0, -4.0, 0.0]]) {
        assert!(row.contributions.iter().zip(right).all(|(found, right)| (found - right).abs() < 1.0), "{row:?}");
    }
}

#[test]
fn a_linear_member_prints_the_true_coefficients_and_lists_what_it_does_not_use() {
    let line = text("x,noise,kind,y", 600, 0, |random| {
        let x = uniform(random, 100.0, 200.0);
        let kind = ["Plain", "Plain", "Fancy"][random.random_range(0..3)];
        format!(
            "{x},{},{kind},{}",
            uniform(random, 0.0, 1.0),
            7.0 - 0.25 * x + 10.0 * f64::from(kind == "Fancy") + 0.1 * f64::from(normal(random))
        )
    });
    let explanation = explained(&trained(&line), Choice::Index(0), &line);
    assert_eq!(explanation.unused, ["noise"]);
    let equation = &explanation.formula.unwrap().equations[0];
    assert!((equation.intercept - 7.0).abs() < 0.2, "{}", equation.text);
    for (term, (of, right)) in equation.terms.iter().zip([("x", -0.25), (r#"(kind == "Fancy")"#, 10.0)]) {
        assert!(term.of == of && (term.coefficient / right - 1.0).abs() < 0.01, "{}", equation.text);
    }
}

#[test]
fn a_class_is_explained_by_its_probability_and_a_date_by_its_parts() {
    let days = |seed| {
        text("day,x,rain", 1200, seed, |random| {
            let month = random.random_range(1..=12);
            let day = format!("{}-{month:02}-{:02}", random.random_range(2015..2021), random.random_range(1..=28));
            let x = if random.random_bool(0.1) { String::new() } else { uniform(random, 0.0, 1.0).to_string() };
            let chance = if x.is_empty() {
                0.95
            } else if (6..=8).contains(&month) {
                0.05
            } else {
                0.6
            };
            format!("{day},{x},{}", if random.random_bool(chance) { "wet" } else { "dry" })
        })
    };
    let model = trained(&days(0));
    let explanation = explained(&model, Choice::Best, &days(1));
    assert_eq!(explanation.importances.importance[0].column, "day");
    let by_month = &effect(&explanation, "day", Aspect::Month).answers["wet"];
    assert!(by_month.len() == 12 && by_month[6] < 0.25 && by_month[1] > 0.5 && by_month[10] > 0.5, "{by_month:?}");
    let x = effect(&explanation, "x", Aspect::Number);
    assert!(x.values[25] == Value::Gap && x.answers["wet"][25] > x.answers["wet"][12] + 0.2, "{x:?}");

    let new = parsed("day,x\n2018-07-10,0.5\n");
    let row =
        |class| Explainer::new(&model, Choice::Best).unwrap().contributions(&new, class).unwrap().0.rows.remove(0);
    assert_eq!(row(None).class.as_deref(), Some("dry"));
    assert!((row(None).answer + row(Some("wet")).answer - 1.0).abs() < 1e-6);
}

#[test]
fn test_rows_change_no_interval_and_no_range() {
    let known = parsed(&trial(200, 0));
    let [first, second] = [trial(30, 1), trial(30, 2) + "0.5,West,99,14,5\n"].map(|test| {
        let test = parsed(&test);
        train(&Plan { test: Some(&test), ..common::plan(&known, "auto", &[], 0) }, &Options::default()).unwrap().model
    });
    assert!(first == second && !first.intervals.is_empty() && !first.ranges.is_empty());
}

#[test]
fn the_program_explains_a_run_and_its_rows() {
    let home = Home::with(&trial(400, 0));
    let ending = home.printed("train t.csv --out run --generations 0 --set recipes.work=0.01 --set recipes.folds=3");
    assert!(ending.split_once("among 80 test rows").unwrap().1.lines().nth(2).unwrap().contains("dose"), "{ending}");
    let explanation = home.json("explain run");
    assert!(explanation["rows"] == "test" && explanation["importance"][0]["column"] == "dose", "{explanation}");
    assert!(home.printed("explain run").contains("\n  dose\n"));
    assert!(home.printed("explain run --member 0").contains("\n  y = "));
    assert!(home.printed("explain run/model.json --test t.csv").contains("among 400 given rows"));
    assert!(home.refusal("explain run/model.json").contains("holds no rows"));

    assert!(home.printed("explain run --rows t.csv").contains("t.csv, row 2: the prediction is "));
    let parts = parsed(&home.printed("explain run --rows t.csv --member best --csv --keep site"));
    assert_eq!(
        parts.column_names().collect::<Vec<_>>().join(","),
        "site,prediction,base,from_noise,from_site,from_age,from_dose"
    );
    let answers = parsed(&home.printed("predict run t.csv --member best --interval 0.9"));
    assert_eq!(answers.column_names().collect::<Vec<_>>(), ["prediction", "lower", "upper"]);
    assert_eq!(column(&answers, 0), column(&parts, 1));
    assert!(home.refusal("predict run t.csv --interval 90").contains("between 0 and 1"));
    assert!(home.refusal("predict run t.csv --interval 0.999").contains("at most 0.995"));
}

#[test]
fn a_published_scenario_gets_intervals_from_its_runs_validation_rows() {
    let home = Home::with(&trial(400, 0));
    home.printed("train t.csv --out run --scenario adam --generations 20 --test-fraction 0");
    assert_eq!(home.json("explain run")["rows"], "validation");
    let answers = parsed(&home.printed("predict run t.csv --interval 0.8 --keep y"));
    let [truth, lower, upper] = [0, 2, 3].map(|place| column(&answers, place));
    let covered = (0..400).filter(|&row| (lower[row]..=upper[row]).contains(&truth[row])).count();
    assert!((280..370).contains(&covered), "{covered}");
    assert!(home.refusal("predict run/model.json t.csv --interval 0.8").contains("no record of its errors"));

    let model = Model::from_json("m", home.read("run/model.json").as_bytes()).unwrap();
    let notices = model.predict(&parsed("noise,site,age,dose\n0.5,West,50,5000\n"), Choice::Best).unwrap().1;
    assert!(notices[0].contains("5000 is far from the training median") && notices[1].contains("does not bound"));
}

#[test]
fn a_released_run_is_explained() {
    let explanation = bohta::explain(&common::released("finished"), Choice::Chosen).unwrap();
    assert!(explanation.importances.rows == "test" && explanation.importances.importance[0].is_clear());
}

#[test]
fn a_gap_code_in_the_target_of_a_given_table_is_no_answer() {
    let new = trial(200, 1);
    let coded = new.clone() + &"0.5,West,50,5,-999\n".repeat(4);
    assert_eq!(explained(&TRIAL, Choice::Best, &coded), explained(&TRIAL, Choice::Best, &new));

    let classes = |seed| {
        text("x,y", 100, seed, |random| {
            let x = uniform(random, 0.0, 1.0);
            format!("{x},{}", u8::from(x > 0.5))
        })
    };
    let mut explainer = Explainer::new(&trained(&classes(0)), Choice::Best).unwrap();
    let (explanation, notices) = explainer.explain(&parsed(&(classes(1) + "0.5,-999\n"))).unwrap();
    assert_eq!(explanation.importances.row_count, 100);
    assert!(notices[0].contains(r#"the label "-999" is read as a gap"#), "{notices:?}");
}

#[test]
fn a_member_in_integers_has_intervals_far_rows_and_contributions_for_its_own_answers() {
    let known = parsed(&trial(1000, 0));
    let model = train(&common::plan(&known, "auto", &["front.max_bytes=800"], 0), &Options::default()).unwrap().model;
    let new = parsed(&(trial(2000, 1) + "0.5,West,50,5000,0\n"));
    let (Predictions::Numbers(answers), notices) = model.predict(&new, Choice::Best).unwrap() else { panic!() };
    assert!(notices[0].contains("5000 is far outside") && (10.0..90.0).contains(&answers[2000]), "{notices:?}");

    let found = intervals(&model, Choice::Best, &new, 0.9);
    assert!(found.iter().map(|interval| &interval.prediction).eq(&answers));
    let covered = coverage(found.iter().zip(&column(&new, 4)));
    assert!((0.86..0.95).contains(&covered), "{covered}");

    let mut explainer = Explainer::new(&model, Choice::Best).unwrap();
    assert_eq!(explainer.explain(&known).unwrap().0.importances.importance[0].column, "dose");
    for (row, answer) in explainer.contributions(&parsed(&trial(100, 1)), None).unwrap().0.rows.iter().zip(answers) {
        assert!(row.answer == answer && (row.base + row.contributions.iter().sum::<f64>() - answer).abs() < 1e-9);
    }
}
