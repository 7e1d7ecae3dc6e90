//! The course of one load: survey, plan, transfer, and commit.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use indicatif::ProgressBar;
use spatedb_client::Connection;
use spatedb_error::{Error, Result, SqlState};

use crate::console::{Console, counted, quoted};
use crate::failure::{LOADED_WITH_REJECTS, unusable};
use crate::input::{self, Reader, Source};
use crate::journal::Rejects;
use crate::options::Options;
use crate::plan::Plan;
use crate::preview::Preview;
use crate::survey::{Depth, Survey};
use crate::table::{REJECT_TABLE, Table};
use crate::transfer::{Counts, Outcome, Transfer};

/// How much of a pipe is kept when the table exists. Only a late surprise in its spelling needs it again.
const KEPT_PIPE_BYTES: u64 = 256 << 20;

struct Load<'a> {
    options: &'a Options,
    console: &'a Console,
    sources: Vec<Source>,
    table: Table,
}

pub fn run(options: Options) -> Result<ExitCode> {
    check_paths(&options)?;
    let console = Console::new(options.quiet);
    let keep_bytes = if options.creation.create || options.dry_run { u64::MAX } else { KEPT_PIPE_BYTES };
    let sources = options.files.iter().map(|path| Source::new(path, keep_bytes)).collect::<Result<_>>()?;
    let mut connection = match options.connection.config().and_then(|mut config| config.connect()) {
        Ok(connection) => connection,
        Err(error) if options.dry_run && options.creation.create => {
            console.note(format!("going on without a server: {error}"));
            return Load { options: &options, console: &console, sources, table: Table::named(&options.table)? }
                .preview();
        }
        Err(error) => {
            let mut error = Error::from(error);
            error.report_mut().state = SqlState::CONNECTION_FAILURE;
            return Err(error);
        }
    };
    console.exit_on_signal(connection.canceller())?;
    let table = Table::find(&mut connection, &options)?;
    if options.creation.create && table.columns.is_some() {
        console.note(format!("table {} exists, so the rows are added to it", quoted(&table.name)));
    }
    let load = Load { options: &options, console: &console, sources, table };
    if options.dry_run { load.preview() } else { load.run(&mut connection) }
}

fn check_paths(options: &Options) -> Result<()> {
    if options.files.iter().filter(|&path| path == "-").count() > 1 {
        return Err(unusable("standard input can be loaded only once"));
    }
    let Some(rejects) = &options.rejects else { return Ok(()) };
    let identity = |path: &Path| {
        let metadata = fs::metadata(if path == "-" { Path::new("/dev/stdin") } else { path }).ok()?;
        metadata.is_file().then(|| (metadata.dev(), metadata.ino()))
    };
    if identity(rejects).is_some_and(|target| options.files.iter().any(|path| identity(path) == Some(target))) {
        return Err(unusable("--rejects would overwrite a file that is being loaded"));
    }
    let directory = rejects.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
    if rejects.is_dir() || !directory.is_dir() {
        return Err(unusable(format!("cannot write the rejects to \"{}\"", rejects.display())));
    }
    Ok(())
}

impl Load<'_> {
    fn run(&self, connection: &mut Connection) -> Result<ExitCode> {
        let started = Instant::now();
        let (counts, rejects) = match self.attempt(connection, Depth::Sample)? {
            Outcome::Done(done) => done,
            Outcome::Outdated(place) => {
                self.console.note(format!("{place} is unlike the rows before it, so the load starts again"));
                connection.execute("ROLLBACK")?;
                match self.attempt(connection, Depth::Whole)? {
                    Outcome::Done(done) => done,
                    Outcome::Outdated(place) => return Err(unusable("the file changed during the load").context(place)),
                }
            }
        };
        self.console.pass_point_of_no_return();
        if let Some((rejects, path)) = rejects.zip(self.options.rejects.as_ref()) {
            rejects.save(path)?;
        }
        connection.execute("COMMIT").map_err(|error| match error.is_disconnection() {
            true => Error::from(error).detail("The load may or may not have been committed."),
            false => error.into(),
        })?;
        if !self.options.quiet {
            self.console.print(&self.summary(counts, started));
        }
        Ok(if counts.rejected > 0 { LOADED_WITH_REJECTS.into() } else { ExitCode::SUCCESS })
    }

    /// Leaves its transaction open.
    fn attempt(&self, connection: &mut Connection, depth: Depth) -> Result<Outcome<(Counts, Option<Rejects>)>> {
        let Self { options, table, .. } = self;
        let (mut surveys, mut plan) = self.plan(depth)?;
        connection.execute("BEGIN")?;
        if let Some(order) = options.spelling.date_order {
            // The server itself reads the dates within ranges and composites.
            connection.execute(&format!("SET LOCAL DateStyle = {order:?}"))?;
        }
        if table.columns.is_none() {
            connection.execute(&table.create_statement(&plan.columns, options)?)?;
        }
        let mut rejects = options.rejects.as_ref().map(|_| Rejects::new()).transpose()?;
        if rejects.is_some() {
            let columns = "line bigint, raw text, sqlstate text, message text";
            connection.execute(&format!("CREATE TEMPORARY TABLE {REJECT_TABLE} ({columns}) ON COMMIT DROP"))?;
        }
        let (progress, mut total) = (self.start_pass("loading"), Counts::default());
        for (file, source) in self.sources.iter().enumerate() {
            let mut opened = self.open(source, &progress)?;
            let transfer = Transfer { options, table, plan: &mut plan, surveys: &mut surveys, file };
            match transfer.run(&mut *opened.reader, connection, rejects.as_mut())? {
                Outcome::Done(counts) => total += counts,
                Outcome::Outdated(place) => return Ok(Outcome::Outdated(place)),
            }
            self.tell_format(source, &opened);
            self.tell_omissions(source, &*opened.reader);
        }
        self.tell_plan(&plan, &surveys);
        if table.columns.is_none() {
            let columns = plan.columns.iter().map(|column| format!("{} {}", column.name, column.sql_type));
            self.console.note(format!("new table {}: {}", quoted(&table.name), columns.collect::<Vec<_>>().join(", ")));
        }
        Ok(Outcome::Done((total, rejects)))
    }

    fn preview(&self) -> Result<ExitCode> {
        let (surveys, plan) = self.plan(Depth::Whole)?;
        let (progress, mut preview) = (self.start_pass("checking"), Preview::default());
        for (file, source) in self.sources.iter().enumerate() {
            let mut opened = self.open(source, &progress)?;
            preview.add_file(&mut *opened.reader, &plan, file, &surveys[file], self.options)?;
            self.tell_omissions(source, &*opened.reader);
        }
        if self.table.columns.is_none() {
            self.console.print(&format!("{};\n", self.table.create_statement(&plan.columns, self.options)?));
        }
        let Counts { read, rejected, .. } = preview.counts;
        let rejected = if rejected > 0 { format!(", at least {rejected} to be rejected") } else { String::new() };
        let summary = format!("{} read{rejected}; a dry run loads nothing", counted(read, "row"));
        self.console.print(&format!("{}\n\n{summary}", preview.render(&plan)));
        Ok(ExitCode::SUCCESS)
    }

    /// What the first rows leave open, the rest may settle.
    fn plan(&self, depth: Depth) -> Result<(Vec<Survey>, Plan)> {
        let progress = if depth == Depth::Whole { self.start_pass("surveying") } else { ProgressBar::hidden() };
        let mut surveys = Vec::new();
        for source in &self.sources {
            let mut opened = self.open(source, &progress)?;
            self.tell_format(source, &opened);
            let survey = Survey::of(&source.name, &mut *opened.reader, depth, &self.options.spelling);
            surveys.push(survey.map_err(|error| error.context(&source.name))?);
        }
        let is_complete = surveys.iter().all(|survey| survey.is_complete);
        match Plan::make(&surveys, &self.table, self.options) {
            Ok(plan) => {
                self.tell_plan(&plan, &surveys);
                Ok((surveys, plan))
            }
            Err(error) if is_complete || is_final(&error, &surveys) => Err(error),
            Err(_) => self.plan(Depth::Whole),
        }
    }

    fn open(&self, source: &Source, progress: &ProgressBar) -> Result<input::Opened<'_>> {
        let known: Vec<_> = self.table.columns.iter().flatten().map(|column| column.name.as_str()).collect();
        input::open(source, self.options, &known, progress).map_err(|error| error.context(&source.name))
    }

    fn start_pass(&self, activity: &'static str) -> ProgressBar {
        self.console.start_pass(activity, self.sources.iter().map(|source| source.size).sum())
    }

    fn tell_format(&self, source: &Source, opened: &input::Opened<'_>) {
        let compression = opened.compression.map(|name| format!("{name}, ")).unwrap_or_default();
        self.console.note(format!("{}: {compression}{}", source.name, opened.reader.describe()));
    }

    fn tell_omissions(&self, source: &Source, reader: &dyn Reader) {
        for note in reader.omissions() {
            self.console.note(format!("{}: {note}", source.name));
        }
    }

    fn tell_plan(&self, plan: &Plan, surveys: &[Survey]) {
        for (file, survey) in surveys.iter().enumerate() {
            for note in plan.notes(file, survey, &self.options.spelling) {
                self.console.note(format!("{}: {note}", survey.name));
            }
        }
    }

    fn summary(&self, Counts { read, loaded, rejected }: Counts, started: Instant) -> String {
        let mut summary = format!("{} read, {loaded} loaded, {rejected} rejected", counted(read, "row"));
        if let Some(path) = self.options.rejects.as_ref().filter(|_| rejected > 0) {
            summary += &format!(" (see {})", path.display());
        }
        let skipped = read.saturating_sub(loaded + rejected);
        if skipped > 0 {
            summary += &format!(", {skipped} skipped");
        }
        summary + &format!(", in {:.2} s", started.elapsed().as_secs_f64())
    }
}

/// Whether no later row can lift a refusal. One can settle a column's spelling, or bring a key that JSON has lacked.
fn is_final(error: &Error, surveys: &[Survey]) -> bool {
    error.report().column.is_none() && !surveys.iter().any(|survey| survey.style.is_sparse)
}
