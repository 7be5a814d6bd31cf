//! Delimited text: its encoding, its layout and its faults.

use std::path::Path;

use bohta::{Result, data::*};

use crate::support::*;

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
    let encoded = [("UTF-16", format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect())];
    let rows = |bytes: &[u8]| {
        let (Dataset { encoding, training, validation, test, .. }, _) = prepared(bytes, &Roles::default())?;
        Result::<_>::Ok((training, validation, test, encoding.features[1].inputs.clone()))
    };
    let expected = rows(clean.as_bytes());
    assert_eq!(expected.as_ref().unwrap().0.features.shape(), (8, 36));
    for (name, bytes) in variants.map(|(name, text)| (name, text.into_bytes())).into_iter().chain(encoded) {
        assert!(rows(&bytes) == expected, "{name}: {:?}", rows(&bytes).err());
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
fn flags_settle_what_a_file_leaves_open() {
    let text = lines("1:2:3", 9, |row| format!("1.00{row}:02/0{}/1970:{}", row + 1, row % 2));
    let delimiter = ":".parse().ok();
    let decimal = "comma".parse().ok();
    let date_order = "month-first".parse().ok();
    let table = Table::parse(
        "t",
        text.as_bytes(),
        &ReadOptions { delimiter, decimal, date_order, header: Some(true), ..ReadOptions::default() },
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
fn a_long_file_shows_its_faults_late() {
    let start = "x,town\r\n".to_owned() + &"1.5,Bern\r\n".repeat(250_000);
    let text = format!("{start}2,Zürich\r\n3,Besançon");
    assert_says(&refusal(encoding_rs::WINDOWS_1252.encode(&text).0), "row 250002: the text is not UTF-8");
    let long = table(text).unwrap();
    assert_eq!((long.rows(), long.cell(1, 250_000)), (250_002, "Zürich"));
    assert_says(&table(format!("{start}\r\n1,2,3")).unwrap_err().to_string(), "row 250003: 3 cells");
    assert_says(&table(format!("{start}\0")).unwrap_err().to_string(), "zero bytes");
}

#[test]
fn text_that_is_not_utf8_is_an_error_until_its_encoding_is_named() {
    let clean = with_x(|row| format!("£{row}.50"));
    let legacy = encoding_rs::WINDOWS_1252.encode(&clean).0;
    assert_says(&refusal(&legacy), "t.csv, row 2: the text is not UTF-8");
    assert_says(&refusal(&legacy), "--encoding windows-1252");
    let named = ReadOptions { encoding: "windows-1252".parse().ok(), ..ReadOptions::default() };
    // A byte-order mark wins.
    for bytes in [&legacy, format!("\u{feff}{clean}").as_bytes()] {
        assert_eq!(cells(&Table::parse("t", bytes, &named).unwrap()), cells(&table(&clean).unwrap()));
    }
    assert_says(&refusal([clean.as_bytes(), b"\xa31.50,1,no\n"].concat()), "row 62: the text is not UTF-8");
    assert_says(&refusal(b"x,y\n\xc3,\"\xa9\"\n"), "row 2: the text is not UTF-8");
    assert!("utf-9".parse::<TextEncoding>().is_err());
}

#[test]
fn stray_quotes_swallow_no_rows_and_real_notes_are_read() {
    let with_notes =
        |note: fn(usize) -> &'static str| lines("x,y,note", 60, |row| format!("{row}.5,{},{}", row % 2, note(row)));
    let far_apart =
        with_notes(|row| [(10, "\"tall"), (50, "pipe 6\"")].iter().find(|at| at.0 == row).map_or("ok", |at| at.1));
    assert_says(&refusal(far_apart), "row 12: a quote opens here and closes in row 52");
    let ditto = with_notes(|row| if row == 3 || row == 4 { "\"" } else { "ok" });
    assert_says(&refusal(ditto), "row 5: a quote opens here and closes in row 6");
    let real = with_notes(|row| if row == 10 { "\"Seen twice:\nwet, cold, dark\n\nand 3,5 m\"" } else { "ok" });
    assert_eq!(table(real).unwrap().rows(), 60);
    assert_eq!(table(with_x(|_| "\"two\nlines\"".into())).unwrap().rows(), 60);
}

#[test]
fn what_numpy_pandas_and_r_write_is_read() {
    let expected = dataset(plain(","));
    let with_row_names = |delimiter: &str, header: &str| {
        let text = plain(delimiter);
        let rows: Vec<_> = text.lines().skip(1).collect();
        lines(header, 60, |row| format!("\"{}\"{delimiter}{}", row + 1, rows[row]))
    };
    let exponents =
        |row| (0..3).map(|column| format!("{:.18e} ", (1000.0 * uniform(row, column)).round() / 100.0)).collect();
    let variants = [
        format!("# {}", plain(" ")),
        format!("# {}", plain(",")),
        plain(" ").replacen("x z y", "# Made today\n# x,z,y", 1),
        lines("# x z y", 60, exponents),
        with_row_names("\t", "\"x\"\t\"z\"\t\"y\""),
        with_row_names(" ", "\"x\" \"z\" \"y\""),
        with_row_names(",", "\"\",\"x\",\"z\",\"y\""),
        plain(",").replacen('\n', "\nm,kg,s\n", 1),
        plain(",").replacen('\n', "\n[m],,\n", 1),
        plain("  ").replace("  1", "\t1"),
    ];
    for text in variants {
        let found = dataset(&text);
        assert_eq!(found.encoding.features, expected.encoding.features, "{text}");
        assert_eq!(
            (found.training, found.encoding.target),
            (expected.training.clone(), expected.encoding.target.clone())
        );
    }
    let unnamed = dataset(with_row_names(",", ",0,1,2"));
    assert_eq!((unnamed.encoding.column_of_input(), unnamed.training), (vec!["0", "1"], expected.training));

    let tab_last =
        table(lines("1.5  2.5\t\"blue city car\"", 9, |row| format!("{row}.5   7\t\"blue city car\""))).unwrap();
    assert_eq!(cells(&tab_last)[..3], ["column_1|column_2|column_3", "1.5|2.5|blue city car", "0.5|7|blue city car"]);
}

#[test]
fn a_slip_in_the_first_row_is_no_row_of_units() {
    assert_says(
        &refusal(with_x(|row| if row == 0 { "oops".into() } else { format!("{row}.5") })),
        "row 2, column \"x\"",
    );
    assert_eq!(table("doors,persons\n5more,more\n2,4\n3,2\n").unwrap().rows(), 3);
    assert_eq!(table("1.5,,,\n2.5,1,2,3\n3.5,4,5,6\n").unwrap().rows(), 3);
}

#[test]
fn a_failed_formula_and_a_named_mark_are_gaps() {
    let with = |mark: &str| with_x(|row| if row % 6 == 4 { mark.into() } else { format!("{row}.5") });
    let expected = dataset(with(""));
    for mark in ["#DIV/0!", "#VALUE!", "#NAME?", "#WERT!", "Err:502"] {
        assert_eq!(dataset(with(mark)), expected, "{mark}");
    }
    let options = ReadOptions { missing: vec!["n.d.".into(), "-1".into()], ..ReadOptions::default() };
    for mark in ["N.D.", "-1", "-1.0", "-1e0"] {
        let marked = Table::parse("t", with(mark).as_bytes(), &options).unwrap();
        assert_eq!((marked.cell(0, 4), marked.gaps(0, true)), (mark, 10));
        let found = prepare(marked, None, &Roles::default(), &PREPARATION).unwrap().0;
        assert_eq!(found.training, expected.training, "{mark}");
        // The model remembers the marks.
        assert_eq!(measures(&found.encoding, "x,z\nn.d.,1\n-1,1"), measures(&found.encoding, "x,z\n,1\n,1"));
    }
}

#[test]
fn rows_of_totals_end_a_table_and_categories_do_not() {
    let text = lines("kind,x,y", 30, |row| format!("{},{row}.5,{}.25", ["good", "poor"][row % 2], row % 7));
    let totals = format!("{text},,\nTotal,450,92\nMean:,15,3\nFrom our own records,,\n");
    assert_eq!(dataset(&totals), dataset(&text));
    assert_says(&notices(&totals), "row 33: left out, because it looks like a summary");
    assert_eq!(rows_used(&dataset(format!("{text}average,1.5,2\naverage,2.5,3\n"))), 32);
    assert_eq!(rows_used(&dataset(format!("{text}average,1.5,2\ngood,2.5,3\nmean,1.5,2\n"))), 33);

    let last_batch =
        |text: &str| Reader::new("t", text.as_bytes(), &ReadOptions::default()).unwrap().last().unwrap().unwrap();
    let graded = dataset(text.replace("poor", "average")).encoding;
    assert!(graded.takes_for_summary(&last_batch(&totals)));
    assert!(!graded.takes_for_summary(&last_batch(&format!("{text}average,1.5,2\n"))));
}
