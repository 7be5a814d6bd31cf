//! Several vectors of rows that go through each step of a formula together.
//!
//! An exponential is one long chain of dependent operations, and a core sees too few instructions ahead to
//! overlap many such chains unless they are interleaved for it.

use fearless_simd::prelude::*;

use super::blocks::Strip;

pub type Vectors<S, const N: usize> = [<S as Simd>::f32s; N];

/// The `N` values that `$value` has for each vector `$v`.
macro_rules! each {
    ($simd:ident, |$v:ident| $value:expr) => {{
        let mut values = [S::f32s::splat($simd, 0.0); N];
        for ($v, value) in values.iter_mut().enumerate() {
            *value = $value;
        }
        values
    }};
}
pub(super) use each;

/// Calls `$function::<S, N>` with the first lane of each `N` vectors of a block's `$lanes`.
macro_rules! in_lockstep {
    ($lanes:expr, $function:ident($($argument:expr),*)) => {
        if S::f32s::LEN == 16 && $lanes < $crate::kernel::BLOCK_ROWS {
            $function::<S, 2>(0, $($argument),*);
        } else {
            for group in 0..$lanes.min($crate::kernel::BLOCK_ROWS) / (4 * S::f32s::LEN) {
                $function::<S, 4>(group * 4 * S::f32s::LEN, $($argument),*);
            }
        }
    };
}
pub(super) use in_lockstep;

impl Strip {
    #[inline(always)]
    pub(super) fn load_each<S: Simd, const N: usize>(&self, simd: S, lane: usize) -> Vectors<S, N> {
        each!(simd, |v| self.load(simd, lane + v * S::f32s::LEN))
    }

    #[inline(always)]
    pub(super) fn store_each<S: Simd, const N: usize>(&mut self, lane: usize, vectors: Vectors<S, N>) {
        // Iterating by value would send the vectors through the stack.
        for (v, values) in vectors.iter().enumerate() {
            self.store::<S>(lane + v * S::f32s::LEN, *values);
        }
    }
}
