//! Tables as people save them, through reading, splitting and encoding.

use std::{borrow::Cow, path::Path};

use bohta::{Result, data::*};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

const PREPARATION: Preparation = Preparation {
    seed: 1,
    validation_fraction: 0.25,
    scaling: Scaling::Standard,
    categories: bohta::data::Categories::OneHot,
};

fn table(text: impl AsRef<[u8]>) -> Result<Table> {
    Table::parse("t.csv", text.as_ref(), &ReadOptions::default())
}

fn prepared(text: impl AsRef<[u8]>, roles: &Roles) -> Result<(Dataset, String)> {
    prepare(table(text)?, None, roles, &PREPARATION).map(|(dataset, notices)| (dataset, notices.join("\n")))
}

/// The encoding learnt when every row is a training row.
fn learnt(text: &str, roles: Roles) -> Encoding {
    let roles = Roles { test_fraction: 0.0, ..roles };
    let preparation = Preparation { validation_fraction: 0.0, ..PREPARATION };
    prepare(table(text).unwrap(), None, &roles, &preparation).unwrap().0.encoding
}

/// The inputs for `text` before scaling, to two decimals, row after row; and the notices.
fn measures(encoding: &Encoding, text: &str) -> (Vec<f64>, String) {
    let (matrix, notices) = encoding.encode(&table(text).unwrap()).unwrap();
    let inputs = encoding.features.iter().flat_map(|feature| &feature.inputs).cycle();
    let unscaled = matrix.iter().zip(inputs).map(|(&value, input)| input.offset + input.scale * f64::from(value));
    (unscaled.map(|value| (value * 100.0).round() / 100.0).collect(), notices.join("\n"))
}

fn lines(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    format!("{header}\n") + &(0..rows).map(|at| row(at) + "\n").collect::<String>()
}

/// 60 rows of a column `x` with these cells, a plain column `z`, and two classes in `y`.
fn with_x(cell: impl Fn(usize) -> String) -> String {
    lines("x,z,y", 60, |row| format!("{},{},{}", cell(row), row % 7, ["no", "yes"][row % 2]))
}

fn names(name: &str) -> Vec<String> {
    vec![name.to_owned()]
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// A table with a date, accents, large and negative numbers and gaps, whose cells can be spelled anew.
fn sales(delimiter: &str, spell: impl Fn(usize, String) -> String) -> String {
    lines(&["day", "city", "price", "change", "sold"].join(delimiter), 60, |row| {
        let cells = [
            format!("2024-{:02}-{:02}", row % 12 + 1, row % 28 + 1),
            ["Zürich", "São Paulo", "Besançon"][row % 3].to_owned(),
            format!("{}{:03}.5", row % 9 + 1, row * 13),
            if row % 5 == 1 { String::new() } else { format!("-{}.25", row % 7) },
            ["no", "yes"][row % 2].to_owned(),
        ];
        cells.into_iter().enumerate().map(|(column, cell)| spell(column, cell)).collect::<Vec<_>>().join(delimiter)
    })
}

#[test]
fn a_file_as_people_save_it_gives_the_rows_of_the_clean_one() {
    let delimited = |delimiter| sales(delimiter, |_, cell| cell);
    let clean = delimited(",");
    let column =
        |wanted, spell: fn(&str) -> String| sales(",", |at, cell| if at == wanted { spell(&cell) } else { cell });
    let gaps = |mark: &str| clean.replace(",,", &format!(",{mark},"));
    let (header, body) = clean.split_once('\n').unwrap();
    let variants = [
        ("semicolons", delimited(";")),
        ("tabs", delimited("\t")),
        ("bars", delimited("|")),
        ("aligned", sales("   ", |_, cell| if cell.is_empty() { "NA".into() } else { format!("\"{cell}\"") })),
        ("sep line", format!("sep=;\n{}", delimited(";"))),
        ("decimal commas", delimited(";").replace('.', ",")),
        ("quoted decimal commas", sales(",", |_, cell| format!("\"{}\"", cell.replace('.', ",")))),
        ("thousands", column(2, |cell| format!("\"{},{}\"", &cell[..1], &cell[1..]))),
        ("thousands points", column(2, |cell| format!("\"{}.{},5\"", &cell[..1], &cell[1..4]))),
        ("currency", column(2, |cell| format!("${cell}"))),
        ("minus sign", column(3, |cell| cell.replace('-', "−"))),
        ("day first", column(0, |cell| format!("{}.{}.2024", &cell[8..], &cell[5..7]))),
        ("month first", column(0, |cell| format!("{}/{}/24", &cell[5..7], &cell[8..]))),
        ("byte-order mark", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("CR", clean.replace('\n', "\r")),
        ("spaces and quotes", sales(", ", |_, cell| format!("\"{cell}\""))),
        ("blank rows", clean.replace("yes\n", "yes\n\n,,,,\n  \n")),
        ("trailing columns", clean.replace('\n', ",,\n")),
        ("title", format!("Sales,,,,\nExported,today,by me,,\n\n{clean}")),
        ("comments", format!("# sales\n{clean}# the end\n")),
        ("no header", body.to_owned()),
        ("repeated header", format!("{clean}{header}\n")),
        ("totals", format!("{clean}Total,,99999,-3,\n")),
        ("case", clean.replacen("Zürich", " ZÜRICH ", 3).replacen("yes", "Yes.", 2)),
        ("combining accents", clean.replacen('ü', "u\u{308}", 4)),
        ("NA", gaps("NA")),
        ("question marks", gaps("?")),
        ("None", gaps("None")),
    ];
    let encoded = [
        ("UTF-16", format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("Windows-1252", encoding_rs::WINDOWS_1252.encode(&clean).0.into_owned()),
    ];
    let rows = |bytes: &[u8]| {
        let (Dataset { encoding, training, validation, test }, _) = prepared(bytes, &Roles::default())?;
        Result::<_>::Ok((training, validation, test, encoding.features[1].inputs.clone()))
    };
    let expected = rows(clean.as_bytes());
    assert_eq!(expected.as_ref().unwrap().0.features.shape(), (8, 36));
    for (name, bytes) in variants.map(|(name, text)| (name, text.into_bytes())).into_iter().chain(encoded) {
        assert!(rows(&bytes) == expected, "{name}: {:?}", rows(&bytes).err());
    }
}

#[test]
fn built_in_tables_are_split_and_scaled() {
    let shapes = [(150, 4, 3), (178, 13, 3), (569, 30, 2), (344, 9, 3), (1030, 8, 1)];
    for ((name, _), shape) in BUILT_IN.iter().zip(shapes) {
        let table = Table::open(Path::new(name), &ReadOptions::default()).unwrap();
        let with = |scaling| {
            prepare(&table, None, &Roles::default(), &Preparation { scaling, seed: 0, ..PREPARATION }).unwrap().0
        };
        let Dataset { encoding, training, validation, test } = with(Scaling::Standard);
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
fn bad_files_get_the_place_and_the_mend() {
    let one = |cell: &str| with_x(|row| if row == 16 { cell.into() } else { format!("{row}.5") });
    let stray = "t.csv, row 18, column \"x\": \"1.5cm\" is not a number, though the other 59 cells are\n  \
                 Correct the cell, or pass --categorical x.";
    let cases = [
        (one("1.5cm"), stray),
        (one("1.5cm").replacen('\n', "\n\n", 2).replacen("no", "\"no\n\"", 1).replace('\n', "\r\n"), "row 20,"),
        (
            with_x(|row| if row == 9 { "x".into() } else { (row % 3).to_string() }).replacen('x', "a b", 1),
            "--categorical 'a b'",
        ),
        (one("inf"), "row 18, column \"x\": \"inf\" is too large"),
        (one("1e999"), "is too large"),
        (one("1,5"), "row 18: 4 cells, but row 1 has 3"),
        (one("1") + "1,2\n", "row 62: 2 cells, but row 1 has 3"),
        (one("1").replacen("yes", "\"yes", 1), "row 3: a quote opens here and does not close"),
        (one(&"a".repeat(2 << 20)), "row 18, column \"x\": the limit is 1 MiB"),
        (one("1").replacen('z', "x", 1), "columns 1 and 2 are both named \"x\""),
        (one("1").replace("yes", "no"), "the target has only one class, \"no\""),
        (with_x(|row| format!("\"1,{row:03}\"")), "Pass --decimal point or --decimal comma"),
        (with_x(|row| format!("0{}/11/2024", row % 9 + 1)), "Pass --date-order day-first"),
        (lines("x,y", 60, |row| format!("{row},name {row}")), "60 classes in 60 rows are too many"),
        (lines("x,y", 60, |row| format!("{row},2.5")), "the target is the same in every training row"),
        (lines("x,y", 60, |row| format!("1,{row}")), "no usable input column\n  t.csv, column \"x\": left out"),
        (lines("x:y", 60, |row| format!("{row}:a")), "pass --delimiter"),
        (lines(&"a,".repeat(100_001), 1, |_| "1,".repeat(100_001)), "the limit is 100000"),
        ("x,y\n1,a\n2,b\n".into(), "too few rows to split: 2 rows"),
        ("x,y\n".into(), "t.csv has no rows"),
        ("\n \n".into(), "t.csv is empty"),
        ("PK\x03\x04".into(), "Save the table as CSV"),
    ];
    for (text, message) in cases {
        let error = prepared(text, &Roles::default()).expect_err(message);
        assert!(error.is_input());
        assert_says(&error.to_string(), message);
    }
    let missing = Table::open(Path::new("no-such.csv"), &ReadOptions::default()).unwrap_err();
    assert_says(&missing.to_string(), "iris, wine, breast-cancer, penguins, concrete");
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
fn flags_settle_what_a_file_leaves_open() {
    let text = lines("1:2:3", 9, |row| format!("1.00{row}:02/0{}/1970:{}", row + 1, row % 2));
    let delimiter = ":".parse().ok();
    let decimal = "comma".parse().ok();
    let date_order = "month-first".parse().ok();
    let table = Table::parse(
        "t",
        text.as_bytes(),
        &ReadOptions { delimiter, decimal, date_order, header: Some(true), sheet: None },
    );
    let roles = Roles { test_fraction: 0.0, ..Roles::default() };
    let preparation = Preparation { validation_fraction: 0.0, ..PREPARATION };
    let features = prepare(table.unwrap(), None, &roles, &preparation).unwrap().0.encoding.features;
    assert_eq!(
        [&features[0].kind, &features[1].kind],
        [&Kind::Number { unit: None, fill: 1004.0 }, &Kind::Date { fill: 35.0 }]
    );

    let counter = with_x(|row| (row + 1).to_string());
    assert_eq!(learnt(&counter, Roles { numeric: names("x"), ..Roles::default() }).column_of_input(), ["x", "z"]);
    assert_eq!(learnt(&counter, Roles { categorical: names("z"), ..Roles::default() }).column_of_input(), ["z"; 6]);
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
        assert_eq!(prepared(&text, &Roles { dates: names("date"), ..Roles::default() }).unwrap().0, expected);
    }
}

#[test]
fn a_long_file_shows_its_encoding_and_its_faults_late() {
    let start = "x,town\r\n".to_owned() + &"1.5,Bern\r\n".repeat(250_000);
    let long = table(encoding_rs::WINDOWS_1252.encode(&format!("{start}2,Zürich\r\n3,Besançon")).0).unwrap();
    assert_eq!((long.rows(), long.cell(1, 250_000)), (250_002, "Zürich"));
    assert_says(&table(format!("{start}\r\n1,2,3")).unwrap_err().to_string(), "row 250003: 3 cells");
    assert_says(&table(format!("{start}\0")).unwrap_err().to_string(), "zero bytes");
}

#[test]
fn a_damaged_encoding_is_refused() {
    let mut encoding = learnt(BUILT_IN[0].1, Roles::default());
    encoding.features[1].inputs[0].scale = 0.0;
    assert_says(&encoding.check().unwrap_err(), "\"sepal_width\" needs finite offsets and positive scales");
    encoding.features[0].inputs[0].measure = Measure::Other;
    assert_says(&encoding.check().unwrap_err(), "does not suit its kind");
}

const PIECES: &[&str] = &[
    ",",
    ",",
    ",",
    "\n",
    "\n",
    "\r",
    ";",
    "\t",
    " ",
    "\"",
    "#",
    "1",
    "2",
    "0",
    ".",
    "-",
    ":",
    "/",
    "é",
    "$",
    "%",
    "a",
    "b",
    "NA",
    "1e99",
    "2024-01-02",
    "Total",
    "\u{feff}",
    "1,a\n",
    "2,b\n",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_cell_keeps_its_spelling_and_its_exact_value(cells in vec("-?[0-9]{1,12}(\\.[0-9]{0,12})?|-?0\\.0{0,24}[0-9]{1,9}", 4)) {
        let table = table(lines("x,y", 4, |row| format!("{},a", cells[row]))).unwrap();
        let mut encoding = learnt("x,y\n1.5,a\n2.5,b", Roles::default());
        for (row, cell) in cells.iter().enumerate() {
            prop_assert_eq!(table.cell(0, row), cell);
            let input = &mut encoding.features[0].inputs[0];
            input.offset = cell.parse().unwrap();
            input.scale = 1e-20;
            prop_assert_eq!(encoding.encode(&table).unwrap().0[row], 0.0);
        }
    }

    #[test]
    fn digits_with_a_stray_byte_keep_their_spelling(cell in "[0-9]{1,21}\\.[0-9]{0,17}[/:.eé-]?[0-9]{0,9}") {
        let table = table(format!("x,y\n{cell},a")).unwrap();
        prop_assert_eq!(table.cell(0, 0), cell);
    }

    #[test]
    fn any_text_gives_sound_rows_or_an_error(pieces in vec(select(PIECES), 0..24), body: bool) {
        let text = pieces.concat() + &"3,a\n4,b\n".repeat(usize::from(body) * 4);
        if let Ok((dataset, _)) = prepared(&text, &Roles::default()) {
            prop_assert_eq!(dataset.encoding.check(), Ok(()));
            prop_assert!(dataset.training.features.iter().chain(&dataset.training.targets).all(|value| value.is_finite()));
        }
    }
}
