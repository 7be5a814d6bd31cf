//! The search as plain code: it knows no clock, file or thread, and reaches other parts only through
//! [`Evaluators`] and [`Crew`], which the engine provides with actors and [`inline`] without.

mod continuation;
mod coordinator;
mod evaluation;
mod finish;
pub mod inline;
pub mod messages;
mod methods;
mod outputs;
mod population;
mod portfolio;
mod problem;
pub mod recipes;
pub mod scenario;
mod scoring;
mod setup;

pub use continuation::Stage;
pub use coordinator::{Contribution, Coordinator, Counts, Limits, RecipeSearch, Share, Step, StopReason};
pub(crate) use evaluation::{Assistants, BlockTask};
pub use evaluation::{Evaluator, Partial, Unscored};
pub use finish::{Finalist, Finished, Judging, Trial, Verdict, finish};
pub use messages::{Crew, Evaluators, Fault, Request, Scope, Scored};
pub use population::{Candidate, Id, Population, Score, hypervolume, ranking};
pub use portfolio::{
    allocation::superiority,
    breeder::Breeder,
    registry::Registry,
    sub_algorithm::{SubAlgorithm, Turn},
};
pub use problem::Problem;
pub use scenario::Scenario;
pub use scoring::{Interval, Metric, Scorecard, Scoring};
pub use setup::Setup;
