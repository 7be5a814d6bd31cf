//! Gives every direction of a step about the same length, as Muon does (Jordan et al., 2024).

use fearless_simd::{f32x16, prelude::*};

use super::sums::{Partial, SUM_WIDTH, transposed};

/// Newton-Schulz steps with a polynomial that lifts small singular values fast and settles near 1.
/// Three train small networks as well as the usual five.
const ITERATIONS: usize = 3;
const POLYNOMIAL: [f32; 3] = [3.4445, -4.775, 2.0315];
/// A whitener serves one step for each this much of its width, since its cost grows faster than a step's.
const WIDTH_PER_STEP: usize = 16;
const TILE_ROWS: usize = 4;
const ZERO: Partial = Partial([0.0; SUM_WIDTH]);

/// Row after row, padded with zeros to whole vectors and whole tiles.
#[derive(Default)]
struct Padded {
    vectors: Vec<Partial>,
    rows: usize,
    groups: usize,
}

impl Padded {
    fn shape(&mut self, rows: usize, groups: usize) {
        self.rows = rows;
        self.groups = groups;
        self.vectors.resize(rows.next_multiple_of(TILE_ROWS) * groups, ZERO);
    }

    #[inline(always)]
    fn squared_length<S: Simd>(&self, simd: S) -> f32 {
        let mut sums = f32x16::splat(simd, 0.0);
        for vector in &self.vectors {
            let values = f32x16::load_array_ref(simd, &vector.0);
            sums = values.mul_add_precise(values, sums);
        }
        sums.to_array().iter().sum()
    }

    #[inline(always)]
    fn scale<S: Simd>(&mut self, simd: S, factor: f32) {
        for vector in &mut self.vectors {
            (f32x16::load_array_ref(simd, &vector.0) * factor).store_array(&mut vector.0);
        }
    }

    /// Becomes `matrix`, which has `columns` values in each row.
    #[inline(always)]
    fn load(&mut self, matrix: &[f32], columns: usize) {
        self.shape(matrix.len() / columns, columns.div_ceil(SUM_WIDTH));
        for (values, vectors) in matrix.chunks_exact(columns).zip(self.vectors.chunks_exact_mut(self.groups)) {
            let (whole, rest) = values.as_chunks();
            vectors.iter_mut().zip(whole).for_each(|(vector, values)| vector.0 = *values);
            vectors[self.groups - 1].0.iter_mut().zip(rest).for_each(|(held, value)| *held = *value);
        }
    }

    /// The other way, with each value multiplied by `factor`.
    #[inline(always)]
    fn store(&self, matrix: &mut [f32], columns: usize, factor: f32) {
        for (values, vectors) in matrix.chunks_exact_mut(columns).zip(self.vectors.chunks_exact(self.groups)) {
            let (whole, rest) = values.as_chunks_mut::<SUM_WIDTH>();
            whole.iter_mut().zip(vectors).for_each(|(values, vector)| *values = vector.0.map(|held| held * factor));
            rest.iter_mut().zip(vectors[self.groups - 1].0).for_each(|(value, held)| *value = held * factor);
        }
    }

    /// Becomes the transpose of `other`, which has `columns` values in each row.
    fn turn<S: Simd>(&mut self, simd: S, other: &Self, columns: usize) {
        self.shape(columns, other.rows.div_ceil(SUM_WIDTH));
        simd.vectorize(
            #[inline(always)]
            || {
                for band in 0..other.groups {
                    for group in 0..self.groups {
                        self.set_square(band, group, transposed(other.square(simd, group, band)));
                    }
                }
            },
        );
    }

    /// Fills the squares below the diagonal from those above it.
    #[inline(always)]
    fn mirror<S: Simd>(&mut self, simd: S) {
        for band in 1..self.groups {
            for group in 0..band {
                self.set_square(band, group, transposed(self.square(simd, group, band)));
            }
        }
    }

    /// One vector of each row in a band of 16.
    #[inline(always)]
    fn square<S: Simd>(&self, simd: S, band: usize, group: usize) -> [f32x16<S>; SUM_WIDTH] {
        let mut square = [f32x16::splat(simd, 0.0); SUM_WIDTH];
        for (row, values) in (band * SUM_WIDTH..).zip(&mut square) {
            *values = f32x16::load_array_ref(simd, &self.vectors.get(row * self.groups + group).unwrap_or(&ZERO).0);
        }
        square
    }

    #[inline(always)]
    fn set_square<S: Simd>(&mut self, band: usize, group: usize, square: [f32x16<S>; SUM_WIDTH]) {
        for (row, values) in (band * SUM_WIDTH..).zip(&square) {
            if let Some(vector) = self.vectors.get_mut(row * self.groups + group) {
                values.store_array(&mut vector.0);
            }
        }
    }

    #[inline(always)]
    fn at(&mut self, row: usize, column: usize) -> &mut f32 {
        &mut self.vectors[row * self.groups + column / SUM_WIDTH].0[column % SUM_WIDTH]
    }
}

/// For the steps of one layer. Orthogonalising multiplies by a square matrix that is slow to find and changes
/// little from step to step, so one serves for several.
#[derive(Default)]
pub struct Orthogonaliser {
    /// The step of a layer that has more inputs than neurons. `tall` is then its transpose.
    wide: Padded,
    tall: Padded,
    next: Padded,
    gram: Padded,
    factor: Padded,
    /// The product of the factors.
    whitener: Padded,
    /// The squared length of the step for which that was found.
    squared_length: f32,
    steps: usize,
}

impl Orthogonaliser {
    /// Replaces `matrix`, which has `columns` values in each row, with the nearest one whose singular
    /// values are all about 1, scaled so that its entries are about a fifth in size, like Adam's.
    #[inline(always)]
    pub fn apply<S: Simd>(&mut self, simd: S, matrix: &mut [f32], columns: usize) {
        let rows = matrix.len() / columns;
        let long = rows.max(columns);
        if rows < columns {
            self.wide.load(matrix, columns);
            self.tall.turn(simd, &self.wide, columns);
        } else {
            self.tall.load(matrix, columns);
        }
        let is_fresh = self.steps.is_multiple_of(rows.min(columns).div_ceil(WIDTH_PER_STEP));
        self.steps += 1;
        if is_fresh {
            self.find_whitener(simd, rows.min(columns));
        }
        multiply::<S, false>(simd, &self.tall, &self.whitener, long, &mut self.next);
        let squared_length = self.next.squared_length(simd);
        if is_fresh {
            self.squared_length = squared_length;
        }
        let size = 0.2 * (long as f32 * self.squared_length / (squared_length + 1e-30)).sqrt();
        if rows < columns {
            self.wide.turn(simd, &self.next, rows);
            self.wide.store(matrix, columns, size);
        } else {
            self.next.store(matrix, columns, size);
        }
    }

    /// Newton-Schulz steps on the Gram matrix, which is smaller than the matrix itself.
    #[inline(always)]
    fn find_whitener<S: Simd>(&mut self, simd: S, short: usize) {
        let Self { tall, next, gram, factor, whitener, .. } = self;
        multiply::<S, true>(simd, tall, tall, short, gram);
        // The polynomial needs singular values of at most 1, and their squares sum to the trace.
        let trace = (0..short).map(|place| *gram.at(place, place)).sum::<f32>() + 1e-30;
        gram.scale(simd, 1.0 / trace);
        for iteration in 0..ITERATIONS {
            multiply::<S, true>(simd, gram, gram, short, factor);
            let [a, b, c] = POLYNOMIAL;
            for (factor, gram) in factor.vectors.iter_mut().zip(&gram.vectors) {
                let square = f32x16::load_array_ref(simd, &factor.0);
                let gram = f32x16::load_array_ref(simd, &gram.0);
                square.mul_add_precise(c, gram * b).store_array(&mut factor.0);
            }
            (0..short).for_each(|place| *factor.at(place, place) += a);
            if iteration + 1 < ITERATIONS {
                multiply::<S, true>(simd, gram, factor, short, next);
                multiply::<S, true>(simd, factor, next, short, gram);
            }
            if iteration == 0 {
                std::mem::swap(whitener, factor);
            } else {
                multiply::<S, true>(simd, whitener, factor, short, next);
                std::mem::swap(whitener, next);
            }
        }
        whitener.scale(simd, 1.0 / trace.sqrt());
    }
}

/// `left` times `right`, in `rows` rows. Each entry is one chain of multiply-adds. With `SYMMETRIC` it takes the
/// transpose of `left`, and works out only the upper half of a product that is known to be symmetric.
fn multiply<S: Simd, const SYMMETRIC: bool>(simd: S, left: &Padded, right: &Padded, rows: usize, out: &mut Padded) {
    out.shape(rows, right.groups);
    simd.vectorize(
        #[inline(always)]
        || {
            for row in (0..rows).step_by(TILE_ROWS) {
                let mut group = if SYMMETRIC { row / SUM_WIDTH } else { 0 };
                while group < right.groups {
                    group += match if S::f32s::LEN == SUM_WIDTH { right.groups - group } else { 1 } {
                        1 => tile::<S, SYMMETRIC, 1>(simd, left, row, right, group, out),
                        2 | 5 => tile::<S, SYMMETRIC, 2>(simd, left, row, right, group, out),
                        3 => tile::<S, SYMMETRIC, 3>(simd, left, row, right, group, out),
                        _ => tile::<S, SYMMETRIC, 4>(simd, left, row, right, group, out),
                    };
                }
            }
            if SYMMETRIC {
                out.mirror(simd);
            }
        },
    );
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "counted loops over arrays unroll into registers")]
fn tile<S: Simd, const TRANSPOSED: bool, const GROUPS: usize>(
    simd: S,
    left: &Padded,
    first_row: usize,
    right: &Padded,
    first_group: usize,
    out: &mut Padded,
) -> usize {
    let zero = f32x16::splat(simd, 0.0);
    let groups = right.groups;
    let mut sums = [[zero; GROUPS]; TILE_ROWS];
    // Slices that are cut outside the loops leave no bounds to check inside them.
    let mut right_rows = right.vectors[..right.rows * groups].chunks_exact(groups);
    macro_rules! add_row {
        ($vectors:expr, |$row:ident| $scalar:expr) => {
            let vectors = &$vectors[first_group..][..GROUPS];
            for $row in 0..TILE_ROWS {
                let scalar = f32x16::splat(simd, $scalar);
                for group in 0..GROUPS {
                    let vector = f32x16::load_array_ref(simd, &vectors[group].0);
                    sums[$row][group] = vector.mul_add_precise(scalar, sums[$row][group]);
                }
            }
        };
    }
    if TRANSPOSED {
        for (scalars, vectors) in left.vectors.chunks_exact(left.groups).zip(right_rows) {
            add_row!(vectors, |row| scalars[first_row / SUM_WIDTH].0[(first_row & 12) + row]);
        }
    } else {
        for part in 0..left.groups {
            let mut scalars = [&ZERO; TILE_ROWS];
            for row in 0..TILE_ROWS {
                scalars[row] = &left.vectors[(first_row + row) * left.groups + part];
            }
            for lane in 0..SUM_WIDTH {
                let Some(vectors) = right_rows.next() else { break };
                add_row!(vectors, |row| scalars[row].0[lane]);
            }
        }
    }
    for row in 0..TILE_ROWS {
        let vectors = &mut out.vectors[(first_row + row) * groups + first_group..][..GROUPS];
        for group in 0..GROUPS {
            sums[row][group].store_array(&mut vectors[group].0);
        }
    }
    GROUPS
}
