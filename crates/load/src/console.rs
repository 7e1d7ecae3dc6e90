//! What the user sees while a load runs, and what Ctrl-C does to it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use spatedb_client::Canceller;
use spatedb_error::{Error, Result};

use crate::failure::INTERRUPTED;

const MAX_SHOWN_CHARS: usize = 60;
const WITH_SIZE: &str = "{msg} {wide_bar} {percent}% {bytes}/{total_bytes} {bytes_per_sec}, {eta} left";
const WITHOUT_SIZE: &str = "{msg} {bytes} {bytes_per_sec}";

pub struct Console {
    quiet: bool,
    /// Counts bytes as they are stored, and draws only on a terminal.
    bar: ProgressBar,
    said: RefCell<HashSet<String>>,
    may_interrupt: Arc<Mutex<bool>>,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let target = if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let bar = ProgressBar::with_draw_target(None, target).with_style(style(""));
        Self { quiet, bar, said: RefCell::default(), may_interrupt: Arc::new(Mutex::new(true)) }
    }

    /// Says each thing once, however often the input is read.
    pub fn note(&self, note: String) {
        if !self.quiet && !self.said.borrow().contains(&note) {
            _ = self.bar.suspend(|| writeln!(io::stderr(), "{}", printable(&note)));
            self.said.borrow_mut().insert(note);
        }
    }

    /// A closed standard output is no reason to fail a load.
    pub fn print(&self, text: &str) {
        self.bar.finish_and_clear();
        _ = writeln!(io::stdout(), "{text}");
    }

    pub fn start_pass(&self, activity: &'static str, total_bytes: Option<u64>) -> ProgressBar {
        let template = if total_bytes.is_some() { WITH_SIZE } else { WITHOUT_SIZE };
        self.bar.set_style(style(template));
        self.bar.set_length(total_bytes.unwrap_or_default());
        self.bar.set_message(activity);
        self.bar.reset();
        self.bar.clone()
    }

    /// From here a signal ends the process. No COMMIT has been sent, so the server rolls back; the cancel only spares
    /// it finishing the statement first.
    pub fn exit_on_signal(&self, canceller: Canceller) -> Result<()> {
        let failed = |cause| Error::io("catch signals", &cause);
        let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(failed)?;
        let (bar, may_interrupt) = (self.bar.clone(), self.may_interrupt.clone());
        let watch = move || {
            signals.forever().next();
            // Held until the exit, so that the main thread can neither commit nor report the cancel as a failure.
            let may_interrupt = may_interrupt.lock().unwrap_or_else(PoisonError::into_inner);
            if *may_interrupt {
                bar.finish_and_clear();
                _ = canceller.cancel();
                _ = writeln!(io::stderr(), "interrupted: nothing was loaded");
                signal_hook::low_level::exit(INTERRUPTED.into());
            }
            drop(may_interrupt);
            _ = writeln!(io::stderr(), "the load is being committed; interrupt again to stop waiting for the outcome");
            signals.forever().next();
            signal_hook::low_level::exit(INTERRUPTED.into());
        };
        thread::Builder::new().spawn(watch).map(drop).map_err(failed)
    }

    /// Does not return if a signal came first.
    pub fn pass_point_of_no_return(&self) {
        *self.may_interrupt.lock().unwrap_or_else(PoisonError::into_inner) = false;
        self.bar.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

impl Drop for Console {
    fn drop(&mut self) {
        self.pass_point_of_no_return();
    }
}

/// Keeps a file's control characters from reaching the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

pub fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => printable(&text[..end]) + "...",
        None => printable(text),
    }
}

/// A value or a name as messages show it.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", shortened(text, MAX_SHOWN_CHARS))
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const MAX_LISTED: usize = 8;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(MAX_LISTED).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
