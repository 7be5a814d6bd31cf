//! Workbooks: which sheet holds the table, and what its cells say.

use std::{fmt::Display, io::Cursor};

use calamine::{Data, DataRef, Dimensions, ExcelDateTime, Reader as _, SheetType, SheetVisible, Sheets};

use super::{
    Delimiter, ReadOptions, Reader, delimited, ods,
    sheet::{Cell, Region, Scattered, Sheet, Tab},
    text, unreadable,
};
use crate::{
    Error, Result,
    data::{DecimalMark, listed, parse::cell::name_key, quoted},
};

type Excel<'a> = Sheets<Cursor<&'a [u8]>>;

struct Workbook<'a> {
    name: &'a str,
    tabs: Vec<Tab>,
    /// Where the contents of the tabs come from, unless they have them already.
    excel: Option<Excel<'a>>,
    /// What the user said of the cells that hold numbers as text.
    mark: Option<DecimalMark>,
}

pub fn open<'a>(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Reader<'a>> {
    let mut workbook = Workbook::open(name, bytes, options.decimal)?;
    let candidates = workbook.candidates(options.sheet.as_deref())?;
    let (place, sheet) = workbook.first_table(&candidates)?;
    let regions = if sheet.has_holes() { workbook.merged_regions(place)? } else { Vec::new() };
    let title = quoted(&workbook.tabs[place].name);
    let text = sheet.merged(&regions).and_then(Sheet::into_text).map_err(|Scattered| {
        let cause = format!("{name}: the cells of the sheet {title} lie too far apart to be one table");
        Error::input(cause, "Clear the cells outside the table.")
    })?;

    let (head, text) = text::peek(Box::new(Cursor::new(text))).map_err(|error| unreadable(name, &error))?;
    let options = ReadOptions { delimiter: Some(Delimiter(b',')), ..options.clone() };
    let choice = format!("reading the sheet {title} of {} (--sheet names another)", workbook.names());
    let hint = (candidates.len() > 1).then(|| format!("This was {choice}."));
    let mut reader = delimited::open(name, &head, text, &options).map_err(|error| error.also(hint.as_deref()))?;
    reader.heading.notices.splice(..0, hint.iter().map(|_| format!("{name}: {choice}")));
    reader.heading.hint = hint;
    Ok(reader)
}

fn damaged(name: &str, error: impl Display) -> Error {
    let cause = format!("{name} is a zip archive, or a workbook that is damaged or locked: {error}");
    Error::input(cause, "Save the table as CSV or as a plain xlsx, and give that.")
}

impl<'a> Workbook<'a> {
    fn open(name: &'a str, bytes: &'a [u8], mark: Option<DecimalMark>) -> Result<Self> {
        let spell = |number| spelled(&Data::Float(number), mark);
        if let Some(tabs) = ods::tabs(bytes, spell).map_err(|error| damaged(name, error))? {
            return Ok(Self { name, tabs, excel: None, mark });
        }
        let excel = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|error| damaged(name, error))?;
        let sheets = excel.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let tabs = sheets.map(|sheet| Tab {
            name: sheet.name.clone(),
            is_visible: sheet.visible == SheetVisible::Visible,
            ..Tab::default()
        });
        Ok(Self { name, tabs: tabs.collect(), excel: Some(excel), mark })
    }

    fn names(&self) -> String {
        listed(self.tabs.iter().map(|tab| tab.name.as_str()))
    }

    /// The places of the visible sheets, or that of the `wanted` one.
    fn candidates(&self, wanted: Option<&str>) -> Result<Vec<usize>> {
        let tabs = &self.tabs;
        let Some(wanted) = wanted else { return Ok((0..tabs.len()).filter(|&place| tabs[place].is_visible).collect()) };
        let exact = tabs.iter().position(|tab| tab.name == wanted);
        let alike = || tabs.iter().position(|tab| name_key(&tab.name) == name_key(wanted));
        let numbered = || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&place| place < tabs.len());
        exact.or_else(alike).or_else(numbered).map(|place| vec![place]).ok_or_else(|| {
            let cause = format!("{} has no sheet {}", self.name, quoted(wanted));
            Error::input(cause, format!("Its sheets are {}.", self.names()))
        })
    }

    /// The first of `candidates` that is more than notes, or else the first with cells.
    fn first_table(&mut self, candidates: &[usize]) -> Result<(usize, Sheet)> {
        let mut notes = None;
        for &place in candidates {
            let tab = &mut self.tabs[place];
            let sheet = Sheet::new(match &mut self.excel {
                Some(excel) => cells_of(excel, &tab.name, self.mark).map_err(|error| damaged(self.name, error))?,
                None => std::mem::take(&mut tab.cells),
            });
            if !sheet.is_notes() {
                return Ok((place, sheet));
            }
            notes = notes.or((!sheet.is_empty()).then_some((place, sheet)));
        }
        notes.ok_or_else(|| {
            Error::input(
                format!("{}: the sheet is empty", self.name),
                format!("Pass --sheet with one of {}.", self.names()),
            )
        })
    }

    fn merged_regions(&mut self, place: usize) -> Result<Vec<Region>> {
        let tab = &mut self.tabs[place];
        let merged = match &mut self.excel {
            Some(Sheets::Xlsx(excel)) => excel.merge_cells_by_sheet_name(&tab.name).map_err(calamine::Error::from),
            Some(Sheets::Xlsb(excel)) => excel.merge_cells_by_sheet_name(&tab.name).map_err(calamine::Error::from),
            Some(Sheets::Xls(excel)) => excel.merge_cells_by_sheet_name(&tab.name).map_err(calamine::Error::from),
            _ => return Ok(std::mem::take(&mut tab.merged)),
        };
        let region =
            |Dimensions { start, end }| Region { row: start.0, column: start.1, last_row: end.0, last_column: end.1 };
        Ok(merged.map_err(|error| damaged(self.name, error))?.into_iter().map(region).collect())
    }
}

fn cells_of(workbook: &mut Excel, title: &str, mark: Option<DecimalMark>) -> Result<Vec<Cell>, calamine::Error> {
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
        _ => {
            let range = workbook.worksheet_range(title)?;
            let (top, left) = range.start().unwrap_or_default();
            range.used_cells().for_each(|(row, column, value)| add(top + row as u32, left + column as u32, value));
        }
    }
    Ok(cells)
}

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
