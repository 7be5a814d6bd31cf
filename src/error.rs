//! The one error type: a cause for a person to read, and what to do about it.

use std::{fmt, io, path::Path};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    cause: String,
    mend: String,
    input: bool,
}

impl Error {
    /// A mistake in the call or its input. `cause` names the place; `mend` is a sentence that says what to do.
    pub fn input(cause: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { cause: cause.into(), mend: mend.into(), input: true }
    }

    /// Any other failure, such as a full disk or a damaged file.
    pub fn failure(cause: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { cause: cause.into(), mend: mend.into(), input: false }
    }

    /// A file that the user named and that cannot be read.
    pub fn unreadable(path: &Path, error: &io::Error) -> Self {
        Self::input(format!("cannot read {}: {error}", path.display()), "Check the path and its permissions.")
    }

    /// A file that the user named and that cannot be written.
    pub fn unwritable(path: &Path, error: &io::Error) -> Self {
        use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
        Self {
            cause: format!("cannot write {}: {error}", path.display()),
            mend: "Nothing was changed. Check the folder, its permissions and its room.".into(),
            input: matches!(error.kind(), IsADirectory | NotADirectory | NotFound | PermissionDenied),
        }
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// The same error, said to be in `place`.
    pub fn within(self, place: impl fmt::Display) -> Self {
        Self { cause: format!("{place}: {}", self.cause), ..self }
    }

    /// The same error, with any further sentence on what to do.
    pub(crate) fn also(self, mend: Option<&str>) -> Self {
        Self { mend: mend.into_iter().fold(self.mend, |first, more| format!("{first} {more}")), ..self }
    }

    /// Whether the caller can mend it by changing the call or its input.
    pub fn is_input(&self) -> bool {
        self.input
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\n  {}", self.cause, self.mend)
    }
}

impl std::error::Error for Error {}
