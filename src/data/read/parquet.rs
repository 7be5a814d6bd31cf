//! Parquet, a few thousand rows of each column at a time.

use std::panic::{self, AssertUnwindSafe};

use ::parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit, Type},
    column::reader::{ColumnReader, ColumnReaderImpl},
    data_type::{AsBytes, DataType},
    errors::ParquetError,
    file::reader::{ChunkReader, FileReader, SerializedFileReader},
    schema::types::ColumnDescriptor,
};
use chrono::{DateTime, NaiveDate};
use serde::Deserialize;

use super::{ReadOptions, Reader, RowSource};
use crate::{
    Error, Result,
    data::{
        Table, listed,
        table::{Stated, cells::Cells},
    },
};

const CHUNK_ROWS: usize = 8192;
const NANOSECONDS: i64 = 1_000_000_000;
/// What pandas calls an index that has no name.
const UNNAMED_INDEX: &str = "__index_level_0__";

/// What a column's stored values stand for. A tick is a step of time, in nanoseconds.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Plain,
    Unsigned,
    Decimal { scale: i32 },
    Date,
    Time { tick: i64 },
    Timestamp { tick: i64 },
    Duration { tick: i64 },
    Text,
}

/// A column that is read.
struct Leaf {
    /// Among all of the file's columns.
    place: usize,
    meaning: Meaning,
    /// The definition level of a value that is there.
    present: i16,
}

struct Parquet {
    file: Box<dyn FileReader>,
    leaves: Vec<Leaf>,
    next_group: usize,
    /// One for each leaf, in the present row group.
    readers: Vec<ColumnReader>,
    rows_left: usize,
    rows_read: u32,
}

/// What pandas notes of the types that Parquet lacks.
#[derive(Default, Deserialize)]
struct Frame {
    index_columns: Vec<serde_json::Value>,
    columns: Vec<FrameColumn>,
}

#[derive(Deserialize)]
struct FrameColumn {
    field_name: String,
    pandas_type: String,
    numpy_type: String,
}

pub fn open<'a>(name: &str, bytes: impl ChunkReader + 'static, options: &ReadOptions) -> Result<Reader<'a>> {
    let file = checked(name, || SerializedFileReader::new(bytes))?;
    let metadata = file.metadata().file_metadata();
    let noted = metadata.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "pandas");
    let frame: Frame = noted.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok()).unwrap_or_default();
    let frame_columns: foldhash::HashMap<_, _> = frame.columns.iter().map(|one| (&*one.field_name, one)).collect();

    // pandas stores its index last, where it would be taken for the target.
    let mut columns: Vec<_> = metadata.schema_descr().columns().iter().enumerate().collect();
    columns.sort_by_key(|(_, column)| !frame.index_columns.iter().any(|index| index == column.name()));
    let index_is_free = columns.iter().all(|(_, column)| column.name() != "index");
    let mut leaves = Vec::new();
    let mut names = Vec::new();
    let mut stated = Vec::new();
    let mut unread = Vec::new();
    for (place, column) in columns {
        let path = column.path().string();
        let in_frame = frame_columns.get(&*path);
        let Some(meaning) = in_frame.and_then(|one| one.duration()).or_else(|| meaning_of(column)) else {
            unread.push(path);
            continue;
        };
        stated.push(match in_frame {
            Some(one) if one.pandas_type == "categorical" => Stated::Categories,
            _ if meaning == Meaning::Text => Stated::Text,
            _ => Stated::Nothing,
        });
        names.push(if path == UNNAMED_INDEX && index_is_free { "index".into() } else { path.trim().to_owned() });
        leaves.push(Leaf { place, meaning, present: column.max_def_level() });
    }
    if leaves.is_empty() {
        let cause = format!("{name} has no column of numbers, text or dates");
        return Err(Error::input(cause, "Give each part of a list a column of its own."));
    }

    let mut heading = Table::with_names(name, names)?;
    heading.given = options.notation();
    heading.commas_delimit = true;
    heading.stated = stated;
    if !unread.is_empty() {
        let unread = listed(unread.iter().map(String::as_str));
        heading.notices.push(format!("{name}: columns of lists or raw bytes are left out: {unread}"));
    }
    let rows = Parquet { file: Box::new(file), leaves, next_group: 0, readers: Vec::new(), rows_left: 0, rows_read: 0 };
    Ok(Reader::with_rows(heading, rows, options))
}

/// The library meets some damaged pages with a panic, and not with an error.
fn checked<T>(name: &str, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    outcome.unwrap_or_else(|_| Err(ParquetError::General("it is damaged".into()))).map_err(|error| {
        let cause = format!("{name} is a Parquet file that cannot be read: {error}");
        Error::input(cause, "Write it again, with Snappy, Zstandard, LZ4, gzip or no compression.")
    })
}

impl FrameColumn {
    fn duration(&self) -> Option<Meaning> {
        let tick = match self.numpy_type.strip_prefix("timedelta64")? {
            "[s]" => NANOSECONDS,
            "[ms]" => 1_000_000,
            "[us]" => 1000,
            _ => 1,
        };
        Some(Meaning::Duration { tick })
    }
}

/// Nothing for a column that is not read. The older, converted types are filled in from the logical ones.
fn meaning_of(column: &ColumnDescriptor) -> Option<Meaning> {
    let tick_of = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1,
    };
    Some(match (column.logical_type_ref(), column.converted_type()) {
        _ if column.max_rep_level() > 0 => return None,
        (Some(LogicalType::Timestamp(moment)), _) => Meaning::Timestamp { tick: tick_of(&moment.unit) },
        (Some(LogicalType::Time(time)), _) => Meaning::Time { tick: tick_of(&time.unit) },
        (_, ConvertedType::TIMESTAMP_MILLIS) => Meaning::Timestamp { tick: 1_000_000 },
        (_, ConvertedType::TIMESTAMP_MICROS) => Meaning::Timestamp { tick: 1000 },
        (_, ConvertedType::TIME_MILLIS) => Meaning::Time { tick: 1_000_000 },
        (_, ConvertedType::TIME_MICROS) => Meaning::Time { tick: 1000 },
        (_, ConvertedType::DATE) => Meaning::Date,
        (_, ConvertedType::DECIMAL) => Meaning::Decimal { scale: column.type_scale() },
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Meaning::Unsigned,
        (_, ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON) => Meaning::Text,
        _ if matches!(column.physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => return None,
        _ => Meaning::Plain,
    })
}

impl RowSource for Parquet {
    fn read(&mut self, table: &mut Table, wanted: usize) -> Result<()> {
        let name = table.name().to_owned();
        checked(&name, || self.read_chunks(table, wanted))
    }
}

impl Parquet {
    fn read_chunks(&mut self, table: &mut Table, wanted: usize) -> Result<(), ParquetError> {
        while table.rows() < wanted && (self.rows_left > 0 || self.next_group < self.file.num_row_groups()) {
            if self.rows_left == 0 {
                let group = self.file.get_row_group(self.next_group)?;
                self.readers.clear();
                for leaf in &self.leaves {
                    self.readers.push(group.get_column_reader(leaf.place)?);
                }
                self.rows_left = group.metadata().num_rows().try_into()?;
                self.next_group += 1;
            }
            let rows = self.rows_left.min(wanted - table.rows()).min(CHUNK_ROWS);
            let columns = table.add_rows(self.rows_read + 1, rows);
            for ((leaf, reader), cells) in self.leaves.iter().zip(&mut self.readers).zip(columns) {
                leaf.read(reader, rows, cells)?;
            }
            self.rows_left -= rows;
            self.rows_read += rows as u32;
        }
        Ok(())
    }
}

impl Leaf {
    fn read(&self, reader: &mut ColumnReader, rows: usize, cells: &mut Cells) -> Result<(), ParquetError> {
        let is_unsigned = self.meaning == Meaning::Unsigned;
        match reader {
            ColumnReader::DoubleColumnReader(reader) => {
                self.each(reader, rows, |value| cells.push_float(value.copied().unwrap_or(f64::NAN)))
            }
            ColumnReader::FloatColumnReader(reader) => {
                self.each(reader, rows, |value| cells.push_float(value.map_or(f64::NAN, |&value| value.into())))
            }
            ColumnReader::Int32ColumnReader(reader) => self.each(reader, rows, |value| {
                let widened = |&value: &i32| if is_unsigned { value.cast_unsigned().into() } else { value.into() };
                self.push_integer(value.map(widened), cells);
            }),
            ColumnReader::Int64ColumnReader(reader) => self.each(reader, rows, |value| {
                let widened = |&value: &i64| if is_unsigned { value.cast_unsigned().into() } else { value.into() };
                self.push_integer(value.map(widened), cells);
            }),
            ColumnReader::Int96ColumnReader(reader) => self.each(reader, rows, |value| {
                cells.push_text(
                    &value.and_then(|moment| timestamp(moment.to_micros().into(), 1000)).unwrap_or_default(),
                );
            }),
            ColumnReader::BoolColumnReader(reader) => self.each(reader, rows, |value| {
                cells.push_text(value.map_or("", |&is_true| if is_true { "true" } else { "false" }));
            }),
            ColumnReader::ByteArrayColumnReader(reader) => {
                self.each(reader, rows, |value| self.push_bytes(value.map(AsBytes::as_bytes), cells))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                self.each(reader, rows, |value| self.push_bytes(value.map(AsBytes::as_bytes), cells))
            }
        }
    }

    /// Shows `visit` each of the next `rows` values, or nothing for a null.
    fn each<T: DataType>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        mut visit: impl FnMut(Option<&T::T>),
    ) -> Result<(), ParquetError> {
        let mut levels = Vec::with_capacity(rows);
        let mut values = Vec::with_capacity(rows);
        let (records, ..) = reader.read_records(rows, Some(&mut levels), None, &mut values)?;
        if records != rows {
            return Err(ParquetError::EOF("a column is shorter than its row group".into()));
        }
        let mut present = values.iter();
        if values.len() == rows {
            present.for_each(|value| visit(Some(value)));
        } else {
            levels.iter().for_each(|&level| visit(if level == self.present { present.next() } else { None }));
        }
        Ok(())
    }

    #[inline]
    fn push_integer(&self, value: Option<i128>, cells: &mut Cells) {
        let text = match (self.meaning, value) {
            (Meaning::Decimal { scale }, _) => {
                // Dividing by a power of ten could round twice.
                let parsed = value.and_then(|digits| format!("{digits}e{}", -i64::from(scale)).parse().ok());
                return cells.push_float(parsed.unwrap_or(f64::NAN));
            }
            (Meaning::Duration { tick }, _) => {
                // The least integer is how NumPy stores a gap.
                let ticks = value.filter(|&ticks| ticks > i64::MIN.into());
                return cells.push_float(ticks.map_or(f64::NAN, |ticks| ticks as f64 / (NANOSECONDS / tick) as f64));
            }
            (_, None) => None,
            (Meaning::Date, Some(days)) => NaiveDate::from_epoch_days(days as i32).map(|day| day.to_string()),
            (Meaning::Timestamp { tick }, Some(ticks)) => timestamp(ticks, tick),
            (Meaning::Time { tick }, Some(ticks)) => {
                timestamp(ticks, tick).and_then(|moment| Some(moment.split_once(' ')?.1.to_owned()))
            }
            (_, Some(whole)) => return cells.push_whole(whole),
        };
        cells.push_text(&text.unwrap_or_default());
    }

    fn push_bytes(&self, bytes: Option<&[u8]>, cells: &mut Cells) {
        if self.meaning == Meaning::Text {
            cells.push_text(String::from_utf8_lossy(bytes.unwrap_or_default()).trim());
            return cells.take_last_literally();
        }
        // A decimal's digits are a signed integer of any length, from its highest byte.
        let digits = bytes.and_then(<[u8]>::split_first).and_then(|(first, rest)| {
            rest.iter()
                .try_fold(i128::from(first.cast_signed()), |sum, &byte| Some(sum.checked_mul(256)? + i128::from(byte)))
        });
        self.push_integer(digits, cells);
    }
}

/// In UTC, as text.
fn timestamp(ticks: i128, tick: i64) -> Option<String> {
    let nanoseconds = ticks.checked_mul(tick.into())?;
    let seconds = nanoseconds.div_euclid(NANOSECONDS.into()).try_into().ok()?;
    let moment = DateTime::from_timestamp(seconds, nanoseconds.rem_euclid(NANOSECONDS.into()) as u32)?;
    Some(moment.naive_utc().to_string())
}
