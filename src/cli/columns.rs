//! The report of how each column of a table was read.

use serde::Serialize;

use super::{
    output::{figure, row},
    sections::Section,
};
use crate::data::{Encoding, Feature, Kind, Measure, Table, Target};

#[derive(Serialize)]
pub struct Column<'a> {
    name: &'a str,
    read_as: String,
    details: String,
    gaps: usize,
    inputs: usize,
}

pub fn report<'a>(table: &'a Table, encoding: &Encoding) -> Vec<Column<'a>> {
    // Features are in the table's order.
    let mut features = encoding.features.iter().peekable();
    let columns = table.column_names().enumerate().map(|(place, name)| {
        let feature = features.next_if(|feature| feature.column == name);
        let ((read_as, details), are_amounts) = match (feature, &encoding.target) {
            (Some(feature), _) => (describe(feature), !matches!(feature.kind, Kind::Category { .. })),
            (None, target) if target.column() != name => (("left out".into(), String::new()), false),
            (None, Target::Classes { labels, .. }) => {
                ((format!("target, {} classes", labels.len()), some_of(labels.iter())), false)
            }
            (None, Target::Number { .. }) => (("target, a number".into(), String::new()), true),
        };
        let inputs = feature.map_or(0, |feature| feature.inputs.len());
        let coded = feature.map_or(0, |feature| table.count_of(place, &feature.gap_codes));
        Column { name, read_as, details, gaps: table.gaps(place, are_amounts) + coded, inputs }
    });
    columns.collect()
}

pub fn section(columns: &[Column]) -> Section {
    let count = |count: usize| if count > 0 { count.to_string() } else { String::new() };
    let rows = columns.iter().map(|one| row![one.name, one.read_as, one.details, count(one.gaps), count(one.inputs)]);
    Section::new("Columns", 3, &["Name", "Read as", "Details", "Gaps", "Inputs"], rows)
}

fn describe(feature: &Feature) -> (String, String) {
    let extras = feature.inputs.iter().filter_map(|input| match input.measure {
        Measure::Value => input.bend.map(|_| "long tail bent"),
        Measure::Month => Some("month"),
        Measure::Weekday => Some("weekday"),
        Measure::Hour => Some("hour"),
        Measure::Gap => Some("gaps marked"),
        Measure::Other => Some("rare ones pooled"),
        Measure::Code(_) => Some("looked up by its code"),
        Measure::Is(_) => None,
    });
    let (kind, first) = match &feature.kind {
        Kind::Number { unit, fill } => {
            let kind = unit.as_ref().map_or("number".into(), |unit| format!("number, in {unit}"));
            (kind, format!("median {}", figure(*fill)))
        }
        Kind::Date { fill } => {
            let median = chrono::NaiveDate::from_epoch_days(fill.floor() as i32).unwrap_or_default();
            ("date".into(), format!("median {median}"))
        }
        Kind::Category { baseline } => {
            let others = feature.inputs.iter().flat_map(|input| input.measure.categories());
            (format!("category, most often {baseline:?}"), some_of([baseline].into_iter().chain(others)))
        }
    };
    let first = feature.gap_codes.iter().fold(first, |text, code| format!("{text}; {code} is a gap"));
    (kind, extras.fold(first, |text, extra| text + "; " + extra))
}

fn some_of<'a>(mut texts: impl Iterator<Item = &'a String>) -> String {
    let first: Vec<String> = texts.by_ref().take(5).map(|text| text.chars().take(24).collect()).collect();
    match texts.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
