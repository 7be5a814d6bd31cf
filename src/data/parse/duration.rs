//! Lengths of time, in seconds.

/// The unit of a column of durations.
pub const SECONDS: &str = "s";

const DAY: f64 = 86_400.0;

/// Such as `38:41` (minutes and seconds), `1:02:03.5`, `2 days 01:00:00`, `1h 30m` or `PT1H30M`.
pub fn parse(cell: &str) -> Option<f64> {
    if cell.len() > 48 || !cell.starts_with(|letter: char| letter.is_ascii_digit() || "-P".contains(letter)) {
        return None;
    }
    // pandas and Python give the sign to the days alone: -1 days +23:00:00 is an hour ago.
    if let Some((days, rest)) = cell.split_once(" day")
        && rest.contains(':')
    {
        return Some(
            f64::from(days.parse::<i32>().ok()?) * DAY + clock(rest.trim_start_matches(['s', ',', ' ', '+']))?,
        );
    }
    let (sign, size) = cell.strip_prefix('-').map_or((1.0, cell), |size| (-1.0, size));
    let seconds = match size.strip_prefix('P') {
        Some(parts) => iso(parts),
        None if size.contains(':') => clock(size),
        None if size.ends_with(char::is_alphabetic) => {
            humantime::parse_duration(size).ok().map(|span| span.as_secs_f64())
        }
        None => None,
    };
    seconds.map(|seconds| sign * seconds)
}

/// As hours, minutes and seconds, which under a day is also a time of day.
pub fn as_clock(seconds: f64) -> String {
    let sign = if seconds < 0.0 { "-" } else { "" };
    let millis = (seconds.abs() * 1000.0).round() as u64;
    let clock = format!("{sign}{:02}:{:02}:{:02}", millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
    if millis.is_multiple_of(1000) { clock } else { format!("{clock}.{:03}", millis % 1000) }
}

fn clock(text: &str) -> Option<f64> {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    let mut parts = whole.split(':');
    let mut seconds = digits(parts.next()?)?;
    for part in parts.by_ref().take(2) {
        seconds = seconds * 60.0 + digits(part).filter(|&count| part.len() == 2 && count < 60.0)?;
    }
    let fraction: f64 = digits(fraction).and_then(|_| format!("0.{fraction}").parse().ok())?;
    parts.next().is_none().then_some(seconds + fraction)
}

fn digits(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// ISO 8601 after its P. Months and years have no fixed length.
fn iso(text: &str) -> Option<f64> {
    let (days, time) = text.split_once('T')?;
    let days = if days.is_empty() { 0.0 } else { digits(days.strip_suffix('D')?)? };
    let parts = time.split_inclusive(['H', 'M', 'S']).map(|part| {
        let units = [('H', 3600.0), ('M', 60.0), ('S', 1.0)];
        let (count, unit) = units.into_iter().find_map(|(letter, unit)| Some((part.strip_suffix(letter)?, unit)))?;
        count.parse::<f64>().ok().filter(|count| count.is_finite()).map(|count| count * unit)
    });
    Some(days * DAY + parts.sum::<Option<f64>>().filter(|_| !time.is_empty())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        let cases = [
            ("38:41", 2321.0),
            ("1:23.5", 83.5),
            ("100:00:01", 360_001.0),
            ("-0:30", -30.0),
            ("0 days 00:38:41", 2321.0),
            ("1 day, 0:00:01", 86_401.0),
            ("-1 days +23:00:00", -3600.0),
            ("1h 30m", 5400.0),
            ("PT08H32M00S", 30_720.0),
            ("P1DT0.5S", 86_400.5),
        ];
        for (cell, seconds) in cases {
            assert_eq!(parse(cell), Some(seconds), "{cell}");
        }
        assert_eq!([as_clock(30_720.0), as_clock(-90_000.25)], ["08:32:00", "-25:00:00.250"]);
    }

    #[test]
    fn refuses_what_only_looks_like_a_duration() {
        for cell in ["16:9", "1:60", "1:02:03:04", "10:30 pm", "PT", "P12", "PTinfS", "12", "3rd", "10-19"] {
            assert_eq!(parse(cell), None, "{cell}");
        }
    }
}
