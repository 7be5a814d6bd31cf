//! Trains on columns held in memory and predicts new rows, without touching the disk.

use bohta::{Choice, Column, Options, Plan, Predictions, Table};

/// The height of a ball thrown at 20 m/s, on the Earth or on Mars.
fn throws() -> bohta::Result<Table> {
    let times: Vec<f64> = (0..400).map(|row| f64::from(row) / 100.0).collect();
    let planets = || [("Earth", 9.81), ("Mars", 3.72)].into_iter().cycle().take(times.len());
    let heights = times.iter().zip(planets()).map(|(time, (_, gravity))| 20.0 * time - gravity * time * time / 2.0);
    let columns = vec![
        ("time".into(), Column::Numbers(times.clone())),
        ("planet".into(), Column::Text(planets().map(|(name, _)| name.into()).collect())),
        ("height".into(), Column::Numbers(heights.collect())),
    ];
    Table::from_columns("throws", columns)
}

fn heights_after_two_seconds() -> bohta::Result<Vec<f64>> {
    let table = throws()?;
    let plan = Plan { seed: 7, ..Plan::named(&table, "adam", &["network.hidden=[16]", "stop.patience=30"])? };
    let outcome = bohta::train(&plan, &Options::default())?;
    for member in &outcome.summary.front {
        println!("{} parameters, test R² {:.3?}", member.parameters, member.scores.test_score);
    }

    let columns = vec![
        ("time".into(), Column::Numbers(vec![2.0, 2.0])),
        ("planet".into(), Column::Text(vec!["Earth".into(), "Mars".into()])),
    ];
    match outcome.model.predict(&Table::from_columns("new", columns)?, Choice::Chosen)? {
        (Predictions::Numbers(heights), _notices) => Ok(heights),
        _ => unreachable!("the target is a number"),
    }
}

fn main() -> bohta::Result<()> {
    println!("after 2 s, on the Earth and on Mars: {:.1?} m", heights_after_two_seconds()?);
    Ok(())
}

#[test]
fn predictions_are_in_metres() {
    let heights = heights_after_two_seconds().unwrap();
    assert!((heights[0] - 20.38).abs() < 1.0 && (heights[1] - 32.56).abs() < 1.0, "{heights:?}");
}
