//! Numbers as people write them: either decimal mark, grouped thousands, a currency or a unit.

use crate::data::DecimalMark;

const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];
const GROUP_SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];

/// The number in `cell` and its unit, if it has one. It may be infinite, but is never NaN.
pub fn parse(cell: &str, mark: DecimalMark) -> Option<(f64, Option<&str>)> {
    if (mark == DecimalMark::Point || !cell.contains('.'))
        && let Ok(value) = cell.parse::<f64>()
    {
        return (!value.is_nan()).then_some((value, None));
    }
    let (negative, unsigned) = split_sign(cell);
    let (amount, unit) = split_unit(unsigned)?;
    // The sign may stand on either side of a currency.
    let (negative, amount) = if negative { (true, amount) } else { split_sign(amount) };
    let mut plain = without_grouping(amount, mark)?;
    if unit == "%" {
        // Dividing by 100 would round a second time.
        plain.push_str("e-2");
    }
    let value: f64 = plain.parse().ok()?;
    Some((if negative { -value } else { value }, Some(unit).filter(|unit| !unit.is_empty())))
}

/// Accounts write a negative number in brackets, or with the sign last.
fn split_sign(text: &str) -> (bool, &str) {
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    match bracketed.or(text.strip_prefix(MINUS_SIGNS)).or(text.strip_suffix('-')) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn split_unit(text: &str) -> Option<(&str, &str)> {
    if let Some(amount) = text.strip_prefix(CURRENCIES) {
        return Some((amount.trim_start(), &text[..text.len() - amount.len()]));
    }
    let (amount, unit) = text.split_at(text.rfind(|letter: char| letter.is_ascii_digit())? + 1);
    let unit = unit.trim_start();
    let in_unit = |letter: char| letter.is_alphabetic() || "%°/²³".contains(letter) || CURRENCIES.contains(&letter);
    unit.chars().all(in_unit).then_some((amount, unit))
}

/// `amount` as Rust would write it, if its thousands are grouped soundly.
fn without_grouping(amount: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, grouping) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    if !amount.starts_with(|letter: char| letter.is_ascii_digit() || letter == decimal) {
        return None;
    }
    let (whole, fraction) = amount.split_once(decimal).map_or((amount, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<&str> = whole.split(|letter| letter == grouping || GROUP_SPACES.contains(&letter)).collect();
    if let [first, middle @ .., last] = groups.as_slice() {
        // Indian grouping has pairs in the middle: 12,34,567.
        let middle_is = |size| first.len() <= size && middle.iter().all(|group| group.len() == size);
        let digits = groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
        if !digits || first.starts_with('0') || last.len() != 3 || !(middle_is(3) || grouping == ',' && middle_is(2)) {
            return None;
        }
    }
    let mut plain = groups.concat();
    plain.extend(fraction.iter().flat_map(|fraction| [".", fraction]));
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::{DecimalMark::*, *};

    #[test]
    fn reads_the_usual_spellings() {
        let cases = [
            ("-1.5e3", Point, -1500.0, ""),
            ("1,5E-3", Comma, 0.0015, ""),
            ("1,234,567.5", Point, 1_234_567.5, ""),
            ("12,34,567", Point, 1_234_567.0, ""),
            ("1.234,5", Comma, 1234.5, ""),
            ("1\u{202f}234,5", Comma, 1234.5, ""),
            ("1'234.5", Point, 1234.5, ""),
            ("−2", Point, -2.0, ""),
            ("2.5-", Point, -2.5, ""),
            ("($1,200)", Point, -1200.0, "$"),
            ("$-3", Point, -3.0, "$"),
            ("3,50 €", Comma, 3.5, "€"),
            ("1.1%", Point, 0.011, "%"),
            ("5.1 km/h", Point, 5.1, "km/h"),
        ];
        for (cell, mark, value, unit) in cases {
            let (read, read_unit) = parse(cell, mark).unwrap();
            assert_eq!((read, read_unit.unwrap_or("")), (value, unit), "{cell}");
        }
    }

    #[test]
    fn refuses_what_only_looks_like_a_number() {
        for cell in ["", "-", "1,5", "0,123", "1234,567", "1.2.3", "1 2", "3+", "10-19", "<5", "A1", "--1", "nan"] {
            assert_eq!(parse(cell, Point), None, "{cell}");
        }
        for cell in ["1.5", "0.123", "1,234.5", "10.20.30.400"] {
            assert_eq!(parse(cell, Comma), None, "{cell}");
        }
    }
}
