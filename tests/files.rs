//! `inspect`, `export` and `predict` on real files, as a user calls them. tests/python holds the checks that need
//! other programs.

mod common;

use std::fs;

use bohta::{Choice, Column, Model, Predictions, Table, View, data::BUILT_IN};
use common::{printed, printed_json, program, refusal};
use tempfile::{TempDir, tempdir};

const QUICK: [&str; 4] = ["--scenario", "adam", "--generations", "40"];

/// A folder with a run that tells the sign of x, and has seen days of January.
fn trained() -> TempDir {
    let folder = tempdir().unwrap();
    let row =
        |at: i32| format!("{}.5,1/{}/2024,{},{}\n", at - 100, at % 28 + 1, ["Red", "Blue"][at as usize % 2], at > 99);
    fs::write(folder.path().join("t.csv"), "x,day,colour,y\n".to_owned() + &(0..200).map(row).collect::<String>())
        .unwrap();
    printed(folder.path(), &[&["train", "t.csv", "--out", "run"], &QUICK[..]].concat());
    folder
}

#[test]
fn built_in_tables_as_people_save_them_train_to_the_same_digest() {
    for (name, clean) in BUILT_IN {
        let folder = tempdir().unwrap();
        let digest = |variant: &str, bytes: &[u8]| {
            fs::write(folder.path().join("t.csv"), bytes).unwrap();
            let call = ["train", "t.csv", "--scenario", "adam", "--generations", "1", "--out", variant];
            printed_json(folder.path(), &call)["digest"].as_str().unwrap().to_owned()
        };
        let european = format!("Title\r\n\r\n{}", clean.replace(',', ";").replace('.', ",").replace('\n', ";;\r\n"));
        let wide = format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_be_bytes).collect();
        let variants = [
            ("european", european.into_bytes()),
            ("wide", wide),
            ("bare", clean.split_once('\n').unwrap().1.replace(',', " , ").into_bytes()),
            ("dos", format!("{clean}\x1a").into_bytes()),
        ];
        let expected = digest("clean", clean.as_bytes());
        for (variant, bytes) in variants {
            assert_eq!(digest(variant, &bytes), expected, "{name}, {variant}");
        }
    }
}

#[test]
fn predict_keeps_columns_and_answers_every_row() {
    let folder = trained();
    fs::write(folder.path().join("new.csv"), "ID,colour,day,x\n007,red,,-90\n\"a,b\",red,,90\n=F(1),red,,90\n,,,\n")
        .unwrap();
    let text = printed(folder.path(), &["predict", "run", "new.csv", "--keep", "id,x"]);
    assert!(text.starts_with("ID,x,prediction\n007,-90,false\n\"a,b\",90,true\n'=F(1),90,true\n,,"), "{text}");
    assert_eq!(text.lines().count(), 5);
    assert!(refusal(folder.path(), &["predict", "run", "new.csv", "--keep", "name"], 2).contains("\"name\" to keep"));
}

#[test]
fn predict_leaves_a_total_unanswered_and_refuses_an_unseen_column() {
    let folder = trained();
    fs::write(folder.path().join("new.csv"), "x,day,colour\n-90,,red\n90,,blue\nTotal,,2\n").unwrap();
    let output = program(folder.path(), &["predict", "run", "new.csv", "--keep", "x"]).output().unwrap();
    assert_eq!(output.stdout, b"x,prediction\n-90,false\n90,true\nTotal,\n");
    assert!(String::from_utf8(output.stderr).unwrap().contains("row 4: not answered"));

    fs::write(folder.path().join("new.csv"), b"x,day,colour\n-90,,gr\xfcn\n90,,blau\n-1,,rot\n").unwrap();
    let call = ["predict", "run", "new.csv", "--encoding", "latin1", "--missing", "-1", "--allow-unseen"];
    assert!(refusal(folder.path(), &call[..3], 2).contains("--encoding"));
    assert!(refusal(folder.path(), &call[..7], 2).contains("did not see, such as \"grün\""));
    assert!(printed(folder.path(), &call).starts_with("prediction\nfalse\ntrue\n"));
}

#[test]
fn predict_counts_over_all_batches_and_reads_a_column_in_one_way() {
    let folder = trained();
    let long = "x,day,colour\n".to_owned() + &"-90,13/1/2024,green\n90,,red\n".repeat(40_000);
    fs::write(folder.path().join("new.csv"), &long).unwrap();
    let input = fs::File::open(folder.path().join("new.csv")).unwrap();
    let output = program(folder.path(), &["predict", "run", "-"]).stdin(input).output().unwrap();
    assert!(output.stdout == format!("prediction\n{}", "false\ntrue\n".repeat(40_000)).as_bytes());
    let notices = String::from_utf8(output.stderr).unwrap();
    assert!(notices.contains("40000 gaps") && notices.contains("40000 cells with a category"), "{notices}");

    fs::write(folder.path().join("new.csv"), long + &"1,1/13/2024,red\n".repeat(40_000)).unwrap();
    assert!(refusal(folder.path(), &["predict", "run", "new.csv"], 2).contains("row 80002, column \"day\""));
}

#[test]
fn borrowed_columns_are_answered_as_a_table_is() {
    let model = Model::load(&trained().path().join("run/model.json")).unwrap();
    let x: Vec<f32> = (0..1001).map(|row| if row == 5 { f32::NAN } else { row as f32 / 4.0 - 120.0 }).collect();
    let pairs: Vec<f64> = x.iter().flat_map(|&x| [1e200, x.into()]).collect();
    let days = vec!["1/20/2024"; x.len()];
    let texts = [" RED ", "Blue", "green", ""].map(String::from);
    let places: Vec<u32> = (0..1001).map(|row| row % 4).collect();
    let colours: Vec<&str> = places.iter().map(|&place| &*texts[place as usize]).collect();
    let plain = [View::from(&x[..]), View::Text(&days), View::Text(&colours)];
    let mut other =
        [View::Doubles { values: &pairs[1..], step: 2 }, plain[1], View::Coded { places: &places, texts: &texts }];

    let mut predictor = model.predictor(Choice::Chosen).unwrap();
    let columns: Vec<(String, Column)> =
        predictor.columns().map(String::from).zip(plain.map(|view| view.to_column())).collect();
    let expected = (predictor.predict(&Table::from_columns("m", columns).unwrap()).unwrap(), predictor.notices());
    assert!(matches!(&expected.0, Predictions::Classes { labels, .. } if (labels[0], labels[1000]) == (0, 1)));
    assert_eq!(expected.1.len(), 3);
    for views in [plain, other] {
        predictor.restart();
        assert_eq!((predictor.predict_views("m", &views).unwrap(), predictor.notices()), expected);
    }

    let mut error = |views: &[View]| predictor.predict_views("m", views).unwrap_err().to_string();
    assert!(error(&plain[..2]).contains("m has 2 columns, and the model reads 3"));
    assert!(error(&[View::from(&x[1..]), plain[1], plain[2]]).contains("1001 rows, but the first column has 1000"));
    let mut spoilt = x.clone();
    spoilt[700] = f32::INFINITY;
    other[0] = View::from(&spoilt[..]);
    assert!(error(&other).contains("m, row 701, column \"x\": \"inf\" is too large"));
}

#[test]
fn an_exported_model_loads_and_spares_its_source() {
    let folder = trained();
    printed(folder.path(), &["export", "run", "--format", "json", "--out", "one"]);
    let [whole, one] = ["run/model.json", "one"].map(|name| Model::load(&folder.path().join(name)).unwrap());
    assert_eq!(one, whole.only(Choice::Chosen).unwrap());
    assert_eq!(
        printed(folder.path(), &["predict", "one", "t.csv"]),
        printed(folder.path(), &["predict", "run", "t.csv"])
    );
    for (out, message) in
        [("run/model.json", "another --out"), ("m.txt", "--format"), ("no/m.h", "cannot write no/m.h")]
    {
        assert!(refusal(folder.path(), &["export", "run", "--out", out], 2).contains(message), "{out}");
    }
}

#[test]
fn inspect_says_how_each_column_is_read() {
    let folder = trained();
    let output = program(folder.path(), &["inspect", "t.csv", "--ignore", "colour"]).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in ["x number median", "day date median 2024-01", "colour left out", "classes false, true", "--ignore x"] {
        assert!(words.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn every_command_has_examples_and_completions() {
    let folder = tempdir().unwrap();
    let help = printed(folder.path(), &["--help"]);
    let script = printed(folder.path(), &["completions", "bash"]);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    assert!(commands.len() >= 12);
    for command in commands {
        assert!(printed(folder.path(), &[command, "--help"]).contains(&format!("\n  bohta {command}")), "{command}");
        assert!(script.contains(&format!("bohta,{command})")), "{command}");
    }
}
