//! A plain decimal in one word, with its exact value and its spelling.

use std::fmt;

pub const MOST_DIGITS: usize = 17;

// From the lowest bit, a code holds the sign, the count of decimals, and the digits.
pub const DECIMALS_SHIFT: u32 = 1;
pub const DIGITS_SHIFT: u32 = 6;
const DECIMALS_MASK: u64 = 31;

/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = {
    let mut powers = [1.0; 23];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10.0;
        at += 1;
    }
    powers
};

const FIVES: [u64; POWERS.len()] = {
    let mut fives = [1; POWERS.len()];
    let mut at = 1;
    while at < fives.len() {
        fives[at] = fives[at - 1] * 5;
        at += 1;
    }
    fives
};

/// A number such as `-12.50`: no plus, exponent, grouping or leading zero.
#[derive(Clone, Copy)]
pub struct Decimal(pub u64);

impl Decimal {
    #[inline]
    pub fn parse(cell: &str) -> Option<Self> {
        // Signs come at random, so a branch on one would often be mispredicted.
        let sign = u8::from(*cell.as_bytes().first()? == b'-');
        let unsigned = &cell.as_bytes()[usize::from(sign)..];
        let mut digits = 0_u64;
        let mut whole = 0;
        while let Some(&byte @ b'0'..=b'9') = unsigned.get(whole) {
            digits = digits.wrapping_mul(10).wrapping_add(u64::from(byte - b'0'));
            whole += 1;
        }
        let fraction = match &unsigned[whole..] {
            [] => &[],
            [b'.', fraction @ ..] if (1..POWERS.len()).contains(&fraction.len()) => fraction,
            _ => return None,
        };
        if whole != 1 && !((2..=MOST_DIGITS).contains(&whole) && unsigned[0] != b'0') {
            return None;
        }
        let (eights, rest) = fraction.as_chunks();
        for &eight in eights {
            digits = digits.checked_mul(100_000_000)?.checked_add(eight_digits(eight)?)?;
        }
        let mut tail = 0;
        for &byte in rest {
            tail = tail * 10 + u64::from(byte.is_ascii_digit().then(|| byte - b'0')?);
        }
        let digits = digits.checked_mul(FIVES[rest.len()] << rest.len())?.checked_add(tail)?;
        (digits < 10_u64.pow(MOST_DIGITS as u32))
            .then_some(Self(digits << DIGITS_SHIFT | (fraction.len() as u64) << DECIMALS_SHIFT | u64::from(sign)))
    }

    pub fn digits(self) -> u64 {
        self.0 >> DIGITS_SHIFT
    }

    pub fn decimals(self) -> usize {
        (self.0 >> DECIMALS_SHIFT & DECIMALS_MASK) as usize
    }

    /// Whether its point cannot be one between thousands, as that of 1.234 can.
    pub fn shows_point(self) -> bool {
        self.decimals() > 0 && !(self.decimals() == 3 && (1000..1_000_000).contains(&self.digits()))
    }

    /// The float nearest to it.
    #[inline]
    pub fn value(self) -> f64 {
        let size = match self.digits() >> f64::MANTISSA_DIGITS {
            // Both sides are exact, so the division rounds once.
            0 => self.digits() as i64 as f64 / POWERS[self.decimals()],
            _ => self.long_size(),
        };
        f64::from_bits(size.to_bits() | self.0 << 63)
    }

    /// For more digits than a float holds. A quotient of over 60 bits, made odd if it is inexact, also rounds once.
    fn long_size(self) -> f64 {
        let fives = FIVES[self.decimals()];
        let shift = 61 + fives.ilog2() - self.digits().ilog2();
        let dividend = u128::from(self.digits()) << shift;
        let fives = u128::from(fives);
        let quotient = dividend / fives;
        let rounded = (quotient as i64 | i64::from(quotient * fives != dividend)) as f64;
        rounded * f64::from_bits((1023 - u64::from(shift) - self.decimals() as u64) << 52)
    }
}

/// All at once: neighbouring digits are joined into pairs, those into fours, and those into one number.
#[inline]
fn eight_digits(bytes: [u8; 8]) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let ones = u64::from_le_bytes(bytes) ^ (EACH * u64::from(b'0'));
    // Any byte above 9 now has its top bit set, or gets it.
    if (ones | ones.wrapping_add(EACH * 0x76)) & (EACH * 0x80) != 0 {
        return None;
    }
    let pairs = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 & 1 == 1 { "-" } else { "" };
        let width = self.decimals();
        let digits = self.digits();
        let one = 10_u64.saturating_pow(width as u32);
        match width {
            0 => write!(out, "{sign}{digits}"),
            _ => write!(out, "{sign}{}.{:0width$}", digits / one, digits % one),
        }
    }
}
