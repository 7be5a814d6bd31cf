//! The measures that users go by, on answers that are at hand, and how sure each is.

mod interval;
mod metric;
mod scorecard;

pub use interval::Interval;
pub use metric::Metric;
pub use scorecard::{Scorecard, Scoring};
