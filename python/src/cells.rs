//! NumPy's arrays as the library's columns. Numbers stay where they are.

use bohta::{Column, View};
use foldhash::HashMap;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArray, prelude::*};
use pyo3::{
    prelude::*,
    types::{PyDelta, PyFloat, PyInt},
};

/// One column.
pub enum Cells<'py> {
    Doubles(PyReadonlyArray1<'py, f64>),
    Floats(PyReadonlyArray1<'py, f32>),
    Numbers(Vec<f64>),
    /// Copied, since another thread may change the objects once the GIL is released.
    Coded(Vec<u32>, Vec<String>),
}

/// A whole array of numbers, by rows or by columns.
pub enum Matrix<'py> {
    Doubles(PyReadonlyArray2<'py, f64>),
    Floats(PyReadonlyArray2<'py, f32>),
}

impl<'py> Cells<'py> {
    /// `array` is contiguous, and holds doubles, floats or objects.
    pub fn new(array: &Bound<'py, PyAny>) -> PyResult<Self> {
        // A cast that fails takes longer than predicting a row.
        match array.cast::<PyUntypedArray>()?.dtype().char() {
            b'd' => return Ok(Self::Doubles(array.cast::<PyArray1<f64>>()?.try_readonly()?)),
            b'f' => return Ok(Self::Floats(array.cast::<PyArray1<f32>>()?.try_readonly()?)),
            _ => {}
        }
        let py = array.py();
        let objects = array.cast::<PyArray1<Py<PyAny>>>()?.try_readonly()?;
        let objects = objects.as_slice()?.iter().map(|object| object.bind(py));
        objects.clone().map(number).collect::<Option<_>>().map_or_else(|| coded(objects), |all| Ok(Self::Numbers(all)))
    }

    pub fn view(&self) -> PyResult<View<'_>> {
        Ok(match self {
            Self::Doubles(array) => array.as_slice()?.into(),
            Self::Floats(array) => array.as_slice()?.into(),
            Self::Numbers(numbers) => numbers[..].into(),
            Self::Coded(places, texts) => View::Coded { places, texts },
        })
    }
}

/// Arrays under the names of their columns.
pub type Named<'py> = Vec<(String, Bound<'py, PyAny>)>;

pub fn copied(columns: Named<'_>) -> PyResult<Vec<(String, Column)>> {
    columns.into_iter().map(|(name, array)| Ok((name, Cells::new(&array)?.view()?.to_column()))).collect()
}

/// Nothing for an object that a double would not spell exactly.
fn number(object: &Bound<'_, PyAny>) -> Option<f64> {
    match object {
        _ if object.is_none() => Some(f64::NAN),
        _ if object.is_exact_instance_of::<PyFloat>() => object.extract().ok(),
        _ if object.is_exact_instance_of::<PyInt>() => object.extract::<i32>().ok().map(f64::from),
        _ => None,
    }
}

/// NaN, NaT and <NA> are spelled as the library's marks for a gap.
fn coded<'a, 'py: 'a>(objects: impl ExactSizeIterator<Item = &'a Bound<'py, PyAny>>) -> PyResult<Cells<'py>> {
    // A frame's equal cells are mostly one object, which then need not be read again.
    let mut recent = vec![(0, 0); objects.len().min(4096).next_power_of_two()];
    let mut places = Vec::with_capacity(objects.len());
    let mut known = HashMap::<String, u32>::default();
    for object in objects {
        let address = object.as_ptr().addr();
        let slot = (address / 16) & (recent.len() - 1);
        if recent[slot].0 != address {
            let spelled = match object {
                _ if object.is_none() => None,
                _ if object.is_instance_of::<PyDelta>() => Some(object.call_method0("total_seconds")?.str()?),
                _ => Some(object.str()?),
            };
            let text = spelled.as_ref().map_or(Ok(""), |text| text.to_str())?;
            let next = known.len() as u32;
            recent[slot] =
                (address, known.get(text).copied().unwrap_or_else(|| *known.entry(text.into()).or_insert(next)));
        }
        places.push(recent[slot].1);
    }
    let mut texts = vec![String::new(); known.len()];
    known.into_iter().for_each(|(text, place)| texts[place as usize] = text);
    Ok(Cells::Coded(places, texts))
}

impl<'py> Matrix<'py> {
    /// `array` is contiguous, and holds doubles or floats.
    pub fn new(array: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(match array.cast::<PyArray2<f64>>() {
            Ok(doubles) => Self::Doubles(doubles.try_readonly()?),
            Err(_) => Self::Floats(array.cast::<PyArray2<f32>>()?.try_readonly()?),
        })
    }

    pub fn view(&self, column: usize) -> PyResult<View<'_>> {
        fn of<'a, T: numpy::Element>(array: &'a PyReadonlyArray2<T>, column: usize) -> PyResult<(&'a [T], usize)> {
            let all = array.as_slice()?;
            let rows = array.shape()[0];
            let columns = array.shape()[1];
            Ok(if array.is_c_contiguous() {
                (&all[column.min(all.len())..], columns)
            } else {
                (&all[column * rows..][..rows], 1)
            })
        }
        match self {
            Self::Doubles(array) => of(array, column).map(|(values, step)| View::Doubles { values, step }),
            Self::Floats(array) => of(array, column).map(|(values, step)| View::Floats { values, step }),
        }
    }
}
