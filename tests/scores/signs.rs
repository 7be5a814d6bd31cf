//! Without any flag, the headline does not flatter.

use bohta::Summary;
use rand::RngExt;

use crate::support::*;

#[track_caller]
fn assert_no_sign(summary: &Summary) {
    assert_eq!((&summary.sampling.group, &summary.later_rows, &summary.repeats), (&None, &None, &None));
}

#[test]
fn repeated_subjects_are_split_by_the_column_that_marks_them() {
    for (name, flags) in [("case", "--ignore case"), ("patient", "")] {
        let home = Home::with(&patients(name));
        let summary = home.train(flags);
        assert_eq!((summary.sampling.group.as_deref(), summary.columns), (Some(name), 5));
        assert!(test_score(&summary) < 0.7 && summary.later_rows.is_none());
        home.assert_status_says(&format!("Rows with the same \"{name}\" were kept on one side"));
    }
    assert_eq!(Home::with(&patients("patient")).train("--categorical patient").columns, 6);
}

#[test]
fn neighbours_that_are_alike_bring_the_score_on_later_rows() {
    let home = Home::with(&days());
    let summary = home.train("");
    let later = summary.later_rows.as_ref().unwrap();
    assert_eq!((&*later.ordered_by, later.rows), ("rows", 128));
    assert!(later.score.unwrap() < summary.front[summary.best].scores.test_score.unwrap() - 0.1, "{later:?}");
    home.assert_status_says("pass --ordered-by rows");
    assert_eq!(home.train("--scenario adam").later_rows.unwrap().score, None);
    assert_no_sign(&home.train("--independent-rows"));
}

/// Shuffled rows of 2023, whose target is `x` times the `slope` of their month.
fn dated(slope: fn(u32) -> f64) -> Home {
    Home::with(&csv("date,x,y", 1200, |_, random| {
        let month = random.random_range(1..=12);
        let x = noise(random);
        format!(
            "2023-{month:02}-{:02},{x:.3},{:.3}",
            random.random_range(1..=28),
            slope(month) * x + 0.2 * noise(random)
        )
    }))
}

#[test]
fn a_date_is_named_if_the_rule_changes_with_it() {
    let summary = dated(|month| if month > 10 { -1.0 } else { 1.0 }).train("");
    let later = summary.later_rows.unwrap();
    assert!(later.ordered_by == "date" && later.score.unwrap() < 0.0, "{later:?}");
    assert_no_sign(&dated(|_| 1.0).train(""));
}

#[test]
fn test_rows_that_repeat_training_rows_are_set_apart() {
    let once =
        csv("x,z,y", 40, |_, random| format!("{:.2},{:.2},{}", noise(random), noise(random), random.random::<bool>()));
    let copies = once.clone() + &once.split_once('\n').unwrap().1.repeat(7);
    let home = Home::with(&copies);
    let repeats = home.train("").repeats.unwrap();
    assert_eq!((repeats.repeated_rows, repeats.other_rows, repeats.score), (64, 0, None));
    home.assert_status_says("All 64 test rows repeat a training row");

    let others =
        csv("", 200, |_, random| format!("{:.2},{:.2},{}", noise(random), noise(random), random.random::<bool>()));
    let repeats = Home::with(&(copies + &others[1..])).train("").repeats.unwrap();
    assert!(repeats.other_rows > 25 && repeats.repeated_rows > 45 && repeats.score.unwrap() < 0.7, "{repeats:?}");
}

#[test]
fn independent_rows_get_none_of_this() {
    // A code that repeats by chance, a leak that is left out, and so few kinds of row that every one repeats.
    let home = Home::with(&csv("batch,leak,a,b,y", 600, |_, random| {
        let a = random.random_range(0..4);
        let b = random.random_range(0..5);
        format!("B{},{},{a},{b},{}.5", random.random_range(0..40), 5 * a + b, 5 * a + b)
    }));
    assert_no_sign(&home.train("--ignore batch,leak"));

    let sorted_by_class = csv("x,y", 300, |row, random| format!("{:.3},c{}", noise(random), row / 100));
    assert_no_sign(&Home::with(&sorted_by_class).train(""));
    assert_no_sign(&Home::with(&rare_yes(600)).train(""));
}
