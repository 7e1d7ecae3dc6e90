//! Parquet, read a batch of each column at a time. Lists, maps and structures become JSON.
//!
//! The library's own reader of rows drops the microseconds of INT96 and knows no nanoseconds, so this one puts rows
//! together from the columns.

mod leaf;
mod shape;
mod value;

use std::fs::File;
use std::panic::{self, AssertUnwindSafe};

use indicatif::ProgressBar;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use spatedb_error::{Error, Result};

use super::{Reader, Record, Style, check_field_count};
use crate::failure::malformed;
use crate::names::Field;
use leaf::Leaf;
use shape::Node;
use value::Meaning;

pub struct Parquet {
    file: SerializedFileReader<File>,
    fields: Vec<Field>,
    nodes: Vec<Node>,
    meanings: Vec<Meaning>,
    leaves: Vec<Leaf>,
    next_group: usize,
    rows_left_in_group: i64,
    rows_read: u64,
    progress: ProgressBar,
    /// Where the progress bar stood before this file, and the file's size.
    start_bytes: u64,
    size_bytes: u64,
}

impl Parquet {
    pub fn open(file: File, progress: ProgressBar, start_bytes: u64) -> Result<Self> {
        let size_bytes = file.metadata().map_or(0, |metadata| metadata.len());
        let file = guarded(|| SerializedFileReader::new(file))?;
        let schema = file.metadata().file_metadata().schema_descr();
        let meanings = schema.columns().iter().map(|column| Meaning::of(column)).collect::<Result<Vec<_>>>()?;
        let nodes = shape::top_level(schema.root_schema())?;
        check_field_count(nodes.len())?;
        let field = |node: &Node| Field { name: node.name.clone(), declared: Some(node.sql_type(&meanings)) };
        let fields = nodes.iter().map(field).collect();
        let (leaves, next_group, rows_left_in_group, rows_read) = (Vec::new(), 0, 0, 0);
        Ok(Self {
            file,
            fields,
            nodes,
            meanings,
            leaves,
            next_group,
            rows_left_in_group,
            rows_read,
            progress,
            start_bytes,
            size_bytes,
        })
    }

    fn read_row(&mut self, record: &mut Record) -> parquet::errors::Result<bool> {
        while self.rows_left_in_group <= 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(false);
            }
            let group = self.file.get_row_group(self.next_group)?;
            let columns = self.meanings.iter().zip(group.metadata().columns()).enumerate();
            let leaf = |(index, (&meaning, column)): (_, (_, &parquet::file::metadata::ColumnChunkMetaData))| {
                Ok(Leaf::new(group.get_column_reader(index)?, column.column_descr(), meaning))
            };
            self.leaves = columns.map(leaf).collect::<parquet::errors::Result<_>>()?;
            (self.next_group, self.rows_left_in_group) = (self.next_group + 1, group.metadata().num_rows());
        }
        (self.rows_read, self.rows_left_in_group) = (self.rows_read + 1, self.rows_left_in_group - 1);
        record.reset(self.rows_read);
        for leaf in &mut self.leaves {
            leaf.start_row()?;
        }
        for node in &self.nodes {
            let origin = node.write_cell(&mut self.leaves, &mut record.bytes)?;
            record.push(origin);
        }
        Ok(true)
    }
}

impl Reader for Parquet {
    fn style(&self) -> Style {
        Style { has_no_lines: true, ..Style::default() }
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn next(&mut self, record: &mut Record) -> Result<bool> {
        let found = guarded(|| self.read_row(record))?;
        if !found || self.rows_read.is_multiple_of(1024) {
            let share = self.rows_read as f64 / self.file.metadata().file_metadata().num_rows().max(1) as f64;
            self.progress.set_position(self.start_bytes + (share.min(1.0) * self.size_bytes as f64) as u64);
        }
        Ok(found)
    }

    fn raw(&self) -> Option<&[u8]> {
        None
    }

    fn describe(&self) -> String {
        "Parquet".to_owned()
    }
}

/// The library panics on some damaged files.
fn guarded<T>(read: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged()));
    outcome.map_err(|cause| -> Error {
        malformed(format!(
            "could not read the Parquet file: {}",
            cause.to_string().trim_start_matches("Parquet error: ")
        ))
    })
}

fn damaged() -> ParquetError {
    ParquetError::General("its data is damaged".to_owned())
}
