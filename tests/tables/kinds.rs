//! What a column is taken to hold: codes, identifiers, durations, answers, counts and labels.

use bohta::data::*;

use crate::support::*;

/// Each of `levels` stores has its own level of sales, or else sales rise with the store's place.
fn stores(name: &str, levels: usize, is_rough: bool, spell: impl Fn(usize) -> String) -> String {
    lines(&format!("{name},x,sales"), 30 * levels, |row| {
        let store = (uniform(row, 0) * levels as f64) as usize;
        let level = if is_rough { uniform(store, 1) } else { store as f64 / levels as f64 };
        format!("{},{:.2},{:.2}", spell(store), normal(row, 2), 30.0 * level + normal(row, 2) + normal(row, 3))
    })
}

fn is_category(text: &str) -> bool {
    matches!(dataset(text).encoding.features[0].kind, Kind::Category { .. })
}

#[test]
fn codes_are_categories_and_amounts_are_not() {
    let numbered = |store: usize| (1000 + store).to_string();
    let postal = |store: usize| format!("{:05}", 1002 + store * 11_003);
    for (name, text) in [
        ("store_id", stores("store_id", 200, true, numbered)),
        ("branch", stores("branch", 40, true, numbered)),
        ("zip", stores("zip", 8, true, postal)),
        ("area", stores("area", 4, false, postal)),
    ] {
        assert_eq!(
            dataset(&text),
            prepared(&text, &Roles { categorical: names(name), ..Roles::default() }).unwrap().0,
            "{name}"
        );
        assert_says(&notices(&text), &format!("--numeric {name} keeps them amounts"));
        assert_eq!(learnt(&text, Roles { numeric: names(name), ..Roles::default() }).inputs(), 2);
    }
    assert!(!is_category(&stores("rooms", 40, false, numbered)));
    assert!(!is_category(&stores("size_code", 40, false, numbered)));
    assert!(!is_category(&stores("year", 40, true, numbered)));
}

#[test]
fn an_identifier_with_a_gap_is_left_out() {
    let text = with_x(|row| if row == 0 { String::new() } else { (3_230_000_000 + row * 7919 % 9973).to_string() });
    assert_eq!(learnt(&text.replacen('x', "RespondentID", 1), Roles::default()).column_of_input(), ["z"]);
    let counter = with_x(|row| if row == 5 { String::new() } else { row.to_string() });
    assert_eq!(learnt(&counter, Roles::default()).column_of_input(), ["z"]);
}

#[test]
fn thousands_of_repeated_values_are_a_category() {
    let table = table(lines("shop,y", 9000, |row| format!("s{},{}", row % 1500, row % 2))).unwrap();
    let roles = Roles { test_fraction: 0.0, ..Roles::default() };
    let encoding = |categories| {
        prepare(&table, None, &roles, &Preparation { categories, validation_fraction: 0.0, ..PREPARATION })
            .unwrap()
            .0
            .encoding
    };
    assert_eq!(encoding(Categories::Coded).features[0].inputs[0].measure.categories().len(), 1499);
    assert_eq!(encoding(Categories::OneHot).inputs(), 1000);
}

#[test]
fn durations_are_seconds_and_times_of_day_stay_times() {
    let ignore_z = || Roles { ignore: names("z"), ..Roles::default() };
    let laps = learnt(&with_x(|row| format!("{}:{:02}", 10 + row / 2, row * 7 % 60)), ignore_z());
    assert_eq!(measures(&laps, "x\n38:41\n12:30\n1:00:00\n1h 1m\n90").0, [2321.0, 750.0, 3600.0, 3660.0, 90.0]);
    let clock = with_x(|row| format!("{}:{:02}", row % 24, row));
    assert!(matches!(learnt(&clock, ignore_z()).features[0].kind, Kind::Date { .. }));
    assert_eq!(measures(&learnt(&clock, Roles { numeric: names("x"), ..ignore_z() }), "x\n25:00").0, [1500.0]);

    let target = learnt(&lines("x,lap", 30, |row| format!("{row}.5,3:{:02}", row * 2)), Roles::default()).target;
    assert!(matches!(target, Target::Number { offset: 209.0, .. }));
}

#[test]
fn yes_and_no_are_the_same_in_any_spelling() {
    let ignore_z = || Roles { ignore: names("z"), ..Roles::default() };
    let spellings: [&[&str]; 4] = [
        &["True", "False", "False"],
        &["y", "n", "n"],
        &["1", "0", "0"],
        &["yes", "0", "No", "1", "false", "0", "T", "0", "N"],
    ];
    for cells in spellings {
        let encoding = learnt(&with_x(|row| cells[row % cells.len()].into()), ignore_z());
        assert_eq!(
            measures(&encoding, "x\n1\nYES\ntrue\n1.0\n0\nno\nFALSE").0,
            [1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0],
            "{cells:?}"
        );
    }
    let letters = learnt(&with_x(|row| ["f", "n", "t", "y"][row % 4].into()), ignore_z());
    assert_eq!(letters.inputs(), 3);
    let amounts = learnt(&with_x(|row| format!("{row}.5")), ignore_z());
    assert_says(&amounts.encode(&table("x\nyes").unwrap()).unwrap_err().to_string(), "is not a number");
}

fn labels(cells: &[&str]) -> Vec<String> {
    let text = lines("x,y", 60, |row| format!("{row}.5,{}", cells[row % cells.len()]));
    learnt(&text, Roles::default()).target.labels().to_vec()
}

#[test]
fn labels_that_only_look_like_gaps_or_numbers_are_classes() {
    assert_eq!(labels(&["\"EU\"", "\"NA\"", "\"APAC\""]), ["APAC", "EU", "NA"]);
    assert_eq!(labels(&["250.0", "250.00", "V27.0"]), ["250.0", "250.00", "V27.0"]);
    assert_eq!(labels(&["1", "1.0", "1", "2"]), ["1", "2"]);
    assert_eq!(labels(&["Yes", "true", "Yes", "No", "0", "No"]), ["No", "Yes"]);

    let both = lines("x,y", 60, |row| format!("{row}.5,{}", ["\"EU\"", "\"NA\"", "NA"][row % 3]));
    assert_eq!(rows_used(&dataset(both)), 40);
    let all_quoted = lines("x,y", 60, |row| format!("\"{row}.5\",\"{}\"", ["EU", "US", "NA"][row % 3]));
    assert_eq!(rows_used(&dataset(all_quoted)), 40);
}

#[test]
fn letter_case_is_kept_or_asked_about_where_nothing_else_varies() {
    let genes = with_x(|row| ["AA", "Aa", "aa"][row % 3].into());
    assert_eq!(
        measures(&learnt(&genes, Roles { ignore: names("z"), ..Roles::default() }), "x\nAa\naa").0,
        [1.0, 0.0, 0.0, 1.0]
    );
    assert_says(&refusal(genes.replace("no", "Yes")), "Pass --keep-case");
}

#[test]
fn counts_are_predicted_as_amounts_and_numbered_classes_are_not() {
    let task = |name: &str, levels: usize, is_ordered: bool| {
        let text = lines(&format!("x,z,{name}"), 300, |row| {
            let level = (uniform(row, 0) * levels as f64) as usize;
            let centre = |column| if is_ordered { level as f64 } else { levels as f64 * uniform(level, column) };
            format!("{:.2},{:.2},{}", centre(1) + normal(row, 2), centre(3) + normal(row, 4), level + 1)
        });
        dataset(text).encoding.task()
    };
    for (name, levels, is_ordered) in [("y", 19, true), ("visits", 7, true), ("child_count", 4, true)] {
        assert_eq!(task(name, levels, is_ordered), Task::Regression, "{name}");
    }
    for (name, levels, is_ordered) in [("y", 15, false), ("y", 10, false), ("y", 5, true), ("class", 12, true)] {
        assert_eq!(task(name, levels, is_ordered), Task::Classification, "{name}, {levels}");
    }
}
