//! One generation from start to end: order, merge, select and allot, with what each kind of candidate adds to that.

mod accounts;
mod digest;
mod recipes;
mod refine;
mod start;
mod stopping;
mod stored;
mod weights;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use accounts::Contribution;
pub use recipes::RecipeSearch;
use stopping::Watch;
pub use stopping::{Limits, StopReason};

use crate::helpers::Helpers;
use crate::search::{
    Candidate, Crew, Evaluators, Fault, Id, Population, Setup, Stage,
    continuation::Schedule,
    messages::{Allotment, Brood, Dispatcher, Exchange, Order, Purpose, Transcript, candidates_of},
    population::select,
    portfolio::allocation::allot,
    scenario::{Candidates, Credit},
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
    /// The ensemble's out-of-fold loss, or the front's mean in a generation that ends an epoch.
    pub validation_loss: Option<f32>,
    /// By maker: the coordinator, and then each name in the roster. Release 0.1 recorded neither these nor what follows.
    pub contributions: Vec<Contribution>,
    /// The standard deviation of a gene over the population, as a mean over the genes.
    pub diversity: Option<f32>,
    /// The time that the run had taken by then. The engine adds it, and nothing depends on it.
    pub seconds: Option<f32>,
}

/// The state of a search between two generations, apart from its sub-algorithms'.
#[derive(Clone, Debug, Default)]
pub struct Coordinator {
    counts: Counts,
    population: Arc<Population>,
    budgets: Vec<usize>,
    remembered: usize,
    schedule: Schedule,
    watch: Watch,
    /// Once there is a population of recipes.
    recipes: Option<RecipeSearch>,
    /// A horizon in evaluations, while it lies ahead. The generation that reaches it is cut to fit exactly.
    ceiling: Option<u64>,
}

impl Coordinator {
    pub fn has_started(&self) -> bool {
        !self.budgets.is_empty()
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn population(&self) -> &Population {
        &self.population
    }

    pub fn recipes(&self) -> Option<&RecipeSearch> {
        self.recipes.as_ref()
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

    /// The order of an epoch's rows is drawn anew after each snapshot is loaded, so it must follow a new seed at once.
    pub fn reseed(&mut self) {
        self.schedule.order = None;
    }

    /// Fits the budgets to another portfolio, keeping their proportions where its members are the same.
    pub fn reallot(&mut self, setup: &Setup, same_members: bool) {
        let members = setup.scenario.portfolio.members.len();
        let same_members = same_members && self.budgets.len() == members;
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
        step.contributions = vec![Contribution::default(); 1 + setup.roster.len()];
        let mut dispatcher = Dispatcher::new(setup, generation, Id::COORDINATOR);
        let progress = setup.scenario.horizon.progress(self.counts);
        self.counts.generations = generation;
        self.ceiling = setup.scenario.horizon.evaluations.filter(|&horizon| horizon > self.counts.evaluations);
        // A run that another search began has no recipes yet.
        let lacks_recipes = setup.scenario.policy.candidates == Candidates::Recipes && self.recipes.is_none();
        if generation == 0 || lacks_recipes {
            self.start(&mut dispatcher, crew).await?;
        } else {
            let subset_changed = match self.recipes {
                None => self.change_subset(progress, &mut dispatcher, crew).await?,
                Some(_) => {
                    self.enter_stage(setup, progress);
                    let before = self.leading_loss();
                    self.follow(&mut dispatcher, crew).await?;
                    step.contributions[usize::from(Id::COORDINATOR)].gain += self.fall_since(before);
                    false
                }
            };
            self.count(&mut dispatcher.exchanges, &mut transcript);
            let orders = self.orders(setup, progress, subset_changed);
            self.breed(setup, orders, crew, &mut transcript, &mut step).await?;
            if self.recipes.is_none() {
                if self.schedule.wants_probe(setup, generation) && self.allowance() > 1 {
                    self.probe(&mut dispatcher, crew).await?;
                    self.count(&mut dispatcher.exchanges, &mut transcript);
                }
                if self.schedule.ends_epoch(setup) && !setup.problem.validation.is_empty() {
                    let unrefined = self.leading_loss();
                    step.validation_loss = Some(self.end_epoch(&mut dispatcher, crew).await?);
                    self.note_gain(unrefined, &mut step.contributions);
                }
            }
        }
        self.count(&mut dispatcher.exchanges, &mut transcript);
        if let Some(search) = &mut self.recipes {
            search.distil_if_due(self.counts, &mut dispatcher, crew).await?;
            self.watch.stale_epochs = generation - search.improved_in;
            step.validation_loss = Some(search.loss());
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
        step.diversity = accounts::diversity(&self.population);
        self.note_work_and_weights(&transcript, &mut step.contributions);
        Ok((transcript, step))
    }

    async fn start(&mut self, dispatcher: &mut Dispatcher<'_>, evaluators: &impl Evaluators) -> Result<(), Fault> {
        let setup = dispatcher.setup;
        self.recipes =
            (setup.scenario.policy.candidates == Candidates::Recipes).then(|| RecipeSearch::new(self.counts));
        self.watch = Watch::default();
        self.enter_stage(setup, 0.0);
        self.schedule.subset.penalty = setup.scenario.objective.penalty as f32;
        let subset = &self.schedule.subset;
        let requests = start::requests(setup);
        let scored = match &mut self.recipes {
            Some(search) => search.begin(requests, subset.stage_rows, dispatcher, evaluators).await?,
            None => dispatcher.send(evaluators, Purpose::Start, subset.job_rows(), requests).await?,
        };
        self.population = Arc::new(candidates_of(scored).into());
        self.reallot(setup, false);
        Ok(())
    }

    async fn follow(&mut self, dispatcher: &mut Dispatcher<'_>, evaluators: &impl Evaluators) -> Result<(), Fault> {
        let Some(search) = &mut self.recipes else { return Ok(()) };
        let newcomers = candidates_of(search.follow(self.schedule.subset.stage_rows, dispatcher, evaluators).await?);
        if !newcomers.is_empty() {
            self.population = Arc::new([self.population.members(), &newcomers].concat().into());
        }
        Ok(())
    }

    /// Moves on to the stage that is due, without scoring anything again.
    fn enter_stage(&mut self, setup: &Setup, progress: f64) {
        let adaptive = self.recipes.as_ref().and_then(|search| search.adaptive_stage(self.counts.generations, setup));
        self.schedule.advance(setup, self.counts, adaptive.unwrap_or_else(|| self.schedule.due_rows(setup, progress)));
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
        self.ceiling.map_or(usize::MAX, |ceiling| ceiling.saturating_sub(self.counts.evaluations) as usize)
    }

    fn orders(&self, setup: &Setup, progress: f64, subset_changed: bool) -> Vec<Order> {
        let broods = self.recipes.as_ref().map_or(1, |search| search.broods(self.counts.generations, setup));
        let mut budgets: Vec<_> = self.budgets.iter().map(|budget| broods * budget).collect();
        let allowed = self.allowance() - if subset_changed { self.remembered } else { 0 };
        for _ in allowed..broods * setup.scenario.population {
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
            race: self.recipes.as_ref().map(|search| search.race(generation, subset.stage_rows, &setup.scenario)),
            helpers: Helpers::default(),
        };
        budgets.into_iter().map(order).collect()
    }

    /// Has the orders bred, merges the broods into the population, and allots the next budgets.
    async fn breed(
        &mut self,
        setup: &Setup,
        orders: Vec<Order>,
        crew: &mut impl Crew,
        transcript: &mut Transcript,
        step: &mut Step,
    ) -> Result<(), Fault> {
        let budgets: Vec<_> = orders.iter().map(|order| order.budget).collect();
        let mut broods = crew.breed(orders).await?;
        let parents = self.population.clone();
        let loss_before = self.leading_loss();
        self.merge(setup, &broods);
        self.note_gain(loss_before, &mut step.contributions);
        let mut merits = Vec::new();
        for ((brood, maker), budget) in broods.iter_mut().zip(setup.makers()).zip(budgets) {
            let allotment = Allotment { maker, budget, offered: brood.offered.iter().map(|child| child.id).collect() };
            let survivors = allotment.offered.iter().filter(|&&id| self.population.find(id).is_some()).count() as u32;
            step.shares[usize::from(maker) - 1] = Share { offspring: budget as u32, survivors };
            let volume = |newcomers: &[Candidate]| {
                setup.problem.frame.hypervolume(parents.members().iter().chain(newcomers).map(|member| member.score))
            };
            let gain = || (volume(&brood.offered) - volume(&[])).max(0.0);
            let counted = brood.exchanges.iter().filter(|exchange| exchange.purpose.is_counted());
            merits.push(match setup.scenario.portfolio.credit {
                Credit::Survivors => f64::from(survivors) / budget.max(1) as f64,
                Credit::Hypervolume => gain() / budget.max(1) as f64,
                Credit::GainPerWork => gain() / counted.map(Exchange::multiply_adds).sum::<f64>().max(1.0),
                Credit::Ensemble => {
                    self.recipes.as_mut().map_or(0.0, |search| search.credit(&allotment, transcript.generation))
                }
            });
            transcript.allotments.push(allotment);
            self.count(&mut brood.exchanges, transcript);
        }
        for (maker, &merit) in setup.makers().zip(&merits) {
            step.contributions[usize::from(maker)].credit = merit as f32;
        }
        self.allot(setup, &merits);
        Ok(())
    }

    fn merge(&mut self, setup: &Setup, broods: &[Brood]) {
        let before = self.leading_loss();
        self.remembered = broods.iter().map(|brood| brood.remembered).sum();
        let offspring = broods.iter().flat_map(|brood| &brood.offered);
        let mut merged: Vec<_> = self.population.members().iter().chain(offspring).cloned().collect();
        merged.sort_by_key(|candidate| candidate.id);
        self.population = Arc::new(select(merged, setup.scenario.population, setup.scenario.portfolio.survival).into());
        if let Some(search) = &mut self.recipes {
            let newcomers = broods.iter().flat_map(|brood| &brood.cross_fits).cloned().collect();
            search.admit(newcomers, self.counts.generations, setup);
        }
        let [before, after] = [before, self.leading_loss()].map(|loss| loss / setup.problem.frame.worst_loss);
        self.watch.note_best(before, after, self.schedule.subset.stage_rows == setup.problem.known_rows());
    }

    /// That of the ensemble, or of the fittest network.
    fn leading_loss(&self) -> f32 {
        self.recipes.as_ref().map_or_else(|| self.population.fittest().score.loss, RecipeSearch::loss)
    }
}
