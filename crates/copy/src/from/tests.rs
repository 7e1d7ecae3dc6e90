//! Reading is the same however the input arrives and wherever it is cut, and is the reverse of writing.

use std::ops::ControlFlow;

use fastrand::Rng;
use spatedb_error::{Error, Result};
use spatedb_table::{Column as StoredColumn, Layout};
use spatedb_types::{Encoding, FixedContext, Type, Value, read_text};

use super::input::{Chunk, Input, Source};
use super::parse::Parser;
use super::shape::{InputField, Origin, Shape, Slot};
use crate::columns::Column;
use crate::options::{Dialect, Format, Options};
use crate::to::Encoder;

const TEXT: Dialect = Dialect { format: Format::Text, delimiter: b'\t', quote: b'\\', escape: b'\\' };
const CSV: Dialect = Dialect { format: Format::Csv, delimiter: b',', quote: b'"', escape: b'"' };
const ESCAPED_CSV: Dialect = Dialect { escape: b'\\', ..CSV };
const BINARY: Dialect = Dialect { format: Format::Binary, ..TEXT };
const WHOLE: usize = 1 << 20;

/// Each row's line, and its stored bytes or its error.
type Outcome = Vec<(u64, Result<Vec<u8>>)>;

/// Gives out its bytes in pieces of random lengths.
struct Messages<'a>(&'a [u8], Rng);

impl Source for Messages<'_> {
    fn read(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let piece = self.0.split_off(..self.1.usize(1..20).min(self.0.len())).unwrap();
        into.extend_from_slice(piece);
        Ok(!piece.is_empty())
    }
}

fn shape(dialect: Dialect, types: &[Type]) -> Shape {
    let field = |(position, &ty)| InputField {
        column: Column { name: format!("c{position}"), ty, position },
        force_not_null: false,
        force_null: false,
        has_default: false,
    };
    let null = if dialect.format == Format::Csv { "" } else { "\\N" }.to_owned();
    Shape {
        options: Options { dialect, null, ..Options::default() },
        encoding: Encoding::UTF8,
        fields: types.iter().enumerate().map(field).collect(),
        layout: Layout::new(types.iter().copied().map(StoredColumn::new)),
        slots: (0..types.len()).map(|number| Slot { origin: Origin::Field(number), not_null: false }).collect(),
    }
}

fn parser(shape: &Shape) -> Parser<'_> {
    Parser::new(shape, &FixedContext::default().settings.time_zone)
}

fn read(shape: &Shape, data: &[u8], chunk_bytes: usize) -> Outcome {
    read_with(parser(shape), shape, data, chunk_bytes)
}

/// Goes on past bad rows, except in binary data, where nothing after one has a meaning.
fn read_with(mut parser: Parser, shape: &Shape, data: &[u8], chunk_bytes: usize) -> Outcome {
    let cx = FixedContext::default();
    let (mut source, mut chunk) = (Messages(data, Rng::with_seed(chunk_bytes as u64)), Chunk::default());
    let mut input = match Input::start(shape.options.dialect, shape.encoding, chunk_bytes, &mut source) {
        Ok(input) => input,
        Err(error) => return vec![(0, Err(error))],
    };
    let (mut outcome, mut lines, mut stopped) = (Outcome::new(), 0, false);
    while !stopped {
        input.next(&mut source, &mut chunk).unwrap();
        let extent = parser.parse(&chunk, &cx, |row| {
            stopped = row.is_err() && shape.options.is_binary();
            outcome.push(match row {
                Ok(row) => (lines + row.place.line, Ok(row.bytes.to_vec())),
                Err(bad) => (lines + bad.place.line, Err(bad.error)),
            });
            if stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        lines += extent.lines;
        stopped |= extent.saw_end || chunk.is_last;
    }
    outcome
}

fn write(shape: &Shape, rows: &[Vec<Value>]) -> Vec<u8> {
    let columns: Vec<_> = shape.fields.iter().map(|field| field.column.clone()).collect();
    let unforced = vec![false; columns.len()];
    let (encoder, mut data) = (Encoder::new(&shape.options, shape.encoding, columns, unforced), Vec::new());
    if shape.options.is_binary() {
        Encoder::binary_header(&mut data);
    }
    rows.iter().for_each(|row| encoder.row(row, &FixedContext::default(), &mut data).unwrap());
    if shape.options.is_binary() {
        Encoder::binary_trailer(&mut data);
    }
    data
}

fn stored(shape: &Shape, values: &[Value]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    shape.layout.encode(values, &mut bytes).map(|()| bytes)
}

fn jumble(random: &mut Rng, pieces: &[&[u8]], most: usize) -> Vec<u8> {
    (0..random.usize(..=most)).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect()
}

fn random_rows(random: &mut Rng, alphabet: &str) -> Vec<Vec<Value>> {
    let pieces: Vec<_> = alphabet.split('|').map(str::as_bytes).collect();
    let mut value = || match random.u8(..8) {
        0 => Value::Null,
        _ => Value::text(str::from_utf8(&jumble(random, &pieces, 6)).unwrap()),
    };
    (0..12).map(|_| vec![value(), value()]).collect()
}

fn assert_round_trip(shape: &Shape, rows: &[Vec<Value>], chunk_bytes: usize) {
    let read: Vec<_> = read(shape, &write(shape, rows), chunk_bytes).into_iter().map(|(_, row)| row).collect();
    let expected: Vec<_> = rows.iter().map(|row| stored(shape, row)).collect();
    assert_eq!(read, expected, "{:?} in chunks of {chunk_bytes}: {rows:?}", shape.options.dialect);
}

#[test]
fn what_is_written_is_read_back_wherever_it_is_cut() {
    let mut random = Rng::with_seed(1);
    for dialect in [TEXT, CSV, ESCAPED_CSV, BINARY] {
        for _ in 0..200 {
            let rows = random_rows(&mut random, "a|é|€|😀|\n|\r|\t|,|\"|\\|\\.|\\N|\x0b| ");
            assert_round_trip(&shape(dialect, &[Type::TEXT; 2]), &rows, random.usize(1..200));
        }
    }
}

#[test]
fn a_second_byte_that_looks_like_a_backslash_is_not_one() {
    let mut random = Rng::with_seed(2);
    let shape = Shape { encoding: Encoding::named("SJIS").unwrap(), ..shape(TEXT, &[Type::TEXT; 2]) };
    for _ in 0..100 {
        assert_round_trip(&shape, &random_rows(&mut random, "表|ソ|\\|\n|\t|n"), random.usize(1..60));
    }
}

/// The message of bad UTF-8 quotes bytes beyond the row, if the chunk has them.
fn without_quoted_bytes(outcome: Outcome) -> Outcome {
    let cut = |error: Error| Error::new(error.state(), error.report().message.split(": 0x").next().unwrap());
    outcome.into_iter().map(|(line, row)| (line, row.map_err(cut))).collect()
}

fn assert_same_however_cut(shape: &Shape, data: &[u8], random: &mut Rng) {
    let whole = without_quoted_bytes(read(shape, data, WHOLE));
    for chunk_bytes in [1, random.usize(2..100)] {
        let (cut, dialect) = (without_quoted_bytes(read(shape, data, chunk_bytes)), shape.options.dialect);
        assert_eq!(cut, whole, "{dialect:?} in chunks of {chunk_bytes}: {}", data.escape_ascii());
    }
}

#[test]
fn malformed_lines_fail_alike_wherever_they_are_cut() {
    let pieces: Vec<_> = b"1|2|x|\n|\n|\r\n|\r|\t|\t|,|,|\"|\"\"|\\|\\\\|\\.|\\N|\\x|\\37|\xc3\xa9|\xc3|\0"
        .split(|&byte| byte == b'|')
        .collect();
    let mut random = Rng::with_seed(3);
    for dialect in [TEXT, CSV, ESCAPED_CSV] {
        let shape = shape(dialect, &[Type::INT4, Type::TEXT]);
        for _ in 0..1500 {
            assert_same_however_cut(&shape, &jumble(&mut random, &pieces, 80), &mut random);
        }
    }
}

#[test]
fn one_pass_agrees_with_the_general_way() {
    let (mut random, long) = (Rng::with_seed(9), "w".repeat(126));
    let usual = ["1", "-20", "32767", "32768", "12345678", "1234567890", "", "\\N", "\"7\"", "\"\"", "8", "nil"];
    let odd = ["x", " ", "é", "\"", "\\", "\\.", ",", "\t", "\r", "\n", "\"a,b\"", &long, &long];
    for _ in 0..3000 {
        let dialect = random.choice([TEXT, CSV, ESCAPED_CSV]).unwrap();
        let kinds = [Type::INT2, Type::INT4, Type::INT8, Type::INT8, Type::TEXT, Type::TEXT];
        let types: Vec<_> = (0..random.usize(1..11)).map(|_| random.choice(kinds).unwrap()).collect();
        let mut shape = shape(dialect, &types);
        if random.u8(..4) == 0 {
            shape.options.null = random.choice(["nil", "8"]).unwrap().into();
        }
        shape.slots[0].not_null = random.bool();
        let (newline, mut data) = (random.choice(["\n", "\r\n", "\r"]).unwrap(), Vec::new());
        for _ in 0..4 {
            for _ in &types {
                data.extend(random.choice(usual).unwrap().bytes());
                while random.u8(..8) == 0 {
                    data.extend(random.choice(odd).unwrap().bytes());
                }
                data.push(dialect.delimiter);
            }
            data.pop();
            data.extend(newline.bytes());
        }
        let mut general = parser(&shape);
        assert!(general.sprinter.take().is_some());
        assert_eq!(read(&shape, &data, WHOLE), read_with(general, &shape, &data, WHOLE), "{}", data.escape_ascii());
    }
}

#[test]
fn leading_integers_are_read_as_the_general_way_reads_them() {
    let mut random = Rng::with_seed(10);
    for _ in 0..500 {
        let dialect = random.choice([TEXT, CSV]).unwrap();
        let types: Vec<_> =
            (0..random.usize(1..20)).map(|_| random.choice([Type::INT2, Type::INT4, Type::INT8]).unwrap()).collect();
        let (mut shape, mut data) = (shape(dialect, &types), Vec::new());
        if random.u8(..8) == 0 {
            shape.options.null = "8".into();
        }
        let newline = random.choice(["\n", "\r\n", "\r"]).unwrap();
        for _ in 0..30 {
            for &ty in &types {
                let most = if ty == Type::INT2 && random.u8(..8) > 0 { 4 } else { 9 };
                let digits = random.usize(1..=most);
                data.extend((0..digits).map(|_| random.u8(b'0'..=b'9')));
                data.extend(random.choice(*b"/:\n\r,\t ").filter(|_| random.u8(..) == 0));
                data.push(dialect.delimiter);
            }
            data.pop();
            data.extend(if random.u8(..40) == 0 { "\n\n" } else { newline }.bytes());
        }
        let mut general = parser(&shape);
        general.sprinter = None;
        assert_eq!(read(&shape, &data, WHOLE), read_with(general, &shape, &data, WHOLE), "{}", data.escape_ascii());
    }
}

#[test]
fn a_row_too_long_for_one_pass_is_read_whole() {
    for columns in [16, 17, 40, 126, 127] {
        let row = vec![Value::Text(spatedb_types::Text::new(&"w".repeat(250))); columns];
        assert_round_trip(&shape(CSV, &vec![Type::TEXT; columns]), &[row], WHOLE);
    }
}

#[test]
fn damaged_binary_data_fails_alike_wherever_it_is_cut() {
    let (mut random, shape) = (Rng::with_seed(4), shape(BINARY, &[Type::TEXT; 2]));
    for _ in 0..1500 {
        let mut data = write(&shape, &random_rows(&mut random, "a|é"));
        let at = random.usize(..data.len());
        match random.u8(..4) {
            0 => data.truncate(at),
            1 => data.push(0),
            _ => data[at] = random.choice([0, 1, 2, 0x7f, 0xfe, 0xff]).unwrap(),
        }
        assert_same_however_cut(&shape, &data, &mut random);
    }
}

#[test]
fn each_converter_agrees_with_the_general_reader() {
    let sized = |ty: Type, arguments: &[i32]| ty.with_arguments(arguments).unwrap();
    let numbers = "0|1|9|32767|32768|2147483648|9223372036854775807|-|+|.|.5|.995|e3|_| |NaN";
    let times = "2024-02-29|2023-02-29|0001-01-01| 23:59:59| 24:00:00|T01:02:03|.5|.1234567|+02|-03:30|Z| BC";
    let cases: [(&[Type], &str); 5] = [
        (&[Type::INT2, Type::INT4, Type::INT8, Type::FLOAT4, Type::FLOAT8], numbers),
        (&[sized(Type::NUMERIC, &[5, 2]), sized(Type::NUMERIC, &[18, 0]), sized(Type::NUMERIC, &[18, 18])], numbers),
        (&[Type::DATE, Type::TIMESTAMP, Type::TIMESTAMPTZ, sized(Type::TIMESTAMP, &[0])], times),
        (&[sized(Type::VARCHAR, &[2]), sized(Type::BPCHAR, &[2]), Type::BPCHAR, Type::BOOL], "t|f|é| |1"),
        (&[Type::UUID], "a0eebc99-9c0b-4ef8-|bb6d-6bb9bd380a11|BB6D6BB9BD380A11|{|}"),
    ];
    let (mut random, cx) = (Rng::with_seed(5), FixedContext::default());
    for (types, alphabet) in cases {
        let pieces: Vec<_> = alphabet.split('|').map(str::as_bytes).collect();
        for &ty in types {
            let texts: Vec<_> =
                (0..2000).map(|_| String::from_utf8(jumble(&mut random, &pieces, 4)).unwrap()).collect();
            let shape = shape(TEXT, &[ty]);
            let outcome = read(&shape, (texts.join("\n") + "\n").as_bytes(), WHOLE);
            assert_eq!(outcome.len(), texts.len());
            for (text, (_, row)) in texts.iter().zip(outcome) {
                assert_eq!(
                    row,
                    read_text(text, ty, &cx).and_then(|value| stored(&shape, &[value])),
                    "{text:?} as {ty}"
                );
            }
        }
    }
}
