//! Finds how best to spend a limit on size: on more inputs, finer curves, or wider or deeper layers.
//!
//! From a first guess it climbs to whichever neighbouring shape follows the teacher most closely after a short course.
//! Every shape is as wide as the limit allows. The best then take a long course.

use super::{
    classroom::Classroom,
    shape::{KNOTS, Room, Shape},
};
use crate::{
    int8::Quantised,
    kernel::{Ensemble, Network},
    search::{
        Evaluators, Fault,
        recipes::{Recipe, Student, importance},
        scenario::FrontLimits,
    },
};

/// As a multiple of the short one.
const LONG_COURSE: f64 = 6.0;
const MOST_CLIMBS: usize = 5;
/// The climb ends once its students have had this many parameters together, since with room to spare shape hardly matters.
const MOST_TRIED_PARAMETERS: usize = 24_000;
/// Below the limit, each further member is this many times smaller.
const RUNG: usize = 3;
const MOST_RUNGS: usize = 4;

struct Tried {
    shape: Shape,
    student: Student,
}

/// The best students at the scenario's limits, and a few smaller ones.
pub async fn students(mut classroom: Classroom<'_, '_, impl Evaluators>) -> Result<Vec<Student>, Fault> {
    let setup = classroom.setup;
    let room = Room { setup, limits: setup.scenario.front };
    let ranking = Ranking::new(&mut classroom).await?;
    let first = room.first_guess(ranking.useful()).or_else(|| room.linear(&ranking.inputs));
    let mut tried = teach(&mut classroom, Vec::from_iter(first), 1.0).await?;
    let mut seen: Vec<_> = tried.iter().map(|tried| tried.shape.clone()).collect();
    for _ in 0..MOST_CLIMBS {
        let spent: usize = tried.iter().map(|tried| tried.student.network.parameters()).sum();
        let Some(best) = tried.first().filter(|_| spent < MOST_TRIED_PARAMETERS) else { break };
        let known = seen.len();
        for shape in neighbours(best, &ranking.inputs, room) {
            if !seen.iter().any(|other| is_same(other, &shape)) {
                seen.push(shape);
            }
        }
        tried.extend(teach(&mut classroom, seen[known..].to_vec(), 1.0).await?);
        tried.sort_by(|a, b| a.student.divergence.total_cmp(&b.student.divergence));
    }
    let Some(best) = tried.first() else { return Ok(Vec::new()) };

    // A small network often settles in a poor minimum, so several start.
    let starts = (3000 / best.student.network.parameters()).clamp(1, 3);
    let finalists = tried.iter().take(starts).map(|tried| tried.shape.clone()).collect();
    let mut finalists = teach(&mut classroom, finalists, LONG_COURSE).await?;
    let smaller = teach(&mut classroom, smaller_shapes(best, ranking.useful(), room), 1.0).await?;
    finalists.extend(tried);
    let closest = finalists.into_iter().min_by(|a, b| a.student.divergence.total_cmp(&b.student.divergence));
    Ok(closest.into_iter().chain(smaller).map(|tried| tried.student).collect())
}

/// A student of the usual shape within `limits`.
pub async fn one_student(
    mut classroom: Classroom<'_, '_, impl Evaluators>,
    limits: FrontLimits,
) -> Result<Option<Student>, Fault> {
    let shape = Room { setup: classroom.setup, limits }.first_guess(&classroom.teacher.inputs());
    Ok(teach(&mut classroom, Vec::from_iter(shape), 2.0).await?.pop().map(|tried| tried.student))
}

async fn teach(
    classroom: &mut Classroom<'_, '_, impl Evaluators>,
    shapes: Vec<Shape>,
    length: f64,
) -> Result<Vec<Tried>, Fault> {
    let students =
        classroom.teach(&shapes.iter().map(|shape| (shape, shape.recipe())).collect::<Vec<_>>(), length).await?;
    Ok(shapes
        .into_iter()
        .zip(students)
        .filter_map(|(shape, student)| Some(Tried { shape, student: student? }))
        .collect())
}

/// The teacher's inputs, the most important first.
struct Ranking {
    inputs: Vec<u32>,
    /// How many it takes to have all but a thousandth of the importance.
    useful: usize,
}

impl Ranking {
    /// By a student that reads them all, under pulls that make the weights of an input that is not needed wither.
    async fn new(classroom: &mut Classroom<'_, '_, impl Evaluators>) -> Result<Self, Fault> {
        let mut inputs = classroom.teacher.inputs();
        let shape = Shape { inputs: inputs.clone(), layers: 2, knots: 20, embedding: 1, width: 24 };
        let recipe = Recipe { l2: 0.1, scale_l1: 0.002, ..shape.recipe() };
        let Some(student) = classroom.teach(&[(&shape, recipe)], 1.0).await?.remove(0) else {
            return Ok(Self { useful: inputs.len(), inputs });
        };
        let importance = importance::by_weights(&student.network, classroom.setup.problem.cross_validation());
        inputs.sort_by(|&a, &b| importance[b as usize].total_cmp(&importance[a as usize]));
        let mut spare = 0.001 * importance.iter().sum::<f32>();
        let needless = inputs.iter().rev().take_while(|&&input| {
            spare -= importance[input as usize];
            spare > 0.0
        });
        Ok(Self { useful: (inputs.len() - needless.count()).max(1), inputs })
    }

    fn useful(&self) -> &[u32] {
        &self.inputs[..self.useful]
    }
}

/// Whether they differ only in the order of their inputs.
fn is_same(a: &Shape, b: &Shape) -> bool {
    a.inputs.len() == b.inputs.len()
        && a.inputs.iter().all(|input| b.inputs.contains(input))
        && Shape { inputs: b.inputs.clone(), ..*a } == *b
}

/// One step from `best` in each direction. Going without curves or long-tailed inputs also saves their code.
fn neighbours(best: &Tried, ranked: &[u32], room: Room) -> Vec<Shape> {
    let problem = &room.setup.problem;
    // Without the inputs that it lacks, others have come to matter more.
    let importance = importance::by_weights(&best.student.network, problem.cross_validation());
    let mut shape = best.shape.clone();
    shape.inputs.sort_by(|&a, &b| importance[b as usize].total_cmp(&importance[a as usize]));
    let count = shape.inputs.len();
    let others = ranked.iter().filter(|input| !shape.inputs.contains(input));
    let order: Vec<_> = shape.inputs.iter().chain(others).copied().collect();

    let step = count.div_ceil(4);
    let knots = KNOTS.partition_point(|&knots| knots < shape.knots);
    let counts = [count - step, order.len().min(count + step)];
    let mut shapes: Vec<_> = counts.map(|count| Shape { inputs: order[..count].to_vec(), ..shape }).into();
    for knots in [0, KNOTS[knots.saturating_sub(1)], KNOTS[(knots + 1).min(KNOTS.len() - 1)]] {
        shapes.push(Shape { knots, ..shape.clone() });
    }
    for layers in [shape.layers.saturating_sub(1), (shape.layers + 1).min(3)] {
        shapes.push(Shape { layers, ..shape.clone() });
    }
    shapes.push(Shape { embedding: 3 - shape.embedding, ..shape.clone() });
    shapes.extend([0, 6].map(|knots| Shape { knots, ..Shape::linear(order.clone()) }));
    if room.limits.max_bytes.is_some() {
        let is_bent: Vec<_> = problem
            .encoding
            .features
            .iter()
            .flat_map(|feature| &feature.inputs)
            .map(|input| input.bend.is_some())
            .collect();
        let straight = order.iter().filter(|&&input| !is_bent[input as usize]).take(count);
        shapes.push(Shape { inputs: straight.copied().collect(), ..shape });
    }
    shapes.into_iter().filter_map(|shape| room.filled(shape, 0)).collect()
}

/// The first guesses at fractions of the size of `best`, and a linear model.
fn smaller_shapes(best: &Tried, ranked: &[u32], room: Room) -> Vec<Shape> {
    let member = Ensemble::from(Network::clone(&best.student.network));
    let flash = Quantised::footprint_of(&room.setup.problem.encoding, &member).flash;
    let rungs = (1..=MOST_RUNGS as u32).filter_map(|rung| {
        let share = |size: usize| size / RUNG.pow(rung);
        let limits = FrontLimits {
            max_parameters: room.limits.max_parameters.map(|_| share(member.parameters())),
            max_bytes: room.limits.max_bytes.map(|_| share(flash)),
            ..room.limits
        };
        Room { limits, ..room }.first_guess(ranked)
    });
    rungs.chain(room.linear(ranked)).collect()
}
