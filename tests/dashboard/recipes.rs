//! A search of recipes, which is shown from what it recorded and never trained again.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bohta::{Choice, engine::Seen, search::recipes::Recipe};

use super::*;

#[test]
fn a_report_trains_nothing_and_judges_on_test_rows() {
    let run = trained(plan(&table("penguins"), "auto", &["journal.snapshot_every=1h"], 3));
    let jobs = Arc::new(AtomicUsize::new(0));
    let counted = jobs.clone();
    let options = Options { tap: Some(Arc::new(move |_: Seen<'_>| _ = counted.fetch_add(1, Relaxed))), ..threads(1) };
    let viewer = Viewer::open(run.path(), options.clone()).unwrap();
    let answers = recorded(&viewer.report(41, |_, _| {}).unwrap().0);
    assert!(viewer.front(2, Duration::MAX).unwrap_err().to_string().contains("has no snapshot"));
    let replay = Replay::open(run.path(), None, &options).unwrap();
    for generation in 0..=3 {
        assert_eq!(answers[&format!("frame/{generation}")]["population"], recomputed(&replay, generation));
        for member in replay.population(generation).unwrap().members() {
            let profile = &answers[&format!("member/{}/{}", member.id.generation, member.id)];
            assert_eq!(profile["recipe"], as_sent(&Recipe::of(&member.genome)));
        }
    }
    assert_eq!(jobs.load(Relaxed), 0);

    let summary = replay.summary(3).unwrap();
    let server = serve(run.path());
    for (place, member) in summary.front.iter().enumerate() {
        let held_out = &answers[&format!("member/3/{place}")]["portrait"]["held_out"];
        assert_eq!(held_out["rows"], "test");
        assert_eq!(held_out["score"], as_sent(&member.scores.test_score));
        let counts: Vec<Vec<f64>> = serde_json::from_value(held_out["fit"]["counts"].clone()).unwrap();
        let accuracy = (0..3).map(|class| counts[class][class]).sum::<f64>() / summary.test_rows as f64;
        assert!((accuracy - member.scores.test_in(bohta::Metric::Accuracy).unwrap()).abs() < 1e-9);
        assert_eq!(listed(&server.url(), &format!("3/{place}")), member.parameters);
    }
    let explained = as_sent(&bohta::explain(run.path(), Choice::Chosen).unwrap());
    assert_eq!(answers["explanation/3"]["importance"], explained["importance"]);
    let first = &answers["saved/2"];
    assert_eq!(first["generation"], 0);
    assert_eq!(data(&server.url(), "member/0/0")["portrait"]["parameters"], first["members"][0]["parameters"]);
}

#[test]
fn without_test_rows_nothing_is_drawn_of_rows_that_were_trained_on() {
    let folder = tempdir().unwrap();
    let train = "train iris --test-fraction 0 --set recipes.work=0.01 --set recipes.folds=3 --generations 0 --out run";
    printed(folder.path(), &words(train));
    let server = serve(&folder.path().join("run"));
    assert_eq!(data(&server.url(), "member/0/0")["portrait"]["held_out"], Value::Null);
    assert_eq!(data(&server.url(), "explanation/0"), Value::Null);
}

#[test]
fn the_shares_of_the_ensemble_and_of_its_gains_add_up() {
    let run = trained(plan(&table("concrete"), "auto", &[], 4));
    let replay = Replay::open(run.path(), None, &threads(1)).unwrap();
    let dynamics = replay.dynamics(4).unwrap();
    let recipes = replay.summary(4).unwrap().recipes;
    for (name, tally) in dynamics.sub_algorithms.iter().zip(&dynamics.whole.tallies) {
        let own = recipes.iter().filter(|recipe| recipe.id.contains(&format!("/{name}/")));
        assert!((own.map(|recipe| recipe.weight).sum::<f32>() - tally.weight).abs() < 1e-6, "{name}");
    }
    let mut losses = Vec::new();
    let keep = |step: &bohta::search::Step| -> bohta::Result<()> {
        losses.extend(step.validation_loss);
        Ok(())
    };
    replay.history(keep).unwrap();
    let falls: f32 = losses.windows(2).map(|pair| (pair[0] - pair[1]).max(0.0)).sum();
    let gains = dynamics.whole.total(|tally| tally.gain);
    assert!(gains > 0.0 && gains <= f64::from(falls) * 1.0001, "{gains} of {falls}");

    let genes = printed_json(run.path(), &words("replay . --genes"));
    assert_eq!(genes["generations"], json!([0, 1, 2, 3, 4]));
    assert_eq!(genes["genes"].as_array().unwrap().len(), Recipe::NAMES.len());
    let rate = genes["genes"].as_array().unwrap().iter().find(|gene| gene["name"] == "rate").unwrap();
    let population = replay.population(4).unwrap();
    let highest = population.members().iter().map(|member| Recipe::of(&member.genome).rate).fold(0.0, f64::max);
    assert_eq!(rate["path"][4][2], highest);
}
