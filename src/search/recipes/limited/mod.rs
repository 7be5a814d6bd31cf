//! A search of recipes under limits on the front.
//!
//! A limit on columns is met before the race: the columns are chosen, and every recipe reads those alone. A limit on
//! size is met after it: the ensemble teaches, and the shape of its students is searched for within the limit.

mod classroom;
mod columns;
mod shape;
mod tailor;

use std::sync::Arc;

use classroom::Classroom;
use columns::Chooser;
pub use shape::smallest_members;

use super::{Race, Recipe, Selection, Student, distil::distil};
use crate::search::{
    Evaluators, Fault, Request,
    messages::{Dispatcher, Purpose},
    scenario::{FrontLimits, Size},
};

/// The inputs of the best columns that the limit allows, or nothing if it allows all.
pub async fn allowed_inputs(
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
) -> Result<Option<Arc<[u32]>>, Fault> {
    let setup = dispatcher.setup;
    let table = setup.problem.cross_validation();
    let Some(most) = setup.scenario.front.max_columns.filter(|&most| most < table.columns.len()) else {
        return Ok(None);
    };
    let all = (0..table.columns.len()).collect();
    let chosen = Chooser { dispatcher, evaluators }.best(all, &[most]).await?;
    Ok(Some(table.inputs_of(&chosen[0]).into()))
}

/// The students of `teacher` that the scenario asks for. The search has put `search_rows` rows through steps.
pub async fn students(
    teacher: &Selection,
    search_rows: u64,
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
) -> Result<Vec<Student>, Fault> {
    let scenario = &dispatcher.setup.scenario;
    let mut students = match scenario.front.bound_size() {
        true => tailor::students(Classroom::new(teacher, search_rows, dispatcher, evaluators)).await?,
        false => distil(teacher, search_rows, dispatcher, evaluators).await?,
    };
    if scenario.objective.size == Size::Columns {
        students.extend(students_on_fewer_columns(teacher, search_rows, dispatcher, evaluators).await?);
    }
    Ok(students)
}

/// For each of some numbers of columns: the best columns, a teacher that reads only those, and its student.
async fn students_on_fewer_columns(
    teacher: &Selection,
    search_rows: u64,
    dispatcher: &mut Dispatcher<'_>,
    evaluators: &impl Evaluators,
) -> Result<Vec<Student>, Fault> {
    /// Unless the user's limits say otherwise, a student is no larger.
    const USUAL: FrontLimits = FrontLimits { max_parameters: Some(2000), max_columns: None, max_bytes: None };
    let setup = dispatcher.setup;
    let table = setup.problem.cross_validation();
    let columns = setup.problem.encoding.columns_of(&teacher.inputs());
    // Every number up to 8, and then half as many again each time.
    let rising = std::iter::successors(Some(1), |&count| Some(if count < 8 { count + 1 } else { count * 3 / 2 }));
    let mut counts: Vec<_> = rising.take_while(|&count| count < columns.len()).collect();
    counts.reverse();

    let mut students = Vec::new();
    for columns in (Chooser { dispatcher, evaluators }).best(columns, &counts).await? {
        let inputs = Some(table.inputs_of(&columns).into());
        let race = Race {
            ensemble: None,
            stage_rows: columns::MOST_RACED_ROWS,
            allowance: setup.scenario.recipes.work,
            inputs,
        };
        let recipes = [Recipe::of(&teacher.members[0].fit.candidate.genome), Recipe::default()];
        let requests = recipes.map(|recipe| Request::new(recipe.genome(), [])).into();
        race.run(dispatcher, evaluators, Purpose::Distil, requests, 0).await?;
        if let Some(teacher) = Selection::of(std::mem::take(&mut dispatcher.cross_fits), &table.rows, 0) {
            let classroom = Classroom::new(&teacher, search_rows / 4, dispatcher, evaluators);
            students.extend(tailor::one_student(classroom, setup.scenario.front.or(USUAL)).await?);
        }
    }
    Ok(students)
}
