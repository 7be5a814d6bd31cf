//! The bytes that hold a rounded member. `routines.h` reads them in the order in which they are written.

use super::{Quantised, footprint::Needs};

pub struct Table {
    pub needs: Needs,
    pub bytes: Vec<i8>,
}

impl Table {
    /// In signed digits of seven bits, the highest first. A byte's lowest bit says that another follows.
    pub fn number(&mut self, number: impl Into<i64>) {
        self.padded(number.into(), 1);
    }

    pub fn count(&mut self, count: usize) {
        self.number(count as i64);
    }

    /// The same in at least so many `digits`, so that its size is known before its value.
    pub fn padded(&mut self, mut number: i64, digits: u32) {
        let start = self.bytes.len();
        while number != 0 || self.bytes.len() - start < digits as usize {
            let digit = (number + 64).rem_euclid(128) - 64;
            self.bytes.push((2 * digit) as i8 | i8::from(self.bytes.len() > start));
            number = (number - digit) / 128;
        }
        self.bytes[start..].reverse();
    }
}

/// The largest size that a number of so many digits may have, with either sign.
pub const fn most_in(digits: u32) -> i32 {
    63 << (7 * (digits - 1))
}

impl Quantised {
    pub(crate) fn table(&self) -> Vec<i8> {
        let mut table = Table { needs: self.needs(), bytes: Vec::new() };
        self.networks.iter().for_each(|network| network.write(&mut table, &self.columns));
        table.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_reads_back_and_takes_the_digits_that_it_needs() {
        let cases =
            [(0, 1), (63, 1), (-64, 1), (64, 2), (most_in(3), 3), (-most_in(3), 3), (i32::MIN, 5), (i32::MAX, 5)];
        for (number, digits) in cases {
            let mut table = Table { needs: Needs::default(), bytes: Vec::new() };
            table.number(number);
            assert_eq!(table.bytes.iter().fold(0, |sum, byte| sum * 128 + i64::from(byte >> 1)), i64::from(number));
            assert_eq!(table.bytes.iter().position(|byte| byte & 1 == 0), Some(digits - 1));
        }
    }
}
