//! What is known of one file: its fields, and the facts about their values.

use spatedb_error::{Error, Result};

use crate::facts::{ESCAPED_NULL, Profile};
use crate::input::{Reader, Record, Style};
use crate::names::Field;
use crate::options::Spelling;

/// How much of a file the first plan rests on.
const SAMPLE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Sample,
    Whole,
}

pub struct Survey {
    pub name: String,
    pub style: Style,
    pub fields: Vec<Field>,
    pub profiles: Vec<Profile>,
    /// Whether every row has been seen.
    pub is_complete: bool,
    pub has_rows: bool,
    pub first_fault: Option<Error>,
}

impl Survey {
    pub fn of(name: &str, reader: &mut dyn Reader, depth: Depth, spelling: &Spelling) -> Result<Self> {
        let mut survey = Self {
            name: name.to_owned(),
            style: reader.style(),
            fields: Vec::new(),
            profiles: Vec::new(),
            is_complete: false,
            has_rows: false,
            first_fault: None,
        };
        survey.add_fields(reader.fields());
        let (mut record, mut bytes) = (Record::default(), 0);
        while depth == Depth::Whole || bytes < SAMPLE_BYTES {
            if !reader.next(&mut record)? {
                survey.is_complete = true;
                break;
            }
            survey.has_rows = true;
            survey.observe(reader.fields(), &record, &[], spelling);
            if survey.first_fault.is_none() {
                survey.first_fault = record.fault.take().map(|fault| fault.context(survey.place(record.line)));
            }
            bytes += record.bytes.len() + record.len() + 1;
        }
        Ok(survey)
    }

    /// Returns whether the record showed something new. Of a field that is `settled`, only `\N` can.
    pub fn observe(&mut self, fields: &[Field], record: &Record, settled: &[bool], spelling: &Spelling) -> bool {
        if record.fault.is_some() {
            return false;
        }
        let mut is_new = self.add_fields(fields);
        for (index, (profile, cell)) in self.profiles.iter_mut().zip(record.cells()).enumerate() {
            if settled.get(index) != Some(&true) || cell.bytes.trim_ascii() == ESCAPED_NULL.as_bytes() {
                is_new |= profile.observe(cell, record.line, spelling);
            }
        }
        is_new
    }

    fn add_fields(&mut self, fields: &[Field]) -> bool {
        let new = fields.get(self.fields.len()..).unwrap_or_default();
        self.fields.extend_from_slice(new);
        self.profiles.resize_with(self.fields.len(), Profile::default);
        !new.is_empty()
    }

    pub fn place(&self, line: u64) -> String {
        format!("{}, {} {line}", self.name, if self.style.has_no_lines { "row" } else { "line" })
    }
}
