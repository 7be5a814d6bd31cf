//! `bohta tune`

use bohta::study::tune::{Trial, Tuned};

use crate::{Lab, assert_says};

const TUNE: &str = "tune concrete --scenario pso --evaluations 400 --set network.width=4 --folds 2";

#[test]
fn a_search_resumes_and_its_scenario_trains() {
    let lab = Lab::new("");
    let whole = lab.json(&format!("{TUNE} --trials 12 --out whole.toml --threads 1"));
    lab.json(&format!("{TUNE} --trials 8 --out parts.toml"));
    assert_eq!(lab.json(&format!("{TUNE} --trials 12 --out parts.toml --threads 3")), whole);
    assert_eq!(lab.records("parts.toml.trials"), 24);
    assert_says(&whole["trials"][1]["settings"].to_string(), "continuation.fraction=");

    let best = whole["trials"][whole["best"].as_u64().unwrap() as usize]["settings"].as_array().unwrap();
    let sets: String = best.iter().map(|setting| format!(" --set {}", setting.as_str().unwrap())).collect();
    let by_hand = lab.json(&format!("train concrete --scenario pso --evaluations 400 --set network.width=4{sets}"));
    assert_eq!(lab.json("train concrete --scenario whole.toml")["digest"], by_hand["digest"]);
}

#[test]
fn test_rows_have_no_say() {
    use bohta::data::{Preparation, ReadOptions, Roles, Scaling, Table, prepare};
    let table = |x: &dyn Fn(usize) -> usize| {
        (0..80).fold("x,y\n".to_owned(), |text, row| format!("{text}{}.5,{}.25\n", x(row), row * row % 31))
    };
    let lab = Lab::new("");
    let plain = table(&|row| row);
    let preparation = Preparation { scaling: Scaling::Range, ..Preparation::default() };
    let data = prepare(
        Table::parse("t", plain.as_bytes(), &ReadOptions::default()).unwrap(),
        None,
        &Roles::default(),
        &preparation,
    )
    .unwrap()
    .0;
    let input = &data.encoding.features[0].inputs[0];
    let test: Vec<_> =
        data.test.features.iter().map(|&x| (input.offset + input.scale * f64::from(x)) as usize).collect();
    assert_eq!(test.len(), 16);

    let tuned = |text: &str| {
        lab.write("t.csv", text);
        lab.json("tune t.csv --task regression --scenario pso --evaluations 200 --trials 8 --out t.toml")
    };
    assert_eq!(tuned(&table(&|row| if test.contains(&row) { 999 - row } else { row })), tuned(&plain));
    assert_ne!(tuned(&table(&|row| if test.contains(&row) { row } else { row * 7 % 80 })), tuned(&plain));
}

#[test]
fn the_model_beats_random_search() {
    let lab = Lab::new("");
    let lowest = |seed: u64, flag: &str| {
        let flags = "--scenario sgd --generations 4 --folds 2 --trials 20";
        let tuned = lab.json(&format!("tune concrete {flags} --seed {seed} --out t.toml {flag}"));
        tuned["trials"][tuned["best"].as_u64().unwrap() as usize]["error"].as_f64().unwrap()
    };
    let [guided, blind] = ["--quiet", "--random"].map(|flag| (0..8).map(|seed| lowest(seed, flag)).sum::<f64>());
    assert!(guided < blind, "{guided} against {blind}");
}

#[test]
fn the_bias_is_the_winners_mean_distance_from_each_folds_best() {
    let trial =
        |folds: [f64; 2]| Trial { settings: Vec::new(), error: folds[0].midpoint(folds[1]), folds: folds.into() };
    let tuned =
        Tuned::new(vec![trial([1.0, 9.0]), trial([4.0, 3.0]), trial([8.0, 2.0]), trial([f64::INFINITY; 2])]).unwrap();
    assert_eq!((tuned.best, tuned.bias, tuned.corrected_error), (1, 2.0, 5.5));
}

#[test]
fn a_bad_search_is_refused() {
    let lab = Lab::new("seeds = 1");
    for (flags, message) in [
        ("--out plan.toml", "did not write it"),
        ("--out t.toml --range pso.inertia=2..1", "LOW below HIGH"),
        ("--out t.toml --range pso.inertai=0.1..0.9", "unknown field `inertai`"),
        ("--out t.toml --target nothing", "\"nothing\""),
    ] {
        assert_says(&lab.refusal(&format!("{TUNE} {flags}"), 2), message);
    }
    assert_eq!((lab.read("plan.toml").as_str(), lab.path().join("t.toml.trials").exists()), ("seeds = 1", false));
}
