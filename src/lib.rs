//! bohta evolves small neural networks for tables.

mod codec;
pub mod data;
mod error;
pub mod kernel;
pub mod network;
pub mod random;
pub mod search;
pub mod store;

pub use error::{Error, Result};
