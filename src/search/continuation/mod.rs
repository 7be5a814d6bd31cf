//! Continuation: the search begins on a subset of the rows, which grows until it has them all.

mod adaptive;
mod schedule;

pub(super) use adaptive::{Probe, Trend};
pub(super) use schedule::Schedule;
pub use schedule::Stage;
