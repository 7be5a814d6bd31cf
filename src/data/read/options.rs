//! What the user can say of a file.

use std::str::FromStr;

use crate::data::{DateOrder, DecimalMark, Notation};

/// Settings for a file that can be read in more than one way. What is not set is found from the file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// `--delimiter`
    pub delimiter: Option<Delimiter>,
    /// `--decimal`
    pub decimal: Option<DecimalMark>,
    /// `--date-order`
    pub date_order: Option<DateOrder>,
    /// `--header` or `--no-header`
    pub header: Option<bool>,
    /// `--sheet`: the name of a workbook's sheet, or its number from 1.
    pub sheet: Option<String>,
    /// `--encoding`, for text without a byte-order mark. It is never guessed: the default is UTF-8.
    pub encoding: Option<TextEncoding>,
    /// `--missing`: further marks of a gap.
    pub missing: Vec<String>,
}

impl ReadOptions {
    pub(super) fn notation(&self) -> Notation {
        Notation { decimal: self.decimal, date_order: self.date_order }
    }
}

/// One ASCII character between cells. A space stands for any run of spaces and tabs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub(super) u8);

impl FromStr for Delimiter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.as_bytes() {
            b"comma" => Ok(Self(b',')),
            b"semicolon" => Ok(Self(b';')),
            b"tab" | b"\\t" => Ok(Self(b'\t')),
            b"space" => Ok(Self(b' ')),
            &[byte] if !b"\"\r\n".contains(&byte) => Ok(Self(byte)),
            _ => Err("expected comma, semicolon, tab, space or one ASCII character".into()),
        }
    }
}

/// How bytes stand for letters. It is parsed from any label of the WHATWG Encoding Standard, such as `windows-1252`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextEncoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for TextEncoding {
    type Err = String;

    fn from_str(label: &str) -> Result<Self, String> {
        let known = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        known
            .map(Self)
            .ok_or_else(|| "expected a name such as utf-8, windows-1252, latin1, utf-16le or shift_jis".into())
    }
}
