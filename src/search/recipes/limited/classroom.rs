//! Trains students of any shape on one teacher's answers.

use std::{ops::Range, sync::Arc};

use rand::Rng;

use super::shape::Shape;
use crate::{
    data::Rows,
    random::Stream,
    search::{
        Evaluators, Fault, Request, Setup,
        evaluation::CHECKPOINTS,
        messages::{Dispatcher, Purpose},
        recipes::{Fit, Recipe, Selection, Student, transfer::Transfer},
    },
};

/// A large student takes fewer steps than its length of course asks for.
const MOST_WORK_PER_ROW: f64 = 8000.0;

pub struct Classroom<'a, 'b, E> {
    pub setup: &'b Setup,
    pub teacher: &'a Selection,
    dispatcher: &'a mut Dispatcher<'b>,
    evaluators: &'a E,
    rows: Arc<Rows>,
    probe: Range<usize>,
    lessons: Range<usize>,
    /// The rows that go through the steps of a course of length 1.
    unit_rows: f64,
    stream: Stream,
}

impl<'a, 'b, E: Evaluators> Classroom<'a, 'b, E> {
    pub fn new(
        teacher: &'a Selection,
        search_rows: u64,
        dispatcher: &'a mut Dispatcher<'b>,
        evaluators: &'a E,
    ) -> Self {
        let setup = dispatcher.setup;
        let mut stream = setup.stream(dispatcher.generation(), 0, "tailoring");
        let unit_rows = 100.0 * (search_rows as f64).sqrt();
        let made_up = (unit_rows as usize / 4).max(64);
        let Transfer { rows, probe, lessons } = Transfer::new(teacher, made_up, setup, &mut stream);
        Self { setup, teacher, dispatcher, evaluators, rows: rows.into(), probe, lessons, unit_rows, stream }
    }

    /// A student of each shape by its recipe, unless it diverges. `length` scales the steps.
    pub async fn teach(&mut self, shapes: &[(&Shape, Recipe)], length: f64) -> Result<Vec<Option<Student>>, Fault> {
        let table = self.setup.problem.cross_validation();
        let trained_rows = length * self.unit_rows;
        let request = |&(shape, recipe): &(&Shape, Recipe)| {
            let blueprint = shape.blueprint(recipe, self.lessons.len(), table, &self.setup.scenario);
            let steps = trained_rows as usize / blueprint.batch;
            Request::again(&self.teacher.members[0].fit.candidate).fitted(Fit {
                blueprint: Arc::new(blueprint.with_steps(steps).within(MOST_WORK_PER_ROW * trained_rows)),
                rows: self.rows.clone(),
                trained: vec![self.lessons.clone()],
                scored: self.probe.clone(),
                checkpoints: CHECKPOINTS,
                partner: None,
                stops_early: false,
                seed: self.stream.next_u64(),
            })
        };
        let requests = shapes.iter().map(request).collect();
        let answers = self.dispatcher.fit(self.evaluators, Purpose::Distil, self.probe.len(), requests).await?;
        let students = answers.into_iter().map(|mut answer| {
            let last = answer.checkpoints.pop()?;
            Some(Student { network: last.network, teacher_loss: self.teacher.loss, divergence: last.loss })
        });
        Ok(students.collect())
    }
}
