//! The metrics, their intervals, and the rule from probabilities to a class.

use bohta::{
    Metric,
    data::Rows,
    engine::diagnosis::{ClassRule, Errors},
    random::stream,
    search::{Scorecard, Scoring},
};
use nalgebra::DMatrix;
use rand::RngExt;

use crate::support::*;

fn rows(targets: Vec<f32>) -> Rows {
    Rows::new(DMatrix::zeros(0, targets.len()), targets)
}

/// The values are scikit-learn's. The outputs have many ties.
#[test]
fn each_metric_is_scikit_learns() {
    let expected: [(usize, &[f64]); 3] = [
        (1, &[-0.855182, 28.548205, 23.900000]),
        (2, &[0.405182, 0.410000, 0.443978, 0.479558, 1.160450]),
        (3, &[0.250635, 0.290000, 0.434810, 0.307605, 1.675883]),
    ];
    for (width, values) in expected {
        let target = |row: usize| (row * row / 3 % if width == 1 { 7 } else { width }) as f32;
        let weights = Some(Vec::from_iter((0..40).map(|row| 1.0 + (row % 4) as f32)).into());
        let rows = Rows { weights, ..rows((0..40).map(target).collect()) };
        let outputs = DMatrix::from_fn(width, 40, |output, row| (row * (output + 2) % 5) as f32 + 0.25 * output as f32);
        let card = Scorecard::new(Scoring { unit: 10.0, rarer_class: (width == 2).then_some(1) }, &rows, &outputs, &[]);
        let task = if width == 1 { bohta::Task::Regression } else { bohta::Task::Classification };
        for (&metric, value) in Metric::all_for(task).iter().zip(values) {
            let found = card.score(metric).unwrap();
            assert!((found - value).abs() < 1e-5, "{metric} of {width} outputs: {found}");
        }
    }
}

#[test]
fn intervals_hold_the_true_score_nineteen_times_in_twenty_even_if_rows_come_in_groups() {
    const DRAWS: usize = 300;
    let random = &mut stream(0, 0, 0, "intervals");
    let cases =
        [(Metric::Accuracy, 0.8), (Metric::MacroF1, 0.8), (Metric::Auc, 0.8), (Metric::R2, 0.5), (Metric::Rmse, 1.0)];
    for (metric, truth) in cases {
        for copies in [1, 4] {
            let mut holds = |_: &usize| {
                let mut targets = Vec::new();
                let mut outputs = Vec::new();
                for _ in 0..80 {
                    let (target, output) = if matches!(metric, Metric::R2 | Metric::Rmse) {
                        let known = noise(random) as f32;
                        (known + noise(random) as f32, vec![known])
                    } else {
                        let class: bool = random.random();
                        (f32::from(class), vec![0.5, f32::from(class == random.random_bool(0.8))])
                    };
                    targets.extend([target].repeat(copies));
                    outputs.extend(output.repeat(copies));
                }
                let count = targets.len();
                let groups = (copies > 1).then(|| (0..count).map(|row| (row / copies) as u32).collect());
                let rows = Rows { groups, ..rows(targets) };
                let outputs = DMatrix::from_vec(outputs.len() / count, count, outputs);
                let interval = Scorecard::new(Scoring::default(), &rows, &outputs, &[]).interval(metric).unwrap();
                (interval.low..=interval.high).contains(&truth)
            };
            let share = (0..DRAWS).filter(&mut holds).count() as f64 / DRAWS as f64;
            assert!((0.91..0.99).contains(&share), "{metric}, {copies} copies: {share}");
        }
    }
}

#[test]
fn a_perfect_score_on_a_few_rows_is_unsure() {
    let rows = rows([0.0, 1.0].repeat(10));
    let outputs = DMatrix::from_fn(2, 20, |class, row| f32::from(class == row % 2));
    let interval = Scorecard::new(Scoring::default(), &rows, &outputs, &[]).interval(Metric::Accuracy).unwrap();
    assert!((0.8..0.85).contains(&interval.low) && interval.high == 1.0, "{interval:?}");
}

#[test]
fn the_metric_is_what_the_scores_hold_and_the_best_member_has_the_best() {
    let classes = Home::with(&rare_yes(500));
    let numbers = Home::with(&days());
    let cases = [
        (&classes, Metric::Auc, ""),
        (&classes, Metric::LogLoss, "--scenario bohta"),
        (&classes, Metric::Accuracy, ""),
        (&numbers, Metric::Mae, ""),
    ];
    for (home, metric, flags) in cases {
        let summary = home.train(&format!("--metric {metric} {flags}"));
        let error = |place: usize| metric.error(summary.front[place].scores.validation_score.unwrap());
        for (place, member) in summary.front.iter().enumerate() {
            assert_eq!(member.scores.test_score, member.scores.test_metrics.unwrap().get(metric));
            assert!(error(place) >= error(summary.best), "{metric}");
        }
        let scores = summary.front[summary.chosen].scores;
        let interval = scores.test_interval.unwrap();
        assert!(interval.low < test_score(&summary) && test_score(&summary) < interval.high);
        assert!((scores.validation_score.unwrap() - test_score(&summary)).abs() < interval.high - interval.low);
        if let Some(ClassRule::Threshold { threshold, .. }) = summary.class_rule {
            assert_eq!(threshold, 0.5, "only macro F1 leans to the rare class");
        }
        home.assert_status_says(&format!("the chosen network has {}", metric.title()));
    }
}

#[test]
fn the_printed_threshold_is_the_line_and_another_moves_it() {
    let home = Home::with(&rare_yes(600));
    home.write("test.csv", &rare_yes(300));
    let summary = home.train("--test test.csv");
    let Some(ClassRule::Threshold { class, threshold: own }) = summary.class_rule else { panic!() };
    assert!(class == "yes" && own < 0.4);
    home.assert_status_says("It predicts \"yes\" from a probability of 0.");

    let truths: Vec<_> = rare_yes(300).lines().skip(1).map(|line| line.ends_with("yes")).collect();
    let points = summary.diagnosis.unwrap().thresholds;
    assert!(points.len() >= 5 && points.iter().any(|point| point.threshold == own));
    for point in points {
        let flag = if point.threshold == own { String::new() } else { format!("--threshold {}", point.threshold) };
        let printed = home.printed(&format!("predict run test.csv --probabilities {flag}"));
        let answers = printed.lines().skip(1).map(|line| {
            let probability: f64 = line.rsplit(',').next().unwrap().parse().unwrap();
            assert_eq!(line.starts_with("yes"), probability >= point.threshold);
            line.starts_with("yes")
        });
        let flagged: Vec<bool> = answers.zip(&truths).filter(|pair| pair.0).map(|pair| *pair.1).collect();
        let count = |truths: &[bool]| truths.iter().filter(|&&truth| truth).count() as f64;
        assert_eq!(point.recall, count(&flagged) / count(&truths));
        assert_eq!(point.precision, (!flagged.is_empty()).then(|| count(&flagged) / flagged.len() as f64));
    }
    assert!(home.refusal("predict run test.csv --threshold 1.5").contains("above 0 and below 1"));
}

#[test]
fn no_diagnosis_is_on_rows_that_were_trained_on() {
    let home = Home::with(&rare_yes(300));
    let summary = home.train("--test-fraction 0");
    let diagnosis = summary.diagnosis.unwrap();
    assert_eq!((&*diagnosis.rows, diagnosis.of_teacher), ("validation", summary.front[summary.chosen].distilled));
    let Errors::Confusion { counts, .. } = diagnosis.errors else { panic!() };
    assert_eq!(counts.iter().map(|count| count.2).sum::<u32>(), 300);
    assert_eq!(summary.no_better_than_baseline, Some(false));

    let summary = home.train("--test-fraction 0 --scenario adam --set data.validation=0");
    assert_eq!((summary.diagnosis, summary.no_better_than_baseline), (None, None));
}
