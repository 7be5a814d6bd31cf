//! Decides what a column holds.

use std::collections::{BTreeMap, BTreeSet};

use crate::data::parse::{
    cell, date,
    notation::Value,
    source::{Quantity, Source},
};

/// The most distinct values that still look like a set of categories.
pub const FEW_VALUES: usize = 20;

const IDENTIFIER_WORDS: [&str; 9] = ["id", "index", "idx", "key", "no", "nr", "number", "row", "unnamed"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<'a> {
    /// Numbers or dates. Any other cell among them is a mistake.
    Amounts(Quantity<'a>),
    /// Categories, of which a good many look like numbers.
    Mixed,
    Words,
}

pub fn content<'a>(source: &Source<'a>, rows: &[usize]) -> Content<'a> {
    let quantity_in = |row| match source.value(row) {
        Value::Gap => None,
        Value::Number(_, unit) => Some(Some(Quantity::Number(unit))),
        Value::UnsettledNumber => Some(Some(Quantity::Number(None))),
        Value::Date(_) | Value::UnsettledDate => Some(Some(Quantity::Date)),
        Value::Word => Some(None),
    };
    let mut counts = BTreeMap::new();
    let parsed: Vec<usize> = rows.iter().copied().filter(|&row| !source.is_plain(row)).collect();
    counts.extend((parsed.len() < rows.len()).then_some((Some(Quantity::Number(None)), rows.len() - parsed.len())));
    for quantity in parsed.into_iter().filter_map(quantity_in) {
        *counts.entry(quantity).or_insert(0) += 1;
    }
    let present: usize = counts.values().sum();
    let quantities = counts.iter().rev().filter_map(|(quantity, &count)| Some(((*quantity)?, count)));
    let Some((usual, fitting)) = quantities.max_by_key(|&(_, count)| count) else { return Content::Words };
    if fitting == present {
        return Content::Amounts(usual);
    }

    let mut amounts = BTreeSet::new();
    let mut others = BTreeMap::new();
    for &row in rows {
        match quantity_in(row) {
            Some(quantity) if quantity != Some(usual) => *others.entry(source.cell(row)).or_insert(0) += 1,
            Some(_) if amounts.len() <= FEW_VALUES => _ = amounts.insert(source.cell(row)),
            _ => {}
        }
    }
    let odd = present - fitting;
    let commonest_odd: usize = others.values().copied().max().unwrap_or(0);
    // "2, 3, 4, 5more": few numbers, and words too frequent to be slips.
    let is_scale = amounts.len() <= FEW_VALUES
        && (odd * 4 >= present || commonest_odd >= 5 || commonest_odd >= 2 && odd * 20 >= present);
    // Ticket or part numbers, of which only some have letters.
    let is_code = others.len() > FEW_VALUES && odd * 10 >= present;
    match is_scale || is_code {
        false => Content::Amounts(usual),
        true if fitting * 2 > present => Content::Mixed,
        true => Content::Words,
    }
}

/// Whether `values`, in the table's order, only tell rows apart.
pub fn is_identifier(source: &Source, values: &[f64]) -> bool {
    if values.len() < FEW_VALUES || values.iter().any(|value| value.fract() != 0.0) {
        return false;
    }
    let counts_rows = values.is_sorted_by(|a, b| a < b)
        && values.iter().all(|value| (0.0..=source.table.rows() as f64).contains(value));
    let all_differ = || values.iter().map(|value| value.to_bits()).collect::<BTreeSet<_>>().len() == values.len();
    counts_rows || is_named_as_identifier(source.name()) && all_differ()
}

/// Whether a column of numbers is likely to be dates that lost their format.
pub fn may_be_dates(source: &Source, values: &[f64]) -> bool {
    let name = source.name().to_lowercase();
    ["date", "day", "time"].iter().any(|word| name.contains(word))
        && values.iter().all(|&value| value.is_nan() || date::from_number(value).is_some())
}

fn is_named_as_identifier(name: &str) -> bool {
    let key = cell::category_key(name, false);
    let last_word = key.rsplit(|letter: char| !letter.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or("");
    let in_camel_case = ["Id", "ID", "Number"].iter().filter_map(|ending| name.strip_suffix(ending));
    // A "price index" or a "Reynolds number" is a measurement, but then its values are seldom whole and all different.
    IDENTIFIER_WORDS.contains(&last_word) || in_camel_case.into_iter().any(|stem| stem.ends_with(char::is_lowercase))
}
