//! Distillation (Hinton et al., 2015): small networks learn the ensemble's answers. The largest reads every input,
//! and shows which inputs the smaller ones can do without.

use std::sync::Arc;

use rand::Rng;

use super::{CrossValidation, Fit, Recipe, Selection, blueprint::Blueprint, inputs::InputKind, transfer::Transfer};
use crate::{
    kernel::{Kernel, Network},
    search::{
        Evaluators, Fault, Request,
        evaluation::CHECKPOINTS,
        messages::{Dispatcher, Purpose},
    },
};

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
    Rung { layers: 2, width: 48, curve_width: 2, knots: 32, lookup_width: 4, pruned: 0.0 },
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
        use crate::knob;
        let is_largest = self.pruned == 0.0;
        Recipe {
            layers: self.layers.into(),
            width: self.width.into(),
            curve_width: self.curve_width.into(),
            knots: self.knots.into(),
            lookup_width: self.lookup_width.into(),
            batch: knob("SBATCH", 64.0).into(),
            smooth: knob("SSMOOTH", 1.0).into(),
            muon: f64::from(self.layers > 1) * f64::from(knob("SMUON", 1.0)),
            rate: f64::from(knob("SRATE", 0.1)) / f64::from(self.width.max(16)).sqrt(),
            weight_decay: knob("SWD", 1.0).into(),
            // The pulls make the weights of an input that is not needed wither.
            l2: if is_largest { knob("SL2", 0.1).into() } else { 0.0 },
            scale_l1: if is_largest { knob("SL1", 0.002).into() } else { 0.0 },
            dropout: 0.0,
            scale_rate: 1.0,
            passes_numbers: 0.0,
            steps: knob("SSTEPS", 0.0).into(),
            curve_rate: knob("SCRATE", 1.0).into(),
            lookup_rate: 1.0,
            lookup_dropout: 0.0,
            lookup_l2: 0.03,
            ..Recipe::default()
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
    let trained_rows = (f64::from(crate::knob("SROWS", 150.0)) * (search_rows as f64).sqrt()) as usize;
    let Transfer { rows, probe, lessons } = Transfer::new(
        teacher,
        table,
        (trained_rows / crate::knob("SMADE", 16.0) as usize).max(64),
        &mut Kernel::new(setup.isa),
        stream,
    );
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
    /// On a wide table, students take fewer steps.
    const MOST_WORK_PER_ROW: f64 = 20_000.0;

    let mut answers;
    if crate::knob("IMP", 0.0) > 0.0 {
        let importance = importance_to(teacher, table);
        let all = LADDER
            .iter()
            .map(|rung| request(rung, kept_inputs(&importance, rung.pruned * crate::knob("IMP", 0.0))))
            .collect();
        answers = dispatcher.fit(evaluators, Purpose::Distil, probe.len(), all).await?;
    } else {
        let largest = request(&LADDER[0], teacher.inputs());
        answers = dispatcher.fit(evaluators, Purpose::Distil, probe.len(), vec![largest]).await?;
        if let Some(largest) = answers[0].checkpoints.last() {
            let importance = importance(&largest.network, table);
            let smaller = LADDER[1..].iter().map(|rung| request(rung, kept_inputs(&importance, rung.pruned))).collect();
            answers.extend(dispatcher.fit(evaluators, Purpose::Distil, probe.len(), smaller).await?);
        }
    }
    let students = answers.into_iter().filter_map(|answer| {
        let closest = answer.checkpoints.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss))?;
        Some(Student { network: closest.network, teacher_loss: teacher.loss, divergence: closest.loss })
    });
    Ok(students.collect())
}

fn importance_to(teacher: &Selection, table: &CrossValidation) -> Vec<f32> {
    let mut sums = vec![0.0; table.profiles.len()];
    for part in teacher.ensemble(|_| true).parts {
        let own = importance(&part.network, table);
        let total = own.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += part.weight * own / total);
    }
    sums
}

/// For each input, how much it moves the first layer: its values' variance times their squared weights.
pub(super) fn importance(network: &Network, table: &CrossValidation) -> Vec<f32> {
    let variance = |values: &[f32], width: usize, place: usize, counts: &dyn Fn(usize) -> f32| {
        let weighted = || values[place..].iter().step_by(width).enumerate().map(|(row, &value)| (value, counts(row)));
        let total: f32 = weighted().map(|(_, count)| count).sum();
        let mean = weighted().map(|(value, count)| value * count).sum::<f32>() / total;
        weighted().map(|(value, count)| (value - mean) * (value - mean) * count).sum::<f32>() / total
    };
    let selection = network.selection.iter().flat_map(|selection| selection.iter());
    let mut variances: Vec<_> = selection.map(|&input| table.profiles[input as usize].variance).collect();
    for curve in &network.curves {
        variances.extend((0..curve.width()).map(|place| variance(&curve.values, curve.width(), place, &|_| 1.0)));
    }
    for lookup in &network.lookups {
        let InputKind::Code(counts) = &table.profiles[lookup.input as usize].kind else {
            unreachable!("lookups read codes")
        };
        let count = |code: usize| counts[code] as f32;
        variances.extend((0..lookup.width).map(|place| variance(&lookup.values, lookup.width, place, &count)));
    }
    let mut importance = vec![0.0; table.profiles.len()];
    let weights = network.layers().next().expect("a network has a layer").weights();
    for ((input, variance), weights) in network.sources().zip(variances).zip(weights.row_iter().skip(1)) {
        importance[input as usize] += variance * weights.iter().map(|weight| weight * weight).sum::<f32>();
    }
    importance
}

/// The inputs that are left, rising, when the least important go until they add up to the share `pruned`.
fn kept_inputs(importance: &[f32], pruned: f32) -> Vec<u32> {
    let mut inputs: Vec<_> = (0..importance.len() as u32).collect();
    inputs.sort_by(|&a, &b| importance[b as usize].total_cmp(&importance[a as usize]));
    let mut spare = crate::knob("PRUNE", 1.0) * pruned * importance.iter().sum::<f32>();
    while let Some(&weakest) = inputs[1..].last().filter(|&&weakest| importance[weakest as usize] <= spare) {
        spare -= importance[weakest as usize];
        inputs.pop();
    }
    inputs.sort_unstable();
    inputs
}
