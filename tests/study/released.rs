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
