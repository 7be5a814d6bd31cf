//! What a cell's text means: a gap, a number, a date or a category.

pub mod cell;
pub mod date;
pub mod notation;
pub mod number;
pub mod source;
