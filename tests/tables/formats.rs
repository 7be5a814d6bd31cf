//! Gzip, ARFF and Parquet, and the formats that are refused by name.

use std::{io::Write, sync::Arc};

use bohta::data::*;
use flate2::write::GzEncoder;
use parquet::{
    basic::Compression,
    data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type},
    file::{
        metadata::KeyValue,
        properties::WriterProperties,
        writer::{SerializedFileWriter, SerializedRowGroupWriter},
    },
    schema::parser::parse_message_type,
};

use crate::support::*;

fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_gzipped_table_is_the_table_and_a_cut_one_is_an_error() {
    let text = plain(",");
    let (first, second) = text.split_at(400);
    let joined = [gzipped(first), gzipped(second)].concat();
    assert_eq!(dataset(&joined), dataset(&text));
    assert_says(&refusal(&joined[..joined.len() - 20]), "damaged or cut short");
}

#[test]
fn other_formats_are_named() {
    let cases: [(&[u8], &str); 7] = [
        (b"+1 1:0.5 3:1\n-1 2:0.25\n", "LibSVM"),
        (b"[\n {\"x\": 1}]", "JSON"),
        (b"ARROW1\0\0", "Feather"),
        (b"\x93NUMPY\x01\0", "NumPy"),
        (b"\xfd7zXZ\0", "xz"),
        (&gzipped(b"X\n\0\0\0\x03"), "an R data file"),
        (b"x\0,\0y\0", "--encoding utf-16le"),
    ];
    for (bytes, name) in cases {
        assert_says(&refusal(bytes), name);
    }
}

const ARFF: &str = "% made up\n@RELATION plots\n\n@attribute 'plot size' REAL\n@attribute soil{'wet, cold',NA,\"it\\'s\"}\n\
                    @attribute day date \"dd/MM/yyyy HH:mm\"\n@attribute y {1,2,3}\n@data\n";

#[test]
fn arff_is_read_dense_and_sparse() {
    let rows =
        "1.5, 'wet, cold', '01/02/2024 06:30', 2 % a remark\n?,NA,?,3\n% more\n{0 1e-3, 1 'it\\'s'}\n{}\n7 ? ? 1\n";
    let read = table(format!("{ARFF}{rows}")).unwrap();
    let expected = [
        "plot size|soil|day|y",
        "1.5|wet, cold|2024-02-01 06:30:00|2",
        "|NA||3",
        "1e-3|it's||1",
        "0|wet, cold||1",
        "7|||1",
    ];
    assert_eq!((cells(&read), read.gaps(1, false)), (expected.map(String::from).to_vec(), 1));

    let faults = [
        ("1,dry,?,1", "row 9, column \"soil\": \"dry\" is not one of the values"),
        ("x,NA,?,1", "\"x\" is not a number"),
        ("1,NA,?,1,{2}", "5 values for 4 attributes"),
        ("1,'NA,?,1", "row 9: a quote"),
        ("{4 1}", "an index is out of place"),
    ];
    for (row, message) in faults {
        assert_says(&refusal(format!("{ARFF}{row}")), message);
    }
    assert_says(&refusal("@relation r\n@attribute bag relational\n@data\n"), "row 2:");
}

#[test]
fn arff_keeps_its_declared_types() {
    let with = |x: &str, y: &str| {
        let heading = format!("@relation r\n@attribute x {x}\n@attribute y {y}\n@data");
        dataset(gzipped(lines(&heading, 60, |row| format!("{},{}", row % 4, row % 3)))).encoding
    };
    let nominal = with("{0,1,2,3}", "{0,1,2}");
    assert_eq!((nominal.inputs(), nominal.task()), (3, Task::Classification));
    let numeric = with("numeric", "integer");
    assert_eq!((numeric.inputs(), numeric.task()), (1, Task::Regression));
}

type Group<'a, 'b> = SerializedRowGroupWriter<'a, &'b mut Vec<u8>>;

fn column<T: DataType>(group: &mut Group, cells: impl IntoIterator<Item = Option<T::T>>) {
    let cells: Vec<_> = cells.into_iter().collect();
    let levels: Vec<i16> = cells.iter().map(|cell| cell.is_some().into()).collect();
    let values: Vec<_> = cells.into_iter().flatten().collect();
    let mut writer = group.next_column().unwrap().unwrap();
    writer.typed::<T>().write_batch(&values, Some(&levels), Some(&vec![0; levels.len()])).unwrap();
    writer.close().unwrap();
}

fn parquet(fields: &str, properties: WriterProperties, groups: usize, fill: impl Fn(&mut Group)) -> Vec<u8> {
    let schema = parse_message_type(&format!("message table {{ {fields} }}")).unwrap();
    let mut bytes = Vec::new();
    let mut writer = SerializedFileWriter::new(&mut bytes, Arc::new(schema), Arc::new(properties)).unwrap();
    for _ in 0..groups {
        let mut group = writer.next_row_group().unwrap();
        fill(&mut group);
        group.close().unwrap();
    }
    writer.close().unwrap();
    bytes
}

#[test]
fn parquet_values_mean_what_their_types_say() {
    let fields =
        "optional double x; optional int64 n; optional int32 day (DATE); optional int64 at (TIMESTAMP(MILLIS,true));
                  optional int32 price (DECIMAL(5,2)); optional boolean ok; optional binary region (STRING);
                  repeated int32 list; optional int64 span; optional int64 __index_level_0__;";
    let frame = r#"{"index_columns": ["__index_level_0__"],
                    "columns": [{"field_name": "span", "pandas_type": "object", "numpy_type": "timedelta64[ms]"}]}"#;
    let noted = vec![KeyValue::new("pandas".into(), frame.to_owned())];
    let bytes = parquet(fields, WriterProperties::builder().set_key_value_metadata(Some(noted)).build(), 1, |group| {
        column::<DoubleType>(group, [Some(1.234), None]);
        column::<Int64Type>(group, [Some(-7), Some(i64::MAX)]);
        column::<Int32Type>(group, [Some(19_787), None]);
        column::<Int64Type>(group, [Some(-1000), None]);
        column::<Int32Type>(group, [Some(-1999), None]);
        column::<BoolType>(group, [Some(true), None]);
        column::<ByteArrayType>(group, [Some(ByteArray::from("NA")), None]);
        column::<Int32Type>(group, [Some(1), Some(2)]);
        column::<Int64Type>(group, [Some(1500), None]);
        column::<Int64Type>(group, [Some(5), Some(3)]);
    });
    let read = table(&bytes).unwrap();
    let expected = [
        "index|x|n|day|at|price|ok|region|span",
        "5|1.234|-7|2024-03-05|1969-12-31 23:59:59|-19.99|true|NA|1.5",
        "3||9223372036854775807||||||",
    ];
    assert_eq!((cells(&read), read.gaps(7, false)), (expected.map(String::from).to_vec(), 1));
    assert_says(&read.notices()[0], "left out: \"list\"");
    assert_says(&refusal(&bytes[..bytes.len() - 9]), "a Parquet file that cannot be read");
}

#[test]
fn parquet_in_each_codec_streams_and_trains_as_its_csv() {
    let x = |row: usize| (!row.is_multiple_of(9)).then(|| uniform(row % 18_000, 0));
    let y = |row: usize| ["no", "yes"][row % 2];
    let expected = dataset(lines("x,y", 36_000, |row| format!("{},{}", x(row).unwrap_or(f64::NAN), y(row))));
    let codecs = [
        Compression::SNAPPY,
        Compression::ZSTD(Default::default()),
        Compression::GZIP(Default::default()),
        Compression::LZ4_RAW,
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    for codec in codecs {
        let properties = WriterProperties::builder().set_compression(codec).build();
        let bytes = parquet("optional double x; optional binary y (STRING);", properties, 2, |group| {
            column::<DoubleType>(group, (0..18_000).map(x));
            column::<ByteArrayType>(group, (0..18_000).map(|row| Some(y(row).into())));
        });
        assert_eq!(dataset(&bytes).training, expected.training);
        std::fs::write(&path, bytes).unwrap();
        let batches = Reader::open(&path, &ReadOptions::default()).unwrap().map(|batch| batch.unwrap().rows());
        assert_eq!(batches.collect::<Vec<_>>(), [32_768, 3232]);
    }
}
