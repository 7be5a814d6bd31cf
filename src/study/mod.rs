//! Many matched runs, and what can be learnt from them. Knows nothing of the terminal or HTTP.
//!
//! A plan becomes a [`Study`], which is a list of jobs. A job's id is a hash of all that decides its result, and the
//! [`Ledger`] holds one record for each id. So whatever is missing is simply whatever has no record.

pub mod compare;
mod design;
mod identity;
mod job;
pub mod leaders;
mod ledger;
pub mod overview;
mod plan;
mod record;
mod results;
mod runner;
mod scores;
pub mod slurm;
pub mod stats;
mod tables;
mod tree;
pub mod tune;

pub use design::{Design, Narrowing, Study};
pub use job::{Job, Measures, Subject};
pub use ledger::{Ledger, replace};
pub use record::{Record, Records};
pub use results::{Metric, Results};
pub use runner::{Runner, Shard};
pub use scores::Scores;
