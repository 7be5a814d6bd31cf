//! bohta evolves small neural networks for tables.
//!
//! Sub-algorithms compete for offspring on growing subsets of the data, and the result is a front of
//! accuracy against size. [`train`] runs a search, [`resume`] and [`fork`] carry one on, [`Replay`]
//! looks back at one, [`Model`] predicts, and [`Explainer`] says why. To add a way of breeding, see [`breeding`].
//!
//! ```
//! use bohta::{Choice, Column, Options, Plan, Predictions, Table};
//!
//! let x: Vec<f64> = (0..200).map(|row| f64::from(row % 20) - 9.5).collect();
//! let side = x.iter().map(|x| if x.abs() < 5.0 { "inside" } else { "outside" }.to_owned()).collect();
//! let table = Table::from_columns("line", vec![("x".into(), Column::Numbers(x)), ("side".into(), Column::Text(side))])?;
//!
//! let model = bohta::train(&Plan::new(&table), &Options::default())?.model;
//!
//! let new = Table::from_columns("new", vec![("x".into(), Column::Numbers(vec![-9.0, 0.5]))])?;
//! let (Predictions::Classes { labels, .. }, _) = model.predict(&new, Choice::Best)? else { unreachable!() };
//! assert_eq!(labels, ["outside", "inside"]);
//! # Ok::<(), bohta::Error>(())
//! ```

pub mod breeding;
pub mod cli;
mod codec;
pub mod data;
pub mod engine;
mod error;
pub mod explain;
pub mod export;
mod files;
pub mod helpers;
pub mod int8;
pub mod kernel;
mod memory;
pub mod network;
pub mod observe;
pub mod random;
pub mod search;
pub mod store;
pub mod study;
mod ticker;

pub use data::{Column, ReadOptions, Roles, Table, Task, View};
pub use engine::{
    Changes, Device, Options, Outcome, Plan, Replay, Summary, explain, fork, load_model_with_intervals, replicate,
    resume, status, train,
};
pub use error::{Error, Result};
pub use explain::{Explainer, Explanation};
pub use network::{Choice, Interval, Model, Predictions, Predictor};
pub use search::{Limits, Metric, Registry, Scenario, SubAlgorithm, scenario::FrontLimits};
pub use store::load_model;
