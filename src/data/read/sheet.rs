//! The cells of one sheet as comma-delimited text, so that it is then read like any other file.
//!
//! Only cells that hold something are kept, so a stray one in a far corner costs no grid out to it.

use std::collections::{BTreeMap, BTreeSet};

/// A longer run of empty rows or columns is no part of a table, and is closed up.
const MOST_EMPTY_ROWS: u32 = 1000;
const MOST_EMPTY_COLUMNS: u32 = 10;
/// The text may have this many cells, and beyond that this many for each that holds something.
const FREE_CELLS: u64 = 1 << 24;
const MOST_CELLS_FOR_EACH: u64 = 200;

pub struct Cell {
    pub row: u32,
    pub column: u32,
    pub text: Box<str>,
}

/// Cells that are merged with the one at `row` and `column`.
pub struct Region {
    pub row: u32,
    pub column: u32,
    pub last_row: u32,
    pub last_column: u32,
}

/// A sheet as its workbook lists it. A format that can be read one sheet at a time leaves the contents for later.
#[derive(Default)]
pub struct Tab {
    pub name: String,
    pub is_visible: bool,
    pub cells: Vec<Cell>,
    pub merged: Vec<Region>,
}

/// Rows and columns count from 0.
pub struct Sheet {
    /// By row, and then by column.
    cells: Vec<Cell>,
}

/// The cells lie too far apart to be one table.
pub struct Scattered;

impl Sheet {
    pub fn new(mut cells: Vec<Cell>) -> Self {
        cells.retain(|cell| !cell.text.trim().is_empty());
        cells.sort_by_key(|cell| (cell.row, cell.column));
        cells.dedup_by_key(|cell| (cell.row, cell.column));
        Self { cells }
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.row == b.row)
    }

    /// Whether it has only lines of text, which do not repeat as the categories of a table of one column would.
    pub fn is_notes(&self) -> bool {
        let mut seen = BTreeSet::new();
        self.rows().all(|row| matches!(row, [only] if only.text.parse::<f64>().is_err() && seen.insert(&only.text)))
    }

    /// Without an empty cell among the others, none is merged.
    pub fn has_holes(&self) -> bool {
        let width = self.rows().next().map_or(0, <[Cell]>::len);
        self.rows().zip(self.cells.first().map_or(0, |cell| cell.row)..).any(|(row, number)| {
            row.len() != width || row[0].row != number || (row[width - 1].column - row[0].column) as usize >= width
        })
    }

    fn check_room(&self, cells: u64) -> Result<(), Scattered> {
        if cells > FREE_CELLS + MOST_CELLS_FOR_EACH * self.cells.len() as u64 { Err(Scattered) } else { Ok(()) }
    }

    /// Gives merged cells their value. A title, a note or a heading over several columns stays in its first.
    pub fn merged(mut self, regions: &[Region]) -> Result<Self, Scattered> {
        let lengths: BTreeMap<u32, usize> = self.rows().map(|row| (row[0].row, row.len())).collect();
        let fullest = lengths.iter().rev().max_by_key(|(_, length)| **length).map_or(0, |(row, _)| *row);
        let last_column = self.cells.iter().map(|cell| cell.column).max().unwrap_or(0);
        let mut copies = Vec::new();
        let mut copied_bytes = 0;
        for region in regions {
            let place = self.cells.binary_search_by_key(&(region.row, region.column), |cell| (cell.row, cell.column));
            let Ok(place) = place else { continue };
            let text = &self.cells[place].text;
            let is_in_body = region.row > fullest && lengths[&region.row] > 1;
            let columns = region.column..=if is_in_body { region.last_column.min(last_column) } else { region.column };
            // A row that holds nothing else only makes the merged cell look taller.
            for (&row, _) in lengths.range(region.row..=region.last_row.max(region.row)) {
                copied_bytes += (columns.size_hint().0 * text.len()) as u64;
                self.check_room(copied_bytes)?;
                copies.extend(columns.clone().map(|column| Cell { row, column, text: text.clone() }));
            }
        }
        self.cells.append(&mut copies);
        Ok(Self::new(self.cells))
    }

    /// Each row is on the line of its number.
    pub fn into_text(self) -> Result<Vec<u8>, Scattered> {
        let used: BTreeSet<u32> = self.cells.iter().map(|cell| cell.column).collect();
        let mut places = BTreeMap::new();
        let mut width = 0;
        let mut next_column = used.first().copied().unwrap_or(0);
        for column in used {
            width += (column - next_column).min(MOST_EMPTY_COLUMNS) as usize + 1;
            places.insert(column, width - 1);
            next_column = column + 1;
        }

        let mut text = Vec::new();
        let mut next_row = 0;
        let mut written = 0;
        for row in self.rows() {
            let skipped = row[0].row - next_row;
            // Empty rows inside the table are rows of gaps, so that predictions line up with the sheet.
            let commas = if next_row > 0 && skipped <= MOST_EMPTY_ROWS { width - 1 } else { 0 };
            written += u64::from(skipped) * (commas as u64 + 1) + width as u64;
            self.check_room(written)?;
            for _ in 0..skipped {
                text.resize(text.len() + commas, b',');
                text.push(b'\n');
            }
            let mut place = 0;
            for cell in row {
                text.resize(text.len() + places[&cell.column] - place, b',');
                place = places[&cell.column];
                write_cell(&cell.text, &mut text);
            }
            text.resize(text.len() + width - 1 - place, b',');
            text.push(b'\n');
            next_row = row[0].row + 1;
        }
        Ok(text)
    }
}

fn write_cell(cell: &str, text: &mut Vec<u8>) {
    if cell.contains([',', '"', '\r', '\n']) {
        text.extend(format!("\"{}\"", cell.replace('"', "\"\"")).bytes());
    } else {
        text.extend(cell.bytes());
    }
}
