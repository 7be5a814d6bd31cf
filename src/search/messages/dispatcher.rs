//! Sends one party's jobs of one generation, names its new candidates, and notes each exchange.

use std::sync::Arc;

use super::{
    Entry, Evaluators, Exchange, Fault, Job, JobRows, Lineage, Purpose, Request, Scope, Scored, candidates_of,
};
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
        let job = Arc::new(Job { generation: self.next.generation, sender: self.next.maker, purpose, rows, requests });
        let answers = evaluators.evaluate(job.clone()).await?;
        self.note(self.exchanges.len(), purpose, self.setup.problem.rows_of(&job), &job.requests, &answers);
        Ok(answers)
    }

    /// Sends requests that each train a network by a recipe, and score it on about `scored_rows` rows.
    pub async fn fit(
        &mut self,
        evaluators: &impl Evaluators,
        purpose: Purpose,
        scored_rows: usize,
        requests: Vec<Request>,
    ) -> Result<Vec<Scored>, Fault> {
        let rows = JobRows { trained: 0, scored: Scope::Own { rows: scored_rows }, l2: 0.0 };
        self.send(evaluators, purpose, rows, requests).await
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
