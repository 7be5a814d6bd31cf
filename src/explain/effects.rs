//! Partial dependence: the mean answer over many rows, as one column is set to each of some values in all of them.

use std::{collections::BTreeMap, ops::Range};

use serde::Serialize;

use super::probe::{Probe, Sample};
use crate::{
    Result,
    data::{Feature, Input, Kind, Measure, Rows, evenly, power_of_ten_within, rounded},
};

/// A column of numbers or categories is set to at most this many values, and perhaps to a gap.
const MOST_VALUES: usize = 25;
/// The values are drawn from this many rows.
const SURVEYED_ROWS: usize = 8192;
/// The rows that the answer is averaged over.
const MOST_AVERAGED: usize = 512;
const LEAST_AVERAGED: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    pub column: String,
    pub aspect: Aspect,
    /// Numbers and dates rise, categories run from the commonest down, and any gap comes last.
    pub values: Vec<Value>,
    /// The mean answer at each of them under the target's name, or the mean probability under each class's label.
    pub answers: BTreeMap<String, Vec<f64>>,
}

/// What is varied. A date has up to four aspects, and each is varied alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Aspect {
    Number,
    Category,
    /// The trend over time.
    Date,
    /// From 1 for January.
    Month,
    /// From 0 for Monday.
    Weekday,
    Hour,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Number(f64),
    /// A category or a date.
    Text(String),
    Gap,
}

/// One value of a column, and what it sets each of some inputs to.
struct Setting {
    value: Value,
    inputs: Vec<(usize, f32)>,
}

/// The effect of each column of the `probe`, whose inputs lie at `places` among those of `rows`.
pub(super) fn trace(probe: &mut Probe, rows: &Rows, places: &[usize]) -> Result<Vec<Effect>> {
    let count = (probe.affordable_rows() / MOST_VALUES).clamp(LEAST_AVERAGED, MOST_AVERAGED);
    let sample = Sample::new(&rows.features, &evenly(rows.len(), count).collect::<Vec<_>>(), places);
    let surveyed: Vec<_> = evenly(rows.len(), SURVEYED_ROWS).collect();
    let read = probe.ensemble.read_inputs();
    let target = probe.encoding.target.clone();
    let names = if target.labels().is_empty() { &[target.column().to_owned()] } else { target.labels() };

    let mut altered = sample.clone();
    let mut effects = Vec::new();
    for (feature, column) in probe.encoding.features.clone().iter().zip(probe.columns.clone()) {
        let cells_of = |&row: &usize| places[column.clone()].iter().map(|&place| rows.features[(place, row)]).collect();
        let cells: Vec<Vec<f32>> = surveyed.iter().map(cells_of).collect();
        for (aspect, settings) in settings(feature, &column, &cells, &read) {
            let mut means = vec![Vec::new(); names.len()];
            for setting in &settings {
                setting.inputs.iter().for_each(|&(input, value)| altered.input_mut(input).fill(value));
                let answers = probe.answers(&altered)?.values;
                for (output, means) in means.iter_mut().enumerate() {
                    means.push(answers[output..].iter().step_by(names.len()).sum::<f64>() / sample.rows as f64);
                }
                altered.copy_column(&column, &sample);
            }
            effects.push(Effect {
                column: feature.column.clone(),
                aspect,
                values: settings.into_iter().map(|setting| setting.value).collect(),
                answers: names.iter().cloned().zip(means).collect(),
            });
        }
    }
    Ok(effects)
}

/// The values to try for each aspect of `feature` that is `read`. `cells` has its inputs in each of some rows.
fn settings(feature: &Feature, column: &Range<usize>, cells: &[Vec<f32>], read: &[u32]) -> Vec<(Aspect, Vec<Setting>)> {
    let of_cell =
        |value: Value, cell: &[f32]| Setting { value, inputs: column.clone().zip(cell.iter().copied()).collect() };
    let (gaps, filled): (Vec<_>, Vec<_>) = cells.iter().partition(|cell| feature.is_gap(cell));
    let mut aspects = Vec::new();
    if let Kind::Category { .. } = feature.kind {
        let name = |cell: &[f32]| Value::Text(feature.category(cell).unwrap_or("(a rare one)").into());
        aspects.push((Aspect::Category, commonest(&filled).map(|cell| of_cell(name(cell), cell)).collect()));
    }
    let inputs = || column.clone().zip(&feature.inputs);
    let no_gap =
        inputs().find(|(_, input)| input.measure == Measure::Gap).map(|(place, input)| (place, input.scaled(0.0)));
    for (place, input) in inputs() {
        let aspect = match (&input.measure, &feature.kind) {
            (Measure::Value, Kind::Number { .. }) => Aspect::Number,
            _ if read.binary_search(&(place as u32)).is_err() => continue,
            (Measure::Value, _) => Aspect::Date,
            (Measure::Month, _) => Aspect::Month,
            (Measure::Weekday, _) => Aspect::Weekday,
            (Measure::Hour, _) => Aspect::Hour,
            _ => continue,
        };
        let setting = |number: f64| Setting {
            value: if aspect == Aspect::Date { Value::Text(feature.written(number)) } else { Value::Number(number) },
            inputs: [(place, input.scaled(number))].into_iter().chain(no_gap).collect(),
        };
        let numbers = grid(input, filled.iter().map(|cell| cell[place - column.start]).collect());
        aspects.push((aspect, numbers.into_iter().map(setting).collect::<Vec<_>>()));
    }
    if let (Some((_, settings)), Some(gap)) = (aspects.first_mut(), gaps.first()) {
        settings.push(of_cell(Value::Gap, gap));
    }
    aspects
}

/// The distinct `cells`, from the commonest down.
fn commonest<'a>(cells: &[&'a Vec<f32>]) -> impl Iterator<Item = &'a [f32]> {
    let mut sorted = cells.to_vec();
    sorted.sort_by(|a, b| a.partial_cmp(b).expect("inputs are finite"));
    let mut distinct: Vec<_> = sorted.chunk_by(|a, b| a == b).map(|alike| (alike.len(), &alike[0][..])).collect();
    distinct.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    distinct.into_iter().take(MOST_VALUES).map(|(_, cell)| cell)
}

/// All of a few distinct values. Of many, round numbers at even steps of the input, without its outer hundredths.
fn grid(input: &Input, mut scaled: Vec<f32>) -> Vec<f64> {
    scaled.sort_by(f32::total_cmp);
    let mut distinct = scaled.clone();
    distinct.dedup();
    if distinct.len() <= MOST_VALUES {
        return distinct.into_iter().map(|value| input.unscaled(value)).collect();
    }
    let tail = scaled.len() / 100;
    let bulk = &scaled[tail..scaled.len() - tail];
    let bulk = if bulk[0] < bulk[bulk.len() - 1] { bulk } else { &scaled };
    let step = (bulk[bulk.len() - 1] - bulk[0]) / (MOST_VALUES - 1) as f32;
    let number = |place: usize| input.unscaled(bulk[0] + step * place as f32);
    let round = |place: usize| {
        let unit = power_of_ten_within(((number(place + 1) - number(place)) / 4.0).max(f64::MIN_POSITIVE));
        Some(rounded((number(place) / unit).round() * unit, 14) + 0.0).filter(|round| round.is_finite())
    };
    let mut numbers: Vec<_> = (0..MOST_VALUES).map(|place| round(place).unwrap_or(number(place))).collect();
    numbers.dedup();
    numbers
}
