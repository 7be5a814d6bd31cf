//! Tables in, encoded matrices out. This module knows nothing of networks.
//!
//! A [`Table`] holds cells as they were written. [`prepare`] splits its rows, decides what each column holds, and learns an
//! [`Encoding`], which later turns any table with those columns into the same inputs.
//!
//! The folders follow a table's way: `read` turns a file into a `table`, `parse` says what a cell means, `prepare` splits
//! the rows, `learn` finds the encoding from the training rows, and `encode` applies it.

mod encode;
mod learn;
mod parse;
mod prepare;
mod read;
mod spreadsheet;
mod table;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use encode::decoding::{decimal, power_of_ten_within, rounded};
pub use encode::encoder::Encoder;
pub use encode::encoding::{Encoding, Feature, Input, Kind, Measure};
pub(crate) use encode::formula::{Bulk, Formula, Reading};
pub(crate) use encode::lexicon::UNLISTED;
pub use encode::scaling::{Asinh, Scaling};
pub use learn::Categories;
pub use learn::target::Target;
pub(crate) use parse::date::month as month_of_day;
pub use parse::notation::{DateOrder, DecimalMark, Notation};
pub(crate) use prepare::dependence::{Cut, Timeline};
pub use prepare::meta::MetaFeatures;
pub use prepare::order::{Fold, stratified_order};
pub(crate) use prepare::prepare_with;
pub use prepare::rows::Rows;
pub use prepare::sampling::{Sampling, SuspectedOrder, TABLE_ORDER};
pub use prepare::{Dataset, Preparation, Roles, prepare};
pub use read::{Delimiter, ReadOptions, Reader, TextEncoding};
pub use spreadsheet::inert;
pub use table::view::View;
pub use table::{Column, Table};

/// The tables that ship with the program, as (name, CSV). The target is the last column.
pub const BUILT_IN: &[(&str, &str)] = &[
    ("iris", include_str!("../../datasets/iris.csv")),
    ("wine", include_str!("../../datasets/wine.csv")),
    ("breast-cancer", include_str!("../../datasets/breast-cancer.csv")),
    ("penguins", include_str!("../../datasets/penguins.csv")),
    ("concrete", include_str!("../../datasets/concrete.csv")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    Classification,
    Regression,
}

impl fmt::Display for Task {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Classification => "classification",
            Self::Regression => "regression",
        })
    }
}

/// At most `most` of the places below `count`, at even steps from the first.
pub(crate) fn evenly(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let kept = count.min(most);
    (0..kept).map(move |place| place * count / kept)
}

/// "1 row", "2 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text from a table as a message shows it: in quotes, on one line, and cut short.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let start: String = text.chars().take(SHOWN).map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
    format!("\"{start}{}\"", if text.chars().nth(SHOWN).is_some() { "..." } else { "" })
}

/// The first few of `texts`, quoted, and how many more there are.
pub(crate) fn listed<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut texts = texts.into_iter();
    let shown = texts.by_ref().take(12).map(quoted).collect::<Vec<_>>().join(", ");
    match texts.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
