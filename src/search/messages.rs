//! What the coordinator, the sub-algorithms and the evaluators say to each other.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Annealing, Candidate, Id, Population, Score, candidate::Compiled};
use crate::{
    kernel::{Moments, Rule},
    network::Genome,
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

    pub fn l2(&self) -> f32 {
        self.penalty / self.stage_rows as f32
    }

    pub fn scored_rows(&self) -> usize {
        self.batch.as_ref().map_or(self.stage_rows, |batch| batch.len())
    }
}

/// Why a job is sent, which also says which rows it is scored on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// Small trial networks on folds, to find the penalty.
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
    /// Work on a copy of the population for a summary. It is no part of the search or its journal.
    Finish,
}

impl Purpose {
    /// Whether the job can steer the search, and so counts towards its evaluations.
    pub fn is_counted(self) -> bool {
        self <= Self::Probe
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Lineage {
    /// A network that was scored before.
    Known,
    /// A new one. The parent that it most resembles comes first.
    Bred(SmallVec<[Id; 4]>),
}

/// Gradient steps to take before scoring.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Steps {
    Epochs(Training),
    Annealed(Annealing),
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

impl Steps {
    /// The most rows that go through them.
    pub fn rows(&self, stage_rows: usize) -> usize {
        match self {
            Self::Epochs(training) => training.epochs.saturating_mul(stage_rows),
            Self::Annealed(course) => course.steps.saturating_mul(course.batch),
        }
    }
}

/// One network to score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Given to a new network when its request is sent.
    pub(super) id: Id,
    pub(super) lineage: Lineage,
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

    pub fn annealed(self, course: Annealing) -> Self {
        Self { steps: Some(Box::new(Steps::Annealed(course))), ..self }
    }

    pub(super) fn again(candidate: &Candidate) -> Self {
        let Candidate { id, genome, compiled, .. } = candidate.clone();
        Self { id, lineage: Lineage::Known, genome, steps: None, compiled }
    }

    pub fn id(&self) -> Id {
        self.id
    }

    pub(super) fn unanswered(&self) -> Scored {
        let score = Score { loss: f32::INFINITY, size: 0 };
        let candidate = Candidate { id: self.id, genome: self.genome.clone(), score, compiled: self.compiled.clone() };
        Scored { candidate, trained_rows: 0, moments: None }
    }
}

/// To the evaluators.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub generation: u64,
    pub sender: u16,
    pub purpose: Purpose,
    pub subset: Subset,
    pub requests: Vec<Request>,
}

impl Job {
    /// The L2 strength that its scores include.
    pub fn l2(&self) -> f32 {
        match self.purpose {
            Purpose::Calibrate | Purpose::Validate => 0.0,
            _ => self.subset.l2(),
        }
    }
}

/// From the evaluators: the answer to one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scored {
    pub candidate: Candidate,
    /// Rows that went through gradient steps.
    pub trained_rows: u64,
    /// Where the gradient steps left their rule.
    pub moments: Option<Arc<Moments>>,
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
}

/// From a sub-algorithm to the coordinator.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Brood {
    /// The offspring that compete for a place.
    pub offered: Vec<Candidate>,
    /// The most networks that it will have to score again if the subset changes.
    pub remembered: usize,
    pub exchanges: Vec<Exchange>,
}

/// A job and its answers, by slot, however the evaluators shared it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub sender: u16,
    pub purpose: Purpose,
    pub rows: usize,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: Id,
    pub lineage: Lineage,
    pub trained_rows: u64,
    pub score: Score,
    /// A new network's genome, if the journal keeps those.
    pub genome: Option<Arc<Genome>>,
}

impl Entry {
    pub fn multiply_adds(&self, rows: usize) -> f64 {
        (rows as u64 + 3 * self.trained_rows) as f64 * (f64::from(self.score.size) + 1.0)
    }
}

impl Exchange {
    /// A row in a gradient step counts three times.
    pub fn work(&self) -> u64 {
        self.entries.iter().map(|entry| self.rows as u64 + 3 * entry.trained_rows).sum()
    }

    /// The same, weighted by each network's size.
    pub fn multiply_adds(&self) -> f64 {
        self.entries.iter().map(|entry| entry.multiply_adds(self.rows)).sum()
    }
}

/// An order and its brood, less what the rest of the transcript shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allotment {
    pub maker: u16,
    pub budget: usize,
    pub offered: Vec<Id>,
}

/// To the recorder: every message of one generation, in an order that no thread can change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub generation: u64,
    pub parents: Vec<Id>,
    pub allotments: Vec<Allotment>,
    pub exchanges: Vec<Exchange>,
    pub survivors: Vec<Id>,
}

/// Work was lost to a panic. The generation has to be done again from its start.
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

/// Sends one party's jobs of one generation, names its new networks, and notes each exchange.
pub(super) struct Dispatcher<'a> {
    setup: &'a super::Setup,
    next: Id,
    pub exchanges: Vec<Exchange>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(setup: &'a super::Setup, generation: u64, maker: u16) -> Self {
        Self { setup, next: Id { generation, maker, slot: 0 }, exchanges: Vec::new() }
    }

    /// Numbers new networks after any of `known` that its party made in this generation.
    pub fn after(mut self, known: &[Candidate]) -> Self {
        let own = known.iter().filter(|other| Id { slot: 0, ..other.id } == self.next);
        self.next.slot = own.map(|other| other.id.slot + 1).max().unwrap_or(0);
        self
    }

    pub async fn send(
        &mut self,
        evaluators: &impl Evaluators,
        (purpose, subset): (Purpose, &Subset),
        mut requests: Vec<Request>,
    ) -> Result<Vec<Scored>, Fault> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        for request in requests.iter_mut().filter(|request| request.lineage != Lineage::Known) {
            request.id = self.next;
            self.next.slot += 1;
        }
        let Id { generation, maker: sender, .. } = self.next;
        let job = Arc::new(Job { generation, sender, purpose, subset: subset.clone(), requests });
        let answers = evaluators.evaluate(job.clone()).await?;
        let entries =
            job.requests.iter().zip(&answers).map(|(request, Scored { candidate, trained_rows, .. })| Entry {
                id: request.id,
                lineage: request.lineage.clone(),
                trained_rows: *trained_rows,
                score: candidate.score,
                genome: (self.setup.scenario.journal.genomes && request.lineage != Lineage::Known)
                    .then(|| candidate.genome.clone()),
            });
        let rows = self.setup.problem.rows_of(&job);
        self.exchanges.push(Exchange { sender, purpose, rows, entries: entries.collect() });
        Ok(answers)
    }

    /// The same networks with new scores.
    pub async fn rescore(
        &mut self,
        evaluators: &impl Evaluators,
        task: (Purpose, &Subset),
        candidates: &[Candidate],
    ) -> Result<Vec<Candidate>, Fault> {
        Ok(candidates_of(self.send(evaluators, task, candidates.iter().map(Request::again).collect()).await?))
    }
}

pub(super) fn candidates_of(scored: Vec<Scored>) -> Vec<Candidate> {
    scored.into_iter().map(|scored| scored.candidate).collect()
}
