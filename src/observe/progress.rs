//! Progress on standard error: a live display on a terminal, and an occasional plain line elsewhere.

use std::{
    io::{IsTerminal, Write, stderr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::Board;
use crate::{engine::Phase, ticker::Ticker};

const BETWEEN_DRAWS: Duration = Duration::from_millis(100);
const BETWEEN_PLAIN_LINES: Duration = Duration::from_secs(10);

/// It shows until it is dropped.
pub struct Progress {
    bar: ProgressBar,
    ticker: Option<Ticker>,
}

impl Progress {
    /// For a command that `began` then, and that has been asked to stop once `cancel` is set.
    pub fn start(board: Board, began: Instant, cancel: Arc<AtomicBool>) -> Self {
        let is_live = stderr().is_terminal() && !ProgressBar::new_spinner().is_hidden();
        let bar = if is_live { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        bar.set_style(ProgressStyle::with_template("{spinner} {prefix}\n  {wide_msg}").expect("the template is sound"));
        // Plain lines come ever more seldom, so that the log of a week's run stays short.
        let pause =
            move |elapsed: Duration| if is_live { BETWEEN_DRAWS } else { BETWEEN_PLAIN_LINES.max(elapsed / 10) };
        let shown = bar.clone();
        let tick = move |_| {
            let [pace, search] = lines(&board, began.elapsed(), cancel.load(Relaxed));
            if is_live {
                shown.set_prefix(pace);
                shown.set_message(search);
                shown.tick();
                park_cursor(&shown);
            } else {
                _ = writeln!(stderr(), "{pace}; {search}");
            }
        };
        Self { bar, ticker: Some(Ticker::start(pause, tick)) }
    }

    /// Prints a line above the display.
    pub fn printer(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let bar = self.bar.clone();
        move |line| {
            _ = bar.suspend(|| writeln!(stderr(), "{line}"));
            park_cursor(&bar);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        // A last tick must not draw after the clearing.
        self.ticker = None;
        self.bar.finish_and_clear();
    }
}

/// A bar leaves the cursor at the right edge. The `^C` that a terminal echoes would wrap there, and clearing the bar
/// would then miss a line.
pub fn park_cursor(bar: &ProgressBar) {
    if !bar.is_hidden() {
        _ = write!(stderr(), "\r");
    }
}

fn lines(board: &Board, elapsed: Duration, is_stopping: bool) -> [String; 2] {
    let mut time = humantime::format_duration(Duration::from_secs(elapsed.as_secs())).to_string();
    let allowed = board.level("bohta_allowed_seconds");
    if allowed > 0.0 {
        let left = Duration::from_secs((allowed - elapsed.as_secs_f64()).ceil() as u64);
        time = format!("{time}, {} left", humantime::format_duration(left));
    }
    let phase = match Phase::ALL[board.level("bohta_phase") as usize] {
        _ if is_stopping => "stopping and saving",
        Phase::Preparing => "reading the table",
        Phase::Searching => "searching",
        Phase::Distilling => "distilling small networks",
        Phase::Saving => "scoring and saving",
    };
    let trained = match board.count("bohta_networks_trained_total") {
        0 => String::new(),
        count => format!(", {} networks trained", HumanCount(count)),
    };
    let Some(times) = board.timing("bohta_generation_seconds") else {
        return [format!("{time}{trained}"), phase.into()];
    };
    let shares = board.levels("bohta_offspring_share");
    let shares =
        shares.iter().filter(|_| shares.len() > 1).map(|(name, share)| format!(", {name} {:.0}%", 100.0 * share));
    [
        format!(
            "{time}, generation {} ({:.1?} each), {} evaluations{trained}",
            HumanCount(board.count("bohta_generations_total")),
            Duration::from_secs_f64(times.p50),
            HumanCount(board.count("bohta_evaluations_total")),
        ),
        format!(
            "{phase}: loss {:.4} on {} rows, front of {}{}",
            board.level("bohta_best_loss"),
            HumanCount(board.level("bohta_subset_rows") as u64),
            board.level("bohta_front_size"),
            shares.collect::<String>(),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_names_the_phase_and_the_time_left_before_any_generation_has_ended() {
        let board = Board::default();
        assert_eq!(lines(&board, Duration::from_secs(2), false), ["2s", "reading the table"]);
        metrics::with_local_recorder(&board, || {
            metrics::gauge!("bohta_allowed_seconds").set(90.0);
            metrics::gauge!("bohta_phase").set(Phase::Searching as u8);
        });
        assert_eq!(lines(&board, Duration::from_secs(20), false), ["20s, 1m 10s left", "searching"]);
        assert_eq!(lines(&board, Duration::from_secs(99), true), ["1m 39s, 0s left", "stopping and saving"]);
    }
}
