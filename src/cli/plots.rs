//! Small plots in a terminal's block characters.

/// From empty to full, in eighths.
const COLUMNS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BARS: [char; 9] = [' ', '▏', '▎', '▍', '▌', '▋', '▊', '▉', '█'];

/// A bar that fills `share` of `width` characters, padded to that width.
pub fn bar(share: f64, width: usize) -> String {
    let eighths = (share * 8.0 * width as f64).round() as usize;
    (0..width).map(|place| BARS[eighths.saturating_sub(8 * place).min(8)]).collect()
}

/// A bar of up to `width` characters to the left or the right of an axis, for a `share` from −1 to 1.
pub fn signed_bar(share: f64, width: usize) -> String {
    // There are no eighths that grow from the right.
    let left = "█".repeat((-share * width as f64).round() as usize);
    format!("{left:>width$}│{}", bar(share, width))
}

/// The lines of an area plot of `shares` from 0 to 1, from the top down. Even a share of 0 shows.
pub fn area(shares: &[f64], height: usize) -> Vec<String> {
    let eighths = |share: &f64| 1 + (share * (8 * height - 1) as f64).round() as usize;
    let line =
        |line: usize| shares.iter().map(|share| COLUMNS[eighths(share).saturating_sub(8 * line).min(8)]).collect();
    (0..height).rev().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plots_are_drawn_to_scale() {
        assert_eq!([bar(0.625, 4), bar(-1.0, 2), bar(f64::NAN, 1)], ["██▌ ", "  ", " "]);
        assert_eq!([signed_bar(-0.5, 4), signed_bar(1.0, 2)], ["  ██│    ", "  │██"]);
        assert_eq!(area(&[0.0, 0.5, 1.0], 2), [" ▁█", "▁██"]);
    }
}
