//! The finish of a search of recipes: the ensemble, its students and the linear model.

use nalgebra::DMatrix;

use super::{Finalist, Finished, Judging, Verdict, baseline, later, lift::lifts, limited, shift};
use crate::{
    kernel::{Ensemble, Network},
    search::{
        Counts, Evaluators, Fault, Id, Metric, Score, Setup,
        coordinator::RecipeSearch,
        messages::Dispatcher,
        recipes::{Student, distil},
        scenario::Finish,
    },
};

pub async fn finish(
    search: &RecipeSearch,
    counts: Counts,
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
    last: bool,
) -> Result<Finished, Fault> {
    let setup = dispatcher.setup;
    let table = setup.problem.cross_validation();
    let linear = search.linear.as_ref().map(|linear| {
        finalist(setup, linear.fit.candidate.id, Network::clone(&linear.network).into(), linear.fit.outputs.clone())
    });
    let mut front: Vec<_> = linear.iter().cloned().collect();
    let mut ensemble = None;
    let mut on_later_rows = None;
    if let Some(selection) = &search.selection {
        let id = selection.members[0].fit.candidate.id;
        let teacher = finalist(setup, id, selection.ensemble(|_| true), selection.outputs.clone());
        // A time limit that comes before the horizon leaves no time for students, but a limit on size needs them.
        let is_short_of_time = setup.scenario.stop.time.is_some() && setup.scenario.horizon.progress(counts) < 1.0;
        let is_due = !is_short_of_time || setup.scenario.front.bound_size();
        let distils = last && is_due && setup.scenario.policy.finish == Finish::Distil && !search.has_fresh_students();
        let students = match distils {
            true => &distil(selection, search.rows_since_start(counts), dispatcher, evaluators).await?,
            false => &search.students,
        };
        front.extend(setup.helpers.map(students, |student| student_finalist(setup, student, &teacher)));
        if last {
            let heaviest = &selection.members[0].fit;
            let race = search.race_of(heaviest.candidate.id, table.rows.len(), &setup.scenario);
            on_later_rows = later::trial(&race, heaviest, &teacher.logit_offsets, dispatcher, evaluators).await?;
        }
        front.push(teacher.clone());
        ensemble = Some(teacher);
    }
    let mut front = limited::admitted(front, setup);
    front.sort_by(|a, b| a.score.size.cmp(&b.score.size).then(a.verdict.loss.total_cmp(&b.verdict.loss)));
    let mut lowest = f64::INFINITY;
    front.retain(|member| {
        let error = member.error(setup.problem.metric);
        let is_better = error < lowest;
        lowest = lowest.min(error);
        is_better
    });
    let baseline = baseline(setup, &table.rows, table.held_out_rows(), None);
    Ok(Finished {
        linear,
        teacher: ensemble,
        on_later_rows,
        ..Finished::new(front, baseline, Judging::OutOfFold, table.rows.clone(), setup)
    })
}

/// A member whose answers on the held-out rows are `outputs`.
fn finalist(setup: &Setup, id: Id, mut ensemble: Ensemble, mut outputs: DMatrix<f32>) -> Finalist {
    let rows = &setup.problem.cross_validation().rows;
    let loss = Verdict::of_outputs(outputs.clone(), rows, None).loss;
    let logit_offsets = lean_to_rare_classes(setup, &mut outputs);
    if logit_offsets.iter().any(|&offset| offset != 0.0) {
        ensemble.networks_mut().for_each(|network| network.shift_outputs(&logit_offsets));
    }
    Finalist {
        id,
        score: Score { loss: loss as f32, size: ensemble.parameters() as u32 },
        ensemble,
        training_loss: loss as f32,
        verdict: Verdict {
            loss,
            ..Verdict::of_outputs(outputs, rows, None).in_metric(&setup.problem, rows, &logit_offsets)
        },
        is_distilled: false,
        int8: None,
        logit_offsets,
    }
}

/// A student has learnt from every row, so its own figures on them flatter it. Each is therefore the worse of that
/// and of its teacher's out-of-fold figure, to whose loss the student's distance from the teacher is added.
fn student_finalist(setup: &Setup, student: &Student, teacher: &Finalist) -> Finalist {
    let table = setup.problem.cross_validation();
    let ensemble = Network::clone(&student.network).into();
    let outputs = setup.outputs(&ensemble, &table.rows.features, 0..table.held_out_rows());
    let mut member = Finalist { is_distilled: true, ..finalist(setup, teacher.id, ensemble, outputs) };
    let teacher_loss = teacher.verdict.loss.max(student.teacher_loss.into());
    let own = &mut member.verdict;
    let loss = own.loss.max(teacher_loss + f64::from(student.divergence.max(0.0)));
    let metric = setup.problem.reported_metric();
    // The teacher's error grows with the loss. How macro F1 does is not known, so it grows only if it is to choose.
    let growth = match metric {
        _ if teacher.verdict.loss <= 0.0 => 1.0,
        Metric::MacroF1 if setup.problem.metric.is_none() => 1.0,
        Metric::Rmse | Metric::Mae => (loss / teacher.verdict.loss).sqrt(),
        _ => loss / teacher.verdict.loss,
    };
    own.score = metric.error(metric.error(own.score).max(metric.error(teacher.verdict.score) * growth));
    if table.outputs() > 1 {
        own.score = own.score.max(0.0);
    }
    own.loss = loss;
    member.score.loss = loss as f32;
    member
}

/// Networks learn true probabilities. For macro F1, the outputs then lean as class weights would have made them, and
/// the classes that are still starved are lifted. Returns what was added to each output.
fn lean_to_rare_classes(setup: &Setup, outputs: &mut DMatrix<f32>) -> Vec<f32> {
    let problem = &setup.problem;
    let mut offsets = vec![0.0; outputs.nrows()];
    if outputs.nrows() > 1 && setup.scenario.objective.lean() > 0.0 {
        let mut add = |shifts: Vec<f32>, outputs: &mut DMatrix<f32>| {
            shift(outputs, &shifts);
            offsets.iter_mut().zip(shifts).for_each(|(offset, shift)| *offset += shift);
        };
        add(problem.class_weights.iter().map(|&weight| libm::logf(weight)).collect(), outputs);
        let targets = &problem.cross_validation().rows.targets.as_slice()[..outputs.ncols()];
        add(lifts(outputs, targets), outputs);
    }
    offsets
}
