//! Scores that hold in real use: splits by group and by time, the signs of both, and the user's own measure.
//! Also intervals and explanations, and members that keep to limits.

#[path = "../common/mod.rs"]
mod common;
mod explaining;
mod measures;
mod signs;
mod small;
mod splits;
mod support;
