//! Holds a front to the scenario's limits, in integers if those count bytes.

use nalgebra::DMatrix;

use super::{Finalist, Verdict};
use crate::{
    data::Encoding,
    int8::Quantised,
    kernel::{Activation, Ensemble, Kernel, Network},
    search::{Problem, Setup, recipes::smallest_members, scenario::Size},
};

/// The members that keep to the limits, each with the size that the front is ordered by.
pub fn admitted(front: Vec<Finalist>, setup: &Setup) -> Vec<Finalist> {
    let encoding = &setup.problem.encoding;
    let limits = setup.scenario.front;
    let sized = |mut member: Finalist| {
        if limits.max_bytes.is_some() {
            member = in_integers(member, setup);
            member.score.size = member.bytes(encoding) as u32;
        }
        if setup.scenario.objective.size == Size::Columns {
            member.score.size = encoding.columns_of(&member.ensemble.read_inputs()).len() as u32;
        }
        member
    };
    front.into_iter().filter(|member| limits.admit(encoding, &member.ensemble)).map(sized).collect()
}

/// Its held-out figures cannot be taken again, so they move by as much as rounding moves its own on the same rows.
fn in_integers(mut member: Finalist, setup: &Setup) -> Finalist {
    const MOST_ROWS: usize = 16_384;
    let encoding = &setup.problem.encoding;
    let rows = &setup.problem.cross_validation().rows;
    let quantised = Quantised::new(encoding, &member.ensemble, &rows.features);
    let count = member.verdict.outputs.ncols().min(MOST_ROWS);
    let float = Kernel::new(setup.isa).apply_to(&member.ensemble, &rows.features, 0..count);
    let change = quantised.apply(encoding, &member.ensemble, &rows.features, count) - float;
    let before = member.verdict.outputs.columns(0, count).into_owned();
    let [before, after] =
        [before.clone(), before + change].map(|outputs| figures(outputs, &member.logit_offsets, &setup.problem));
    let metric = setup.problem.reported_metric();
    let error = metric.error(member.verdict.score) + metric.error(after.score) - metric.error(before.score);
    member.verdict.score = metric.error(error.max(0.0));
    member.verdict.loss = (member.verdict.loss + after.loss - before.loss).max(after.loss.min(member.verdict.loss));
    member.score.loss = member.verdict.loss as f32;
    Finalist { int8: Some(quantised), ..member }
}

/// The score of `outputs`, and their loss without the lean to rare classes.
fn figures(outputs: DMatrix<f32>, logit_offsets: &[f32], problem: &Problem) -> Verdict {
    let rows = &problem.cross_validation().rows;
    let upright = outputs.map_with_location(|class, _, output| output - logit_offsets[class]);
    Verdict {
        loss: Verdict::of_outputs(upright, rows, None).loss,
        ..Verdict::of_outputs(outputs, rows, None).in_metric(problem, rows, logit_offsets)
    }
}

/// `member`, which ignores its inputs, as one that keeps to the limits.
pub fn constant(mut member: Finalist, setup: &Setup) -> Finalist {
    let problem = &setup.problem;
    let limits = setup.scenario.front;
    if limits.is_empty() {
        return member;
    }
    let table = problem.cross_validation();
    let biases = member.verdict.outputs.column(0);
    if let Some(smallest) = smallest_members(table, &setup.scenario).find(|one| limits.admit(&problem.encoding, one)) {
        let shape = smallest.leader();
        let mut network = Network::default();
        network.selection = shape.selection.clone();
        network.input_limit = shape.input_limit;
        network.lookups = shape.lookups.clone();
        network.link = shape.link;
        let weights = biases.iter().flat_map(|&bias| [bias, 0.0]);
        network.push(1, biases.len(), Activation::Linear, |values| values.extend(weights), []);
        member.ensemble = Ensemble::from(network);
    }
    member.int8 = limits.max_bytes.map(|_| Quantised::new(&problem.encoding, &member.ensemble, &table.rows.features));
    member
}

impl Finalist {
    /// Its size as `--max-bytes` counts it.
    pub fn bytes(&self, encoding: &Encoding) -> usize {
        Quantised::footprint_of(encoding, &self.ensemble).flash
    }
}
