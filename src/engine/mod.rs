//! The actors and their supervision, and with them training, resume, fork and replay.
//! Knows nothing of the terminal or HTTP.

mod actors;
mod changes;
mod device;
pub mod diagnosis;
mod evidence;
mod fork;
mod judge;
mod launch;
mod meters;
mod options;
mod recording;
mod repeats;
pub mod replay;
mod resume;
mod run;
mod source;
mod status;
pub mod summary;
mod train;
mod uncertainty;
mod warm_start;

pub use changes::Changes;
pub use device::Device;
pub use evidence::explain;
pub(crate) use evidence::importances;
pub use fork::{fork, replicate};
pub use judge::Metrics;
pub use meters::Phase;
pub use options::{Options, Seen};
pub use repeats::Repeats;
pub use replay::Replay;
pub use resume::resume;
pub use source::Source;
pub use status::{Condition, Status, status};
pub use summary::{Outcome, Summary};
pub use train::{Plan, Prepared, train};
pub use uncertainty::load_model_with_intervals;

/// Raise this whenever the kernel or the coordinator computes other bits for every method. Each method has a revision
/// of its own too. The golden digests in the tests say when.
pub const REVISION: u32 = 1;
const VERSION: &str = env!("CARGO_PKG_VERSION");
