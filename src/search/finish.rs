//! The front that a search would hand over now. It works on a copy, so asking changes nothing.

use super::{
    Candidate, Coordinator, Evaluators, Fault, Id, Population, Score, Setup, Verdict, choose,
    last_fit::last_fit,
    messages::{Dispatcher, Purpose, Subset, candidates_of},
    scenario::Moment,
};
use crate::kernel::{Kernel, Network};

/// A member of the front as it is saved.
#[derive(Clone)]
pub struct Finalist {
    /// The member of the population that it came from, or the first of those that it averages.
    pub id: Id,
    pub network: Network,
    /// On all training rows, and like the verdict from before any last fit.
    pub score: Score,
    /// The same without the penalty.
    pub training_loss: f32,
    /// On the validation rows, or on the training rows if there are none.
    pub verdict: Verdict,
    /// How many networks it is the mean of.
    pub averaged: usize,
    /// What class weights and lifts have added to each class's output, beyond its log-probability.
    pub logit_offsets: Vec<f32>,
}

pub struct Finished {
    /// From small to large, and never empty.
    pub front: Vec<Finalist>,
    pub chosen: usize,
    pub best: usize,
    /// With a last fit comes a linear model on all inputs, for comparison.
    pub linear: Option<Finalist>,
    /// Whether the networks have since learnt from the validation rows.
    pub was_fitted: bool,
}

impl Finalist {
    pub(super) fn new(setup: &Setup, id: Id, network: Network, score: Score) -> Self {
        let problem = &setup.problem;
        let rows = setup.problem.judging_rows();
        let verdict = Verdict::of_outputs(Kernel::new(setup.isa).apply(&network, &rows.features), rows, problem);
        let logit_offsets = problem.class_weights.iter().map(|&weight| libm::logf(weight)).collect();
        Self { id, network, score, training_loss: score.loss, verdict, averaged: 1, logit_offsets }
    }

    pub(super) fn of(setup: &Setup, member: &Candidate, subset: &Subset) -> Self {
        let network = setup.problem.space.compile(&member.genome);
        let training_loss = (member.score.loss - network.penalty(subset.l2())).max(0.0);
        Self { training_loss, ..Self::new(setup, member.id, network, member.score) }
    }
}

/// Only the `last` call of a run pays for the scenario's final polish and last fit.
pub async fn finish(
    coordinator: &Coordinator,
    setup: &Setup,
    evaluators: &impl Evaluators,
    last: bool,
) -> Result<Finished, Fault> {
    let generation = coordinator.counts().generations;
    let problem = &setup.problem;
    let mut dispatcher = Dispatcher::new(setup, generation, Id::COORDINATOR).after(coordinator.population().members());
    let subset = &Subset::leading(problem.training.len()).penalised(coordinator.penalty());
    let task = (Purpose::Finish, subset);
    // A run's first snapshot would otherwise hold it up for as long as many generations on mini-batches take.
    let is_first = !last && generation == 0 && setup.scenario.data.batch > 0;
    let members = if is_first { coordinator.population().front() } else { coordinator.population().members().to_vec() };
    let mut population = Population::from(dispatcher.rescore(evaluators, task, &members).await?);
    if last && setup.scenario.refine.when == Moment::End {
        let front = population.front();
        let polished = candidates_of(dispatcher.send(evaluators, task, setup.scenario.refine.requests(&front)).await?);
        let keep = |(new, old): (Candidate, Candidate)| {
            if new.score.loss.is_finite() { Candidate { id: old.id, ..new } } else { old }
        };
        population = polished.into_iter().zip(front).map(keep).collect::<Vec<_>>().into();
    }
    let mut front: Vec<_> = population.front().iter().map(|member| Finalist::of(setup, member, subset)).collect();
    if front.is_empty() {
        // Every network has failed, and none that failed may be handed over.
        let score = Score { loss: problem.frame.worst_loss, size: 0 };
        front.push(Finalist::new(setup, Id::default(), problem.constant_network(), score));
    } else if last && setup.scenario.descent.last_fit {
        return last_fit(&population, (setup, subset), &mut dispatcher, evaluators).await;
    }
    let (chosen, best) = choose(&front, setup);
    Ok(Finished { front, chosen, best, linear: None, was_fitted: false })
}
