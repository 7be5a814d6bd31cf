//! A parameter's gradient is a sum over a block's rows. These sums are always 16 lanes wide and in
//! one fixed order, whatever the machine's own width.

use fearless_simd::{f32x16, prelude::*};

use crate::kernel::{
    blocks::{BLOCK_ROWS, Strip},
    product::next_tile,
};

pub const SUM_WIDTH: usize = 16;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Partial(pub [f32; SUM_WIDTH]);

/// Adds each neuron's bias and weight gradients, over `PARTS` × 16 rows. `gradient` needs
/// [`SUM_WIDTH`] spare places at its end.
#[inline(always)]
pub fn add_weight_gradient<S: Simd, const PARTS: usize>(
    simd: S,
    deltas: &[Strip],
    inputs: &[Strip],
    partials: &mut Vec<Partial>,
    gradient: &mut [f32],
) {
    // Folding lanes costs as much again as the products, and turning an input round as much as four neurons.
    if inputs.len().next_multiple_of(SUM_WIDTH) * (deltas.len() + 4) < 2 * inputs.len() * deltas.len() {
        return Turned::new::<S, PARTS>(simd, inputs, partials).add::<S, PARTS>(simd, deltas, gradient);
    }
    let mut sums = Sums::new(partials, inputs.len() + 1, gradient);
    for delta in deltas {
        let delta = parts::<S, PARTS>(simd, delta);
        let (bias, weights) = sums.next(simd, inputs.len() + 1).split_at_mut(1);
        bias[0].0 = total(delta);
        for (partial, input) in weights.iter_mut().zip(inputs) {
            let input = parts::<S, PARTS>(simd, input);
            let mut sum = delta[0] * input[0];
            for part in 1..PARTS {
                sum = delta[part].mul_add_precise(input[part], sum);
            }
            partial.0 = sum.to_array();
        }
    }
    sums.finish(simd);
}

#[inline(always)]
fn total<S: Simd, const PARTS: usize>(parts: [f32x16<S>; PARTS]) -> [f32; SUM_WIDTH] {
    let mut sum = parts[0];
    for part in &parts[1..] {
        sum += *part;
    }
    sum.to_array()
}

/// A block's inputs with lanes across inputs, so that a sum over rows needs no folding.
struct Turned<'a> {
    /// For each 16 inputs, their values in each row.
    groups: &'a [[Partial; BLOCK_ROWS]],
    inputs: usize,
}

#[expect(clippy::needless_range_loop, reason = "counted loops over arrays unroll into registers")]
impl<'a> Turned<'a> {
    #[inline(always)]
    fn new<S: Simd, const PARTS: usize>(simd: S, inputs: &[Strip], partials: &'a mut Vec<Partial>) -> Self {
        let room = inputs.len().div_ceil(SUM_WIDTH) * BLOCK_ROWS;
        partials.resize(partials.len().max(room), Partial([0.0; SUM_WIDTH]));
        let groups = partials[..room].as_chunks_mut::<BLOCK_ROWS>().0;
        for (group, inputs) in groups.iter_mut().zip(inputs.chunks(SUM_WIDTH)) {
            for part in 0..PARTS {
                let mut square = [f32x16::splat(simd, 0.0); SUM_WIDTH];
                for place in 0..SUM_WIDTH {
                    let input = inputs.get(place).unwrap_or(&Strip::ZERO);
                    square[place] = f32x16::load_array_ref(simd, &input.0.as_chunks().0[part]);
                }
                let square = transposed(square);
                for row in 0..SUM_WIDTH {
                    group[part * SUM_WIDTH + row].0 = square[row].to_array();
                }
            }
        }
        Self { groups, inputs: inputs.len() }
    }

    #[inline(always)]
    fn add<S: Simd, const PARTS: usize>(&self, simd: S, deltas: &[Strip], gradient: &mut [f32]) {
        for (neuron, delta) in deltas.iter().enumerate() {
            let mut lanes = total(parts::<S, PARTS>(simd, delta));
            for half in [8, 4, 2, 1] {
                for lane in 0..half {
                    lanes[lane] += lanes[lane + half];
                }
            }
            gradient[neuron * (self.inputs + 1)] += lanes[0];
        }
        self.add_weights(simd, deltas, PARTS * SUM_WIDTH, gradient);
    }

    fn add_weights<S: Simd>(&self, simd: S, deltas: &[Strip], rows: usize, gradient: &mut [f32]) {
        simd.vectorize(
            #[inline(always)]
            || {
                let mut first = 0;
                while first < deltas.len() {
                    let deltas = &deltas[first..];
                    let gradient = &mut gradient[first * (self.inputs + 1)..];
                    match next_tile(deltas.len()) {
                        1 => self.neurons::<S, 1>(simd, deltas, rows, gradient),
                        2 => self.neurons::<S, 2>(simd, deltas, rows, gradient),
                        3 => self.neurons::<S, 3>(simd, deltas, rows, gradient),
                        4 => self.neurons::<S, 4>(simd, deltas, rows, gradient),
                        5 => self.neurons::<S, 5>(simd, deltas, rows, gradient),
                        _ => self.neurons::<S, 6>(simd, deltas, rows, gradient),
                    }
                    first += next_tile(deltas.len());
                }
            },
        );
    }

    #[inline(always)]
    fn neurons<S: Simd, const NEURONS: usize>(&self, simd: S, deltas: &[Strip], rows: usize, gradient: &mut [f32]) {
        let mut group = 0;
        while group < self.groups.len() {
            // Only where 16 lanes are one register is there room for more than one group.
            group += match if S::f32s::LEN == SUM_WIDTH { self.groups.len() - group } else { 1 } {
                1 => self.tile::<S, NEURONS, 1>(simd, group, deltas, rows, gradient),
                2 | 5 => self.tile::<S, NEURONS, 2>(simd, group, deltas, rows, gradient),
                3 => self.tile::<S, NEURONS, 3>(simd, group, deltas, rows, gradient),
                _ => self.tile::<S, NEURONS, 4>(simd, group, deltas, rows, gradient),
            };
        }
    }

    /// Lanes past the last input add zero to whatever follows.
    #[inline(always)]
    fn tile<S: Simd, const NEURONS: usize, const GROUPS: usize>(
        &self,
        simd: S,
        first: usize,
        deltas: &[Strip],
        rows: usize,
        gradient: &mut [f32],
    ) -> usize {
        let groups = &self.groups[first..][..GROUPS];
        let deltas = &deltas[..NEURONS];
        let zero = f32x16::splat(simd, 0.0);
        let mut sums = [[zero; GROUPS]; NEURONS];
        for row in 0..rows.min(BLOCK_ROWS) {
            let mut values = [zero; GROUPS];
            for group in 0..GROUPS {
                values[group] = f32x16::load_array_ref(simd, &groups[group][row].0);
            }
            for neuron in 0..NEURONS {
                let delta = f32x16::splat(simd, deltas[neuron].0[row]);
                for group in 0..GROUPS {
                    sums[neuron][group] = values[group].mul_add_precise(delta, sums[neuron][group]);
                }
            }
        }
        for neuron in 0..NEURONS {
            let column = &mut gradient[neuron * (self.inputs + 1) + 1 + first * SUM_WIDTH..][..GROUPS * SUM_WIDTH];
            let column = column.as_chunks_mut().0;
            for group in 0..GROUPS {
                (f32x16::load_array_ref(simd, &column[group]) + sums[neuron][group]).store_array(&mut column[group]);
            }
        }
        GROUPS
    }
}

#[inline(always)]
pub fn transposed<S: Simd>(square: [f32x16<S>; SUM_WIDTH]) -> [f32x16<S>; SUM_WIDTH] {
    shuffle(shuffle(shuffle(shuffle(square))))
}

#[inline(always)]
fn shuffle<S: Simd>(square: [f32x16<S>; SUM_WIDTH]) -> [f32x16<S>; SUM_WIDTH] {
    let mut shuffled = square;
    for place in 0..SUM_WIDTH / 2 {
        (shuffled[2 * place], shuffled[2 * place + 1]) = square[place].interleave(square[place + SUM_WIDTH / 2]);
    }
    shuffled
}

#[inline(always)]
pub fn parts<S: Simd, const PARTS: usize>(simd: S, strip: &Strip) -> [f32x16<S>; PARTS] {
    let mut parts = [f32x16::splat(simd, 0.0); PARTS];
    for (part, lanes) in parts.iter_mut().zip(strip.0.as_chunks::<SUM_WIDTH>().0) {
        *part = f32x16::load_array_ref(simd, lanes);
    }
    parts
}

/// Sums the lanes of consecutive parameters' partial gradients, 16 parameters at once.
pub struct Sums<'a> {
    partials: &'a mut [Partial],
    waiting: usize,
    gradient: &'a mut [f32],
}

impl<'a> Sums<'a> {
    /// Few enough to stay in the first-level cache beside the block.
    const HELD: usize = 64;

    #[inline(always)]
    pub fn new(partials: &'a mut Vec<Partial>, most_at_once: usize, gradient: &'a mut [f32]) -> Self {
        let room = Self::HELD + most_at_once + SUM_WIDTH;
        if partials.len() < room {
            partials.resize(room, Partial([0.0; SUM_WIDTH]));
        }
        Self { partials, waiting: 0, gradient }
    }

    /// Places for the next `count` parameters, all of which the caller must fill.
    #[inline(always)]
    pub fn next<S: Simd>(&mut self, simd: S, count: usize) -> &mut [Partial] {
        if self.waiting > Self::HELD {
            self.fold(simd);
        }
        self.waiting += count;
        &mut self.partials[self.waiting - count..self.waiting]
    }

    #[inline(always)]
    pub fn finish<S: Simd>(mut self, simd: S) {
        let padded = self.waiting.next_multiple_of(SUM_WIDTH);
        self.partials[self.waiting..padded].fill(Partial([0.0; SUM_WIDTH]));
        self.waiting = padded;
        self.fold(simd);
    }

    fn fold<S: Simd>(&mut self, simd: S) {
        let whole = self.waiting / SUM_WIDTH * SUM_WIDTH;
        let totals;
        (totals, self.gradient) = std::mem::take(&mut self.gradient).split_at_mut(whole);
        simd.vectorize(
            #[inline(always)]
            || {
                for (total, group) in totals.as_chunks_mut().0.iter_mut().zip(self.partials.as_chunks::<SUM_WIDTH>().0)
                {
                    let low = halve(fold_four(simd, &group[..4]), fold_four(simd, &group[4..8]));
                    let high = halve(fold_four(simd, &group[8..12]), fold_four(simd, &group[12..]));
                    (f32x16::load_array_ref(simd, total) + halve(low, high)).store_array(total);
                }
            },
        );
        self.partials.copy_within(whole..self.waiting, 0);
        self.waiting -= whole;
    }
}

#[inline(always)]
fn fold_four<S: Simd>(simd: S, four: &[Partial]) -> f32x16<S> {
    let first = halve(f32x16::load_array_ref(simd, &four[0].0), f32x16::load_array_ref(simd, &four[1].0));
    halve(first, halve(f32x16::load_array_ref(simd, &four[2].0), f32x16::load_array_ref(simd, &four[3].0)))
}

/// The sums of neighbouring lanes of `low`, then those of `high`.
#[inline(always)]
fn halve<S: Simd>(low: f32x16<S>, high: f32x16<S>) -> f32x16<S> {
    let (even, odd) = low.deinterleave(high);
    even + odd
}
