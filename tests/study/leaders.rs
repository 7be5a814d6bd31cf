//! Meta-features, the tree, and the scenario that follows its rules.

use bohta::{
    data::MetaFeatures,
    study::leaders::{Example, Lesson},
};

use crate::{Lab, assert_says};

#[test]
fn iris_has_the_meta_features_of_the_thesis() {
    // The thesis has UCI's copy, which differs from Fisher's paper in two rows.
    let iris = include_str!("../../datasets/iris.csv")
        .replace("4.9,3.1,1.5,0.2", "4.9,3.1,1.5,0.1")
        .replace("4.9,3.6,1.4,0.1", "4.9,3.1,1.5,0.1");
    let lab = Lab::new("");
    lab.write("uci.csv", &iris);
    let found = lab.json("inspect uci.csv");
    let published = [150.0, 4.0, 3.0, 4.0, 0.0, 0.75, 0.08, -1.402, -0.751, 0.291, -0.274, 0.067, 0.334, 1.585];
    for (name, published) in MetaFeatures::NAMES.into_iter().zip(published) {
        let own = found["meta_features"][name].as_f64().unwrap();
        assert!((own - published).abs() < 5e-4, "{name} is {own}");
    }
    assert_eq!(found["thesis_leader"], "nsga2");

    let text = lab.run("inspect penguins --ignore year");
    ["category, most often \"biscoe\"", "left out", "target, 3 classes"]
        .iter()
        .for_each(|part| assert_says(&text, part));
}

fn examples(leader: impl Fn(u32, u32) -> &'static str) -> Vec<Example> {
    let example = |place: u32| {
        let rows = 100 * (place + 1);
        let outputs = 2 + place % 2;
        let features = MetaFeatures([("rows".into(), rows.into()), ("outputs".into(), outputs.into())].into());
        let superiority = vec![("other".into(), 0.1), (leader(rows, outputs).into(), 0.9)];
        Example { dataset: place.to_string(), file_hash: place.into(), features, superiority }
    };
    (0..40).map(example).collect()
}

fn rules(lesson: &Lesson) -> Vec<String> {
    lesson.rules.iter().map(ToString::to_string).collect()
}

#[test]
fn the_tree_finds_a_planted_rule_and_ignores_an_outlier() {
    let planted = |rows, outputs| match (rows, outputs) {
        (2100.., _) => "omopso",
        (_, 2) => "nsde",
        _ => "nsga2",
    };
    let lesson = Lesson::new(&examples(planted), &[]).unwrap();
    assert_eq!(
        rules(&lesson),
        ["rows <= 2000 and outputs <= 2 -> nsde", "rows <= 2000 and outputs > 2 -> nsga2", "rows > 2000 -> omopso"]
    );
    assert!(lesson.guesses.iter().filter(|guess| guess.tree == guess.leader).count() >= 38);
    assert_eq!(lesson.guesses.iter().filter(|guess| guess.commonest == guess.leader).count(), 20);

    let outlier = examples(|rows, _| if rows == 100 { "nsde" } else { "nsga2" });
    assert_eq!(rules(&Lesson::new(&outlier, &[]).unwrap()), ["always -> nsga2"]);
}

#[test]
fn a_guess_never_learns_from_its_own_file() {
    let mut examples = examples(|rows, _| if rows > 3000 { "nsde" } else { "nsga2" });
    examples[30..].iter_mut().for_each(|example| example.file_hash = 99);
    let lesson = Lesson::new(&examples, &[]).unwrap();
    assert_eq!(rules(&lesson).len(), 2);
    assert!(lesson.guesses[30..].iter().all(|guess| guess.tree == "nsga2"));

    let held_out = Lesson::new(&examples, &(30..40).map(|place| place.to_string()).collect::<Vec<_>>()).unwrap();
    assert_eq!((rules(&held_out), held_out.guesses.len()), (vec!["always -> nsga2".into()], 10));
}

#[test]
fn the_predicted_leader_gets_the_higher_floor() {
    let lab = Lab::new(
        "seeds = 2\ntables = ['iris', 'wine', 'penguins']\nmethods = ['adam', 'bohta']\nbudget.generations = 20",
    );
    let digest = |flags: &str| lab.json(&format!("train iris --generations 20 --scenario {flags}"))["digest"].clone();
    lab.write(
        "own.toml",
        "[leader]\nfloor = 0.5\nrules = ['rows > 150 -> nsga2', 'entropy > 1.5 and inputs <= 4 -> nsde']",
    );
    assert_eq!(digest("own.toml"), digest("bohta --set portfolio.floor={nsga2=0.15,nsde=0.5,omopso=0.15}"));
    assert_ne!(digest("own.toml"), digest("bohta"));
    assert_eq!(lab.json("inspect wine --scenario own.toml")["predicted_leader"], "nsga2");
    for (rule, message) in
        [("size > 1 -> nsde", "not one of the meta-features"), ("always -> pso", "not in portfolio.members")]
    {
        lab.write("bad.toml", &format!("leader.rules = ['{rule}']"));
        assert_says(&lab.refusal("train iris --scenario bad.toml", 2), message);
    }

    lab.run("study plan.toml --out s");
    let lesson = lab.json("leaders s --out learnt.toml");
    let shares =
        lesson["guesses"][0]["superiority"].as_array().unwrap().iter().map(|member| member[1].as_f64().unwrap());
    assert!((shares.sum::<f64>() - 1.0).abs() < 1e-6);
    let predicted = lab.json("inspect iris --scenario learnt.toml")["predicted_leader"].clone();
    assert_eq!(lesson["rules"][0], format!("always -> {}", predicted.as_str().unwrap()));
    assert_says(&lab.refusal("leaders s --out plan.toml", 2), "did not write it");
    assert_says(&lab.refusal("leaders s --method adam", 2), "in which sub-algorithms compete");
}
