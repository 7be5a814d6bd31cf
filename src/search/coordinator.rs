//! One generation from start to end: re-score, order, merge, select, allot, and judge the epoch.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Candidate, Crew, Evaluators, Fault, Id, Population, Setup, Stage,
    allocation::allot,
    calibration::calibrate,
    messages::{Allotment, Brood, Dispatcher, Exchange, Order, Purpose, Subset, Transcript, candidates_of},
    scenario::{Credit, Moment},
    schedule::Schedule,
    start,
    stopping::Watch,
    survival::select,
};

/// Totals since the run began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub generations: u64,
    pub evaluations: u64,
    pub rows_scored: u64,
    /// Evaluations whose loss was infinite or NaN.
    pub non_finite: u64,
}

/// How one sub-algorithm did in one generation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub offspring: u32,
    pub survivors: u32,
}

/// One generation's row of the history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub counts: Counts,
    /// One for each name in the roster.
    pub shares: Vec<Share>,
    /// The continuation stage, counting from 1.
    pub stage: u32,
    pub subset_rows: u32,
    pub best_loss: f32,
    pub hypervolume: f32,
    pub front_size: u32,
    /// The front's mean, in a generation that ends an epoch.
    pub validation_loss: Option<f32>,
}

/// The state of a search between two generations, apart from its sub-algorithms'.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coordinator {
    counts: Counts,
    population: Arc<Population>,
    budgets: Vec<usize>,
    remembered: usize,
    schedule: Schedule,
    watch: Watch,
    /// A horizon in evaluations, while it lies ahead. The generation that reaches it is cut to fit exactly.
    #[serde(skip)]
    ceiling: Option<u64>,
}

impl Coordinator {
    /// Raise this, and migrate the older layouts, when a field is added here or in any part.
    pub const VERSION: u32 = 1;

    pub fn has_started(&self) -> bool {
        !self.budgets.is_empty()
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn population(&self) -> &Population {
        &self.population
    }

    pub fn stages(&self) -> &[Stage] {
        &self.schedule.stages
    }

    /// The first objective's L2 strength, times the number of rows.
    pub fn penalty(&self) -> f32 {
        self.schedule.subset.penalty
    }

    pub fn stalled_generations(&self) -> u64 {
        self.watch.stalled_generations()
    }

    pub fn stale_epochs(&self) -> u64 {
        self.watch.stale_epochs
    }

    /// Fits the budgets to another portfolio, keeping their proportions where its members are the same.
    pub fn reallot(&mut self, setup: &Setup, same_members: bool) {
        let members = setup.scenario.portfolio.members.len();
        let merits: Vec<_> =
            (0..members).map(|member| if same_members { self.budgets[member] as f64 } else { 1.0 }).collect();
        self.allot(setup, &merits);
    }

    fn allot(&mut self, setup: &Setup, merits: &[f64]) {
        let scenario = &setup.scenario;
        let stream = &mut setup.stream(self.counts.generations, 0, "allocation");
        if let Some(budgets) = allot(merits, &scenario.floors(), scenario.population, stream) {
            self.budgets = budgets;
        }
    }

    /// Runs the next generation. The first call makes generation 0, the first population.
    /// After a fault the state is unusable, so keep a copy.
    pub async fn advance(&mut self, setup: &Setup, crew: &mut impl Crew) -> Result<(Transcript, Step), Fault> {
        let generation = if self.has_started() { self.counts.generations + 1 } else { 0 };
        let mut transcript = Transcript { generation, parents: self.population.ids(), ..Transcript::default() };
        let mut step = Step { shares: vec![Share::default(); setup.roster.len()], ..Step::default() };
        let mut dispatcher = Dispatcher::new(setup, generation, Id::COORDINATOR);
        let progress = setup.scenario.horizon.progress(self.counts);
        self.counts.generations = generation;
        self.ceiling = setup.scenario.horizon.evaluations.filter(|&horizon| horizon > self.counts.evaluations);
        if generation == 0 {
            self.start(setup, &mut dispatcher, crew).await?;
        } else {
            let subset_changed = self.change_subset(setup, progress, &mut dispatcher, crew).await?;
            self.count(&mut dispatcher.exchanges, &mut transcript);
            let orders = self.orders(setup, progress, subset_changed);
            let budgets: Vec<_> = orders.iter().map(|order| order.budget).collect();
            let mut broods = crew.breed(orders).await?;
            let mut efforts = Vec::new();
            for ((brood, maker), budget) in broods.iter_mut().zip(setup.makers()).zip(budgets) {
                transcript.allotments.push(Allotment {
                    maker,
                    budget,
                    offered: brood.offered.iter().map(|c| c.id).collect(),
                });
                efforts.push(brood.exchanges.iter().map(Exchange::multiply_adds).sum());
                self.count(&mut brood.exchanges, &mut transcript);
            }
            self.merge(setup, broods, (&transcript.allotments, &efforts), &mut step);
            if self.schedule.wants_probe(setup, generation) && self.allowance() > 1 {
                self.probe(setup, &mut dispatcher, crew).await?;
                self.count(&mut dispatcher.exchanges, &mut transcript);
            }
            if self.schedule.ends_epoch(setup) && !setup.problem.validation.is_empty() {
                step.validation_loss = Some(self.end_epoch(setup, &mut dispatcher, crew).await?);
            }
        }
        self.count(&mut dispatcher.exchanges, &mut transcript);
        transcript.survivors = self.population.ids();

        let front = self.population.front();
        step.counts = self.counts;
        step.front_size = front.len() as u32;
        step.stage = self.stages().len() as u32;
        step.subset_rows = self.schedule.subset.scored_rows() as u32;
        step.best_loss = self.population.fittest().score.loss;
        step.hypervolume = setup.problem.frame.hypervolume(front.iter().map(|member| member.score)) as f32;
        Ok((transcript, step))
    }

    async fn start(
        &mut self,
        setup: &Setup,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<(), Fault> {
        self.schedule.advance(setup, self.counts, self.schedule.due_rows(setup, 0.0));
        let calibration = calibrate(setup, dispatcher, evaluators).await?;
        self.schedule.subset.penalty = calibration.penalty;
        let requests = start::requests(setup, &self.schedule.subset, calibration);
        let scored = dispatcher.send(evaluators, (Purpose::Start, &self.schedule.subset), requests).await?;
        self.population = Arc::new(candidates_of(scored).into());
        self.reallot(setup, false);
        Ok(())
    }

    fn count(&mut self, exchanges: &mut Vec<Exchange>, transcript: &mut Transcript) {
        for exchange in exchanges.iter().filter(|exchange| exchange.purpose.is_counted()) {
            self.counts.evaluations += exchange.entries.len() as u64;
            self.counts.rows_scored += exchange.work();
            self.schedule.note_work(exchange);
            self.counts.non_finite +=
                exchange.entries.iter().filter(|entry| !entry.score.loss.is_finite()).count() as u64;
        }
        transcript.exchanges.append(exchanges);
    }

    /// The evaluations that this generation may still spend.
    fn allowance(&self) -> usize {
        self.ceiling.map_or(usize::MAX, |ceiling| (ceiling - self.counts.evaluations) as usize)
    }

    async fn change_subset(
        &mut self,
        setup: &Setup,
        progress: f64,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<bool, Fault> {
        let parents = self.population.clone();
        let rows = self.schedule.due_rows(setup, progress);
        let changes = self.schedule.would_change(rows);
        if changes && self.allowance() <= parents.members().len() + self.remembered {
            return Ok(false);
        }
        let was_whole = self.schedule.subset.batch.is_none();
        self.schedule.advance(setup, self.counts, rows);
        if changes {
            let after =
                dispatcher.rescore(evaluators, (Purpose::Rescore, &self.schedule.subset), parents.members()).await?;
            if was_whole && self.schedule.subset.batch.is_none() {
                self.schedule.note_growth(parents.members(), &after);
            }
            self.population = Arc::new(after.into());
        }
        Ok(changes)
    }

    fn orders(&self, setup: &Setup, progress: f64, subset_changed: bool) -> Vec<Order> {
        let mut budgets = self.budgets.clone();
        let allowed = self.allowance() - if subset_changed { self.remembered } else { 0 };
        for _ in allowed..setup.scenario.population {
            *budgets.iter_mut().max().expect("a portfolio has members") -= 1;
        }
        let generation = self.counts.generations;
        let parents = &self.population;
        let subset = &self.schedule.subset;
        let order = |budget| Order {
            generation,
            budget,
            parents: parents.clone(),
            subset: subset.clone(),
            subset_changed,
            progress,
        };
        budgets.into_iter().map(order).collect()
    }

    fn merge(
        &mut self,
        setup: &Setup,
        broods: Vec<Brood>,
        (allotments, efforts): (&[Allotment], &[f64]),
        step: &mut Step,
    ) {
        let parents = self.population.clone();
        let portfolio = &setup.scenario.portfolio;
        self.remembered = broods.iter().map(|brood| brood.remembered).sum();
        let offspring = broods.iter().flat_map(|brood| &brood.offered);
        let mut merged: Vec<_> = parents.members().iter().chain(offspring).cloned().collect();
        merged.sort_by_key(|candidate| candidate.id);
        self.population = Arc::new(select(merged, setup.scenario.population, portfolio.survival).into());

        let [before, after] =
            [&parents, &self.population].map(|all| all.fittest().score.loss / setup.problem.frame.worst_loss);
        self.watch.note_best(before, after, self.schedule.subset.stage_rows == setup.problem.training.len());

        let volume = |newcomers: &[Candidate]| {
            setup.problem.frame.hypervolume(parents.members().iter().chain(newcomers).map(|member| member.score))
        };
        let merits = broods.iter().zip(allotments).zip(efforts).map(|((brood, allotment), effort)| {
            let survivors = allotment.offered.iter().filter(|&&id| self.population.find(id).is_some()).count() as u32;
            step.shares[usize::from(allotment.maker) - 1] = Share { offspring: allotment.budget as u32, survivors };
            let gain = || (volume(&brood.offered) - volume(&[])).max(0.0);
            let budget = allotment.budget.max(1) as f64;
            match portfolio.credit {
                Credit::Survivors => f64::from(survivors) / budget,
                Credit::Hypervolume => gain() / budget,
                Credit::GainPerWork => gain() / effort.max(1.0),
            }
        });
        let merits: Vec<_> = merits.collect();
        self.allot(setup, &merits);
    }

    async fn probe(
        &mut self,
        setup: &Setup,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<(), Fault> {
        let mut leader = vec![self.population.fittest().clone()];
        let stage = Subset::leading(self.schedule.subset.stage_rows).penalised(self.penalty());
        if self.schedule.subset.batch.is_some() {
            leader = dispatcher.rescore(evaluators, (Purpose::Rescore, &stage), &leader).await?;
        }
        let beyond = dispatcher.rescore(evaluators, (Purpose::Probe, &stage), &leader).await?;
        self.schedule.note_probe(setup, self.counts.generations, leader[0].score.loss, beyond[0].score.loss);
        Ok(())
    }

    /// Takes the front on the whole stage, refines it in BOHTA-I, and returns its mean validation loss.
    async fn end_epoch(
        &mut self,
        setup: &Setup,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<f32, Fault> {
        let subset = &self.schedule.subset;
        let refine = &setup.scenario.refine;
        let stage = Subset::leading(subset.stage_rows).penalised(subset.penalty);
        let mut front = match subset.batch {
            None => self.population.front(),
            Some(_) => Population::from(
                dispatcher.rescore(evaluators, (Purpose::Check, &stage), self.population.members()).await?,
            )
            .front(),
        };
        if refine.when == Moment::Epoch && front.len() <= self.allowance() {
            let refined =
                candidates_of(dispatcher.send(evaluators, (Purpose::Refine, subset), refine.requests(&front)).await?);
            let mut members = self.population.members().to_vec();
            // A network that Adam made diverge keeps its old weights.
            for (old, new) in front.iter_mut().zip(refined).filter(|(_, new)| new.score.loss.is_finite()) {
                members.retain(|member| member.id != old.id);
                members.push(new.clone());
                *old = new;
            }
            self.population = Arc::new(members.into());
        }
        let validated =
            dispatcher.rescore(evaluators, (Purpose::Validate, &stage), &self.watch.unknown(&front)).await?;
        Ok(self.watch.judge(&front, &validated, stage.stage_rows == setup.problem.training.len()))
    }
}
