//! The command line.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use encoding_rs::{Encoding, REPLACEMENT};
use spatedb_client::ConnectArgs;
use spatedb_error::Result;

use crate::value::date::{Epoch, Order};
use crate::value::number::Mark;

const EXIT_CODES: &str = "Exit status: 0 loaded; 1 failed; 2 wrong command line; 3 loaded, but for rejected rows; \
4 the file is ambiguous and needs a flag; 5 no connection; 130 interrupted. Only 0 and 3 change the table.";

#[derive(Args)]
#[command(after_help = EXIT_CODES)]
pub struct Options {
    /// CSV, JSON Lines or Parquet, plain or in gzip or zstd; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// The table to load, with its schema if need be
    #[arg(short, long, value_name = "NAME")]
    pub(crate) table: String,
    /// Show the table and its first rows, and load nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// What to do with a row whose key is in the table
    #[arg(long, value_name = "ACTION")]
    pub(crate) on_conflict: Option<OnConflict>,
    /// The key for --on-conflict, and the primary key of a new table
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(crate) key: Vec<String>,
    /// Load the good rows, and list the others in this file
    #[arg(long, value_name = "FILE")]
    pub(crate) rejects: Option<PathBuf>,
    /// Leave out the file's columns that the table lacks
    #[arg(long)]
    pub(crate) ignore_extra_columns: bool,
    /// Print nothing but errors
    #[arg(short, long)]
    pub(crate) quiet: bool,
    #[command(flatten)]
    pub(crate) creation: Creation,
    #[command(flatten)]
    pub(crate) layout: Layout,
    #[command(flatten)]
    pub(crate) spelling: Spelling,
    #[command(flatten)]
    pub(crate) connection: ConnectArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OnConflict {
    Skip,
    Update,
}

#[derive(Args)]
#[command(next_help_heading = "A new table")]
pub struct Creation {
    /// Create the table if there is none, with types that hold every value
    #[arg(long)]
    pub create: bool,
    /// Give a column this type; may be repeated
    #[arg(long = "type", value_name = "NAME=TYPE", requires = "create", value_parser = column_type)]
    pub types: Vec<(String, String)>,
    /// Make the other columns text
    #[arg(long, requires = "create")]
    pub all_text: bool,
    /// Keep "Order Date" as it is, and do not make it order_date
    #[arg(long, requires = "create")]
    pub keep_names: bool,
}

#[derive(Args, Default)]
#[command(next_help_heading = "The file's layout (detected unless given)")]
pub struct Layout {
    /// csv stands for any separator
    #[arg(long)]
    pub format: Option<Format>,
    /// Such as utf-8, utf-16le, windows-1252 or shift_jis
    #[arg(long, value_name = "NAME", value_parser = encoding_named)]
    pub encoding: Option<&'static Encoding>,
    /// What is between fields: any text, tab, or none
    #[arg(long, visible_alias = "delimiter", value_name = "TEXT", value_parser = separator)]
    pub separator: Option<String>,
    /// What encloses a field: a character, or none
    #[arg(long, value_name = "CHAR", value_parser = quote)]
    pub quote: Option<Quote>,
    /// How a quote is written within quotes
    #[arg(long, value_name = "STYLE")]
    pub escape: Option<Escape>,
    /// The first row names the columns
    #[arg(long, conflicts_with = "no_header")]
    pub header: bool,
    /// The first row is data
    #[arg(long)]
    pub no_header: bool,
    /// Name the file's columns, in order, in place of any header
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// Ignore this many lines at the top
    #[arg(long, value_name = "COUNT")]
    pub skip: Option<u64>,
    /// Ignore these lines, such as 2,40-42
    #[arg(long, value_name = "LINES", value_delimiter = ',', value_parser = lines)]
    pub omit_lines: Vec<RangeInclusive<u64>>,
    /// Load rows that look like units, totals or a repeated header, and rows of bare separators
    #[arg(long)]
    pub every_row: bool,
    /// Fill rows that end early with NULL
    #[arg(long)]
    pub pad_rows: bool,
    /// Remove the spaces around text that is not in quotes
    #[arg(long, conflicts_with = "no_trim")]
    pub trim: bool,
    /// Keep those spaces
    #[arg(long)]
    pub no_trim: bool,
    /// What "" means
    #[arg(long, value_name = "MEANING")]
    pub quoted_empty: Option<QuotedEmpty>,
}

impl Layout {
    /// The first line from `line` on that the user wants ignored.
    pub fn next_omitted(&self, line: u64) -> Option<u64> {
        let ranges = self.omit_lines.iter().cloned().chain(self.skip.map(|count| 1..=count));
        ranges.filter(|range| *range.end() >= line).map(|range| line.max(*range.start())).min()
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    #[value(alias = "tsv")]
    Csv,
    #[value(aliases = ["json", "ndjson"])]
    Jsonl,
    Parquet,
}

#[derive(Clone, Copy)]
pub struct Quote(pub Option<u8>);

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
pub enum Escape {
    Doubled,
    Backslash,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum QuotedEmpty {
    Null,
    Text,
}

#[derive(Args, Default)]
#[command(next_help_heading = "The spelling of values (detected unless given)")]
pub struct Spelling {
    /// The decimal mark; the other is then taken to group thousands
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Mark>,
    /// How to read 03/04/2025
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<Order>,
    /// The first of the hundred years that two digits can mean [default: 1970]
    #[arg(long, value_name = "YEAR", value_parser = clap::value_parser!(u32).range(1..=9900))]
    pub earliest_year: Option<u32>,
    /// What a number in a column of dates counts
    #[arg(long, value_name = "EPOCH")]
    pub date_numbers: Option<Epoch>,
    /// A value that means NULL, such as NA; may be repeated
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true)]
    pub nulls: Vec<String>,
}

fn column_type(text: &str) -> Result<(String, String), &'static str> {
    let (name, sql) = text.rsplit_once('=').ok_or("expected NAME=TYPE")?;
    Ok((name.to_owned(), sql.trim().to_owned()))
}

fn separator(text: &str) -> Result<String, &'static str> {
    match text {
        "tab" | "\\t" => Ok("\t".to_owned()),
        "none" => Ok(String::new()),
        _ if text.contains(['\n', '\r', '"']) => Err("a separator cannot hold a line break or a quote"),
        _ => Ok(text.to_owned()),
    }
}

fn quote(text: &str) -> Result<Quote, &'static str> {
    match text.as_bytes() {
        b"none" | b"" => Ok(Quote(None)),
        &[quote] if quote.is_ascii_punctuation() => Ok(Quote(Some(quote))),
        _ => Err("expected one punctuation character, or none"),
    }
}

fn lines(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a line's number, or two such as 40-42"),
    }
}

pub fn encoding_named(name: &str) -> Result<&'static Encoding, &'static str> {
    let bare = name.to_ascii_lowercase().replace(['-', '_'], "");
    let alias = ALIASES.iter().find(|alias| alias.0 == bare).map_or("", |alias| alias.1);
    let spellings = [name, alias, &bare, &name.replace('_', "-"), &bare.replace("win", "cp")];
    let found = spellings.into_iter().find_map(|label| Encoding::for_label(label.as_bytes()));
    found.filter(|&encoding| encoding != REPLACEMENT).ok_or("not a known encoding; iconv can convert the file to UTF-8")
}

/// Names that Windows and Python use, and the Web's standard lacks.
const ALIASES: [(&str, &str); 7] = [
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("macroman", "macintosh"),
    ("utf16", "utf-16"),
    ("utf8sig", "utf-8"),
];
