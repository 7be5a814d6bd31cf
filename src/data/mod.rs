//! Tables in, encoded matrices out. This module knows nothing of networks.
//!
//! A [`Table`] holds cells as they were written. [`prepare`] splits its rows, decides what each column holds, and learns an
//! [`Encoding`], which later turns any table with those columns into the same inputs.

mod cell;
mod cells;
mod date;
mod encoder;
mod encoding;
mod giveaway;
mod layout;
mod learn;
mod lexicon;
mod lists;
mod meta;
mod notation;
mod number;
mod order;
mod prepare;
mod read;
mod records;
mod scaling;
mod source;
mod spreadsheet;
mod stand_ins;
mod survey;
mod table;
mod target;
mod text;
mod view;
mod workbook;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use encoder::Encoder;
pub use encoding::{Encoding, Feature, Input, Kind, Measure};
pub use learn::Categories;
pub(crate) use lexicon::UNLISTED;
pub use meta::MetaFeatures;
pub use notation::{DateOrder, DecimalMark, Notation};
pub use order::{Fold, stratified_order};
pub use prepare::{Dataset, Preparation, Roles, Rows, prepare};
pub use read::{Delimiter, ReadOptions, Reader};
pub use scaling::{Asinh, Scaling};
pub use spreadsheet::inert;
pub use table::{Column, Table};
pub use target::Target;
pub use view::View;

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

/// "1 row", "2 rows".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text from a table as a message shows it: in quotes, on one line, and cut short.
fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let start: String = text.chars().take(SHOWN).map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
    format!("\"{start}{}\"", if text.chars().nth(SHOWN).is_some() { "..." } else { "" })
}

/// The first few of `texts`, quoted, and how many more there are.
fn listed<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut texts = texts.into_iter();
    let shown = texts.by_ref().take(12).map(quoted).collect::<Vec<_>>().join(", ");
    match texts.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
