//! One sheet of a workbook as comma-delimited text, so that it is then read like any other file.

use std::io::Cursor;

use calamine::{Data, ExcelDateTime, Reader, SheetType, SheetVisible};

use crate::{
    Error, Result,
    data::{DecimalMark, ReadOptions, listed, parse::cell::name_key, quoted},
};

/// Of a zip archive, as xlsx, xlsb and ods are, and of the older xls.
pub const SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// The text, with each row on the line of its number, and a notice if there was a choice of sheets.
pub fn sheet_as_text(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<(Vec<u8>, Option<String>)> {
    let unreadable = |error: calamine::Error| {
        let cause = format!("{name} is an archive, or a workbook that is damaged or locked: {error}");
        Error::input(cause, "Save the table as CSV or as a plain xlsx, and give that.")
    };
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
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
    for sheet in &candidates {
        let range = workbook.worksheet_range(&sheet.name).map_err(unreadable)?;
        let Some((first_row, _)) = range.start() else { continue };
        let mut csv = csv::Writer::from_writer(vec![b'\n'; first_row as usize]);
        for row in range.rows() {
            let cells = row.iter().map(|cell| spelled(cell, options.decimal));
            csv.write_record(cells).expect("a sheet's rows are equally long");
        }
        let notice = (candidates.len() > 1)
            .then(|| format!("{name}: reading the sheet {} of {names} (--sheet names another)", quoted(&sheet.name)));
        return Ok((csv.into_inner().expect("memory takes any text"), notice));
    }
    Err(Error::input(format!("{name}: the sheet is empty"), format!("Pass --sheet with one of {names}.")))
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
