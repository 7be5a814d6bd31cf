//! What a fitted model can say about its answers. Each function takes the columns that a member reads, and also
//! returns the notices.

use std::num::NonZero;

use bohta::{Choice, Explainer, Table};
use numpy::PyArray1;
use pyo3::prelude::*;
use serde::Serialize;

use crate::{
    cells::{Named, copied},
    model::Model,
    raised,
};

/// Each row's lower and upper end in turn.
#[pyfunction]
pub fn intervals<'py>(
    py: Python<'py>,
    model: &Model,
    member: &str,
    columns: Named<'py>,
    coverage: f64,
    allow_unseen: bool,
    threads: NonZero<usize>,
) -> PyResult<(Bound<'py, PyArray1<f64>>, Vec<String>)> {
    let table = table(columns)?;
    let mut predictor = model.model.predictor(Choice::Index(model.place(member)?)).map_err(raised)?;
    predictor.threads = threads;
    predictor.allow_unseen(allow_unseen);
    let intervals = py.detach(|| predictor.predict_intervals(&table, coverage)).map_err(raised)?;
    let ends = intervals.iter().flat_map(|interval| [interval.lower, interval.upper]);
    Ok((PyArray1::from_iter(py, ends), predictor.notices()))
}

/// As JSON.
#[pyfunction]
pub fn explanation<'py>(
    py: Python<'py>,
    model: &Model,
    member: &str,
    mut columns: Named<'py>,
    target: Bound<'py, PyAny>,
) -> PyResult<(String, Vec<String>)> {
    columns.push((model.model.encoding.target.column().into(), target));
    let table = table(columns)?;
    ask(py, model, member, |explainer| explainer.explain(&table))
}

/// As JSON.
#[pyfunction]
pub fn contributions(
    py: Python<'_>,
    model: &Model,
    member: &str,
    columns: Named<'_>,
    label: Option<&str>,
) -> PyResult<(String, Vec<String>)> {
    let table = table(columns)?;
    ask(py, model, member, |explainer| explainer.contributions(&table, label))
}

fn table(columns: Named<'_>) -> PyResult<Table> {
    Table::from_columns("X", copied(columns)?).map_err(raised)
}

fn ask<T: Serialize + Send>(
    py: Python<'_>,
    model: &Model,
    member: &str,
    question: impl FnOnce(&mut Explainer) -> bohta::Result<(T, Vec<String>)> + Send,
) -> PyResult<(String, Vec<String>)> {
    let member = Choice::Index(model.place(member)?);
    let (answer, notices) = py.detach(|| question(&mut Explainer::new(&model.model, member)?)).map_err(raised)?;
    Ok((serde_json::to_string(&answer).expect("it is plain data"), notices))
}
