//! Sends one file through one COPY.

use std::ops::AddAssign;

use spatedb_client::{Connection, CopyIn};
use spatedb_error::{Error, Result, SqlState};

use crate::console::{printable, quoted};
use crate::encode::{Encoder, null_hint};
use crate::input::{Reader, Record};
use crate::journal::{Journal, Reject, Rejects};
use crate::options::Options;
use crate::plan::Plan;
use crate::survey::Survey;
use crate::table::{REJECT_TABLE, Syntax, Table, text};
use crate::value::looks_missing;

const SEND_BYTES: usize = 128 << 10;
const REJECTS_HINT: &str = "To load the other rows and list the bad ones, add --rejects FILE.";

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub read: u64,
    pub loaded: u64,
    pub rejected: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        *self = Self {
            read: self.read + other.read,
            loaded: self.loaded + other.loaded,
            rejected: self.rejected + other.rejected,
        };
    }
}

pub enum Outcome<T> {
    Done(T),
    /// The row at this place showed the plan to be wrong, and the transaction has failed.
    Outdated(String),
}

/// Why rows stopped flowing before the file's end.
enum Halt {
    Outdated(u64),
    Server(spatedb_client::Error),
    Client(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Client(error)
    }
}

pub struct Transfer<'a> {
    pub options: &'a Options,
    pub table: &'a Table,
    pub plan: &'a mut Plan,
    pub surveys: &'a mut [Survey],
    /// Which of the plan's files and of the surveys this is.
    pub file: usize,
}

impl Transfer<'_> {
    pub fn run(
        mut self,
        reader: &mut dyn Reader,
        connection: &mut Connection,
        rejects: Option<&mut Rejects>,
    ) -> Result<Outcome<Counts>> {
        let columns = &self.plan.columns;
        let loaded: Vec<_> = self.plan.files[self.file].steps.iter().map(|step| &columns[step.column]).collect();
        if loaded.is_empty() {
            return Ok(Outcome::Done(Counts::default()));
        }
        let style = reader.style();
        let marks_defaults = style.is_sparse && loaded.iter().any(|column| column.has_default);
        let syntax = Syntax { separator: style.separator.unwrap_or(b','), marks_defaults };
        let sql = self.table.copy_statement(columns, &loaded, syntax, self.options)?;
        let mut copy = connection.copy_in(&sql).map_err(|error| match error.is(SqlState::SYNTAX_ERROR) {
            true => Error::from(error).hint("--rejects and --on-conflict need a SpateDB server."),
            false => error.into(),
        })?;

        let (mut journal, mut counts, mut unsent) = (Journal::new(), Counts::default(), vec![b'\n']);
        let halt = self.pump(reader, &mut copy, syntax, &mut journal, &mut counts, &mut unsent).err();
        let ended = match halt {
            None => copy.send(&unsent).and_then(|()| copy.finish()),
            Some(Halt::Server(error)) => Err(error),
            Some(Halt::Outdated(line)) => {
                // A row that the server has refused meanwhile may be right under the new plan.
                copy.abort("the load starts again");
                return Ok(Outcome::Outdated(self.surveys[self.file].place(line)));
            }
            // The first bad row is the one to report, and the server may have an earlier one. It is only sure to look
            // at the rows of a COPY that ends well. The transaction is never committed.
            Some(Halt::Client(error)) => match copy.send(&unsent).and_then(|()| copy.finish()) {
                Err(earlier) if is_about_a_row(&earlier) => Err(earlier),
                _ => return Err(error),
            },
        };
        counts.loaded = match ended {
            Ok(loaded) => loaded,
            Err(error) => return Err(self.explain(error, journal)?),
        };
        if let Some(rejects) = rejects {
            counts.rejected = self.gather_rejects(connection, journal, rejects)?;
        }
        Ok(Outcome::Done(counts))
    }

    fn pump(
        &mut self,
        reader: &mut dyn Reader,
        copy: &mut CopyIn<'_>,
        syntax: Syntax,
        journal: &mut Journal,
        counts: &mut Counts,
        unsent: &mut Vec<u8>,
    ) -> Result<(), Halt> {
        let (options, mut record) = (self.options, Record::default());
        let mut encoder = Encoder::new(&options.spelling);
        loop {
            let plan = &self.plan.files[self.file];
            let run = reader.copy_clean(&plan.checks, &plan.possible_nulls, unsent);
            journal.add_run(run.first_line, run.rows)?;
            counts.read += run.rows;
            if unsent.len() >= SEND_BYTES {
                copy.send(unsent).map_err(Halt::Server)?;
                unsent.clear();
            }
            if !reader.next(&mut record).map_err(|error| error.context(&self.surveys[self.file].name))? {
                return Ok(());
            }
            counts.read += 1;
            if self.surveys[self.file].observe(reader.fields(), &record, &plan.settled, &options.spelling) {
                let revised = Plan::make(self.surveys, self.table, options);
                *self.plan =
                    revised.ok().filter(|revised| revised.continues(self.plan)).ok_or(Halt::Outdated(record.line))?;
            }
            let start = unsent.len();
            let encoded = match record.fault.take() {
                Some(fault) => Err(fault),
                None => encoder.row(&record, &self.plan.files[self.file], &self.plan.columns, syntax, unsent),
            };
            match (encoded, &options.rejects) {
                (Ok(()), rejects) => {
                    journal.add_row(record.line, &unsent[start..], rejects.as_ref().and(reader.raw()))?
                }
                (Err(error), Some(_)) => {
                    let joined = || record.cells().map(|cell| cell.bytes).collect::<Vec<_>>().join(&b',');
                    journal.add_refusal(record.line, &reader.raw().map_or_else(joined, <[u8]>::to_vec), &error)?;
                }
                (Err(error), None) => return Err(at_row(error, &self.surveys[self.file], record.line).into()),
            }
        }
    }

    /// Restates a server's error in terms of the user's file.
    fn explain(&self, error: spatedb_client::Error, journal: Journal) -> Result<Error> {
        let survey = &self.surveys[self.file];
        let prefix = format!("COPY {}, line ", self.table.name);
        let place = error.context.as_deref().and_then(|context| context.split_once(&prefix)).map(|found| found.1);
        let place = place.unwrap_or_default().to_owned();
        let (digits, rest) = place.split_at(place.bytes().take_while(u8::is_ascii_digit).count());
        let (column, value) = rest.strip_prefix(", column ").and_then(|rest| rest.split_once(": ")).unzip();
        let value = value.and_then(|value| value.strip_prefix('"')?.strip_suffix('"'));
        let hint = match &*error.code {
            "23505" => Some("To keep or replace the rows that are there, add --on-conflict skip or update.".to_owned()),
            "22021" => Some("If the file is in another encoding, give it with --encoding.".to_owned()),
            _ => value.filter(|value| looks_missing(value)).map(null_hint),
        };
        let is_about_a_row = is_about_a_row(&error);
        let mut explained = Error::from(error);
        let report = explained.report_mut();
        (report.context, report.column) = (None, column.map(str::to_owned));
        report.hint = hint.or(report.hint.take());
        (report.message, report.detail) = (printable(&report.message), report.detail.as_deref().map(printable));
        Ok(match digits.parse() {
            Ok(stream_line) if is_about_a_row => {
                at_row(explained, survey, journal.replay()?.seek(stream_line, |_| Ok(()))?.0)
            }
            _ => explained.context(&survey.name),
        })
    }

    /// Merges the rows that the server rejected with those that were never sent, in the file's order.
    fn gather_rejects(&self, connection: &mut Connection, journal: Journal, rejects: &mut Rejects) -> Result<u64> {
        let (mut replay, mut count, mut outcome) = (journal.replay()?, 0, Ok(()));
        let mut add = |reject: Reject<'_>| {
            count += 1;
            rejects.add(&self.surveys[self.file].name, &reject)
        };
        let sql =
            format!("SELECT line, sqlstate, message, raw FROM {REJECT_TABLE} ORDER BY line; TRUNCATE {REJECT_TABLE}");
        connection.for_each_row(&sql, |row| {
            let [code, message, sent] = [1, 2, 3].map(|index| text(&row, index).as_bytes());
            outcome = outcome.clone().and_then(|()| {
                let (line, raw) = replay.seek(text(&row, 0).parse().unwrap_or_default(), &mut add)?;
                add(Reject { line, code, message, raw: raw.unwrap_or(sent) })
            });
        })?;
        outcome?;
        replay.seek(u64::MAX, &mut add)?;
        Ok(count)
    }
}

fn is_about_a_row(error: &spatedb_client::Error) -> bool {
    ["22", "23", "54"].iter().any(|class| error.code.starts_with(class))
}

/// Says where a bad row is, and how to get past it.
pub fn at_row(mut error: Error, survey: &Survey, line: u64) -> Error {
    let report = error.report_mut();
    report.hint.get_or_insert_with(|| REJECTS_HINT.to_owned());
    let column = report.column.as_deref().map(|name| format!(", column {}", quoted(name)));
    error.context(survey.place(line) + &column.unwrap_or_default())
}
