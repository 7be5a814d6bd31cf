//! The cells of an OpenDocument spreadsheet. calamine would make a grid of them, and tells of no merged ones.

use std::{
    collections::BTreeSet,
    error::Error,
    io::{BufReader, Cursor, Read},
};

use quick_xml::{
    XmlVersion, escape,
    events::{BytesStart, Event},
};
use zip::ZipArchive;

use super::sheet::{Cell, Region, Tab};
use crate::data::parse::duration;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A few bytes can repeat a cell a billion times.
const MOST_BYTES: usize = 1 << 31;
/// Of rows, and of columns.
const MOST_PLACES: u32 = 1 << 24;

#[derive(Default)]
struct Parser {
    tabs: Vec<Tab>,
    style: String,
    hidden_styles: BTreeSet<String>,
    row: u32,
    row_repeats: u32,
    /// The cells of the present row, until it is known to be whole.
    row_cells: Vec<Cell>,
    column: u32,
    column_repeats: u32,
    text: String,
    /// Whether the present cell's value is its text, and not one of its attributes.
    wants_text: bool,
    in_comment: bool,
    bytes: usize,
}

/// Nothing if `bytes` are another kind of file. `spell` writes a number.
pub fn tabs(bytes: &[u8], spell: impl Fn(f64) -> String) -> Result<Option<Vec<Tab>>> {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else { return Ok(None) };
    let mut kind = String::new();
    let is_known = archive.by_name("mimetype").is_ok_and(|file| file.take(100).read_to_string(&mut kind).is_ok());
    if !is_known || !kind.contains("opendocument.spreadsheet") {
        return Ok(None);
    }
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(archive.by_name("content.xml")?));
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser::default();
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer)? {
            Event::Start(element) => parser.open(&element, &spell)?,
            Event::End(element) => parser.close(element.name().0)?,
            Event::Text(text) => parser.write(&text.xml10_content()),
            Event::GeneralRef(name) => parser.write(&escape::unescape(&format!("&{};", name.xml10_content()))?),
            Event::Eof => return Ok(Some(parser.tabs)),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>> {
    let Some(found) = element.try_get_attribute(name)? else { return Ok(None) };
    Ok(Some(found.normalized_value(XmlVersion::Implicit1_0)?.into()))
}

fn count(element: &BytesStart, name: &str) -> Result<u32> {
    Ok(attribute(element, name)?.map_or(Ok(1), |count| count.parse())?.clamp(1, MOST_PLACES))
}

impl Parser {
    fn write(&mut self, text: &str) {
        if self.wants_text && !self.in_comment {
            self.text += text;
        }
    }

    fn open(&mut self, element: &BytesStart, spell: impl Fn(f64) -> String) -> Result<()> {
        let text_of = |name| attribute(element, name).map(Option::unwrap_or_default);
        match element.name().0 {
            "style:style" => self.style = text_of("style:name")?,
            "style:table-properties" if text_of("table:display")? == "false" => {
                self.hidden_styles.insert(self.style.clone());
            }
            "table:table" => {
                let is_visible = !self.hidden_styles.contains(&text_of("table:style-name")?);
                self.tabs.push(Tab { name: text_of("table:name")?, is_visible, ..Tab::default() });
                self.row = 0;
            }
            "table:table-row" => {
                self.row_repeats = count(element, "table:number-rows-repeated")?;
                self.column = 0;
            }
            "table:table-cell" | "table:covered-table-cell" => self.open_cell(element, spell)?,
            "office:annotation" => self.in_comment = true,
            "text:p" | "text:line-break" if !self.text.is_empty() => self.write("\n"),
            "text:s" => self.write(&" ".repeat(count(element, "text:c")?.min(100) as usize)),
            "text:tab" => self.write("\t"),
            _ => {}
        }
        Ok(())
    }

    fn open_cell(&mut self, element: &BytesStart, spell: impl Fn(f64) -> String) -> Result<()> {
        self.column_repeats = count(element, "table:number-columns-repeated")?;
        let text_of = |name| attribute(element, name).map(Option::unwrap_or_default);
        self.text = match &*text_of("office:value-type")? {
            "float" | "percentage" | "currency" => spell(text_of("office:value")?.parse()?),
            "date" => text_of("office:date-value")?,
            "time" => duration::parse(&text_of("office:time-value")?).map(duration::as_clock).unwrap_or_default(),
            "boolean" => text_of("office:boolean-value")?.to_lowercase(),
            _ => text_of("office:string-value")?,
        };
        self.wants_text = self.text.is_empty();
        let rows = count(element, "table:number-rows-spanned")?;
        let columns = count(element, "table:number-columns-spanned")?;
        if let Some(tab) = self.tabs.last_mut().filter(|_| rows > 1 || columns > 1) {
            let Self { row, column, .. } = *self;
            tab.merged.push(Region { row, column, last_row: row + rows - 1, last_column: column + columns - 1 });
        }
        Ok(())
    }

    fn close(&mut self, name: &str) -> Result<()> {
        match name {
            "office:annotation" => self.in_comment = false,
            "table:table-cell" | "table:covered-table-cell" => {
                let columns = self.column..(self.column + self.column_repeats).min(MOST_PLACES);
                self.column = columns.end;
                self.wants_text = false;
                let text = std::mem::take(&mut self.text);
                if !text.trim().is_empty() {
                    let copies = columns.len().saturating_mul(self.row_repeats as usize);
                    self.bytes = self.bytes.saturating_add(copies.saturating_mul(size_of::<Cell>() + text.len()));
                    if self.bytes > MOST_BYTES {
                        return Err("its cells take over 2 GiB".into());
                    }
                    self.row_cells.extend(columns.map(|column| Cell { row: 0, column, text: text.as_str().into() }));
                }
            }
            "table:table-row" => {
                let rows = self.row..(self.row + self.row_repeats).min(MOST_PLACES);
                self.row = rows.end;
                let tab = self.tabs.last_mut().ok_or("a row stands outside any sheet")?;
                for cell in self.row_cells.drain(..) {
                    tab.cells.extend(rows.clone().map(|row| Cell { row, text: cell.text.clone(), ..cell }));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
