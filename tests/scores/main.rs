//! Scores that hold in real use: splits by group and by time, the signs of both, and the user's own measure.

#[path = "../common/mod.rs"]
mod common;
mod measures;
mod signs;
mod splits;
mod support;
