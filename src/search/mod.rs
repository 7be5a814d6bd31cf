//! The search as plain code: it knows no clock, file or thread, and reaches other parts only through
//! [`Evaluators`] and [`Crew`], which the engine provides with actors and [`inline`] without.

mod adaptive;
mod allocation;
mod annealing;
mod breeder;
mod calibration;
mod candidate;
mod coordinator;
mod evaluator;
mod finish;
pub mod hypervolume;
pub mod inline;
mod judge;
mod last_fit;
mod lift;
pub mod messages;
mod methods;
mod population;
mod problem;
pub mod ranking;
mod refine;
mod registry;
pub mod scenario;
mod schedule;
mod setup;
mod spea2;
mod start;
mod stopping;
mod sub_algorithm;
mod survival;

pub use annealing::{Annealing, Part};
pub use breeder::Breeder;
pub use candidate::{Candidate, Id, Score};
pub use coordinator::{Coordinator, Counts, Share, Step};
pub use evaluator::{Evaluator, Partial, Unscored};
pub use finish::{Finalist, Finished, finish};
pub use judge::{Verdict, baseline, choose};
pub use messages::{Crew, Evaluators, Fault, Request, Scored};
pub use population::Population;
pub use problem::{Problem, Scope};
pub use registry::Registry;
pub use scenario::Scenario;
pub use schedule::Stage;
pub use setup::Setup;
pub use stopping::{Limits, StopReason};
pub use sub_algorithm::{SubAlgorithm, Turn};
