//! What the coordinator, the sub-algorithms and the evaluators say to each other.

mod dispatcher;
mod transcript;

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(super) use dispatcher::Dispatcher;
pub use transcript::{Allotment, Entry, Exchange, Transcript};

use crate::{
    helpers::Helpers,
    kernel::{Moments, Rule},
    network::Genome,
    search::{
        Candidate, Id, Population, Score,
        population::Compiled,
        recipes::{Checkpoint, CrossFit, Fit, Race},
    },
};

/// The training rows of one generation. Mini-batches and continuation are two schedules of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subset {
    /// The continuation stage has this many of the first training rows. Gradient steps draw on all of them.
    pub stage_rows: usize,
    /// The rows of the stage that networks are scored on, if not all.
    pub batch: Option<Arc<[u32]>>,
    /// A score gains half its network's squared weights times this, divided by `stage_rows`.
    pub penalty: f32,
}

impl Subset {
    pub fn leading(stage_rows: usize) -> Self {
        Self { stage_rows, batch: None, penalty: 0.0 }
    }

    pub fn penalised(self, penalty: f32) -> Self {
        Self { penalty, ..self }
    }

    pub fn job_rows(&self) -> JobRows {
        let scored = self.batch.clone().map_or(Scope::Training(0..self.stage_rows), Scope::Batch);
        JobRows { trained: self.stage_rows, scored, l2: self.penalty / self.stage_rows as f32 }
    }

    pub fn scored_rows(&self) -> usize {
        self.batch.as_ref().map_or(self.stage_rows, |batch| batch.len())
    }
}

/// The rows that a job trains on and is scored on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRows {
    /// Gradient steps draw on this many of the first training rows.
    pub trained: usize,
    pub scored: Scope,
    /// A score gains half its network's squared weights times this.
    pub l2: f32,
}

impl JobRows {
    fn own(scored_rows: usize) -> Self {
        Self { trained: 0, scored: Scope::Own { rows: scored_rows }, l2: 0.0 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    Training(Range<usize>),
    /// Places among the training rows.
    Batch(Arc<[u32]>),
    Validation,
    /// Each request is a [`Fit`], which states its own rows. It is scored on about this many.
    Own {
        rows: usize,
    },
}

/// Why a job is sent. It is a label for the journal and the counts, and no evaluator reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// Found only in the journals of run-folder format 1.
    Calibrate,
    Start,
    Breed,
    /// Remembered networks, after the subset changed.
    Rescore,
    Refine,
    /// The leader on training rows beyond the stage, for the adaptive schedule.
    Probe,
    /// The population on the whole stage, to find an epoch's front.
    Check,
    /// That front on the validation rows.
    Validate,
    /// Recipes on one fold each. The exchange before them has their whole scores.
    Fold,
    /// Students of the ensemble.
    Distil,
    /// Work on a copy of the population for a summary. It is no part of the search or its journal.
    Finish,
}

impl Purpose {
    /// Whether each of its requests counts as one of the search's evaluations.
    pub fn is_counted(self) -> bool {
        self <= Self::Probe
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Lineage {
    /// A network that was scored before.
    Known,
    /// A new one. The parent that it most resembles comes first.
    Bred(SmallVec<Id, 4>),
}

/// Gradient steps to take before scoring.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Steps {
    Epochs(Training),
    /// The same at a rate that rises for a few steps, holds, and falls to zero.
    Annealed(Training),
    /// The genome is a recipe. The journal keeps what came of it, since the recipe and the seed repeat the rest.
    #[serde(skip)]
    Fit(Fit),
}

/// Epochs of shuffled rows at one rate, as the thesis trains.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    pub rule: Rule,
    pub rate: f32,
    pub l2: f32,
    pub batch: usize,
    pub epochs: usize,
    /// Stops after this many epochs without a lower validation loss, and goes back to the lowest.
    pub patience: Option<usize>,
    pub moments: Arc<Moments>,
}

/// One network to score.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// Given to a new network when its request is sent.
    pub(in crate::search) id: Id,
    pub(in crate::search) lineage: Lineage,
    pub genome: Arc<Genome>,
    pub steps: Option<Box<Steps>>,
    #[serde(skip)]
    compiled: Compiled,
}

impl Request {
    pub fn new(genome: impl Into<Arc<Genome>>, parents: impl IntoIterator<Item = Id>) -> Self {
        let lineage = Lineage::Bred(parents.into_iter().collect());
        Self { id: Id::default(), lineage, genome: genome.into(), steps: None, compiled: Compiled::default() }
    }

    pub fn after(self, training: Training) -> Self {
        Self { steps: Some(Box::new(Steps::Epochs(training))), ..self }
    }

    pub fn annealed(self, training: Training) -> Self {
        Self { steps: Some(Box::new(Steps::Annealed(training))), ..self }
    }

    pub(in crate::search) fn fitted(self, fit: Fit) -> Self {
        Self { steps: Some(Box::new(Steps::Fit(fit))), ..self }
    }

    pub(in crate::search) fn again(candidate: &Candidate) -> Self {
        let Candidate { id, genome, compiled, .. } = candidate.clone();
        Self { id, lineage: Lineage::Known, genome, steps: None, compiled }
    }

    pub fn id(&self) -> Id {
        self.id
    }

    pub(crate) fn fit(&self) -> Option<&Fit> {
        if let Some(Steps::Fit(fit)) = self.steps.as_deref() { Some(fit) } else { None }
    }

    pub(in crate::search) fn unanswered(&self) -> Scored {
        let score = Score { loss: f32::INFINITY, size: 0 };
        let candidate = Candidate { id: self.id, genome: self.genome.clone(), score, compiled: self.compiled.clone() };
        Scored::of(candidate)
    }
}

/// To the evaluators.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub generation: u64,
    pub sender: u16,
    pub purpose: Purpose,
    pub rows: JobRows,
    pub requests: Vec<Request>,
    /// The fits that its sender will probably ask for next, round by round, to as many checkpoints or fewer.
    #[serde(skip)]
    pub foreseen: Vec<Vec<Request>>,
}

/// From the evaluators: the answer to one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scored {
    pub candidate: Candidate,
    /// Rows that went through gradient steps.
    pub trained_rows: u64,
    /// Where the gradient steps left their rule.
    pub moments: Option<Arc<Moments>>,
    /// The networks of a [`Fit`].
    #[serde(skip)]
    pub(in crate::search) checkpoints: Vec<Checkpoint>,
}

impl Scored {
    pub(in crate::search) fn of(candidate: Candidate) -> Self {
        Self { candidate, trained_rows: 0, moments: None, checkpoints: Vec::new() }
    }

    /// The answer to the fit of `request`, from one that may have gone on to later checkpoints.
    pub(crate) fn cut_to(mut self, request: &Request) -> Self {
        let wanted = request.fit().map_or(0, |fit| fit.checkpoints);
        self.checkpoints.truncate(wanted);
        if let Some(last) = self.checkpoints.last().filter(|_| self.checkpoints.len() == wanted) {
            self.trained_rows = last.trained_rows;
        }
        if let Some(best) = self.checkpoints.iter().min_by(|a, b| a.loss.total_cmp(&b.loss)) {
            self.candidate.score = Score { loss: best.loss, size: best.network.parameters() as u32 };
        }
        self
    }
}

/// From the coordinator to a sub-algorithm. The parents' ids show how its last offspring fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub generation: u64,
    pub budget: usize,
    pub parents: Arc<Population>,
    pub subset: Subset,
    pub subset_changed: bool,
    /// How much of the horizon is behind, from 0 to 1.
    pub progress: f64,
    /// What the offspring race under, if they are recipes.
    #[serde(skip)]
    pub(in crate::search) race: Option<Race>,
    /// Whoever delivers the order may offer these.
    #[serde(skip)]
    pub(crate) helpers: Helpers,
}

/// From a sub-algorithm to the coordinator.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Brood {
    /// The offspring that compete for a place.
    pub offered: Vec<Candidate>,
    /// The most networks that it will have to score again if the subset changes.
    pub remembered: usize,
    pub exchanges: Vec<Exchange>,
    /// The recipes that compete for weight in the ensemble.
    #[serde(skip)]
    pub(in crate::search) cross_fits: Vec<Arc<CrossFit>>,
}

/// Work was lost to a panic, or was given up. The generation has to be done again from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault;

pub trait Evaluators: Sync {
    /// One answer for each request, in the requests' order.
    fn evaluate(&self, job: Arc<Job>) -> impl Future<Output = Result<Vec<Scored>, Fault>> + Send;
}

pub trait Crew: Evaluators + Send {
    /// Gives each member of the portfolio its order, and returns their broods in the same order.
    fn breed(&mut self, orders: Vec<Order>) -> impl Future<Output = Result<Vec<Brood>, Fault>> + Send;
}

pub(in crate::search) fn candidates_of(scored: Vec<Scored>) -> Vec<Candidate> {
    scored.into_iter().map(|scored| scored.candidate).collect()
}
