//! What a cell's text means: a gap, a number, a date, a duration or a category.

pub mod category;
pub mod cell;
pub mod date;
pub mod duration;
pub mod notation;
pub mod number;
pub mod source;
