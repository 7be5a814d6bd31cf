//! One member of a model as a file for other programs. Each takes raw columns and holds no training rows.

mod c;
mod columns;
mod layers;
mod onnx;
mod precision;

use std::path::Path;

pub use precision::{Precision, Rounded, answered_rows, in_precision};

use crate::{Choice, Error, Model, Result, files};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For `bohta predict` and the Rust library
    Json,
    /// For ONNX Runtime
    Onnx,
    /// One C99 header
    C,
}

impl Format {
    /// The format of that name, or of files with that extension.
    pub fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            "onnx" => Some(Self::Onnx),
            "c" | "h" => Some(Self::C),
            _ => None,
        }
    }
}

/// The file's contents, which compute as the member predicts. `name` starts every name in a C header.
pub fn to_bytes(model: &Model, member: Choice, format: Format, name: &str) -> Result<Vec<u8>> {
    let model = model.only(member)?;
    let quantised = model.int8(Choice::Chosen)?;
    Ok(match format {
        Format::Json => model.to_json(),
        Format::Onnx => onnx::file(&model, quantised),
        Format::C => match quantised {
            Some(quantised) => c::int8_header(&model, quantised, name).into_bytes(),
            None => c::float_header(&model, name).into_bytes(),
        },
    })
}

/// Writes `path`, by default in the format that its extension names.
pub fn write(model: &Model, member: Choice, format: Option<Format>, path: &Path) -> Result<()> {
    let format = format.or_else(|| Format::named(path.extension()?.to_str()?)).ok_or_else(|| {
        let cause = format!("the name {} shows no format", path.display());
        Error::input(cause, "End it in .json, .onnx or .h, or pass --format.")
    })?;
    let bytes = to_bytes(model, member, format, &path.file_stem().unwrap_or_default().to_string_lossy())?;
    files::replace(path, &bytes).map_err(|error| Error::unwritable(path, &error))
}
