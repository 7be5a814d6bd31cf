//! A fitted model, parsed once and kept ready to predict.

use std::{num::NonZero, path::PathBuf, sync::Mutex};

use bohta::{
    Choice, Predictions, Predictor, View,
    export::{self, Format, Precision},
};
use foldhash::HashMap;
use numpy::PyArray1;
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::{
    cells::{Cells, Matrix},
    raised,
};

/// On fewer cells, winning the GIL back could take longer than predicting.
const LEAST_CELLS_TO_DETACH: usize = 4096;

/// A flat array of answers, and the notices.
type Answer<'py> = (Bound<'py, PyAny>, Vec<String>);

#[pyclass(frozen, module = "bohta._bohta")]
pub struct Model {
    pub model: bohta::Model,
    /// All the columns that it was fitted on, in order.
    names: Vec<String>,
    /// For each member, the places among those of the columns that it reads.
    places: Vec<Vec<usize>>,
    /// For each member, the predictors that no thread is using.
    idle: Vec<Mutex<Vec<Predictor>>>,
}

#[pymethods]
impl Model {
    #[new]
    fn new(json: &[u8], names: Vec<String>) -> PyResult<Self> {
        let model = bohta::Model::from_json("the model", json).map_err(raised)?;
        let by_name: HashMap<_, _> = names.iter().map(|name| name.trim()).zip(0..).collect();
        let of_input = model.encoding.column_of_input().into_iter().map(|name| by_name.get(name).copied());
        let of_input: Vec<usize> =
            of_input.collect::<Option<_>>().ok_or_else(|| PyValueError::new_err("the model reads other columns"))?;
        let places = model.front.iter().map(|network| {
            let mut places: Vec<_> = network.read_inputs().iter().map(|&input| of_input[input as usize]).collect();
            places.dedup();
            places
        });
        let places = places.collect();
        let idle = model.front.iter().map(|_| Mutex::default()).collect();
        Ok(Self { model, names, places, idle })
    }

    fn __getnewargs__(&self) -> (Vec<u8>, Vec<String>) {
        (self.json(), self.names.clone())
    }

    fn json(&self) -> Vec<u8> {
        self.model.to_json()
    }

    fn with_threshold(&self, threshold: f64) -> PyResult<Self> {
        Self::new(&self.model.clone().with_threshold(threshold).map_err(raised)?.to_json(), self.names.clone())
    }

    fn labels(&self) -> &[String] {
        self.model.encoding.target.labels()
    }

    /// The places of the columns that a member reads.
    fn places(&self, member: &str) -> PyResult<&[usize]> {
        Ok(&self.places[self.place(member)?])
    }

    /// Takes an array for each of those. Answers with each row's number, class, or if so asked its probabilities.
    fn predict_columns<'py>(
        &self,
        py: Python<'py>,
        member: &str,
        columns: Vec<Bound<'py, PyAny>>,
        probabilities: bool,
        allow_unseen: bool,
        threads: NonZero<usize>,
    ) -> PyResult<Answer<'py>> {
        let cells: Vec<_> = columns.iter().map(Cells::new).collect::<PyResult<_>>()?;
        let views: Vec<_> = cells.iter().map(Cells::view).collect::<PyResult<_>>()?;
        self.predict(py, self.place(member)?, &views, probabilities, allow_unseen, threads)
    }

    /// The same for an array with all the columns.
    fn predict_matrix<'py>(
        &self,
        member: &str,
        array: &Bound<'py, PyAny>,
        probabilities: bool,
        allow_unseen: bool,
        threads: NonZero<usize>,
    ) -> PyResult<Answer<'py>> {
        let member = self.place(member)?;
        let matrix = Matrix::new(array)?;
        let views: Vec<_> = self.places[member].iter().map(|&place| matrix.view(place)).collect::<PyResult<_>>()?;
        self.predict(array.py(), member, &views, probabilities, allow_unseen, threads)
    }

    fn write(&self, member: &str, format: Option<&str>, precision: Option<&str>, path: PathBuf) -> PyResult<()> {
        let named = |name| Format::named(name).ok_or_else(|| PyValueError::new_err("format must be json, onnx or c"));
        let member = Choice::Index(self.place(member)?);
        let model = match precision {
            None => self.model.only(member),
            Some("float") => export::in_precision(&self.model, member, Precision::Float),
            Some("int8") => export::in_precision(&self.model, member, Precision::Int8),
            Some(_) => return Err(PyValueError::new_err("precision must be float or int8")),
        };
        export::write(&model.map_err(raised)?, Choice::Chosen, format.map(named).transpose()?, &path).map_err(raised)
    }
}

impl Model {
    pub fn place(&self, member: &str) -> PyResult<usize> {
        let choice: Choice =
            member.parse().map_err(|why| PyValueError::new_err(format!("member={member:?}: {why}")))?;
        choice.place(self.model.chosen, self.model.best, self.model.front.len()).map_err(raised)
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        member: usize,
        views: &[View],
        probabilities: bool,
        allow_unseen: bool,
        threads: NonZero<usize>,
    ) -> PyResult<Answer<'py>> {
        let idle = || self.idle[member].lock().expect("no holder panics");
        let work = || {
            let spare = idle().pop();
            let mut predictor = spare.map_or_else(|| self.model.predictor(Choice::Index(member)), Ok)?;
            predictor.gives_probabilities = probabilities;
            predictor.threads = threads;
            predictor.allow_unseen(allow_unseen);
            let answer = (predictor.predict_views("X", views)?, predictor.notices());
            predictor.restart();
            idle().push(predictor);
            Ok(answer)
        };
        let is_long = views.iter().map(View::rows).sum::<usize>() >= LEAST_CELLS_TO_DETACH;
        let (predictions, notices) = if is_long { py.detach(work) } else { work() }.map_err(raised)?;
        let array = match predictions {
            Predictions::Numbers(numbers) => PyArray1::from_vec(py, numbers).into_any(),
            Predictions::Classes { probabilities: shares, .. } if probabilities => {
                PyArray1::<f32>::from_vec(py, shares.data.into()).into_any()
            }
            Predictions::Classes { labels, .. } => {
                PyArray1::from_vec(py, labels.into_iter().map(|place| place as isize).collect()).into_any()
            }
        };
        Ok((array, notices))
    }
}
