//! A study that release 0.1.0 made opens, compares, and grows.

use std::fs;

use crate::{Lab, Row, assert_says, common};

fn copy_of_released() -> Lab {
    let lab = Lab::new(&fs::read_to_string(common::released("plan.toml")).unwrap());
    fs::create_dir_all(lab.path().join("study/records")).unwrap();
    let records = fs::read_dir(common::released("study/records")).unwrap().next().unwrap().unwrap().file_name();
    let records = format!("study/records/{}", records.display());
    for file in ["orders.csv", "study/study.json", "study/results.csv", &records] {
        fs::copy(common::released(file), lab.path().join(file)).unwrap();
    }
    lab
}

fn mean_score(rows: &[Row], table: &str, method: &str) -> f64 {
    let own = rows.iter().filter(|row| row["dataset"] == table && row["method"] == method);
    own.map(|row| row["score"].parse::<f64>().unwrap()).sum::<f64>() / 2.0
}

#[test]
fn a_released_study_is_compared_and_reported_with_all_its_methods() {
    let lab = copy_of_released();
    let rows = lab.results("study");
    let comparison = lab.json("compare study");
    for table in ["orders", "concrete"] {
        let standings = comparison["datasets"][table]["standings"].as_array().unwrap();
        assert_eq!(standings.len(), 16);
        for standing in standings {
            let then = mean_score(&rows, table, standing["method"].as_str().unwrap());
            assert!((standing["mean"].as_f64().unwrap() - then).abs() < 1e-12, "{standing}");
        }
    }
    lab.run("report study --out page.html");
    assert_says(&lab.read("page.html"), "bohta-enhanced");
}

#[test]
fn more_seeds_keep_the_released_runs_of_every_published_method() {
    let lab = copy_of_released();
    let then: Vec<_> = lab.results("study").into_iter().filter(|row| row["method"] != "auto").collect();
    lab.write("plan.toml", &lab.read("plan.toml").replace("\"auto\", ", ""));
    assert_says(&lab.run("study plan.toml --out study --seeds 3"), "Runs: 90, of which 30 to do");
    let mut now = lab.results("study");
    assert!(now.iter().all(|row| row["status"] == "done"));
    now.retain(|row| row["seed"] != "2");
    assert_eq!(now.len(), then.len());
    for (now, then) in now.iter().zip(&then) {
        assert!(then.iter().all(|(column, cell)| now[column] == *cell), "{now:?} was {then:?}");
    }
    for row in then.iter().filter(|row| row["seed"] == "0") {
        assert_says(&lab.run(&format!("study plan.toml --out study --again {}", row["run"])), "It equals the study's");
    }
}

#[test]
fn released_runs_of_a_method_that_has_changed_are_set_aside_with_a_notice() {
    let lab = copy_of_released();
    let then = lab.results("study");
    assert_says(&lab.run("study plan.toml --out study --dry-run"), "Runs: 64, of which 4 to do");
    let quick = "{ scenario = 'auto', budget.generations = 0, set.recipes = { work = 0.01, folds = 2 } }";
    lab.write("plan.toml", &lab.read("plan.toml").replace("\"auto\"", quick));
    let notices = lab.refusal("study plan.toml --out study", 0);
    assert_says(&notices, "{\"auto\"} have changed");
    let is_auto = |row: &&Row| row["method"] == "auto";
    let now = lab.results("study");
    assert!(now.iter().filter(is_auto).all(|row| then.iter().all(|old| old["run"] != row["run"])));

    let kept = notices.split_once("The earlier results are kept in ").unwrap().1.lines().next().unwrap();
    let comparison = lab.json(&format!("compare {}", kept.trim_end_matches('.')));
    let standings = comparison["datasets"]["orders"]["standings"].as_array().unwrap();
    let auto = standings.iter().find(|standing| standing["method"] == "auto").unwrap();
    assert!((auto["mean"].as_f64().unwrap() - mean_score(&then, "orders", "auto")).abs() < 1e-12);
}
