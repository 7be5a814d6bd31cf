//! The choice of vector instructions, made when the program runs.

use std::{fmt, str::FromStr};

use fearless_simd::Level;

/// Compiles `work` for each set that is worth its own code, and runs the one for `level`.
///
/// SSE4.2 shares the baseline's code. Both spend their time imitating the fused multiply-add, and that imitation is
/// most of the time that the kernel takes to compile.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:pat => $work:expr) => {{
        use fearless_simd::{Level, Simd};
        match $level {
            Level::Avx512(simd) => Simd::vectorize(
                simd,
                #[inline(always)]
                || {
                    let $simd = simd;
                    $work
                },
            ),
            Level::Avx2(simd) => Simd::vectorize(
                simd,
                #[inline(always)]
                || {
                    let $simd = simd;
                    $work
                },
            ),
            level => {
                let simd = level.as_sse2().expect("x86-64 has SSE2");
                Simd::vectorize(
                    simd,
                    #[inline(always)]
                    || {
                        let $simd = simd;
                        $work
                    },
                )
            }
        }
    }};
}
#[cfg(target_arch = "x86_64")]
pub(crate) use dispatch;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use fearless_simd::dispatch;

/// A set of vector instructions that this machine has. The choice changes speed, never a result.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    name: &'static str,
    level: Level,
}

impl Isa {
    /// Every set that this machine can run, widest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let sets = [
            ("avx512", best.as_avx512().map(fearless_simd::Simd::level)),
            ("avx2", best.as_avx2().map(fearless_simd::Simd::level)),
            ("sse4.2", best.as_sse4_2().map(fearless_simd::Simd::level)),
            ("baseline", Some(Level::baseline())),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let sets = [(if cfg!(target_arch = "aarch64") { "neon" } else { "baseline" }, Some(best))];
        sets.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    /// Runs plain loops compiled for this set. Mark the closure `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        dispatch!(self.level, _ => work())
    }

    pub fn level(self) -> Level {
        self.level
    }
}

impl Default for Isa {
    fn default() -> Self {
        Self::available()[0]
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

impl FromStr for Isa {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let sets = Self::available();
        let names: Vec<_> = sets.iter().map(|set| set.name).collect();
        sets.into_iter().find(|set| set.name == name).ok_or_else(|| format!("this machine has {}", names.join(", ")))
    }
}
