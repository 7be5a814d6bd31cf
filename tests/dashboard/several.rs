//! Runs and their forks side by side.

use bohta::study::stats::{paired_t, welch_t};

use super::*;

#[test]
fn forks_are_grouped_by_their_settings_and_tested_over_their_seeds() {
    let folder = tempdir().unwrap();
    let folder = folder.path();
    let run = |command: &str| printed_json(folder, &words(command));
    let loss =
        |summary: Value| summary["front"][summary["best"].as_u64().unwrap() as usize]["validation_loss"].as_f64();
    let mut kept = vec![loss(run("train wine --scenario bohta --set population=12 --generations 12 --out a")).unwrap()];
    let mut changed = Vec::new();
    for seed in 0..3 {
        let fork = format!("fork a --at 4 --seed {seed} --out");
        kept.extend(loss(run(&format!("{fork} a{seed}"))).filter(|_| seed > 0));
        changed.extend(loss(run(&format!("{fork} b{seed} --set portfolio.members=[nsde]"))));
    }
    let comparison = run("compare a a0 a1 a2 b2 b1 b0");
    let keys: Vec<_> = comparison["settings"].as_array().unwrap().iter().map(|setting| &setting["key"]).collect();
    assert!(keys.contains(&&json!("portfolio.members")) && keys.contains(&&json!("seed")), "{keys:?}");
    assert!(!keys.contains(&&json!("population")));
    assert_eq!(comparison["runs"][2]["origin"], json!({ "parent": "a", "at": 4, "changes": ["seed=1"] }));
    assert_eq!(comparison["groups"][0]["runs"], json!(["a", "a1", "a2"]));
    assert_eq!(comparison["warnings"], json!(["a0 equals a bit for bit, and counts once."]));
    let p = |comparison: &Value| comparison["groups"][1]["validation_loss"]["p"].as_f64().unwrap();
    let differences: Vec<_> = changed.iter().zip(&kept).map(|(changed, kept)| changed - kept).collect();
    assert!((p(&comparison) - paired_t(&differences).unwrap().p).abs() < 1e-9);
    assert!((p(&run("compare a a1 b0 b1 b2")) - welch_t(&changed, &kept[..2]).unwrap().p).abs() < 1e-9);

    let text = printed(folder, &words("compare a b0"));
    assert!(["a at 4", "portfolio.members", "from luck"].iter().all(|part| text.contains(part)), "{text}");
    run("fork a --at 4 --generations 6 --out short");
    assert_eq!(run("compare a short")["runs"][1]["group"], 1, "a shorter run is no replicate");
    printed(folder, &words("report a b0 --out both.html"));
    let page = fs::read_to_string(folder.join("both.html")).unwrap();
    assert_eq!(recorded(&page)["runs"]["comparison"], run("compare a b0"));
}

#[test]
fn welchs_test_is_scipys() {
    let test = welch_t(&[1.0, 2.0, 4.0], &[3.0, 5.0, 6.0, 9.0, 12.0]).unwrap();
    assert!((test.statistic + 2.577_608_930).abs() < 1e-8 && (test.p - 0.043_474_598_75).abs() < 1e-8);
}

#[test]
fn continuation_under_a_budget_in_rows_saves_no_work() {
    let folder = tempdir().unwrap();
    let plan = "seeds = 1\ntables = ['iris']\nbudget.rows_scored = 200_000\nset.horizon.generations = 100\n\
                methods = [{ scenario = 'pso', grid.continuation.stages = [1, 4] }]";
    fs::write(folder.path().join("plan.toml"), plan).unwrap();
    printed(folder.path(), &words("study plan.toml --out study"));
    let saving = &printed_json(folder.path(), &words("compare study"))["continuation"][0];
    assert!(saving["per_evaluation"].as_f64().unwrap() > 0.1, "{saving}");
    assert!(saving["work"].as_f64().unwrap().abs() < 0.03, "{saving}");
}
