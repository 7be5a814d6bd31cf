//! What a member has learnt: which columns matter, how each moves the answer, and why a row got its answer.
//! Knows nothing of runs or the terminal.

mod contributions;
mod effects;
mod formula;
mod importance;
mod probe;

use serde::Serialize;

pub use contributions::{Contributions, RowContributions};
pub use effects::{Aspect, Effect, Value};
pub use formula::{Equation, Formula, Term};
pub use importance::{Importance, Importances};
use probe::Probe;

use crate::{
    Result,
    data::{Rows, Table},
    network::{Choice, Model},
};

/// What `bohta explain --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// Its place in the front.
    pub member: usize,
    pub parameters: usize,
    pub target: String,
    #[serde(flatten)]
    pub importances: Importances,
    /// The model's columns that this member does not read.
    pub unused: Vec<String>,
    /// In the order of the importances.
    pub effects: Vec<Effect>,
    /// For a linear or very small member.
    pub formula: Option<Formula>,
    /// The places of all members that have one.
    pub members_with_formula: Vec<usize>,
}

/// Asks questions of one member of a model.
pub struct Explainer {
    probe: Probe,
    member: usize,
    /// For each input of the columns that the member reads, its place among all the model's inputs.
    places: Vec<usize>,
    unused: Vec<String>,
    members_with_formula: Vec<usize>,
}

impl Explainer {
    pub fn new(model: &Model, choice: Choice) -> Result<Self> {
        let member = choice.place(model.chosen, model.best, model.front.len())?;
        let read = model.front[member].read_inputs();
        let mut places = Vec::new();
        let mut unused = Vec::new();
        for (feature, own) in model.encoding.features.iter().zip(model.encoding.input_places()) {
            match own.clone().any(|place| read.binary_search(&(place as u32)).is_ok()) {
                true => places.extend(own),
                false => unused.push(feature.column.clone()),
            }
        }
        let (encoding, ensemble) = model.alone(choice)?;
        let probe = Probe::new(encoding, ensemble, model.logit_offsets[member].clone(), model.int8(choice)?.cloned());
        let members_with_formula =
            (0..model.front.len()).filter(|&place| formula::suits(&model.front[place])).collect();
        Ok(Self { probe, member, places, unused, members_with_formula })
    }

    /// Explains the member on the rows of `table`, which needs the target too. Also returns notices about its cells.
    pub fn explain(&mut self, table: &Table) -> Result<(Explanation, Vec<String>)> {
        let (rows, notices) = self.probe.encoding.examples(table)?;
        let places: Vec<_> = (0..self.places.len()).collect();
        Ok((self.explanation("given", &rows, &rows, &places)?, notices))
    }

    /// What each column added to the answer for each row of `table`, and notices about its cells.
    /// For classes the answer is the probability of `class`, or else of the class that is predicted for the row.
    pub fn contributions(&mut self, table: &Table, class: Option<&str>) -> Result<(Contributions, Vec<String>)> {
        self.first_contributions(table, usize::MAX, class)
    }

    /// The same for at most the first `most` rows.
    pub(crate) fn first_contributions(
        &mut self,
        table: &Table,
        most: usize,
        class: Option<&str>,
    ) -> Result<(Contributions, Vec<String>)> {
        contributions::of_table(&mut self.probe, table, most, class)
    }

    /// Nothing unless the member is linear or very small.
    pub fn formula(&self) -> Option<Formula> {
        Formula::of(&self.probe)
    }

    /// For rows in the model's encoding. The importances are measured on `judged`, and the effects span `spanned`.
    pub(crate) fn explain_encoded(&mut self, name: &str, judged: &Rows, spanned: &Rows) -> Result<Explanation> {
        self.explanation(name, judged, spanned, &self.places.clone())
    }

    pub(crate) fn importances_encoded(&mut self, name: &str, judged: &Rows) -> Result<Importances> {
        Importances::measure(&mut self.probe, name, judged, &self.places)
    }

    fn explanation(&mut self, name: &str, judged: &Rows, spanned: &Rows, places: &[usize]) -> Result<Explanation> {
        let importances = Importances::measure(&mut self.probe, name, judged, places)?;
        let mut effects = effects::trace(&mut self.probe, spanned, places)?;
        effects.sort_by_cached_key(|effect| importances.importance.iter().position(|one| one.column == effect.column));
        Ok(Explanation {
            member: self.member,
            parameters: self.probe.ensemble.parameters(),
            target: self.probe.encoding.target.column().into(),
            importances,
            unused: self.unused.clone(),
            effects,
            formula: self.formula(),
            members_with_formula: self.members_with_formula.clone(),
        })
    }
}
