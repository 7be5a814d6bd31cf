//! Whether a column's cells are amounts or words.

use std::collections::{BTreeMap, BTreeSet};

use crate::data::parse::{
    category, duration,
    notation::Value,
    source::{Quantity, Source},
};

/// The most distinct values that still look like a set of categories.
pub const FEW_VALUES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<'a> {
    /// Numbers or dates. Any other cell among them is a mistake.
    Amounts(Quantity<'a>),
    /// Categories, of which a good many look like numbers.
    Mixed,
    Words,
}

/// What a column of cells such as 12:30 is taken for, if all of them could be times of day.
#[derive(Clone, Copy, PartialEq)]
pub enum Clocks {
    Times,
    Durations,
}

/// What the cells in `rows` measure, unless they are words.
pub fn amounts_in<'a>(source: &Source<'a>, rows: &[usize]) -> Option<Quantity<'a>> {
    if let Content::Amounts(quantity) = content(source, rows, Clocks::Times) { Some(quantity) } else { None }
}

pub fn content<'a>(source: &Source<'a>, rows: &[usize], clocks: Clocks) -> Content<'a> {
    let parsed: Vec<usize> = rows.iter().copied().filter(|&row| !source.is_plain(row)).collect();
    // Beside 38:41, both 12:30 and "45 min" are durations too.
    let is_duration = |row| source.cells.text(row).and_then(duration::parse).is_some();
    let has_durations = parsed.iter().any(|&row| is_duration(row) && source.value(row) == Value::Duration);
    let seconds = Quantity::Number(Some(duration::SECONDS));
    let quantity_in = |row| match source.value(row) {
        Value::Gap => None,
        Value::Duration => Some(Some(seconds)),
        Value::Date(_) if clocks == Clocks::Durations && is_duration(row) => Some(Some(seconds)),
        _ if has_durations && is_duration(row) => Some(Some(seconds)),
        Value::Number(_, unit) => Some(Some(Quantity::Number(unit))),
        Value::UnsettledNumber => Some(Some(Quantity::Number(None))),
        Value::Date(_) | Value::UnsettledDate => Some(Some(Quantity::Date)),
        Value::Word => Some(None),
    };
    let mut counts = BTreeMap::new();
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
    if amounts.iter().chain(others.keys()).all(|cell| category::truth(cell).is_some()) {
        return Content::Words;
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
