//! The arithmetic that an exported member computes in, and what rounding to integers costs.

use crate::{
    Choice, Model, Result,
    data::{Encoding, Rows},
    int8::{Quantised, made_up_rows},
    kernel::{Ensemble, Isa, Kernel},
    search::Verdict,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Precision {
    /// Single precision
    Float,
    /// Integers, with weights of 8 bits
    Int8,
}

/// A model of one member that predicts and exports in `precision`.
pub fn in_precision(model: &Model, member: Choice, precision: Precision) -> Result<Model> {
    let model = model.only(member)?;
    Ok(match precision {
        Precision::Float => model.with_int8(Vec::new()),
        Precision::Int8 if model.int8(Choice::Chosen)?.is_some() => model,
        Precision::Int8 => {
            let quantised = Quantised::new(&model.encoding, &model.front[0], &made_up_rows(&model.encoding));
            model.with_int8(vec![quantised])
        }
    })
}

/// How one member does on the same rows in either arithmetic.
pub struct Rounded {
    pub float: Verdict,
    pub int8: Verdict,
}

impl Rounded {
    /// `rows` have the inputs of all the model's columns, and `quantised` stands for its `member`.
    pub fn on(rows: &Rows, model: &Model, member: Choice, quantised: &Quantised) -> Result<Self> {
        let member = model.member(member)?;
        let float = Kernel::new(Isa::default()).apply(member, &rows.features);
        let int8 = quantised.apply(&model.encoding, member, &rows.features, rows.len());
        Ok(Self { float: Verdict::of_outputs(float, rows, None), int8: Verdict::of_outputs(int8, rows, None) })
    }
}

/// Made-up rows whose targets are the float member's own answers, for when no real ones are at hand.
pub fn answered_rows(encoding: &Encoding, member: &Ensemble) -> Rows {
    let features = made_up_rows(encoding);
    let outputs = Kernel::new(Isa::default()).apply(member, &features);
    let answers = outputs.column_iter().map(|row| if row.len() == 1 { row[0] } else { row.argmax().0 as f32 });
    Rows::new(features, answers.collect::<Vec<_>>())
}
