//! Dates, and numbers with more digits than a float has. A row holds them as doubles, and the float header reads their
//! bits as a fixed-point integer, so that it still links no double arithmetic.

use crate::data::Bulk;

pub const FIXED: &str = r#"
#include <float.h>

#define @_NO_NUMBER INT64_MIN

typedef union { double value; uint64_t bits; } @_bits;

/* A value in whole units of 2 to the power of `unit`, held within 62 bits. */
static inline int64_t @_fixed(double value, int unit) {
#if DBL_MANT_DIG == 53
    const @_bits wide = {value};
    const int shift = (int)(wide.bits >> 52 & 2047) - 1075 - unit;
    int64_t size = (int64_t)(wide.bits << 12 >> 12) | INT64_C(1) << 52;
    if (wide.bits << 1 > UINT64_C(2047) << 53) return @_NO_NUMBER;
    size = shift > 8 ? INT64_C(1) << 61 : shift >= 0 ? size << shift : shift > -54 ? size >> -shift : 0;
    return wide.bits >> 63 ? -size : size;
#else
    return value != value ? @_NO_NUMBER : (int64_t)fmax(fmin(ldexp(value, -unit), 0x1p61), -0x1p61);
#endif
}

/* The reverse. */
static inline double @_unfixed(int64_t fixed, int unit) {
#if DBL_MANT_DIG == 53
    uint64_t size = (uint64_t)(fixed < 0 ? -fixed : fixed);
    @_bits wide = {0};
    if (!size) return wide.value;
    for (; !(size >> 63); unit--) size <<= 1;
    wide.bits = (uint64_t)(fixed < 0) << 63 | (uint64_t)(unit + 1086) << 52 | size << 1 >> 12;
    return wide.value;
#else
    return ldexp((double)fixed, unit);
#endif
}

/* In halves, because some compilers convert 64 bits by way of a double. */
static inline float @_narrowed(int64_t fixed) {
    const uint64_t size = (uint64_t)(fixed < 0 ? -fixed : fixed);
    const float narrow = (float)(uint32_t)(size >> 32) * 4294967296.0f + (float)(uint32_t)size;
    return fixed < 0 ? -narrow : narrow;
}
"#;

/// The day is in the upper half of a date's bits, and its fraction in the lower.
pub const DATE_UNIT: i32 = -32;

pub const DATES: &str = r#"
/* A moment in UTC as a row holds it: in days since the start of 1970. */
static inline double @_date(int year, int month, int day, int hour, int minute, float second) {
    const int64_t milliseconds = (hour * INT32_C(60) + minute) * 60000 + (int32_t)(second * 1000.0f + 0.5f);
    return @_unfixed(@_days(year, month, day) * 0x100000000 + milliseconds * 0x100000000 / 86400000, -32);
}

static inline float @_month(int64_t date) {
    const int32_t day = ((int32_t)(date >> 32) + 719468) % 146097;
    const int32_t year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    return (float)(((5 * (day - 365 * year - year / 4 + year / 100) + 2) / 153 + 2) % 12 + 1);
}

static inline float @_weekday(int64_t date) { return (float)(((int32_t)(date >> 32) % 7 + 10) % 7); }

static inline float @_hour(int64_t date) {
    return (float)(int32_t)(((date & 0xffffffff) * 86400 + 0x80000000) >> 32) / 3600.0f;
}
"#;

/// Whole units of 2 to the power of `unit`.
#[derive(Clone, Copy)]
pub struct FixedPoint {
    pub unit: i32,
}

impl FixedPoint {
    /// The spread gets a float's 24 bits, unless the centre has no more digits to give.
    pub fn new(bulk: Bulk) -> Self {
        Self { unit: (libm::ilogb(bulk.spread) - 24).max(libm::ilogb(bulk.centre.abs().max(bulk.spread)) - 53) }
    }

    pub fn step(self) -> f64 {
        libm::ldexp(1.0, self.unit)
    }

    /// As the header's `@_fixed` gives it.
    pub fn of(self, value: f64) -> i64 {
        (libm::ldexp(value, -self.unit) as i64).clamp(-1 << 61, 1 << 61)
    }
}
