//! Logarithms and powers in 32-bit integers, step for step as `routines.h` has them.

/// A logarithm to base 2 has this many bits after the point.
pub const LOG_BITS: u32 = 10;
/// (2^f − 1) ÷ f on [0, 1] times 2^15, highest power first. The relative error of 2^f is about 1e-4.
pub const EXP2_SERIES: [u32; 3] = [2570, 7392, 22_805];
/// From the March of year 0, in whose years the leap day comes last.
pub const MINUTES_BEFORE_1970: u32 = 719_468 * 1440;

/// log₂(size + √(size² + width²)), plus a constant. `width` has from 10 to 15 bits.
pub fn log_of_bend(mut size: u32, mut width: u32) -> i32 {
    let mut log = 0;
    while size >> 15 != 0 {
        size >>= 1;
        width >>= 1;
        log += 1;
    }
    size = (size + (size * size + width * width).isqrt()) << 5;
    // Each squaring brings one more bit of the logarithm above the point.
    for _ in 0..=LOG_BITS {
        while size >> 16 != 0 {
            size >>= 1;
            log += 1;
        }
        size = (size * size) >> 15;
        log *= 2;
    }
    log / 2
}

/// 2 to the power of `exponent` ÷ 4096, which is held between 0 and 30.
pub fn exp2(exponent: i32) -> i32 {
    let exponent = exponent.clamp(0, 30 << 12) as u32;
    let fraction = exponent & 4095;
    let series = EXP2_SERIES.iter().fold(0, |sum, coefficient| ((sum + coefficient) * fraction) >> 12);
    (((series + 32_768) << 15) >> (30 - (exponent >> 12))) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bend_follows_asinh() {
        for width in [1024, 2500, 4095] {
            for size in (0..310).map(|step| libm::pow(2.0, f64::from(step) / 10.0) as u32) {
                let steps = f64::from(log_of_bend(size, width) - log_of_bend(0, width));
                let found = steps / f64::from(1 << LOG_BITS) * std::f64::consts::LN_2;
                assert!((found - libm::asinh(f64::from(size) / f64::from(width))).abs() < 0.002, "{size} {width}");
            }
        }
    }

    #[test]
    fn the_power_follows_exp2() {
        for exponent in (-4096..32 << 12).step_by(37) {
            let exact = libm::exp2((f64::from(exponent) / 4096.0).clamp(0.0, 30.0));
            assert!((f64::from(exp2(exponent)) - exact).abs() < 1.0 + 2e-4 * exact, "{exponent}");
        }
    }
}
