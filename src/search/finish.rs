//! The front that a search would hand over now. It works on a copy, so asking changes nothing.

use super::{
    Candidate, Coordinator, Evaluators, Fault, Id, Population, Score, Setup, Verdict, choose,
    messages::{Desk, Purpose, Subset, candidates_of},
    scenario::Moment,
};
use crate::kernel::{Kernel, Network};

/// A member of the front as it is saved.
pub struct Finalist {
    /// The member of the population that it came from.
    pub id: Id,
    pub network: Network,
    /// On all training rows.
    pub score: Score,
    pub validation: Option<Verdict>,
}

pub struct Finished {
    /// From small to large, and never empty.
    pub front: Vec<Finalist>,
    pub chosen: usize,
    pub best: usize,
}

/// Only the `last` call of a run pays for the scenario's final polish.
pub async fn finish(
    coordinator: &Coordinator,
    setup: &Setup,
    evaluators: &impl Evaluators,
    last: bool,
) -> Result<Finished, Fault> {
    let (generation, problem) = (coordinator.counts().generations, &setup.problem);
    let mut desk = Desk::new(setup, generation, Id::COORDINATOR);
    let task = (Purpose::Finish, &Subset::leading(problem.training.len()));
    let mut front = Population::from(desk.rescore(evaluators, task, coordinator.population().members()).await?).front();
    if last && setup.scenario.refine.when == Moment::End {
        let polished = candidates_of(desk.send(evaluators, task, setup.scenario.refine.requests(&front)).await?);
        let keep = |(new, old): (Candidate, Candidate)| {
            if new.score.loss.is_finite() { Candidate { id: old.id, ..new } } else { old }
        };
        front = Population::from(polished.into_iter().zip(front).map(keep).collect::<Vec<_>>()).front();
    }
    let mut networks: Vec<_> =
        front.iter().map(|member| (member.id, problem.space.compile(&member.genome), member.score)).collect();
    if networks.is_empty() {
        // Every network has failed, and none that failed may be handed over.
        networks.push((Id::default(), problem.constant_network(), Score { loss: problem.frame.worst_loss, size: 0 }));
    }

    let kernel = &mut Kernel::new(setup.isa);
    let rows = if problem.validation.is_empty() { &problem.training } else { &problem.validation };
    let verdicts = networks.iter().filter_map(|(_, network, _)| Verdict::new(kernel, network, rows, problem.task));
    let verdicts: Vec<_> = verdicts.collect();
    let (chosen, best) = choose(&verdicts);
    let finalist = |((id, network, score), verdict)| Finalist {
        id,
        network,
        score,
        validation: (!problem.validation.is_empty()).then_some(verdict),
    };
    Ok(Finished { front: networks.into_iter().zip(verdicts).map(finalist).collect(), chosen, best })
}
