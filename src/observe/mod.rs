//! Watching a search. It only reads, and knows nothing of how to search.

mod board;
mod progress;

pub use board::Board;
pub use progress::Progress;
