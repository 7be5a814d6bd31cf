//! Workbooks: which sheet holds the table, and what its cells say.

use std::io::Cursor;

use calamine::{Data, DataRef, Dimensions, ExcelDateTime, Reader as _, SheetType, SheetVisible, Sheets};

use super::{
    Delimiter, ReadOptions, Reader, delimited,
    sheet::{Cell, Region, Scattered, Sheet},
    text, unreadable,
};
use crate::{
    Error, Result,
    data::{
        DecimalMark, listed,
        parse::{cell::name_key, duration},
        quoted,
    },
};

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

pub fn open<'a>(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Reader<'a>> {
    let damaged = |error: calamine::Error| {
        let cause = format!("{name} is a zip archive, or a workbook that is damaged or locked: {error}");
        Error::input(cause, "Save the table as CSV or as a plain xlsx, and give that.")
    };
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(damaged)?;
    let sheets: Vec<_> =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    let names = listed(sheets.iter().map(|sheet| sheet.name.as_str()));
    let candidates = match &options.sheet {
        None => sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible).collect(),
        Some(wanted) => {
            let exact = sheets.iter().find(|sheet| sheet.name == *wanted);
            let alike = || sheets.iter().find(|sheet| name_key(&sheet.name) == name_key(wanted));
            let numbered = || sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
            vec![exact.or_else(alike).or_else(numbered).ok_or_else(|| {
                Error::input(format!("{name} has no sheet {}", quoted(wanted)), format!("Its sheets are {names}."))
            })?]
        }
    };

    // The first sheet that is more than notes, or else the first with cells.
    let mut chosen = None;
    for candidate in &candidates {
        let sheet = cells_of(&mut workbook, &candidate.name, options.decimal).map_err(damaged)?;
        let is_table = !sheet.is_notes();
        if is_table || chosen.is_none() && !sheet.is_empty() {
            chosen = Some((&candidate.name, sheet));
        }
        if is_table {
            break;
        }
    }
    let (title, sheet) = chosen.ok_or_else(|| {
        Error::input(format!("{name}: the sheet is empty"), format!("Pass --sheet with one of {names}."))
    })?;
    let regions = if sheet.has_holes() { merged_regions(&mut workbook, title).map_err(damaged)? } else { Vec::new() };
    let text = sheet.merged(&regions).and_then(Sheet::into_text).map_err(|Scattered| {
        let cause = format!("{name}: the cells of the sheet {} lie too far apart to be one table", quoted(title));
        Error::input(cause, "Clear the cells outside the table.")
    })?;

    let (head, text) = text::peek(Box::new(Cursor::new(text))).map_err(|error| unreadable(name, &error))?;
    let mut reader =
        delimited::open(name, &head, text, &ReadOptions { delimiter: Some(Delimiter(b',')), ..options.clone() })?;
    if candidates.len() > 1 {
        let choice = format!("reading the sheet {} of {names} (--sheet names another)", quoted(title));
        reader.heading.notices.insert(0, format!("{name}: {choice}"));
        reader.heading.hint = Some(format!("This was {choice}."));
    }
    Ok(reader)
}

fn cells_of(workbook: &mut Workbook, title: &str, mark: Option<DecimalMark>) -> Result<Sheet, calamine::Error> {
    let mut cells = Vec::new();
    let mut add = |row, column, value: &Data| cells.push(Cell { row, column, text: spelled(value, mark).into() });
    let mut add_streamed = |cell: calamine::Cell<DataRef>| {
        let (row, column) = cell.get_position();
        if *cell.get_value() != DataRef::Empty {
            add(row, column, &cell.get_value().clone().into());
        }
    };
    match workbook {
        Sheets::Xlsx(workbook) => {
            let mut reader = workbook.worksheet_cells_reader(title)?;
            while let Some(cell) = reader.next_cell()? {
                add_streamed(cell);
            }
        }
        Sheets::Xlsb(workbook) => {
            let mut reader = workbook.worksheet_cells_reader(title)?;
            while let Some(cell) = reader.next_cell()? {
                add_streamed(cell);
            }
        }
        Sheets::Xls(_) | Sheets::Ods(_) => {
            let range = workbook.worksheet_range(title)?;
            let (top, left) = range.start().unwrap_or_default();
            range.used_cells().for_each(|(row, column, value)| add(top + row as u32, left + column as u32, value));
        }
    }
    Ok(Sheet::new(cells))
}

fn merged_regions(workbook: &mut Workbook, title: &str) -> Result<Vec<Region>, calamine::Error> {
    let merged = match workbook {
        Sheets::Xlsx(workbook) => workbook.merge_cells_by_sheet_name(title)?,
        Sheets::Xlsb(workbook) => workbook.merge_cells_by_sheet_name(title)?,
        Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(title)?,
        Sheets::Ods(_) => Vec::new(),
    };
    let region =
        |Dimensions { start, end }| Region { row: start.0, column: start.1, last_row: end.0, last_column: end.1 };
    Ok(merged.into_iter().map(region).collect())
}

/// `mark` is what the user said of the cells that hold numbers as text.
fn spelled(cell: &Data, mark: Option<DecimalMark>) -> String {
    match cell {
        Data::Float(number) if mark == Some(DecimalMark::Comma) => number.to_string().replace('.', ","),
        Data::Float(number) => {
            // As 1.2340, it cannot be taken for 1234, whatever the cells around it show.
            let text = number.to_string();
            if text.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3) { text + "0" } else { text }
        }
        Data::DateTime(span) if span.is_duration() => spelled(&Data::Float(span.as_f64()), mark),
        Data::DateTime(moment) => iso(moment),
        Data::DurationIso(span) => duration::parse(span).map_or_else(|| span.clone(), duration::as_clock),
        other => other.to_string(),
    }
}

fn iso(moment: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let fraction = if milli > 0 { format!(".{milli:03}") } else { String::new() };
    let date = format!("{year}-{month:02}-{day:02}");
    let time = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
    match moment.as_f64() {
        ..1.0 => time,
        days if days.fract() == 0.0 => date,
        _ => format!("{date} {time}"),
    }
}
