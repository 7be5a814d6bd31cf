//! One random number for each gene, as a hash of its place, so that a loop over genes can use vectors.

use rand::Rng;

use crate::random::Stream;

#[derive(Clone, Copy)]
pub struct Dice(u32, u32);

impl Dice {
    pub fn new(stream: &mut Stream) -> Self {
        let key = stream.next_u64();
        Self(key as u32, (key >> 32) as u32)
    }

    /// Multiplications and shifts, each of which spreads every bit further.
    #[inline(always)]
    pub fn bits(self, gene: usize) -> u32 {
        let bits = (gene as u32).wrapping_mul(0x9e37_79b9).wrapping_add(self.0);
        let bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b) ^ self.1;
        let bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
        bits ^ bits >> 16
    }

    /// From [0, 1).
    #[inline(always)]
    pub fn uniform(self, gene: usize) -> f32 {
        (self.bits(gene) >> 8) as i32 as f32 / 16_777_216.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    #[test]
    fn neighbouring_genes_and_dice_fill_the_unit_square_evenly() {
        let stream = &mut stream(0, 0, 0, "test");
        let first = Dice::new(stream);
        let second = Dice::new(stream);
        for (other, offset) in [(first, 1), (second, 0)] {
            let mut cells = [0.0_f64; 100];
            for gene in 0..100_000 {
                cells[(first.uniform(gene) * 10.0) as usize * 10 + (other.uniform(gene + offset) * 10.0) as usize] +=
                    1.0;
            }
            // With 99 degrees of freedom, chance leaves this range once in a thousand times.
            let chi_squared: f64 = cells.iter().map(|count| (count - 1000.0) * (count - 1000.0) / 1000.0).sum();
            assert!((59.0..152.0).contains(&chi_squared), "{chi_squared}");
        }
    }
}
