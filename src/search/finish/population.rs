//! The finish of a search of weights: the front of its population, on all training rows.

use super::{Finalist, Finished, Judging, Verdict, baseline};
use crate::{
    kernel::Kernel,
    search::{
        Candidate, Coordinator, Evaluators, Fault, Population,
        messages::{Dispatcher, Purpose, Subset, candidates_of},
        scenario::Moment,
    },
};

pub async fn finish(
    coordinator: &Coordinator,
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
    last: bool,
) -> Result<Finished, Fault> {
    let setup = dispatcher.setup;
    let problem = &setup.problem;
    let all_rows = Subset::leading(problem.training.len()).penalised(coordinator.penalty()).job_rows();
    // A run's first snapshot would otherwise hold it up for as long as many generations on mini-batches take.
    let is_first = !last && coordinator.counts().generations == 0 && setup.scenario.data.batch > 0;
    let members = if is_first { coordinator.population().front() } else { coordinator.population().members().to_vec() };
    let mut population =
        Population::from(dispatcher.rescore(evaluators, Purpose::Finish, all_rows.clone(), &members).await?);
    if last && setup.scenario.refine.when == Moment::End {
        let front = population.front();
        let requests = setup.scenario.refine.requests(&front);
        let polished = candidates_of(dispatcher.send(evaluators, Purpose::Finish, all_rows.clone(), requests).await?);
        let keep = |(new, old): (Candidate, Candidate)| {
            if new.score.loss.is_finite() { Candidate { id: old.id, ..new } } else { old }
        };
        population = polished.into_iter().zip(front).map(keep).collect::<Vec<_>>().into();
    }

    let (judging, rows) = match problem.validation.is_empty() {
        true => (Judging::Training, &problem.training),
        false => (Judging::Validation, &problem.validation),
    };
    let class_weights = Some(&problem.class_weights[..]);
    let mut kernel = Kernel::new(setup.isa);
    let finalist = |member: Candidate| {
        let network = problem.space.compile(&member.genome);
        let training_loss = (member.score.loss - network.penalty(all_rows.l2)).max(0.0);
        let ensemble = network.into();
        let logit_offsets: Vec<_> = problem.class_weights.iter().map(|&weight| libm::logf(weight)).collect();
        let verdict = Verdict::of_outputs(kernel.apply(&ensemble, &rows.features), rows, class_weights);
        Finalist {
            id: member.id,
            score: member.score,
            training_loss,
            verdict: verdict.in_metric(problem, rows, &logit_offsets),
            ensemble,
            is_distilled: false,
            int8: None,
            logit_offsets,
        }
    };
    let front = population.front().into_iter().map(finalist).collect();
    Ok(Finished::new(front, baseline(setup, rows, rows.len(), class_weights), judging, rows.clone(), setup))
}
