//! Splitting, learning an encoding, and applying it to later files.

use std::{borrow::Cow, path::Path};

use bohta::data::*;

use crate::support::*;

#[test]
fn built_in_tables_are_split_and_scaled() {
    let shapes = [(150, 4, 3), (178, 13, 3), (569, 30, 2), (344, 9, 3), (1030, 8, 1)];
    for ((name, _), shape) in BUILT_IN.iter().zip(shapes) {
        let table = Table::open(Path::new(name), &ReadOptions::default()).unwrap();
        let with = |scaling| {
            prepare(&table, None, &Roles::default(), &Preparation { scaling, seed: 0, ..PREPARATION }).unwrap().0
        };
        let Dataset { encoding, training, validation, test, .. } = with(Scaling::Standard);
        assert_eq!((table.rows(), encoding.inputs(), encoding.outputs()), shape);
        assert_eq!([validation.len(), test.len()], [(shape.0 + 2) / 5; 2]);
        assert!(training.features.row_iter().all(|row| row.mean().abs() < 1e-5 && (row.variance() - 1.0).abs() < 1e-4));
        assert!(with(Scaling::Range).training.features.row_iter().all(|row| (row.min(), row.max()) == (0.0, 1.0)));
        assert_eq!(serde_json::from_str::<Encoding>(&serde_json::to_string(&encoding).unwrap()).unwrap(), encoding);
        assert_eq!(encoding.check(), Ok(()));
    }
}

#[test]
fn test_rows_influence_nothing() {
    let text = |changed: &[usize]| {
        lines("x,kind,same,y", 60, |row| match changed.contains(&row) {
            true => format!("1e6,new,2,{}", row % 2),
            false => format!("{row}.5,{},1,{}", ["a", "b", "c"][row % 3], row % 2),
        })
    };
    let (before, notices) = prepared(text(&[]), &Roles::default()).unwrap();
    let x = &before.encoding.features[0].inputs[0];
    let held: Vec<_> =
        before.test.features.row(0).iter().map(|&v| (x.offset + x.scale * f64::from(v)) as usize).collect();
    let (after, later_notices) = prepared(text(&held), &Roles::default()).unwrap();
    assert_ne!(before.test, after.test);
    assert_eq!((Dataset { test: after.test.clone(), ..before }, notices), (after, later_notices));
}

#[test]
fn own_test_rows_keep_their_order_and_new_labels() {
    let known = table(with_x(|row| format!("{row}.5"))).unwrap();
    let test = table("Y,z,x\nYES,1,2\nmaybe,1,2\n,1,2\nno,1,2").unwrap();
    let (dataset, notices) = prepare(&known, Some(&test), &Roles::default(), &PREPARATION).unwrap();
    assert_eq!((dataset.training.len(), dataset.test.targets.as_slice()), (45, &[1.0, 2.0, 0.0][..]));
    assert_says(&notices.join("\n"), "no training row has the label \"maybe\"");
}

#[test]
fn targets_keep_their_labels_and_units() {
    let target = |cells: &[&str]| {
        learnt(&lines("x,y", 30, |row| format!("{row},{}", cells[row % cells.len()])), Roles::default()).target
    };
    let classes =
        |labels: &[&str]| Target::Classes { column: "y".into(), labels: labels.iter().map(|&l| l.into()).collect() };
    assert_eq!(target(&["10.0", "2.0", "1.0"]), classes(&["1.0", "2.0", "10.0"]));
    assert_eq!(target(&["True", "False", "True", "TRUE"]), classes(&["False", "True"]));
    assert_eq!(target(&["None", "-", "+", "NA"]), classes(&["+", "-", "None"]));
    assert_eq!(target(&["1.5", "5.5"]), Target::Number { column: "y".into(), offset: 3.5, scale: 2.0 });
}

#[test]
fn gaps_and_unseen_categories_have_stated_inputs() {
    let ignore_z = || Roles { ignore: names("z"), ..Roles::default() };
    let numbers = learnt(&with_x(|row| ["1", "2", "2", "9", ""][row % 5].into()), ignore_z());
    let (values, notices) = measures(&numbers, "x\n5\n\n7\n");
    assert_eq!(values, [5.0, 0.0, 2.0, 1.0, 7.0, 0.0]);
    assert_says(&notices, "column \"x\": 1 gap, read as the training median");

    let scale = learnt(&with_x(|row| ["2", "None", "2", "5more"][row % 4].into()), ignore_z());
    let (values, notices) = measures(&scale, "x\n2.0\n5MORE\nnone\nnew\nNA");
    assert_eq!(values, [0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
    assert_says(&notices, "such as \"new\", read as the commonest category, \"2\"");

    let pooled =
        learnt(&with_x(|row| if row < 6 { format!("rare{row}") } else { ["a", "b"][row % 2].into() }), ignore_z());
    assert_eq!(measures(&pooled, "x\na\nb\nrare1\nnew").0, [0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0]);

    let genes = with_x(|row| ["AA", "Aa", "aa"][row % 3].into());
    assert_eq!(measures(&learnt(&genes, Roles { keep_case: true, ..ignore_z() }), "x\nAa").0, [1.0, 0.0]);
}

#[test]
fn notices_of_many_columns_are_grouped() {
    let header = (0..8).map(|column| format!("x{column},")).collect::<String>() + "one,two,town,soil,y";
    let row = |row: usize| format!("{}1,2,t{},s{},{}", format!("{row}.5,").repeat(8), row % 3, row % 5, row % 2);
    let text = lines(&header, 60, row);
    let left_out = "t.csv: 2 columns left out, because each does not vary in the training rows: \"one\", \"two\"";
    assert_says(&prepared(&text, &Roles::default()).unwrap().1, left_out);
    let new = format!("{header}\n,,,,,,,,1,2,new,odd,0\n1,1,1,1,1,1,,1,1,2,t0,other,0");
    assert_eq!(
        measures(&learnt(&text, Roles::default()), &new).1,
        "t.csv: 9 gaps, read as the training median, in \"x6\" (2), \"x0\" (1), \"x1\" (1), \"x2\" (1), \"x3\" (1) and \
         3 more columns\n\
         t.csv: 3 cells with a category that training saw seldom or never, read as the commonest category, in \
         \"soil\" (2, such as \"odd\"), \"town\" (1, such as \"new\")"
    );
}

#[test]
fn a_table_that_is_given_encodes_as_one_that_is_lent() {
    let long = |row: usize| if row.is_multiple_of(9) { String::new() } else { (row as f64 / 7.0).to_string() };
    let text = lines("x,z,y", 1500, |row| format!("{},{},{}", long(row), row % 7, ["no", "yes", "", "no"][row % 4]));
    let lent = table(text).unwrap();
    let given = prepare(lent.clone(), None, &Roles::default(), &PREPARATION).unwrap().0;
    assert_eq!(given.encoding.column_of_input(), ["x", "x", "z"]);
    assert_eq!(given, prepare(Cow::Borrowed(&lent), None, &Roles::default(), &PREPARATION).unwrap().0);
}

#[test]
fn later_files_are_matched_by_name_and_read_as_training_was() {
    let european =
        lines("Net weight;day;y", 28, |row| format!("{row},5;{}/0{}/1970;{}", row + 1, row % 2 + 1, row % 2));
    let encoding = learnt(&european, Roles::default());
    assert_eq!(encoding.column_of_input(), ["Net weight", "day", "day", "day"]);
    assert_eq!(measures(&encoding, "DAY;extra;net_weight\n01/02/1970;a;1,250").0, [1.25, 31.0, 2.0, 6.0]);
    assert_eq!(measures(&encoding, "net weight,day\n1.5,1970-01-02").0, [1.5, 1.0, 1.0, 4.0]);

    let error = |text| encoding.encode(&table(text).unwrap()).unwrap_err().to_string();
    assert_says(
        &error("net wieght,day\n1,1970-01-02"),
        "\"Net weight\" for the model to read\n  Did you mean \"net wieght\"?",
    );
    assert_says(&error("net weight,day\n1.250,1970-01-02"), "Pass --decimal point or --decimal comma");
    assert_says(&error("net weight,day\n1,soon"), "\"soon\" is not a date, as this column was in training");
    assert_says(&error("net weight,day\n1e90,1970-01-02"), "is too large");
}

#[test]
fn notices_say_what_was_decided() {
    let cases = [
        (with_x(|row| row.to_string()), "\"x\": left out, because it looks like an identifier (--numeric x keeps it)"),
        (with_x(|row| (row * 37 % 61 + 900).to_string()).replacen('x', "userId", 1), "looks like an identifier"),
        (with_x(|row| format!("name {row}")), "an identifier or free text"),
        (with_x(|_| "4".into()), "left out, because it does not vary"),
        (with_x(|_| "".into()), "left out, because it is empty"),
        (with_x(|row| ["2", "3", "more"][row % 3].into()), "read as categories, because it mixes"),
        (with_x(|row| ["Aa", "AA", "b"][row % 3].into()), "--keep-case tells them apart"),
        (with_x(|_| "4".into()) + "4,1,\n4,1,NA\n", "2 rows without a target left out, starting at t.csv, row 62"),
        (with_x(|_| "female".into()) + "femal,1,new\n", "\"femal\"; is it a slip for \"female\"?"),
        (with_x(|_| "4".into()) + "4,1,yse\n", "only one or two rows have the label \"yse\""),
        (lines("x,y", 30, |row| format!("{row},{}", row % 3)), "the task is classification"),
        (lines("x,y", 30, |row| format!("{row},{}", row * 3)), "the task is regression"),
        (lines("1,2", 30, |row| format!("{row}.5,{row}")), "row 1 looks like data"),
    ];
    for (text, notice) in cases {
        assert_says(&prepared(text, &Roles::default()).unwrap().1, notice);
    }
}

#[test]
fn bad_roles_get_the_mend() {
    let cases = [
        (Roles { target: Some("speceis".into()), ..Roles::default() }, "Did you mean \"species\"?"),
        (Roles { ignore: names("colour"), ..Roles::default() }, "has no column \"colour\" to ignore"),
        (
            Roles { target: Some("species".into()), ignore: names("species"), ..Roles::default() },
            "--target and --ignore",
        ),
        (
            Roles { task: Some(Task::Regression), ..Roles::default() },
            "row 2, column \"species\": \"setosa\" is not a number",
        ),
        (Roles { test_fraction: 1.0, ..Roles::default() }, "the test fraction is 1"),
        (Roles { test_fraction: f64::NAN, ..Roles::default() }, "the test fraction is NaN"),
    ];
    for (roles, message) in cases {
        assert_says(&prepared(BUILT_IN[0].1, &roles).unwrap_err().to_string(), message);
    }
}

#[test]
fn columns_in_memory_equal_the_file() {
    let x = |row: usize| if row == 3 { f64::NAN } else { row as f64 / 7.0 };
    let columns = vec![
        ("x".into(), Column::Numbers((0..60).map(x).collect())),
        ("z".into(), Column::Numbers((0..60).map(|row| f64::from(row % 7)).collect())),
        ("y".into(), Column::Text((0..60).map(|row| ["no", "yes"][row % 2].into()).collect())),
    ];
    let (dataset, _) =
        prepare(Table::from_columns("m", columns).unwrap(), None, &Roles::default(), &PREPARATION).unwrap();
    assert_eq!(dataset, prepared(with_x(|row| x(row).to_string()), &Roles::default()).unwrap().0);
}

#[test]
fn a_column_that_gives_the_target_away_is_pointed_out() {
    let is_pointed_out = |x: fn(usize) -> String, y: fn(usize) -> String| {
        let text = lines("x,z,y", 300, |row| format!("{},{},{}", x(row), row % 7, y(row)));
        let notices = prepared(text, &Roles::default()).unwrap().1;
        assert!(!notices.contains("--ignore z"));
        notices.contains("\"x\": gives the target away")
    };
    let class = |row: usize| ["no", "yes"][row % 2].to_owned();
    let amount = |row: usize| format!("{}.5", row * 37 % 301);
    assert!(is_pointed_out(|row| ["kept", "left", "stayed", "gone"][row % 4].into(), class));
    assert!(is_pointed_out(|row| format!("{}.{row}", row % 2), class));
    assert!(is_pointed_out(|row| if row % 2 == 0 { String::new() } else { format!("{row}.5") }, class));
    assert!(is_pointed_out(|row| format!("-{}.5", (row * 37 % 301).pow(3)), amount));
    assert!(!is_pointed_out(amount, class));
    assert!(!is_pointed_out(|row| ["a", "b"][if row % 11 == 0 { 0 } else { row % 2 }].into(), class));
    assert!(!is_pointed_out(|row| format!("{}.5", row * 37 % 301 + row % 5 * 20), amount));
}

#[test]
fn dates_that_were_saved_as_numbers_can_be_read_as_dates() {
    let named = |text: String| text.replacen('x', "date", 1);
    let expected = prepared(named(with_x(|row| format!("2024-03-{:02}", row % 28 + 1))), &Roles::default()).unwrap().0;
    for first in [45_352, 20_240_301] {
        let text = named(with_x(|row| (first + row % 28).to_string()));
        assert_says(&prepared(&text, &Roles::default()).unwrap().1, "--dates date");
        assert_says(&notices(text.replacen("date", "sampled", 1)), "--dates sampled");
        assert_eq!(prepared(&text, &Roles { dates: names("date"), ..Roles::default() }).unwrap().0, expected);
    }
}

#[test]
fn a_damaged_encoding_is_refused() {
    let mut encoding = learnt(BUILT_IN[0].1, Roles::default());
    encoding.features[1].inputs[0].scale = 0.0;
    assert_says(&encoding.check().unwrap_err(), "\"sepal_width\" needs finite offsets and positive scales");
    encoding.features[0].inputs[0].measure = Measure::Other;
    assert_says(&encoding.check().unwrap_err(), "does not suit its kind");
}
