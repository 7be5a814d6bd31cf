//! The front that a search would hand over now. It works on a copy, so asking changes nothing.

use super::{
    Candidate, Coordinator, Evaluators, Fault, Id, Population, Setup,
    messages::{Desk, Purpose, Subset, candidates_of},
    scenario::Moment,
};

/// The front on all training rows, from small to large, polished if the scenario says so.
/// A polished network keeps the id of the member that it came from.
pub async fn finish(
    coordinator: &Coordinator,
    setup: &Setup,
    evaluators: &impl Evaluators,
) -> Result<Vec<Candidate>, Fault> {
    let generation = coordinator.counts().generations;
    let mut desk = Desk::new(setup, generation, Id::COORDINATOR);
    let task = (Purpose::Finish, &Subset::leading(setup.problem.training.len()));
    let front = Population::from(desk.rescore(evaluators, task, coordinator.population().members()).await?).front();
    if setup.scenario.refine.when != Moment::End || generation == 0 {
        return Ok(front);
    }
    let polished = candidates_of(desk.send(evaluators, task, setup.scenario.refine.requests(&front)).await?);
    let keep = |(new, old): (Candidate, Candidate)| {
        if new.score.loss.is_finite() { Candidate { id: old.id, ..new } } else { old }
    };
    Ok(Population::from(polished.into_iter().zip(front).map(keep).collect::<Vec<_>>()).front())
}
