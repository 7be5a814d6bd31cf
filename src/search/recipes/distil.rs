//! Distillation (Hinton et al., 2015): small networks learn the ensemble's answers. Each reads fewer inputs than the last.

use std::sync::Arc;

use rand::Rng;

use super::{Fit, Recipe, Selection, blueprint::Blueprint, importance, transfer::Transfer};
use crate::{
    kernel::Network,
    search::{
        Evaluators, Fault, Request,
        evaluation::CHECKPOINTS,
        messages::{Dispatcher, Purpose},
    },
};

/// The rows that go through a student's steps, for each unit of the square root of the search's.
const ROWS_PER_ROOT: f64 = 140.0;
/// There are enough made-up rows for a student to meet each no more often than this.
const PASSES: usize = 6;
/// On a wide table, students take fewer steps.
const MOST_WORK_PER_ROW: f64 = 20_000.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Student {
    pub network: Arc<Network>,
    /// Its teacher's out-of-fold loss, and what it loses against its teacher on rows that it has not seen.
    pub teacher_loss: f32,
    pub divergence: f32,
}

/// One size of student.
struct Rung {
    layers: u8,
    width: u8,
    curve_width: u8,
    knots: u8,
    lookup_width: u8,
    /// The share of the inputs' importance that it goes without.
    pruned: f32,
}

/// From the largest down.
const LADDER: [Rung; 8] = [
    Rung { layers: 2, width: 32, curve_width: 2, knots: 32, lookup_width: 4, pruned: 0.001 },
    Rung { layers: 2, width: 24, curve_width: 2, knots: 20, lookup_width: 2, pruned: 0.002 },
    Rung { layers: 2, width: 16, curve_width: 1, knots: 16, lookup_width: 1, pruned: 0.005 },
    Rung { layers: 1, width: 8, curve_width: 1, knots: 10, lookup_width: 1, pruned: 0.02 },
    Rung { layers: 0, width: 0, curve_width: 1, knots: 8, lookup_width: 1, pruned: 0.02 },
    Rung { layers: 1, width: 8, curve_width: 0, knots: 0, lookup_width: 1, pruned: 0.03 },
    Rung { layers: 1, width: 4, curve_width: 0, knots: 0, lookup_width: 1, pruned: 0.1 },
    Rung { layers: 0, width: 0, curve_width: 0, knots: 0, lookup_width: 1, pruned: 0.1 },
];

impl Rung {
    fn recipe(&self) -> Recipe {
        Recipe {
            layers: self.layers.into(),
            width: self.width.into(),
            curve_width: self.curve_width.into(),
            knots: self.knots.into(),
            lookup_width: self.lookup_width.into(),
            muon: f64::from(self.layers > 1),
            rate: 0.25 / f64::from(self.width.max(16)).sqrt(),
            ..Recipe::student()
        }
    }
}

/// A ladder of students of `teacher`, in whose training the search has put `search_rows` rows through steps.
pub async fn distil(
    teacher: &Selection,
    search_rows: u64,
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
) -> Result<Vec<Student>, Fault> {
    let setup = dispatcher.setup;
    let table = setup.problem.cross_validation();
    let stream = &mut setup.stream(dispatcher.generation(), 0, "distillation");
    // Students gain less from more steps than the search does, so their share of the work falls as it goes on.
    let trained_rows = (ROWS_PER_ROOT * (search_rows as f64).sqrt()) as usize;
    let Transfer { rows, probe, lessons } = Transfer::new(teacher, (trained_rows / PASSES).max(64), setup, stream);
    let rows = Arc::new(rows);
    let mut request = |rung: &Rung, inputs: Vec<u32>| {
        let blueprint = Blueprint::new(rung.recipe(), inputs, lessons.len(), table, &setup.scenario);
        let steps = trained_rows / blueprint.batch;
        let fit = Fit {
            blueprint: Arc::new(blueprint.with_steps(steps).within(MOST_WORK_PER_ROW * trained_rows as f64)),
            rows: rows.clone(),
            trained: vec![lessons.clone()],
            scored: probe.clone(),
            checkpoints: CHECKPOINTS,
            partner: None,
            stops_early: false,
            seed: stream.next_u64(),
        };
        Request::again(&teacher.members[0].fit.candidate).fitted(fit)
    };

    let importance = importance::to_ensemble(teacher, setup);
    let requests = LADDER.iter().map(|rung| request(rung, kept_inputs(&importance, rung.pruned))).collect();
    let answers = dispatcher.fit(evaluators, Purpose::Distil, probe.len(), requests).await?;
    let students = answers.into_iter().filter_map(|answer| {
        let closest = answer.checkpoints.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss))?;
        Some(Student { network: closest.network, teacher_loss: teacher.loss, divergence: closest.loss })
    });
    Ok(students.collect())
}

/// The inputs that are left, rising, when the least important go until they add up to the share `pruned`.
fn kept_inputs(importance: &[f32], pruned: f32) -> Vec<u32> {
    let mut inputs: Vec<_> = (0..importance.len() as u32).collect();
    inputs.sort_by(|&a, &b| importance[b as usize].total_cmp(&importance[a as usize]));
    let mut spare = pruned * importance.iter().sum::<f32>();
    while let Some(&weakest) = inputs[1..].last().filter(|&&weakest| importance[weakest as usize] <= spare) {
        spare -= importance[weakest as usize];
        inputs.pop();
    }
    inputs.sort_unstable();
    inputs
}
