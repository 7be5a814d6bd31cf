//! Numbers with an exponent, as programs print them, held as a float and one byte that says how to print it again.

const DECIMALS: u8 = 0b1_1111;
const CAPITAL: u8 = 1 << 5;
const PLUS: u8 = 1 << 6;
const PADDED: u8 = 1 << 7;

#[derive(Clone, Copy, Debug)]
pub struct Form(u8);

/// Nothing unless the cell has one digit before its point. Digits that a float cannot hold are lost.
#[inline]
pub fn parse(cell: &str) -> Option<(f64, Form)> {
    let [first @ b'0'..=b'9', rest @ ..] = cell.strip_prefix('-').unwrap_or(cell).as_bytes() else { return None };
    let (fraction, exponent) = rest.split_at(rest.iter().rposition(|byte| matches!(byte, b'e' | b'E'))?);
    let decimals = match fraction {
        [] => 0,
        [b'.', digits @ ..] if (1..=DECIMALS.into()).contains(&digits.len()) => digits.len() as u8,
        _ => return None,
    };
    let sign = exponent.get(1).filter(|sign| matches!(sign, b'+' | b'-'));
    let power = &exponent[1 + usize::from(sign.is_some())..];
    let value: f64 = cell.parse().ok()?;
    let is_zeroth = power.iter().all(|&digit| digit == b'0');
    let is_usual = match first {
        b'0' => value == 0.0 && is_zeroth,
        _ => value.is_normal(),
    };
    let is_padded = power.starts_with(b"0") && power.len() > 1;
    let form = decimals
        | if exponent[0] == b'E' { CAPITAL } else { 0 }
        | if sign == Some(&b'+') { PLUS } else { 0 }
        | if is_padded { PADDED } else { 0 };
    let has_odd_power = is_padded && power.len() > 2 || is_zeroth && sign == Some(&b'-');
    (is_usual && !has_odd_power).then_some((value, Form(form)))
}

impl Form {
    pub fn has_point(self) -> bool {
        self.0 & DECIMALS > 0
    }

    pub fn spell(self, value: f64) -> String {
        let plain = format!("{value:.*e}", usize::from(self.0 & DECIMALS));
        let (digits, power) = plain.split_once('e').expect("a finite number has an exponent");
        let letter = if self.0 & CAPITAL > 0 { 'E' } else { 'e' };
        let (sign, power) = match power.strip_prefix('-') {
            Some(power) => ("-", power),
            None => (if self.0 & PLUS > 0 { "+" } else { "" }, power),
        };
        let width = if self.0 & PADDED > 0 { 2 } else { 1 };
        format!("{digits}{letter}{sign}{power:0>width$}")
    }
}
