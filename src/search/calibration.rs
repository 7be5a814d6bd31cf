//! Finds, before the first population, how strong a penalty a table needs and whether depth pays.
//!
//! Only these two answers come from held-out rows. The search then follows the penalised training loss,
//! so however long it runs, it cannot fit the validation rows.

use std::sync::Arc;

use super::{
    Annealing, Evaluators, Fault, Part, Request, Setup,
    messages::{Dispatcher, Purpose, Subset},
    problem::MOST_FOLD_ROWS,
    scenario::{Penalty, Shape},
};
use crate::network::Draft;

/// Each is about three times the one before.
const PENALTIES: [f32; 10] = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0];
const FIRST_TRIED: usize = 5;
const TRIAL_WIDTH: usize = 16;
/// A trial that has not converged cannot overfit, and so would ask for too weak a penalty.
const TRIAL_STEPS: usize = 400;
const TRIAL_EPOCHS: usize = 60;
/// More folds than it takes to hold out this many rows add little.
const ENOUGH_HELD_OUT: usize = 1500;
/// With fewer training rows, folds cannot tell whether a second layer helps.
const FEWEST_FOR_DEPTH: usize = 400;

#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    pub penalty: f32,
    /// The most hidden layers for the first population.
    pub layers: usize,
}

pub async fn calibrate(
    setup: &Setup,
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
) -> Result<Calibration, Fault> {
    let room = setup.problem.space.layout.hidden();
    let folds = setup.problem.folds();
    let rows = setup.problem.training.len();
    let shallow = room.len().min(1);
    let deep = room.len();
    let folds = match (setup.scenario.objective.penalty, folds.first()) {
        (Penalty::Fixed(penalty), _) => return Ok(Calibration { penalty: penalty as f32, layers: deep }),
        (Penalty::Calibrated, None) => return Ok(Calibration { penalty: PENALTIES[FIRST_TRIED], layers: shallow }),
        (Penalty::Calibrated, Some(fold)) => folds.len().min(ENOUGH_HELD_OUT.div_ceil(fold.len())),
    };
    let mut trial = Trial { setup, dispatcher, folds, place: FIRST_TRIED };
    if setup.scenario.network.shape() != Shape::Growing {
        return Ok(Calibration { penalty: trial.descend(room, evaluators).await?.0, layers: deep });
    }
    // The more rows, the better validation can pick a size and an average, which then do the penalty's work.
    let relief = (MOST_FOLD_ROWS as f32 / rows as f32).min(1.0);
    let hidden = |layers: usize| room.iter().take(layers).map(|&room| room.min(TRIAL_WIDTH)).collect::<Vec<_>>();
    let one = if rows < 2 * MOST_FOLD_ROWS { Some(trial.descend(&hidden(1), evaluators).await?) } else { None };
    let try_two = one.is_none() || (deep > 1 && rows >= FEWEST_FOR_DEPTH);
    let two = if try_two { Some(trial.descend(&hidden(2), evaluators).await?) } else { None };
    // A second layer must earn its place, since its freedom is a risk for the whole run.
    Ok(match two.filter(|two| one.is_none_or(|one| two.1 < 0.99 * one.1)) {
        // Deep networks gain from averaging, which wants them a little overfitted.
        Some((penalty, _)) => Calibration { penalty: 0.5 * relief * penalty, layers: deep },
        None => Calibration { penalty: relief * one.map_or(PENALTIES[FIRST_TRIED], |one| one.0), layers: shallow },
    })
}

/// Cross-validation of small structures.
struct Trial<'a, 'b> {
    setup: &'a Setup,
    dispatcher: &'a mut Dispatcher<'b>,
    folds: usize,
    /// Where in [`PENALTIES`] the last walk ended.
    place: usize,
}

impl Trial<'_, '_> {
    /// Walks downhill through [`PENALTIES`], and returns the best penalty with its loss.
    async fn descend(&mut self, hidden: &[usize], evaluators: &impl Evaluators) -> Result<(f32, f32), Fault> {
        let mut losses = [None; PENALTIES.len()];
        loop {
            let place = self.place;
            let around = place.saturating_sub(1)..=(place + 1).min(PENALTIES.len() - 1);
            let untried: Vec<_> = around.clone().filter(|&near| losses[near].is_none()).collect();
            for (&near, loss) in untried.iter().zip(self.losses(hidden, &untried, evaluators).await?) {
                losses[near] = Some(loss);
            }
            let loss = |near: usize| losses.get(near).copied().flatten().unwrap_or(f32::INFINITY);
            let lowest = around.filter(|&near| loss(near) < loss(place)).min_by(|&a, &b| loss(a).total_cmp(&loss(b)));
            let Some(lowest) = lowest else {
                // The bottom of the parabola through the three, in steps of the ladder.
                let weaker = loss(place.wrapping_sub(1)) - loss(place);
                let stronger = loss(place + 1) - loss(place);
                let shift = Some(0.5 * (weaker - stronger) / (weaker + stronger)).filter(|shift| shift.is_finite());
                return Ok((PENALTIES[place] * libm::powf(3.0, shift.unwrap_or(0.0)), loss(place)));
            };
            self.place = lowest;
        }
    }

    /// The held-out loss under each penalty, summed over the folds. All share their starting weights and batches.
    async fn losses(
        &mut self,
        hidden: &[usize],
        places: &[usize],
        evaluators: &impl Evaluators,
    ) -> Result<Vec<f32>, Fault> {
        let setup = self.setup;
        let mut requests = Vec::new();
        let rows = setup.problem.rows_without(0).count();
        for fold in 0..self.folds {
            let stream = &mut setup.stream(0, fold, "calibration");
            let genome = Arc::new(Draft::random(&setup.problem.space, hidden, stream).into_genome());
            let usual = setup.scenario.descent.paced(0.2).course(&genome, &Subset::leading(rows), stream);
            let steps = TRIAL_STEPS.max(TRIAL_EPOCHS * rows / usual.batch);
            let part = Part::Without { fold };
            let course = |&place: &usize| Annealing { steps, part, penalty: PENALTIES[place], ..usual.clone() };
            requests.extend(places.iter().map(|place| Request::new(genome.clone(), []).annealed(course(place))));
        }
        let scored = self.dispatcher.send(evaluators, (Purpose::Calibrate, &Subset::leading(rows)), requests).await?;
        let sum = |first| scored.iter().skip(first).step_by(places.len()).map(|one| one.candidate.score.loss).sum();
        Ok((0..places.len()).map(sum).collect())
    }
}
