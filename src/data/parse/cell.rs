//! When a cell is a gap, and when two spellings mean the same.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::{notation::DecimalMark, number};

pub const GAPS: [&str; 10] = ["", "?", "na", "n/a", "nan", "nat", "null", "#n/a", "<na>", "\\n"];

/// Among words these can be real categories, as in "none, some, all" or "+, -".
const GAPS_AMONG_NUMBERS: [&str; 10] = ["none", "nil", "missing", "unknown", "n.a.", "-", "--", "–", "—", "."];

/// What a spreadsheet shows for a formula that failed. Others have the same shape, in any language.
pub const ERRORS: [&str; 4] = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?"];

#[inline]
pub fn is_gap(cell: &str) -> bool {
    GAPS.iter().any(|mark| mark.eq_ignore_ascii_case(cell)) || is_error(cell)
}

fn is_error(cell: &str) -> bool {
    let name = cell.strip_prefix('#').and_then(|rest| rest.strip_suffix(['!', '?']));
    name.is_some_and(|name| {
        name.len() > 2 && name.chars().all(|letter| letter.is_uppercase() || "/0¡¿".contains(letter))
    }) || cell == "#NV"
        || cell.strip_prefix("Err:").is_some_and(|number| number.parse::<u16>().is_ok())
}

/// A gap mark that could also be a name, as NA is of North America and Na of sodium.
pub fn is_gap_word(cell: &str) -> bool {
    !cell.is_empty() && is_gap(cell) && cell.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// Whether the cell is one of the `marks` of a gap that the user named.
pub fn is_marked(cell: &str, marks: &[String]) -> bool {
    marks.iter().any(|mark| mark.eq_ignore_ascii_case(cell) || category_key(mark, false) == category_key(cell, false))
}

/// Those of `marks` that are numbers.
pub fn gap_codes(marks: &[String]) -> Vec<f32> {
    let numbers = marks.iter().filter_map(|mark| number::parse(mark, DecimalMark::Point));
    numbers.filter(|(_, unit)| unit.is_none()).map(|(value, _)| value as f32).filter(|code| code.is_finite()).collect()
}

pub fn is_gap_among_numbers(cell: &str) -> bool {
    is_gap(cell) || GAPS_AMONG_NUMBERS.iter().any(|mark| mark.eq_ignore_ascii_case(cell))
}

/// The form in which categories and labels are compared.
pub fn category_key(cell: &str, keep_case: bool) -> Cow<'_, str> {
    // Data frames write 1 as 1.0 as soon as its column has a gap.
    let is_whole = |text: &&str| text.trim_start_matches('-').parse::<u64>().is_ok();
    let cell = [".0", ",0", ".00"].iter().find_map(|zeros| cell.strip_suffix(zeros).filter(is_whole)).unwrap_or(cell);
    let cell = cell.strip_suffix('.').filter(|rest| rest.ends_with(char::is_alphabetic)).unwrap_or(cell);
    if cell.bytes().all(|byte| byte.is_ascii_graphic() && (keep_case || !byte.is_ascii_uppercase())) {
        return Cow::Borrowed(cell);
    }
    let spaced: String = cell.split_whitespace().collect::<Vec<_>>().join(" ").nfkc().collect();
    Cow::Owned(if keep_case { spaced } else { spaced.to_lowercase() })
}

/// The ways in which people and programs commonly write the category or gap mark `key`.
pub fn usual_spellings(key: &str) -> [String; 6] {
    let capitalised = |word: &str| {
        let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
        first.to_uppercase() + rest
    };
    let each_word = key.split(' ').map(capitalised).collect::<Vec<_>>().join(" ");
    let as_float = if key.parse::<i64>().is_ok() { format!("{key}.0") } else { key.into() };
    [key.into(), key.to_uppercase(), capitalised(key), each_word, as_float, key.nfd().collect()]
}

/// The form in which column names are compared, so that "Petal Width" finds `petal_width`.
pub fn name_key(name: &str) -> String {
    category_key(name, false).replace([' ', '_', '-', '.'], "")
}
