//! The end of a run that has `descent.last_fit`: a linear model and an average join the front, the
//! validation rows judge them all, and then every member learns from those rows too.

use super::{
    Annealing, Candidate, Evaluators, Fault, Finalist, Finished, Part, Population, Request, Score, Setup, Verdict,
    choose,
    lift::lifts,
    messages::{Dispatcher, Purpose, Subset, candidates_of},
    scenario::Shape,
};
use crate::{
    data::Task,
    kernel::{Activation, Kernel, Network},
    network::{Draft, average},
};

/// An average takes up to the first number of networks from the second number of the fittest.
const AVERAGED: (usize, usize) = (5, 8);
/// The rates of a model that starts from nothing, and of one that only has to take in more rows.
const FRESH_RATE: f64 = 0.3;
const GENTLE_RATE: f64 = 0.07;
const MOST_LIFTING_ROWS: usize = 4096;

pub async fn last_fit(
    population: &Population,
    (setup, subset): (&Setup, &Subset),
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
) -> Result<Finished, Fault> {
    let problem = &setup.problem;
    let task = (Purpose::Finish, subset);
    let request = |member: &Candidate, part: Part, rate: f64| {
        let stream = &mut setup.stream(member.id.generation, member.id.slot as usize, "last fit");
        let course = setup.scenario.descent.paced(rate).course(&member.genome, subset, stream);
        Request::new(member.genome.clone(), [member.id]).annealed(Annealing { part, steps: 2 * course.steps, ..course })
    };
    let finalist = |member: &Candidate| Finalist::of(setup, member, subset);

    // One linear model on all inputs, for comparison, and one on those of the smallest member.
    let mut members = population.front();
    let is_free = setup.scenario.network.shape() != Shape::Fixed;
    let mut few = Draft::of(&problem.space, &members[0].genome);
    (0..few.depth()).for_each(|_| few.remove_layer());
    let drafts = [Draft::random(&problem.space, &[], &mut setup.stream(0, 0, "last fit")), few];
    let linear = drafts.map(|draft| Candidate { genome: draft.into_genome().into(), ..members[0].clone() });
    let requests = linear.iter().map(|linear| request(linear, Part::Stage, FRESH_RATE)).collect();
    let mut linear = candidates_of(dispatcher.send(evaluators, task, requests).await?).into_iter();
    let [all, few] = [(); 2].map(|()| linear.next().filter(|linear| linear.score.loss.is_finite()));
    let smallest = members[0].id;
    if let Some(few) = few.filter(|_| is_free) {
        let parameters = |member: &Candidate| problem.space.compile(&member.genome).parameters();
        members.retain(|member| parameters(member) > parameters(&few));
        members.insert(0, few);
    }
    let mut front: Vec<_> = members.iter().map(finalist).collect();
    // The journal does not know the linear model, so its ancestry is that of the member it was folded from.
    front[0].id = smallest;
    let parts = if is_free { add_average(population, (setup, subset), &mut front) } else { Vec::new() };
    let (chosen, best) = choose(&front, setup);

    let mut wanted: Vec<_> =
        members.iter().chain(&parts).chain(&all).filter(|_| !problem.validation.is_empty()).collect();
    wanted.sort_by_key(|member| member.id);
    wanted.dedup_by_key(|member| member.id);
    let requests = wanted.iter().map(|member| request(member, Part::Known, GENTLE_RATE)).collect();
    let fitted = candidates_of(dispatcher.send(evaluators, task, requests).await?);
    let network = |member: &Candidate| {
        let fitted = wanted.iter().zip(&fitted).find(|(old, _)| old.id == member.id).map(|(_, new)| new);
        // No rows are left to judge the fit by, but one that has come off its rails shows in the training loss.
        let sound = fitted.filter(|new| new.score.loss < 1.5 * member.score.loss + 0.01 * problem.frame.worst_loss);
        problem.space.compile(&sound.unwrap_or(member).genome)
    };
    let averaged = (!parts.is_empty()).then(|| average(&parts.iter().map(network).collect::<Vec<_>>()));
    let networks = members.iter().map(network).chain(averaged);
    let front =
        front.into_iter().zip(networks).map(|(finalist, network)| hand_over(setup, finalist, network)).collect();
    let linear = all.as_ref().map(|all| hand_over(setup, finalist(all), network(all)));
    Ok(Finished { front, chosen, best, linear, was_fitted: !wanted.is_empty() })
}

/// Puts the `fitted` network in its finalist's place. With class weights the aim is macro F1, so both the
/// network that validation scores and the one that is saved have their starved classes lifted.
fn hand_over(setup: &Setup, mut finalist: Finalist, mut fitted: Network) -> Finalist {
    let problem = &setup.problem;
    if problem.task == Task::Classification && setup.scenario.objective.class_weighting > 0.0 {
        let rows = problem.training.len().min(MOST_LIFTING_ROWS);
        let features = problem.training.features.columns(0, rows).into();
        let targets = problem.training.targets.rows(0, rows);
        let [before, after] = [&finalist.network, &fitted]
            .map(|network| lifts(&Kernel::new(setup.isa).apply(network, &features), targets.as_slice()));
        let mut outputs = finalist.verdict.outputs;
        outputs.row_iter_mut().zip(before).for_each(|(mut class, lift)| class.add_scalar_mut(lift));
        let lifted = Verdict::of_outputs(outputs, problem.judging_rows(), problem);
        finalist.verdict = Verdict { score: lifted.score, outputs: lifted.outputs, ..finalist.verdict };
        finalist.logit_offsets.iter_mut().zip(&after).for_each(|(offset, lift)| *offset += lift);
        fitted.shift_outputs(&after);
    }
    Finalist { network: fitted, ..finalist }
}

/// Adds to `front` the average that validation likes best, if that beats every single network.
/// Returns its parts.
fn add_average(
    population: &Population,
    (setup, subset): (&Setup, &Subset),
    front: &mut Vec<Finalist>,
) -> Vec<Candidate> {
    let problem = &setup.problem;
    // An average of sigmoid outputs is no single network.
    let suits = |member: &&Candidate| {
        member.score.loss.is_finite() && member.genome.neurons() > 0 && problem.space.output == Activation::Linear
    };
    let mut fittest: Vec<_> = population.members().iter().filter(suits).collect();
    fittest.sort_by(|a, b| a.score.loss.total_cmp(&b.score.loss));
    let mut pool: Vec<_> =
        fittest.iter().take(AVERAGED.1).map(|&member| (member, Finalist::of(setup, member, subset))).collect();
    pool.sort_by(|a, b| a.1.verdict.loss.total_cmp(&b.1.verdict.loss));

    let Some(first) = pool.first() else { return Vec::new() };
    let mut parts = vec![first];
    let mut mean = first.1.verdict.clone();
    for next in pool[1..].iter().filter(|next| next.1.network.layers().len() == first.1.network.layers().len()) {
        let outputs = (&mean.outputs * parts.len() as f32 + &next.1.verdict.outputs) / (parts.len() + 1) as f32;
        let verdict = Verdict::of_outputs(outputs, problem.judging_rows(), problem);
        if verdict.loss < mean.loss && parts.len() < AVERAGED.0 {
            mean = verdict;
            parts.push(next);
        }
    }
    let network = average(&parts.iter().map(|part| part.1.network.clone()).collect::<Vec<_>>());
    let beats = |single: &Finalist| {
        mean.loss < 0.99 * single.verdict.loss && network.parameters() > single.network.parameters()
    };
    if parts.len() < 2 || !front.iter().all(beats) {
        return Vec::new();
    }
    let rows = problem.training_blocks.all();
    let training_loss = Kernel::new(setup.isa).score(std::slice::from_ref(&network), rows, problem.loss)[0];
    let penalty = parts.iter().map(|part| part.1.score.loss - part.1.training_loss).sum::<f32>() / parts.len() as f32;
    let size = problem.size(network.hidden_widths().iter().sum(), &network);
    let score = Score { loss: training_loss + penalty, size };
    front.push(Finalist { training_loss, averaged: parts.len(), ..Finalist::new(setup, first.0.id, network, score) });
    parts.into_iter().map(|part| part.0.clone()).collect()
}
