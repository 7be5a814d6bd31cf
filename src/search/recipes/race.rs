//! Racing: recipes run on one fold after another, and those that would clearly not help the ensemble drop out.

use std::{ops::Range, sync::Arc};

use nalgebra::DMatrix;
use rand::Rng;

use super::{
    Checkpoint, CrossFit, CrossValidation, Fit, Recipe, Selection, Temperature, blueprint::Blueprint,
    screening::screened, weighing,
};
use crate::{
    kernel::Network,
    network::Genome,
    search::{
        Candidate, Evaluators, Fault, Request, Score, Scored, Setup,
        evaluation::CHECKPOINTS,
        finish::{excess, mean_loss, row_losses},
        messages::{Dispatcher, Purpose},
    },
};

/// A recipe goes on if this much of it, mixed into the ensemble, does no clear harm.
const TRIAL_WEIGHT: f32 = 0.25;
/// Harm is clear from this many standard errors.
const CLEAR_HARM: f64 = 0.3;
/// Among the first recipes, one with this much weight goes on in any case.
const SAFE_WEIGHT: f32 = 0.1;
/// From this many held-out rows, the checkpoint that they prefer is trusted, and later ones are not trained for.
const ROWS_TO_TRUST: usize = 1500;
/// The work that a fold may take at first, for each row to the power of ¾. A usual recipe needs a third of it.
const FIRST_WORK: f64 = 1.4e7;

/// What the recipes of one generation race under.
#[derive(Clone, Debug, Default)]
pub struct Race {
    /// The ensemble to help. The first recipes make one among themselves.
    pub ensemble: Option<Arc<Selection>>,
    /// The most rows that a network trains on.
    pub stage_rows: usize,
    /// The most work that a network may take, as a multiple of a listed recipe's.
    pub allowance: f64,
    /// The inputs that they may read, unless they may read all.
    pub inputs: Option<Arc<[u32]>>,
}

/// The rows that a network trains on, and the inputs that stand out on them.
struct TrainingSet {
    rows: Vec<Range<usize>>,
    screened: Vec<u32>,
}

struct Racer {
    candidate: Candidate,
    /// One for each fold.
    blueprints: Vec<Arc<Blueprint>>,
    /// The checkpoints of each fold so far.
    folds: Vec<Vec<Checkpoint>>,
    trained_rows: u64,
    is_running: bool,
}

impl Racer {
    /// The checkpoint that suits all its folds together. Nothing if a network diverged before the first.
    fn best_checkpoint(&self) -> Option<usize> {
        let common = self.folds.iter().map(Vec::len).min()?;
        let loss = |place: usize| self.folds.iter().map(|fold| fold[place].loss).sum::<f32>();
        (0..common).min_by(|&a, &b| loss(a).total_cmp(&loss(b)))
    }

    /// The same, unless it has dropped out.
    fn leading_checkpoint(&self) -> Option<usize> {
        self.best_checkpoint().filter(|_| self.is_running)
    }

    /// Its answers so far, at the temperature that suits all its folds together.
    fn outputs(&self, checkpoint: usize, table: &CrossValidation) -> (DMatrix<f32>, Temperature) {
        let values: Vec<_> = self.folds.iter().flat_map(|fold| fold[checkpoint].outputs.as_slice()).copied().collect();
        let outputs = self.folds[0][checkpoint].outputs.nrows();
        let raw = DMatrix::from_vec(outputs, values.len() / outputs, values);
        let temperature = Temperature::fit(&raw, &table.rows, 0, &table.constant);
        (temperature.applied(raw, &table.constant), temperature)
    }

    /// How far its next folds train.
    fn checkpoints_wanted(&self, held_out_rows: usize) -> usize {
        let Some(best) = self.best_checkpoint() else { return CHECKPOINTS };
        let common = self.folds.iter().map(Vec::len).fold(CHECKPOINTS, usize::min);
        common.min(best + if held_out_rows >= ROWS_TO_TRUST { 1 } else { 2 })
    }
}

impl Race {
    /// Scores the recipes of `requests`, and leaves those that ran on every fold with the dispatcher.
    /// The first `seeded` of them cannot drop out.
    pub async fn run(
        &self,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
        purpose: Purpose,
        mut requests: Vec<Request>,
        seeded: usize,
    ) -> Result<Vec<Scored>, Fault> {
        let setup = dispatcher.setup;
        let table = setup.problem.cross_validation();
        dispatcher.name(&mut requests);
        let first_exchange = dispatcher.exchanges.len();
        let sets = setup.helpers.map(&table.folds, |fold| self.training_set(fold.leading(self.stage_rows), table));
        let mut racers: Vec<_> = requests.iter().map(|request| self.racer(request, &sets, setup)).collect();
        for round in rounds(table.folds.len()) {
            let requests_for = |folds: Range<usize>, stops_early: bool| {
                let running = racers.iter().filter(|racer| racer.is_running);
                let of_racer = |racer| folds.clone().map(move |fold| self.request(racer, fold, stops_early, setup));
                running.flat_map(of_racer).collect::<Vec<_>>()
            };
            let now = requests_for(round.clone(), round.start == 0);
            let foreseen = (round.end..table.folds.len()).map(|fold| requests_for(fold..fold + 1, false)).collect();
            let held_out = table.folds[round.start].held_out.len();
            let mut answers = dispatcher.fit_round(evaluators, held_out, now, foreseen).await?.into_iter();
            for racer in racers.iter_mut().filter(|racer| racer.is_running) {
                for answer in answers.by_ref().take(round.len()) {
                    racer.trained_rows += answer.trained_rows;
                    racer.candidate.score.size = answer.candidate.score.size;
                    racer.folds.push(answer.checkpoints);
                }
                racer.is_running = racer.best_checkpoint().is_some();
            }
            if round.end < table.folds.len() {
                self.drop_laggards(&mut racers, seeded, setup);
            }
        }

        if table.rows.times.is_some() {
            self.catch_up(&mut racers, dispatcher, evaluators).await?;
        }

        let cross_fits = setup.helpers.map(&racers, |racer| cross_fit(racer, table));
        let answer = |(racer, fit): (Racer, &Option<Arc<CrossFit>>)| {
            let candidate = fit.as_ref().map_or(racer.candidate, |fit| fit.candidate.clone());
            Scored { trained_rows: racer.trained_rows, ..Scored::of(candidate) }
        };
        let answers: Vec<_> = racers.into_iter().zip(&cross_fits).map(answer).collect();
        dispatcher.cross_fits.extend(cross_fits.into_iter().flatten());
        dispatcher.note(first_exchange, purpose, table.held_out_rows(), &requests, &answers);
        Ok(answers)
    }

    fn allowed_inputs(&self, table: &CrossValidation) -> Vec<u32> {
        self.inputs.as_deref().map_or_else(|| (0..table.profiles.len() as u32).collect(), Vec::from)
    }

    fn training_set(&self, rows: Vec<Range<usize>>, table: &CrossValidation) -> TrainingSet {
        TrainingSet { screened: screened(self.allowed_inputs(table), &rows, table), rows }
    }

    fn blueprint(&self, genome: &Genome, set: &TrainingSet, setup: &Setup) -> Arc<Blueprint> {
        let table = setup.problem.cross_validation();
        let recipe = Recipe::of(genome);
        let inputs = if recipe.screens() { set.screened.clone() } else { self.allowed_inputs(table) };
        let rows = table.folds[0].leading(self.stage_rows).iter().map(Range::len).sum::<usize>();
        let most_work = self.allowance * FIRST_WORK * libm::pow(rows as f64, 0.75);
        Arc::new(Blueprint::new(recipe, inputs, rows, table, &setup.scenario).within(most_work))
    }

    fn racer(&self, request: &Request, sets: &[TrainingSet], setup: &Setup) -> Racer {
        Racer {
            candidate: request.unanswered().candidate,
            blueprints: sets.iter().map(|set| self.blueprint(&request.genome, set, setup)).collect(),
            folds: Vec::new(),
            trained_rows: 0,
            is_running: true,
        }
    }

    fn request(&self, racer: &Racer, place: usize, stops_early: bool, setup: &Setup) -> Request {
        let table = setup.problem.cross_validation();
        let fold = &table.folds[place];
        let fit = Fit {
            blueprint: racer.blueprints[place].clone(),
            rows: table.rows.clone(),
            trained: fold.leading(self.stage_rows),
            scored: fold.held_out.clone(),
            checkpoints: racer.checkpoints_wanted(table.folds[racer.folds.len()].held_out.start),
            partner: self.ensemble.clone(),
            stops_early,
            seed: seed(&racer.candidate, place, setup),
        };
        Request::again(&racer.candidate).fitted(fit)
    }

    /// A fold in time has not learnt from the latest rows, which tell most about those to come. So each network of a
    /// recipe that has finished gives way to one that is trained for as long on all rows. Its answers stay.
    async fn catch_up(
        &self,
        racers: &mut [Racer],
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<(), Fault> {
        let setup = dispatcher.setup;
        let table = setup.problem.cross_validation();
        let finished: Vec<_> =
            racers.iter_mut().filter_map(|racer| Some((racer.leading_checkpoint()?, racer))).collect();
        let latest = 0..table.rows.len().min(self.stage_rows);
        let set = &self.training_set(vec![latest], table);
        let requests = finished.iter().flat_map(|(best, racer)| {
            (0..table.folds.len()).map(move |fold| self.again(&racer.candidate, set, best + 1, fold, setup))
        });
        let scored = table.folds[0].held_out.len();
        let mut answers = dispatcher.fit(evaluators, Purpose::Fold, scored, requests.collect()).await?.into_iter();
        for (best, racer) in finished {
            for (fold, answer) in racer.folds.iter_mut().zip(answers.by_ref()) {
                racer.trained_rows += answer.trained_rows;
                if let Some(checkpoint) = answer.checkpoints.get(best) {
                    fold[best].network = checkpoint.network.clone();
                }
            }
        }
        Ok(())
    }

    /// One more network by the recipe of `candidate`, which ends at the checkpoint `checkpoints`.
    fn again(
        &self,
        candidate: &Candidate,
        set: &TrainingSet,
        checkpoints: usize,
        draw: usize,
        setup: &Setup,
    ) -> Request {
        let table = setup.problem.cross_validation();
        let fit = Fit {
            blueprint: self.blueprint(&candidate.genome, set, setup),
            rows: table.rows.clone(),
            trained: set.rows.clone(),
            scored: table.folds[0].held_out.clone(),
            checkpoints,
            partner: None,
            stops_early: false,
            seed: seed(candidate, table.folds.len() + draw, setup),
        };
        Request::again(candidate).fitted(fit)
    }

    /// A recipe that drops out is scored by how far it was behind the ensemble on the rows so far.
    fn drop_laggards(&self, racers: &mut [Racer], seeded: usize, setup: &Setup) {
        let table = setup.problem.cross_validation();
        let outputs = setup.helpers.map(racers, |racer| Some(racer.outputs(racer.leading_checkpoint()?, table).0));
        let running = racers.iter_mut().zip(outputs).enumerate();
        let mut running: Vec<_> =
            running.filter_map(|(place, (racer, outputs))| Some((place, outputs?, racer))).collect();
        let Some(rows) = running.first().map(|(_, outputs, _)| outputs.ncols()) else { return };
        let all: Vec<_> = running.iter().map(|(_, outputs, _)| outputs).collect();
        let (standard, weights) = match &self.ensemble {
            Some(ensemble) => (ensemble.outputs.columns(0, rows).into(), vec![0.0; all.len()]),
            None => {
                let weights = weighing::weigh(&all, &table.rows, 0);
                (weighing::mix(&all, &weights), weights)
            }
        };
        let standard_losses = row_losses(&standard, &table.rows, 0);
        let standard_loss = mean_loss(&standard, &table.rows, 0);
        for ((place, outputs, racer), weight) in running.iter_mut().zip(weights) {
            let trial = weighing::mix(&[&standard, outputs], &[1.0 - TRIAL_WEIGHT, TRIAL_WEIGHT]);
            let (harm, error) = excess(&row_losses(&trial, &table.rows, 0), &standard_losses);
            let is_safe = *place < seeded || weight >= SAFE_WEIGHT;
            if harm > CLEAR_HARM * error && !is_safe {
                racer.is_running = false;
                racer.folds.clear();
                let overall = self.ensemble.as_ref().map_or(standard_loss, |ensemble| ensemble.loss);
                racer.candidate.score.loss =
                    overall * mean_loss(outputs, &table.rows, 0) / standard_loss.max(f32::MIN_POSITIVE);
            }
        }
    }
}

/// The folds of each round: a fifth of them, as many again, and the rest.
fn rounds(folds: usize) -> impl Iterator<Item = Range<usize>> {
    let fifth = folds.div_ceil(5);
    [0..fifth, fifth..(2 * fifth).min(folds), 2 * fifth..folds].into_iter().filter(|round| !round.is_empty())
}

fn seed(candidate: &Candidate, fold: usize, setup: &Setup) -> u64 {
    let id = candidate.id;
    setup.stream(id.generation, usize::from(id.maker) << 16 ^ id.slot as usize, &format!("fold {fold}")).next_u64()
}

/// Nothing if the racer has dropped out.
fn cross_fit(racer: &Racer, table: &CrossValidation) -> Option<Arc<CrossFit>> {
    let best = racer.leading_checkpoint()?;
    let (outputs, temperature) = racer.outputs(best, table);
    let score = Score { loss: mean_loss(&outputs, &table.rows, 0), ..racer.candidate.score };
    let networks = racer.folds.iter().map(|fold| temperature.built_into(&fold[best].network, &table.constant).into());
    let candidate = Candidate { score, ..racer.candidate.clone() };
    Some(Arc::new(CrossFit { candidate, checkpoint: best + 1, temperature, networks: networks.collect(), outputs }))
}

/// One network by the recipe of `cross_fit`, on the `trained` rows. Nothing if it diverges.
pub async fn refit(
    race: &Race,
    cross_fit: &CrossFit,
    trained: Vec<Range<usize>>,
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
) -> Result<Option<Arc<Network>>, Fault> {
    let setup = dispatcher.setup;
    let table = setup.problem.cross_validation();
    let request = race.again(&cross_fit.candidate, &race.training_set(trained, table), cross_fit.checkpoint, 0, setup);
    let scored = table.folds[0].held_out.len();
    let answers = dispatcher.fit(evaluators, Purpose::Fold, scored, vec![request]).await?;
    let last = answers[0].checkpoints.get(cross_fit.checkpoint - 1);
    Ok(last.map(|last| cross_fit.temperature.built_into(&last.network, &table.constant).into()))
}
