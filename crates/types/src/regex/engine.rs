//! Compiled regular expressions, which choose among matches as PostgreSQL's do.
//!
//! The libraries prefer the first alternative that matches, where PostgreSQL prefers the longest match (or the
//! shortest). So a match only fixes the start, and a second automaton finds the end. Expressions that need
//! backtracking keep the library's choice.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use regex_automata::{Anchored, Input, MatchKind, meta};
use spatedb_error::{Error, Result};

use super::translate::{Options, Preference, Translation, invalid, translate};

/// How many compiled expressions each thread keeps.
const CACHED: usize = 32;

/// The whole match, and then each group.
pub type Match = Vec<Option<Range<usize>>>;

pub struct Regex {
    source: String,
    options: Options,
    translation: Translation,
    engine: Engine,
}

enum Engine {
    Automata {
        first: meta::Regex,
        /// Sees every match from a given start.
        all: OnceCell<Option<meta::Regex>>,
        /// Matches only up to the end of the text.
        whole: OnceCell<Option<meta::Regex>>,
    },
    Backtracking(Box<fancy_regex::Regex>),
}

fn too_complex(_: impl std::error::Error) -> Error {
    invalid("regular expression is too complex")
}

impl Regex {
    pub fn cached(source: &str, options: Options) -> Result<Rc<Regex>> {
        thread_local!(static RECENT: RefCell<Vec<Rc<Regex>>> = const { RefCell::new(Vec::new()) });
        RECENT.with_borrow_mut(|recent| {
            match recent.iter().position(|regex| regex.source == source && regex.options == options) {
                Some(index) => recent[..=index].rotate_right(1),
                None => recent.insert(0, Rc::new(Self::compile(source, options)?)),
            }
            recent.truncate(CACHED);
            Ok(recent[0].clone())
        })
    }

    fn compile(source: &str, options: Options) -> Result<Regex> {
        let translation = translate(source, options)?;
        let engine = if translation.backtracks {
            let regex = fancy_regex::Regex::new(&translation.pattern);
            Engine::Backtracking(Box::new(
                regex.map_err(|_| Error::unsupported("this use of a lookaround constraint"))?,
            ))
        } else {
            let first = meta::Regex::new(&translation.pattern).map_err(too_complex)?;
            Engine::Automata { first, all: OnceCell::new(), whole: OnceCell::new() }
        };
        Ok(Self { source: source.to_owned(), options, translation, engine })
    }

    pub fn groups(&self) -> usize {
        self.translation.groups
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        match &self.engine {
            Engine::Automata { first, .. } => Ok(first.is_match(text)),
            Engine::Backtracking(regex) => regex.is_match(text).map_err(too_complex),
        }
    }

    /// The first match that starts at or after the byte `from`.
    fn find(&self, text: &str, from: usize) -> Result<Option<Match>> {
        let (first, all, whole) = match &self.engine {
            Engine::Automata { first, all, whole } => (first, all, whole),
            Engine::Backtracking(regex) => {
                let found = regex.captures_from_pos(text, from).map_err(too_complex)?;
                return Ok(found.map(|groups| groups.iter().map(|group| group.map(|group| group.range())).collect()));
            }
        };
        let Some(found) = captures(first, Input::new(text).range(from..)) else { return Ok(None) };
        let pattern = &self.translation.pattern;
        let preferred = || {
            let span = found[0].clone()?;
            let all = all.get_or_init(|| {
                meta::Regex::builder().configure(meta::Config::new().match_kind(MatchKind::All)).build(pattern).ok()
            });
            let anchored = |text| Input::new(text).range(span.start..).anchored(Anchored::Yes);
            let shortest = self.translation.preference == Preference::Shortest;
            let end = all.as_ref()?.search_half(&anchored(text).earliest(shortest))?.offset();
            if end == span.end {
                return None;
            }
            let whole = whole.get_or_init(|| meta::Regex::new(&format!("(?:{pattern})\\z")).ok());
            captures(whole.as_ref()?, anchored(text.get(..end)?))
        };
        Ok(Some(preferred().unwrap_or(found)))
    }

    /// The matches in turn. After an empty one the search moves on by a character.
    pub fn matches<'a>(&'a self, text: &'a str, mut from: usize) -> impl Iterator<Item = Result<Match>> + 'a {
        std::iter::from_fn(move || {
            let found = (from <= text.len()).then(|| self.find(text, from))?.transpose()?;
            from = match found.as_ref().ok().and_then(|found| found[0].as_ref()) {
                Some(span) if span.is_empty() => span.end + text[span.end..].chars().next().map_or(1, char::len_utf8),
                Some(span) => span.end,
                None => usize::MAX,
            };
            Some(found)
        })
    }
}

fn captures(regex: &meta::Regex, input: Input) -> Option<Match> {
    let mut groups = regex.create_captures();
    regex.search_captures(&input, &mut groups);
    groups.is_match().then(|| groups.iter().map(|span| span.map(|span| span.range())).collect())
}
