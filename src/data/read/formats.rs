//! Tells a file's format from its first bytes, so that one that is not read can be named.

use crate::Error;

/// A tar archive's signature comes last.
pub const SIGNATURE_BYTES: u64 = 262;
const TAR_SIGNATURE_AT: usize = 257;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Gzip,
    Parquet,
    Workbook,
    /// With what a message calls it.
    Foreign(&'static str),
}

const SIGNATURES: &[(&[u8], Format)] = &[
    (b"\x1f\x8b", Format::Gzip),
    (b"PAR1\x15", Format::Parquet),
    (b"PAR1\x26", Format::Parquet),
    // xlsx, xlsb and ods are zip archives, and xls is older.
    (b"PK\x03\x04", Format::Workbook),
    (b"\xd0\xcf\x11\xe0", Format::Workbook),
    (b"PARE\x00", Format::Foreign("an encrypted Parquet file")),
    (b"ARROW1", Format::Foreign("an Arrow or Feather file")),
    (b"Obj\x01", Format::Foreign("an Avro file")),
    (b"ORC\x0a", Format::Foreign("an ORC file")),
    (b"\x89HDF", Format::Foreign("an HDF5 file")),
    (b"\x93NUMPY", Format::Foreign("a NumPy array")),
    (b"\x80\x04\x95", Format::Foreign("a Python pickle")),
    (b"\x80\x05\x95", Format::Foreign("a Python pickle")),
    (b"X\n\0\0", Format::Foreign("an R data file")),
    (b"RDX2\n", Format::Foreign("an R data file")),
    (b"RDX3\n", Format::Foreign("an R data file")),
    (b"$FL2", Format::Foreign("an SPSS file")),
    (b"$FL3", Format::Foreign("an SPSS file")),
    (b"<stata_dta>", Format::Foreign("a Stata file")),
    (b"\0\0\0\0\0\0\0\0\0\0\0\0\xc2\xea\x81\x60", Format::Foreign("a SAS file")),
    (b"HEADER RECORD*******", Format::Foreign("a SAS transport file")),
    (b"MATLAB 5.0 MAT", Format::Foreign("a MATLAB file")),
    (b"MATLAB 7.3 MAT", Format::Foreign("a MATLAB file")),
    (b"SQLite format", Format::Foreign("an SQLite database")),
    (b"%PDF-", Format::Foreign("a PDF document")),
    (b"BZh91AY", Format::Foreign("a bzip2 archive")),
    (b"\xfd7zXZ", Format::Foreign("an xz archive")),
    (b"\x28\xb5\x2f\xfd", Format::Foreign("a Zstandard archive")),
    (b"7z\xbc\xaf", Format::Foreign("a 7z archive")),
];

impl Format {
    pub fn of(start: &[u8]) -> Self {
        if start.get(TAR_SIGNATURE_AT..) == Some(b"ustar") && start.contains(&0) {
            return Self::Foreign("a tar archive");
        }
        SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)).map_or(Self::Text, |&(_, format)| format)
    }
}

/// The name of the format of text that would be misread as delimited.
pub fn foreign_text(head: &str) -> Option<&'static str> {
    let opening = head.chars().filter(|letter| !letter.is_whitespace()).take(16).collect::<String>().to_lowercase();
    let opens_with = |openings: &[&str]| openings.iter().any(|wanted| opening.starts_with(wanted));
    if opens_with(&["{\"", "[{", "[["]) {
        Some("JSON")
    } else if opens_with(&["<!doctypehtml", "<html", "<table>"]) {
        Some("a web page")
    } else if opens_with(&["<?xml"]) {
        Some("XML")
    } else if opens_with(&["%%matrixmarket"]) {
        Some("in the Matrix Market format")
    } else {
        is_libsvm(head).then_some("in the LibSVM format")
    }
}

/// Lines such as `+1 3:0.5 10:1`.
fn is_libsvm(head: &str) -> bool {
    let is_pair = |word: &str| {
        word.split_once(':').is_some_and(|(index, value)| {
            (index == "qid" || index.parse::<u32>().is_ok()) && value.parse::<f64>().is_ok()
        })
    };
    let pairs = |line: &str| {
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        words.next().filter(|labels| labels.split(',').all(|label| label.parse::<f64>().is_ok()))?;
        words.try_fold(0, |count, word| is_pair(word).then_some(count + 1))
    };
    let lines = head.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')).take(20);
    lines.map(pairs).collect::<Option<Vec<usize>>>().is_some_and(|counts| counts.iter().any(|&count| count > 1))
}

pub fn refusal(name: &str, what: &str) -> Error {
    let mend = "Save the table as CSV, xlsx, Parquet or ARFF, and give that. Only gzip is unpacked.";
    Error::input(format!("{name} is {what}, which is not read"), mend)
}
