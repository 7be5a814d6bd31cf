//! The choice of vector instructions, made when the program runs.

use std::{fmt, str::FromStr};

use fearless_simd::{Level, dispatch, prelude::*};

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
            ("avx512", best.as_avx512().map(Simd::level)),
            ("avx2", best.as_avx2().map(Simd::level)),
            ("sse4.2", best.as_sse4_2().map(Simd::level)),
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
