//! The parts of a generation that belong to a search of recipes: the ensemble, credit for it, and distillation.

use std::sync::Arc;

use super::Counts;
use crate::{
    kernel::Network,
    search::{
        Evaluators, Fault, Id, Request, Scenario, Scored, Setup,
        messages::{Allotment, Dispatcher, Purpose},
        recipes::{CrossFit, Race, Recipe, Selection, Student, allowed_inputs, distil, refit},
        scenario::{Finish, Growth},
    },
};

/// The share of the loss by which the ensemble must gain for that to count as an improvement.
const LEAST_GAIN: f32 = 0.001;
/// The share of a sub-algorithm's credit that lasts into the next generation. One brood is too small to go by.
const CREDIT_KEPT: f64 = 0.7;
/// The share of the usual work that a quick first recipe may take.
const QUICK_ALLOWANCE: f64 = 0.2;
/// The first offspring may take this share of a listed recipe's work, which keeps a default run short.
const FIRST_ALLOWANCE: f64 = 0.02;
/// A generation has a brood of the population's size for each this many so far, and at least one.
const GENERATIONS_PER_BROOD: u64 = 4;
const MOST_OFFSPRING: usize = 128;
/// Or fewer, where their outputs and parameters would pass this many. At five checkpoints those take 1.3 GB.
const MOST_RACED_VALUES: usize = 1 << 26;
/// Under adaptive continuation, the first networks train on at most this many rows, and each generation doubles that.
const FIRST_STAGE_ROWS: usize = 1 << 18;

#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    /// Trained on all rows.
    pub network: Arc<Network>,
    pub fit: Arc<CrossFit>,
}

#[derive(Clone, Debug, Default)]
pub struct RecipeSearch {
    /// The totals before it began, which are zero unless it took over a run.
    pub(in crate::search) start: Counts,
    /// Nothing while every recipe has failed.
    pub selection: Option<Arc<Selection>>,
    pub(in crate::search) linear: Option<Linear>,
    pub(in crate::search) students: Vec<Student>,
    /// The rows scored when those were distilled.
    pub(in crate::search) distilled_at: u64,
    /// The generation of the ensemble's last improvement, and its loss then.
    pub improved_in: u64,
    pub(in crate::search) improved_to: f32,
    /// By place in the roster.
    pub(in crate::search) credits: Vec<f64>,
}

impl RecipeSearch {
    pub(super) fn new(start: Counts) -> Self {
        Self { start, improved_in: start.generations, improved_to: f32::INFINITY, ..Self::default() }
    }

    pub fn loss(&self) -> f32 {
        self.selection.as_ref().map_or(f32::INFINITY, |selection| selection.loss)
    }

    pub(in crate::search) fn rows_since_start(&self, counts: Counts) -> u64 {
        counts.rows_scored - self.start.rows_scored
    }

    fn age(&self, generation: u64) -> u64 {
        generation - self.start.generations
    }

    /// How many times its budget each sub-algorithm breeds. A generation lasts as long as its slowest network, so only
    /// a large one keeps many cores busy. It grows slowly enough to stay a small part of the run so far.
    pub(super) fn broods(&self, generation: u64, setup: &Setup) -> usize {
        let table = setup.problem.cross_validation();
        let members = self.selection.iter().flat_map(|selection| &selection.members);
        let largest = members.map(|member| member.fit.candidate.score.size as usize).max().unwrap_or(0);
        let affordable = MOST_RACED_VALUES / (table.held_out_rows() * table.outputs() + table.folds.len() * largest);
        let most = MOST_OFFSPRING.min(affordable) / setup.scenario.population;
        ((self.age(generation) / GENERATIONS_PER_BROOD) as usize).min(most).max(1)
    }

    /// The stage under adaptive continuation. The held-out rows never change, so no score has to be taken again.
    pub(super) fn adaptive_stage(&self, generation: u64, setup: &Setup) -> Option<usize> {
        let rows = FIRST_STAGE_ROWS << self.age(generation).min(16);
        (setup.scenario.continuation.growth == Growth::Adaptive).then(|| rows.min(setup.problem.known_rows()))
    }

    /// What the offspring of a generation race under.
    pub(super) fn race(&self, generation: u64, stage_rows: usize, scenario: &Scenario) -> Race {
        let age = self.age(generation).saturating_sub(1) + scenario.recipes.head_start;
        let allowance = scenario.recipes.work * (age as f64).max(FIRST_ALLOWANCE);
        Race { ensemble: self.selection.clone(), allowance, ..self.listed_race(stage_rows, scenario) }
    }

    /// Listed recipes race among themselves.
    fn listed_race(&self, stage_rows: usize, scenario: &Scenario) -> Race {
        let inputs = scenario.front.max_columns.and_then(|_| self.allowed_inputs());
        let allowance = scenario.recipes.work * scenario.recipes.head_start.max(1) as f64;
        Race { ensemble: None, stage_rows, allowance, inputs }
    }

    /// Those that were chosen under a limit on columns. The linear model reads them all, where others may screen.
    fn allowed_inputs(&self) -> Option<Arc<[u32]>> {
        let of_linear = self.linear.as_ref().map(|linear| linear.network.read_inputs());
        of_linear.or_else(|| Some(self.selection.as_ref()?.inputs())).map(Into::into)
    }

    /// Generation 0 cannot be given up. So if other recipes follow, it is kept short.
    fn first_race(&self, stage_rows: usize, scenario: &Scenario) -> Race {
        let race = self.listed_race(stage_rows, scenario);
        match scenario.following_recipes() {
            [] => race,
            _ => Race { allowance: QUICK_ALLOWANCE * scenario.recipes.work, ..race },
        }
    }

    /// The race that the recipe `id` ran in.
    pub(in crate::search) fn race_of(&self, id: Id, stage_rows: usize, scenario: &Scenario) -> Race {
        match id.maker {
            Id::COORDINATOR if self.age(id.generation) == 0 => self.first_race(stage_rows, scenario),
            Id::COORDINATOR => self.listed_race(stage_rows, scenario),
            _ => self.race(id.generation, stage_rows, scenario),
        }
    }

    /// Races the first population, of which a linear model takes the first place.
    pub(super) async fn begin(
        &mut self,
        mut requests: Vec<Request>,
        stage_rows: usize,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<Vec<Scored>, Fault> {
        let setup = dispatcher.setup;
        let linear = Recipe::linear(setup.problem.cross_validation().outputs());
        requests.insert(0, Request::new(linear.genome(), []));
        let inputs = allowed_inputs(dispatcher, evaluators).await?;
        let race = Race { inputs, ..self.first_race(stage_rows, &setup.scenario) };
        let scored = race.run(dispatcher, evaluators, Purpose::Start, requests, 1).await?;
        let fits = std::mem::take(&mut dispatcher.cross_fits);
        if let Some(fit) = fits.iter().find(|fit| fit.candidate.id == scored[0].candidate.id) {
            let all_rows = 0..setup.problem.known_rows();
            let network = refit(&race, fit, vec![all_rows], dispatcher, evaluators).await?;
            self.linear = network.map(|network| Linear { network, fit: fit.clone() });
        }
        self.admit(fits, dispatcher.generation(), setup);
        Ok(scored)
    }

    /// In the generation after the first, races the listed recipes that follow. They join before any are bred.
    pub(super) async fn follow(
        &mut self,
        stage_rows: usize,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<Vec<Scored>, Fault> {
        let setup = dispatcher.setup;
        let recipes = setup.scenario.following_recipes();
        if self.age(dispatcher.generation()) != 1 || recipes.is_empty() {
            return Ok(Vec::new());
        }
        let requests = recipes.iter().map(|recipe| Request::new(recipe.genome(), [])).collect();
        let race = self.listed_race(stage_rows, &setup.scenario);
        let scored = race.run(dispatcher, evaluators, Purpose::Start, requests, 0).await?;
        self.admit(std::mem::take(&mut dispatcher.cross_fits), dispatcher.generation(), setup);
        Ok(scored)
    }

    /// Weighs the ensemble again with the `newcomers`.
    pub(super) fn admit(&mut self, newcomers: Vec<Arc<CrossFit>>, generation: u64, setup: &Setup) {
        if newcomers.is_empty() {
            return;
        }
        let members = self.selection.iter().flat_map(|selection| &selection.members);
        let fits = members.map(|member| member.fit.clone()).chain(newcomers).collect();
        self.selection =
            Selection::of(fits, &setup.problem.cross_validation().rows, self.age(generation)).map(Arc::new);
        if self.loss() < (1.0 - LEAST_GAIN) * self.improved_to {
            self.improved_in = generation;
            self.improved_to = self.loss();
        }
    }

    /// Adds the weight that a sub-algorithm's offspring have just won, for each one made, and returns its credit.
    pub(super) fn credit(&mut self, allotment: &Allotment, generation: u64) -> f64 {
        let members = self.selection.iter().flat_map(|selection| &selection.members);
        let own = members.filter(|member| {
            let id = member.fit.candidate.id;
            id.generation == generation && id.maker == allotment.maker
        });
        let won: f64 = own.map(|member| f64::from(member.weight)).sum();
        let place = usize::from(allotment.maker) - 1;
        self.credits.resize(self.credits.len().max(place + 1), 0.0);
        self.credits[place] = CREDIT_KEPT * self.credits[place] + won / allotment.budget.max(1) as f64;
        self.credits[place]
    }

    /// Whether its students have learnt from the ensemble as it is.
    pub(in crate::search) fn has_fresh_students(&self) -> bool {
        self.students.first().is_some_and(|student| student.teacher_loss == self.loss())
    }

    /// Distils at the horizon, and then whenever the work has doubled.
    pub(super) async fn distil_if_due(
        &mut self,
        counts: Counts,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<(), Fault> {
        let scenario = &dispatcher.setup.scenario;
        let rows = self.rows_since_start(counts);
        let is_due = scenario.policy.finish == Finish::Distil
            && scenario.horizon.progress(counts) >= 1.0
            && rows >= 2 * self.distilled_at;
        if let Some(selection) = self.selection.as_ref().filter(|_| is_due) {
            self.students = distil(selection, rows, dispatcher, evaluators).await?;
            self.distilled_at = rows;
        }
        Ok(())
    }
}
