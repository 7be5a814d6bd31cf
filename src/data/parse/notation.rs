//! How a column spells numbers and dates, and what one cell holds under that spelling.

use std::{cmp::Ordering, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{cell, date, duration, number};
use crate::data::table::cells::{Cell, Cells};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

impl FromStr for DecimalMark {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("expected point or comma".into()),
        }
    }
}

impl FromStr for DateOrder {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "day-first" => Ok(Self::DayFirst),
            "month-first" => Ok(Self::MonthFirst),
            _ => Err("expected day-first or month-first".into()),
        }
    }
}

/// What is known of how numbers and dates are spelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notation {
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Gap,
    /// With its unit.
    Number(f64, Option<&'a str>),
    Date(f64),
    /// One that is no time of day, such as 38:41.
    Duration,
    /// Such as 1,234 while the decimal mark is unknown.
    UnsettledNumber,
    /// Such as 01/02/2024 while the order is unknown.
    UnsettledDate,
    Word,
}

impl Notation {
    /// What those cells show that can be read in only one way.
    pub(crate) fn shown_by(cells: &Cells, rows: &[usize]) -> Self {
        let marks = rows.iter().filter_map(|&row| match cells.get(row) {
            Cell::Decimal(decimal) => Some([true, !decimal.shows_point()]),
            Cell::Scientific { has_point, .. } => Some([true, !has_point]),
            Cell::Text(text) if text.contains(['.', ',']) => {
                Some(MARKS.map(|mark| number::parse(text, mark).is_some()))
            }
            _ => None,
        });
        let with_parts = cells
            .texts(rows.iter().copied())
            .filter(|cell| cell.bytes().skip(1).filter(|byte| matches!(byte, b'/' | b'.' | b'-' | b' ')).count() > 1);
        let orders = with_parts.map(|cell| ORDERS.map(|order| date::parse(cell, order).is_some()));
        Self { decimal: vote(MARKS, marks), date_order: vote(ORDERS, orders) }
    }

    /// What `notations` show, where none of them contradicts it.
    pub(crate) fn agreed(notations: &[Self]) -> Self {
        Self {
            decimal: unanimous(notations.iter().filter_map(|notation| notation.decimal)),
            date_order: unanimous(notations.iter().filter_map(|notation| notation.date_order)),
        }
    }

    pub(crate) fn or(self, fallback: Self) -> Self {
        Self { decimal: self.decimal.or(fallback.decimal), date_order: self.date_order.or(fallback.date_order) }
    }

    pub(crate) fn read(self, cell: &str) -> Value<'_> {
        let number = settle(self.decimal, MARKS, |mark| number::parse(cell, mark));
        let date = || settle(self.date_order, ORDERS, |order| date::parse(cell, order));
        match number {
            Reading::One((value, unit)) => Value::Number(value, unit),
            Reading::Two => Value::UnsettledNumber,
            Reading::None if cell::is_gap_among_numbers(cell) => Value::Gap,
            Reading::None => match date() {
                Reading::One(days) => Value::Date(days),
                Reading::Two => Value::UnsettledDate,
                Reading::None if duration::parse(cell).is_some() => Value::Duration,
                Reading::None => Value::Word,
            },
        }
    }
}

enum Reading<T> {
    None,
    One(T),
    Two,
}

fn settle<C: Copy, T: PartialEq>(known: Option<C>, choices: [C; 2], parse: impl Fn(C) -> Option<T>) -> Reading<T> {
    match known.map_or_else(|| choices.map(&parse), |choice| [parse(choice), None]) {
        [Some(one), Some(other)] if one != other => Reading::Two,
        [Some(value), _] | [_, Some(value)] => Reading::One(value),
        [None, None] => Reading::None,
    }
}

/// The choice under which more cells can be read. A count, so that one mistyped cell does not decide.
fn vote<C: Copy>(choices: [C; 2], readable: impl Iterator<Item = [bool; 2]>) -> Option<C> {
    const ENOUGH_VOTES: usize = 101;
    let votes = readable.filter(|[first, second]| first != second);
    match votes.take(ENOUGH_VOTES).map(|[first, _]| if first { 1 } else { -1 }).sum::<i32>().cmp(&0) {
        Ordering::Greater => Some(choices[0]),
        Ordering::Less => Some(choices[1]),
        Ordering::Equal => None,
    }
}

fn unanimous<C: Copy + PartialEq>(mut choices: impl Iterator<Item = C>) -> Option<C> {
    choices.next().filter(|&first| choices.all(|choice| choice == first))
}
