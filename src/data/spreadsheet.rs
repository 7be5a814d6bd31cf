//! Text on its way into a CSV file.

use std::borrow::Cow;

/// A label that a spreadsheet would run as a formula gets a leading apostrophe. Labels such as `-1`,
/// `+` or `-ve` can call nothing and refer to nothing outside the sheet, so they stay as they are.
pub fn inert(label: &str) -> Cow<'_, str> {
    let is_formula = match label.chars().next() {
        Some('=') => label.len() > 1,
        Some('+' | '-' | '@') => label.contains(['(', '|', '!', '[']),
        _ => false,
    };
    if is_formula { format!("'{label}").into() } else { label.into() }
}
