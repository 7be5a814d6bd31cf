//! Sends one party's jobs of one generation, names its new candidates, and notes each exchange.

use std::sync::Arc;

use super::{Entry, Evaluators, Exchange, Fault, Job, JobRows, Lineage, Purpose, Request, Scored, candidates_of};
use crate::search::{Candidate, Id, Setup, recipes::CrossFit};

pub(in crate::search) struct Dispatcher<'a> {
    pub setup: &'a Setup,
    next: Id,
    pub exchanges: Vec<Exchange>,
    /// Its recipes that ran on every fold.
    pub cross_fits: Vec<Arc<CrossFit>>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(setup: &'a Setup, generation: u64, maker: u16) -> Self {
        Self { setup, next: Id { generation, maker, slot: 0 }, exchanges: Vec::new(), cross_fits: Vec::new() }
    }

    /// Numbers new candidates after any of `known` that its party made in this generation.
    pub fn after(mut self, known: &[Candidate]) -> Self {
        let own = known.iter().filter(|other| Id { slot: 0, ..other.id } == self.next);
        self.next.slot = own.map(|other| other.id.slot + 1).max().unwrap_or(0);
        self
    }

    pub fn generation(&self) -> u64 {
        self.next.generation
    }

    pub fn name(&mut self, requests: &mut [Request]) {
        for request in requests.iter_mut().filter(|request| request.lineage != Lineage::Known) {
            request.id = self.next;
            self.next.slot += 1;
        }
    }

    pub async fn send(
        &mut self,
        evaluators: &impl Evaluators,
        purpose: Purpose,
        rows: JobRows,
        mut requests: Vec<Request>,
    ) -> Result<Vec<Scored>, Fault> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        self.name(&mut requests);
        self.exchange(evaluators, self.job(purpose, rows, requests)).await
    }

    /// Sends requests that each train a network by a recipe, and score it on about `scored_rows` rows.
    pub async fn fit(
        &mut self,
        evaluators: &impl Evaluators,
        purpose: Purpose,
        scored_rows: usize,
        requests: Vec<Request>,
    ) -> Result<Vec<Scored>, Fault> {
        self.send(evaluators, purpose, JobRows::own(scored_rows), requests).await
    }

    /// The same for one round of a race. Even an empty one is sent, since it withdraws what was foreseen before.
    pub async fn fit_round(
        &mut self,
        evaluators: &impl Evaluators,
        scored_rows: usize,
        requests: Vec<Request>,
        foreseen: Vec<Vec<Request>>,
    ) -> Result<Vec<Scored>, Fault> {
        let job = Job { foreseen, ..self.job(Purpose::Fold, JobRows::own(scored_rows), requests) };
        self.exchange(evaluators, job).await
    }

    fn job(&self, purpose: Purpose, rows: JobRows, requests: Vec<Request>) -> Job {
        Job { generation: self.next.generation, sender: self.next.maker, purpose, rows, requests, foreseen: Vec::new() }
    }

    async fn exchange(&mut self, evaluators: &impl Evaluators, job: Job) -> Result<Vec<Scored>, Fault> {
        let job = Arc::new(job);
        let answers = evaluators.evaluate(job.clone()).await?;
        if !answers.is_empty() {
            self.note(self.exchanges.len(), job.purpose, self.setup.problem.rows_of(&job), &job.requests, &answers);
        }
        Ok(answers)
    }

    /// The same candidates with new scores.
    pub async fn rescore(
        &mut self,
        evaluators: &impl Evaluators,
        purpose: Purpose,
        rows: JobRows,
        candidates: &[Candidate],
    ) -> Result<Vec<Candidate>, Fault> {
        Ok(candidates_of(self.send(evaluators, purpose, rows, candidates.iter().map(Request::again).collect()).await?))
    }

    /// Puts an exchange at `place` among those so far.
    pub fn note(&mut self, place: usize, purpose: Purpose, rows: usize, requests: &[Request], answers: &[Scored]) {
        let keeps_genomes = self.setup.scenario.keeps_genomes();
        let entries = requests.iter().zip(answers).map(|(request, Scored { candidate, trained_rows, .. })| Entry {
            id: request.id,
            lineage: request.lineage.clone(),
            trained_rows: *trained_rows,
            score: candidate.score,
            genome: (keeps_genomes && request.lineage != Lineage::Known).then(|| candidate.genome.clone()),
        });
        self.exchanges.insert(place, Exchange { sender: self.next.maker, purpose, rows, entries: entries.collect() });
    }
}
