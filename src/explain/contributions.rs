//! Why a row got its answer: each column's Shapley value, against a typical row.
//!
//! The typical row is turned into the given one column by column, and each column is credited with the change that it
//! makes. The credits of any order sum to the whole change. An order and its reverse together are exact for a member in
//! which columns interact at most in pairs, and further orders refine the shares of larger interactions.

use rand::seq::SliceRandom;
use serde::Serialize;

use super::probe::{Probe, Sample};
use crate::{
    Error, Result,
    data::{Encoder, Feature, Table, listed, quoted},
    random::stream,
};

/// The work that one row may take, in weights, if it is to get more than one order and its reverse.
const WORK_PER_ROW: usize = 1 << 20;
const MOST_ORDERS: usize = 16;
const ROWS_TOGETHER: usize = 448;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contributions {
    /// Those that the member reads.
    pub columns: Vec<String>,
    /// The typical row: each column's median or commonest category in training.
    pub typical: Vec<String>,
    /// One for each row of the table, but for any totals at its end.
    pub rows: Vec<RowContributions>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RowContributions {
    /// The class whose probability the answer is. A regression has none.
    pub class: Option<String>,
    pub answer: f64,
    /// The answer for the typical row.
    pub base: f64,
    /// One for each column. With the base they sum to the answer.
    pub contributions: Vec<f64>,
}

pub(super) fn of_table(
    probe: &mut Probe,
    table: &Table,
    most: usize,
    class: Option<&str>,
) -> Result<(Contributions, Vec<String>)> {
    let class = class.map(|label| place_of_class(probe, label)).transpose()?;
    let features = probe.encoding.features.clone();
    let typical: Vec<_> = features.iter().flat_map(Feature::typical_inputs).collect();
    let orders = orders(features.len(), (WORK_PER_ROW / (2 * probe.work_per_row())).clamp(1, MOST_ORDERS));
    let mut encoder = Encoder::new(probe.encoding.clone());
    encoder.allows_unseen = true;
    let mut examples = table.examples();
    examples.truncate(most);
    let encoded = encoder.encode_rows(table, &examples)?;
    let places: Vec<_> = (0..typical.len()).collect();
    let mut rows = Vec::new();
    for chunk in (0..examples.len()).collect::<Vec<_>>().chunks(ROWS_TOGETHER) {
        rows.extend(of_sample(probe, &Sample::new(&encoded, chunk, &places), &typical, &orders, class)?);
    }
    let contributions = Contributions {
        columns: features.iter().map(|feature| feature.column.clone()).collect(),
        typical: features.iter().map(Feature::typical_value).collect(),
        rows,
    };
    Ok((contributions, [table.notices(), &encoder.notices()].concat()))
}

fn place_of_class(probe: &Probe, label: &str) -> Result<usize> {
    let labels = probe.encoding.target.labels();
    labels.iter().position(|known| known == label).ok_or_else(|| match labels {
        [] => Error::input("the model predicts a number, not a class", "Name no class."),
        _ => Error::input(
            format!("the model has no class {}", quoted(label)),
            format!("Name one of {}.", listed(labels.iter().map(String::as_str))),
        ),
    })
}

/// About `count` orders of the columns, each with its reverse. They are the same for every row.
fn orders(columns: usize, count: usize) -> Vec<Vec<usize>> {
    // A whole turn of an order puts each column in each position once.
    let count = if count > columns { count - count % columns } else { count };
    let mut order: Vec<_> = (0..columns).collect();
    let mut orders = Vec::new();
    for place in 0..count {
        match place % columns == 0 || count < columns {
            true => order.shuffle(&mut stream(0, 0, place as u64, "contributions")),
            false => order.rotate_left(1),
        }
        orders.extend([order.clone(), order.iter().copied().rev().collect()]);
    }
    orders
}

fn of_sample(
    probe: &mut Probe,
    sample: &Sample,
    typical: &[f32],
    orders: &[Vec<usize>],
    class: Option<usize>,
) -> Result<Vec<RowContributions>> {
    let outputs = probe.encoding.outputs();
    let own = probe.answers(sample)?;
    let bases = probe.answers(&Sample::repeating(typical, 1))?.values;
    let output_of = |row: usize| class.unwrap_or(own.classes.get(row).map_or(0, |&predicted| predicted as usize));
    let start = |row: usize| RowContributions {
        class: probe.encoding.target.labels().get(output_of(row)).cloned(),
        answer: own.values[row * outputs + output_of(row)],
        base: bases[output_of(row)],
        contributions: vec![0.0; probe.columns.len()],
    };
    let mut rows: Vec<_> = (0..sample.rows).map(start).collect();

    for order in orders {
        let mut altered = Sample::repeating(typical, sample.rows);
        let mut answers_before: Vec<_> = rows.iter().map(|row| row.base).collect();
        for &column in order {
            altered.copy_column(&probe.columns[column], sample);
            let answers = probe.answers(&altered)?.values;
            for (place, (row, before)) in rows.iter_mut().zip(&mut answers_before).enumerate() {
                let after = answers[place * outputs + output_of(place)];
                row.contributions[column] += (after - *before) / orders.len() as f64;
                *before = after;
            }
        }
    }
    Ok(rows)
}
