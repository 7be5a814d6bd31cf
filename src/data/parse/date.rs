//! Dates and times in the usual spellings, as days since the start of 1970.

use chrono::{Datelike, Month, NaiveDate, Weekday};

use crate::data::DateOrder;

const SECONDS_IN_A_DAY: f64 = 86_400.0;

/// A date, a date with a time, or a time alone. A time with an offset is moved to UTC.
pub fn parse(cell: &str, order: DateOrder) -> Option<f64> {
    if !(4..=48).contains(&cell.len()) {
        return None;
    }
    let Some(colon) = cell.find(':') else { return day(cell, order) };
    let date = cell[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit());
    let seconds = seconds(&cell[date.len()..])?;
    let days = if date.is_empty() { 0.0 } else { day(date.strip_suffix([' ', 'T'])?, order)? };
    Some(days + seconds / SECONDS_IN_A_DAY)
}

/// A date that was saved as a number: a spreadsheet's count of days from 1927 to 2099, or 20240305.
pub fn from_number(number: f64) -> Option<f64> {
    const SERIAL_OF_1970: f64 = 25_569.0;
    if (10_000.0..73_051.0).contains(&number) {
        let days = number.floor();
        let seconds = (number.fract() * SECONDS_IN_A_DAY).round();
        return Some(days - SERIAL_OF_1970 + seconds / SECONDS_IN_A_DAY);
    }
    let digits =
        Some(number as u32).filter(|digits| number.fract() == 0.0 && (10_000_000..30_000_000).contains(digits))?;
    let date = NaiveDate::from_ymd_opt((digits / 10_000) as i32, digits / 100 % 100, digits % 100)?;
    Some(f64::from(date.to_epoch_days()))
}

/// From 1 for January.
pub fn month(days: f64) -> f64 {
    NaiveDate::from_epoch_days(days.floor() as i32).map_or(1.0, |date| f64::from(date.month()))
}

/// From 0 for Monday.
pub fn weekday(days: f64) -> f64 {
    (days.floor() + 3.0).rem_euclid(7.0)
}

/// The time of day in hours, to the second.
pub fn hour(days: f64) -> f64 {
    ((days - days.floor()) * SECONDS_IN_A_DAY).round() / 3600.0
}

fn day(text: &str, order: DateOrder) -> Option<f64> {
    let parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let parts: Vec<&str> = parts.skip_while(|part| part.parse::<Weekday>().is_ok()).collect();
    let named = |part: &str| part.parse::<Month>().is_ok();
    let (year, month, day) = match *parts.as_slice() {
        [year, month, day] if year.len() == 4 && digits(year).is_some() => (year, month, day),
        [month, day, year] if named(month) => (year, month, day),
        [day, month, year] if named(month) => (year, month, day),
        // 1.2.10 is a version.
        [_, _, year] if year.len() == 2 && !text.contains('/') && text.trim().len() < 8 => return None,
        [day, month, year] if order == DateOrder::DayFirst => (year, month, day),
        [month, day, year] => (year, month, day),
        [month, year] if named(month) && year.len() == 4 => (year, month, "1"),
        [year, month] if year.len() == 4 && month.len() == 2 && text.contains('-') => (year, month, "1"),
        _ => return None,
    };
    let year = match (year.len(), digits(year)?) {
        (4, year @ 1000..3000) => year,
        (2, year @ ..69) => 2000 + year,
        (2, year) => 1900 + year,
        _ => return None,
    };
    let month = month.parse::<Month>().map(|month| month.number_from_month()).ok().or(digits(month))?;
    let day = ["st", "nd", "rd", "th"].iter().find_map(|ending| day.strip_suffix(ending)).unwrap_or(day);
    Some(f64::from(NaiveDate::from_ymd_opt(year as i32, month, digits(day)?)?.to_epoch_days()))
}

fn seconds(text: &str) -> Option<f64> {
    let end = text.find(|letter: char| !letter.is_ascii_digit() && !":.".contains(letter)).unwrap_or(text.len());
    let mut clock = text[..end].splitn(3, ':');
    let hours = digits(clock.next()?)?;
    let minutes = digits(clock.next().filter(|part| part.len() == 2)?)?;
    let seconds: f64 = clock.next().map_or(Some(0.0), |part| part.parse().ok())?;
    let (hours, offset) = match text[end..].trim().to_ascii_lowercase().as_str() {
        "" | "z" | "utc" | "gmt" => (hours, 0.0),
        "am" if hours <= 12 => (hours % 12, 0.0),
        "pm" if hours <= 12 => (hours % 12 + 12, 0.0),
        offset => (hours, offset_minutes(offset)?),
    };
    (hours <= 24 && minutes < 60 && seconds < 61.0).then(|| (f64::from(hours * 60 + minutes) - offset) * 60.0 + seconds)
}

fn offset_minutes(text: &str) -> Option<f64> {
    let clock = text.strip_prefix(['+', '-'])?.replace(':', "");
    let minutes = match (clock.len(), digits(&clock)?) {
        (2, hours) => hours * 60,
        (4, clock) => clock / 100 * 60 + clock % 100,
        _ => return None,
    };
    Some(if text.starts_with('-') { -f64::from(minutes) } else { f64::from(minutes) })
}

fn digits(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| text.len() <= 4 && !text.starts_with('+'))
}

#[cfg(test)]
mod tests {
    use super::{DateOrder::*, *};

    const FIFTH_OF_MARCH_2024: f64 = 19_787.0;

    #[test]
    fn reads_the_usual_spellings() {
        let days = ["2024-03-05", "2024/3/5", "05/03/2024", "5.3.2024", "5/3/24", "05-Mar-24", "Tue, March 5th, 2024"];
        for cell in days {
            assert_eq!(parse(cell, DayFirst), Some(FIFTH_OF_MARCH_2024), "{cell}");
        }
        for cell in ["2024-03-05T18:00:00.000Z", "3/5/2024 6:00 PM", "2024-03-05 23:30+05:30", "2024-03-05 13:00 -0500"]
        {
            assert_eq!(parse(cell, MonthFirst), Some(FIFTH_OF_MARCH_2024 + 0.75), "{cell}");
        }
        assert_eq!(parse("06:00", DayFirst), Some(0.25));
    }

    #[test]
    fn refuses_what_only_looks_like_a_date() {
        for cell in ["1.2.10", "2024-02-30", "13/13/2024", "10-19", "March", "2024.03", "16:9", "a:b", "555-12-3456"] {
            assert_eq!(parse(cell, DayFirst), None, "{cell}");
        }
    }

    #[test]
    fn takes_a_date_apart() {
        let evening = FIFTH_OF_MARCH_2024 + 0.75;
        assert_eq!([month(evening), weekday(evening), hour(evening)], [3.0, 1.0, 18.0]);
        assert_eq!([month(-0.5), weekday(-0.5), hour(-0.5)], [12.0, 2.0, 12.0]);
    }
}
