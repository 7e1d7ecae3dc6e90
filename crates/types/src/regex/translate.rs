//! Rewrites PostgreSQL's regular expressions in the syntax of the `regex` crates, and SIMILAR TO patterns in PostgreSQL's.

use std::fmt::Write;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};
use spatedb_error::{Error, Result};

use crate::errors::{bail, error};
use crate::{Collation, scan};

const MAX_REPETITIONS: u32 = 255;

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Options {
    ignore_case: bool,
    /// `.` and negated brackets do not match a newline.
    stop_at_newline: bool,
    /// `^` and `$` match at newlines.
    anchor_at_newline: bool,
    /// Spaces and comments are ignored.
    expanded: bool,
    literal: bool,
    /// Classes and case go beyond ASCII.
    unicode: bool,
}

impl Options {
    pub fn under(collation: Collation) -> Self {
        Self { unicode: collation.knows_unicode(), ..Self::default() }
    }

    /// Applies an option letter, and tells whether it is one.
    pub fn set(&mut self, letter: char) -> Result<bool> {
        match letter {
            'i' | 'c' => self.ignore_case = letter == 'i',
            'x' | 't' => self.expanded = letter == 'x',
            'q' => self.literal = true,
            'm' | 'n' | 'p' | 's' | 'w' => {
                (self.stop_at_newline, self.anchor_at_newline) = ("mnp".contains(letter), "mnw".contains(letter));
            }
            'b' | 'e' => return Err(Error::unsupported(format_args!("regular expression option \"{letter}\""))),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Which of the matches that start at one place the whole expression wants.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Preference {
    Longest,
    Shortest,
}

pub struct Translation {
    pub pattern: String,
    pub groups: usize,
    pub preference: Preference,
    /// It has back references or looks around, which no automaton can do.
    pub backtracks: bool,
}

pub fn invalid(reason: &str) -> Error {
    error!(INVALID_REGULAR_EXPRESSION, "invalid regular expression: {reason}")
}

pub fn translate(mut source: &str, mut options: Options) -> Result<Translation> {
    if let Some(rest) = source.strip_prefix("***=").filter(|_| !options.literal) {
        (source, options.literal) = (rest, true);
    }
    if !options.literal {
        source = source.strip_prefix("***:").unwrap_or(source);
        if let Some(rest) = source.strip_prefix("(?").filter(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic()))
        {
            let (letters, rest) = rest.split_once(')').ok_or_else(|| invalid("invalid embedded option"))?;
            for letter in letters.chars() {
                options.set(letter)?.then_some(()).ok_or_else(|| invalid("invalid embedded option"))?;
            }
            source = rest;
        }
    }
    let translation =
        Translation { pattern: String::new(), groups: 0, preference: Preference::Longest, backtracks: false };
    Translator { rest: source, options, out: translation, open: Vec::new(), atom_start: 0, preference: None }.run()
}

/// Inclusive ranges of characters.
type Set = Vec<(char, char)>;

fn named_class(name: &str) -> Option<&'static str> {
    Some(match name {
        "alnum" => "09AZaz",
        "alpha" => "AZaz",
        "ascii" => "\0\x7f",
        "blank" => "\t\t  ",
        "cntrl" => "\0\x1f\x7f\u{9f}",
        "digit" | "d" => "09",
        "graph" => "!~",
        "lower" => "az",
        "print" => " ~",
        "punct" => "!/:@[`{~",
        "space" | "s" => "\t\r  ",
        "upper" => "AZ",
        "word" | "w" => "09AZ__az",
        "xdigit" => "09AFaf",
        _ => return None,
    })
}

fn set_of(pairs: &str) -> Set {
    pairs.chars().step_by(2).zip(pairs.chars().skip(1).step_by(2)).collect()
}

/// The members of a class such as `alpha`.
fn class_set(name: &str, options: Options) -> Option<Set> {
    let beyond_ascii = match name {
        _ if !options.unicode => "",
        "alnum" => r"[\p{Alphabetic}\p{Nd}]",
        "alpha" => r"\p{Alphabetic}",
        "graph" => r"[^\s\p{Cc}\p{Cn}]",
        "lower" => r"\p{Lowercase}",
        "print" => r"[^\p{Cc}\p{Cn}]",
        "punct" => r"\p{P}",
        "space" | "s" => r"\s",
        "upper" => r"\p{Uppercase}",
        "word" | "w" => r"[\p{Alphabetic}\p{Nd}_]",
        _ => "",
    };
    match regex_syntax::parse(beyond_ascii).ok()?.kind() {
        HirKind::Class(Class::Unicode(class)) => Some(ranges_of(class)),
        _ => named_class(name).map(set_of),
    }
}

fn ranges_of(class: &ClassUnicode) -> Set {
    class.iter().map(|range| (range.start(), range.end())).collect()
}

fn changed(set: Set, change: fn(&mut ClassUnicode)) -> Set {
    let mut class = ClassUnicode::new(set.into_iter().map(|(first, last)| ClassUnicodeRange::new(first, last)));
    change(&mut class);
    ranges_of(&class)
}

/// What `\d`, `\s`, `\w` and their capitals match.
fn shorthand(letter: char, options: Options) -> Option<Set> {
    let set = class_set(&letter.to_ascii_lowercase().to_string(), options)?;
    Some(if letter.is_ascii_lowercase() { set } else { changed(set, ClassUnicode::negate) })
}

struct Translator<'a> {
    rest: &'a str,
    options: Options,
    out: Translation,
    /// For each open parenthesis, where it is in the output and whether it looks around. Groups within such a one capture nothing.
    open: Vec<(usize, bool)>,
    /// Where in the output the latest atom starts.
    atom_start: usize,
    preference: Option<Preference>,
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn emit(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn run(mut self) -> Result<Translation> {
        let mut repeatable = false;
        while let Some(c) = self.next() {
            repeatable = match c {
                _ if self.options.literal => self.literal(c),
                _ if self.options.expanded && scan::is_space(c) => repeatable,
                '#' if self.options.expanded => self.skip_past('\n', repeatable),
                '(' if self.eat("?#") => self.skip_past(')', repeatable),
                '*' | '+' | '?' => self.quantifier(c, repeatable)?,
                '{' if self.rest.starts_with(|c: char| c.is_ascii_digit()) => self.quantifier(c, repeatable)?,
                _ => self.atom(c)?,
            };
        }
        if !self.open.is_empty() {
            return Err(invalid("parentheses () not balanced"));
        }
        Ok(Translation { preference: self.preference.unwrap_or(Preference::Longest), ..self.out })
    }

    fn skip_past(&mut self, end: char, repeatable: bool) -> bool {
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        repeatable
    }

    /// Like the methods that it calls, it tells whether a quantifier may follow.
    fn atom(&mut self, c: char) -> Result<bool> {
        let lines = self.options.anchor_at_newline;
        self.atom_start = self.out.pattern.len();
        Ok(match c {
            '(' => self.open_group(),
            ')' => {
                self.emit(")");
                let (start, looks) = self.open.pop().ok_or_else(|| invalid("parentheses () not balanced"))?;
                self.atom_start = start;
                !looks
            }
            '|' => {
                self.preference = self.preference.filter(|_| !self.open.is_empty()).or(Some(Preference::Longest));
                self.constraint("|")
            }
            '^' => self.constraint(if lines { "(?m:^)" } else { "^" }),
            '$' => self.constraint(if lines { "(?m:$)" } else { "$" }),
            '.' => {
                self.emit(if self.options.stop_at_newline { "." } else { "(?s:.)" });
                true
            }
            '[' if self.eat("[:<:]]") => self.constraint("\\<"),
            '[' if self.eat("[:>:]]") => self.constraint("\\>"),
            '[' => self.bracket()?,
            '\\' => self.escape()?,
            _ => self.literal(c),
        })
    }

    fn constraint(&mut self, text: &str) -> bool {
        self.emit(text);
        false
    }

    fn open_group(&mut self) -> bool {
        let look = ["?=", "?!", "?<=", "?<!"].into_iter().find(|prefix| self.eat(prefix));
        let captures = look.is_none() && !self.eat("?:") && !self.open.iter().any(|&(_, looks)| looks);
        self.out.groups += usize::from(captures);
        self.out.backtracks |= look.is_some();
        self.open.push((self.atom_start, look.is_some()));
        self.emit("(");
        self.emit(look.unwrap_or(if captures { "" } else { "?:" }));
        self.choice_of_words();
        false
    }

    /// Puts the longer words of a group such as `(Mr|Mrs)` first, so that it captures as much as PostgreSQL's would.
    fn choice_of_words(&mut self) {
        let (choice, rest) = self.rest.split_at(self.rest.find(|c| "\\[]().*+?{}^$".contains(c)).unwrap_or(0));
        if !rest.starts_with(')') || !choice.contains('|') || self.options.expanded {
            return;
        }
        let mut words: Vec<&str> = choice.split('|').collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        for c in words.join("|").chars() {
            if c == '|' {
                self.constraint("|")
            } else {
                self.literal(c)
            };
        }
        self.preference.get_or_insert(Preference::Longest);
        self.rest = rest;
    }

    fn quantifier(&mut self, c: char, repeatable: bool) -> Result<bool> {
        if !repeatable {
            return Err(invalid("quantifier operand invalid"));
        }
        if c == '{' && self.eat("1,1}?") {
            // This idiom makes a whole group match as little as it can.
            self.preference.get_or_insert(Preference::Shortest);
            self.out.pattern.insert_str(self.atom_start, "(?U:");
            return Ok(self.constraint(")"));
        }
        self.out.pattern.push(c);
        let mut exact = false;
        if c == '{' {
            let (counts, rest) = self.rest.split_once('}').ok_or_else(|| invalid("braces {} not balanced"))?;
            let (least, most) = counts.split_once(',').unwrap_or((counts, counts));
            let count = |text: &str| text.parse::<u32>().ok().filter(|&count| count <= MAX_REPETITIONS);
            if count(least).is_none() || (!most.is_empty() && count(most) < count(least)) {
                return Err(invalid("invalid repetition count(s)"));
            }
            self.emit(&format!("{counts}}}"));
            (self.rest, exact) = (rest, !counts.contains(','));
        }
        let lazy = self.eat("?");
        if !exact {
            self.preference.get_or_insert(if lazy { Preference::Shortest } else { Preference::Longest });
        }
        Ok(self.constraint(if lazy { "?" } else { "" }))
    }

    fn literal(&mut self, c: char) -> bool {
        if c.is_ascii_alphanumeric() && !self.options.ignore_case {
            self.out.pattern.push(c);
            return true;
        }
        self.set(vec![(c, c)], false)
    }

    fn set(&mut self, mut set: Set, negated: bool) -> bool {
        if self.options.ignore_case && self.options.unicode {
            set = changed(set, ClassUnicode::case_fold_simple);
        } else if self.options.ignore_case {
            let has = |c: char| set.iter().any(|&(first, last)| (first..=last).contains(&c));
            let letters: Vec<char> = ('a'..='z').filter(|&c| has(c) || has(c.to_ascii_uppercase())).collect();
            set.extend(letters.into_iter().flat_map(|c| [c, c.to_ascii_uppercase()]).map(|c| (c, c)));
        }
        set.extend((negated && self.options.stop_at_newline).then_some(('\n', '\n')));
        self.emit(if negated { "[^" } else { "[" });
        for (first, last) in set {
            write!(self.out.pattern, "\\x{{{:x}}}-\\x{{{:x}}}", u32::from(first), u32::from(last))
                .expect("a string takes any text");
        }
        self.emit("]");
        true
    }

    fn escape(&mut self) -> Result<bool> {
        let (digits, after_digits) = scan::split_digits(self.rest);
        let group = digits.parse::<usize>().ok().filter(|_| !digits.starts_with('0'));
        if let Some(group) = group.filter(|&group| group < 10 || group <= self.out.groups) {
            if group > self.out.groups {
                return Err(invalid("invalid backreference number"));
            }
            (self.rest, self.out.backtracks) = (after_digits, true);
            self.emit(&format!("(?:\\{group})"));
            return Ok(true);
        }
        let constraints = [("A", "\\A"), ("Z", "\\z"), ("m", "\\<"), ("M", "\\>"), ("y", "\\b"), ("Y", "\\B")];
        if let Some((_, constraint)) = constraints.into_iter().find(|(letter, _)| self.eat(letter)) {
            return Ok(self.constraint(constraint));
        }
        self.escaped_set().map(|set| self.set(set, false))
    }

    /// An escape that stands for one character, or for any of a class.
    fn escaped_set(&mut self) -> Result<Set> {
        let whole = self.rest;
        let c = match self.next() {
            Some(letter @ ('d' | 's' | 'w' | 'D' | 'S' | 'W')) => {
                return Ok(shorthand(letter, self.options).unwrap_or_default());
            }
            Some('c') => self.next().map(|c| char::from(c as u8 & 0x1f)),
            Some('u') => self.code(16, 4..=4),
            Some('U') => self.code(16, 8..=8),
            Some('x') => self.code(16, 1..=8),
            Some('0'..='7') => {
                self.rest = whole;
                self.code(8, 1..=3)
            }
            Some(c) if c.is_ascii_alphanumeric() => {
                "abBefnrtv".find(c).and_then(|at| "\x07\x08\\\x1b\x0c\n\r\t\x0b".chars().nth(at))
            }
            other => other,
        };
        c.map(|c| vec![(c, c)]).ok_or_else(|| invalid("invalid escape \\ sequence"))
    }

    fn code(&mut self, radix: u32, length: std::ops::RangeInclusive<usize>) -> Option<char> {
        let count = self.rest.chars().take(*length.end()).take_while(|c| c.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        char::from_u32(u32::from_str_radix(digits, radix).ok()?).filter(|_| length.contains(&count))
    }

    fn bracket(&mut self) -> Result<bool> {
        let (negated, mut set) = (self.eat("^"), Set::new());
        while set.is_empty() || !self.eat("]") {
            let item = self.bracket_item()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                set.extend(item);
                continue;
            }
            match (&item[..], &self.bracket_item()?[..]) {
                (&[(first, same)], &[(last, also)]) if first == same && last == also && first <= last => {
                    set.push((first, last))
                }
                _ => return Err(invalid("invalid character range")),
            }
        }
        Ok(self.set(set, negated))
    }

    fn bracket_item(&mut self) -> Result<Set> {
        let unbalanced = || invalid("brackets [] not balanced");
        match self.next().ok_or_else(unbalanced)? {
            '\\' => self.escaped_set(),
            '[' if self.rest.starts_with([':', '.', '=']) => {
                let (mark, inner) = self.rest.split_at(1);
                let (name, rest) = inner.split_once(&format!("{mark}]")).ok_or_else(unbalanced)?;
                self.rest = rest;
                match mark {
                    ":" => class_set(name, self.options)
                        .filter(|_| name.len() > 1)
                        .ok_or_else(|| invalid("invalid character class")),
                    _ => name.parse().map(|c| vec![(c, c)]).map_err(|_| invalid("invalid collating element")),
                }
            }
            c => Ok(vec![(c, c)]),
        }
    }
}

/// The part between two escaped double quotes becomes the only group.
pub fn similar_to_regex(pattern: &str, escape: Option<char>) -> Result<String> {
    let (mut regex, mut chars, mut quotes) = (String::from("^(?:"), pattern.chars(), 0);
    // The depth of brackets, and where in the output the outermost began.
    let (mut depth, mut class_start) = (0, 0);
    while let Some(c) = chars.next() {
        match c {
            _ if Some(c) == escape => match chars.next() {
                Some('"') if depth == 0 => {
                    let Some(separator) = ["){1,1}?(", "){1,1}(?:"].get(quotes) else {
                        bail!(
                            INVALID_USE_OF_ESCAPE_CHARACTER,
                            "SQL regular expression may not contain more than two escape-double-quote separators"
                        );
                    };
                    regex.push_str(separator);
                    quotes += 1;
                }
                next => regex.extend(next.into_iter().flat_map(|next| ['\\', next])),
            },
            '\\' => regex.push_str("\\\\"),
            '[' => {
                class_start = if depth == 0 { regex.len() } else { class_start };
                depth += 1;
                regex.push(c);
            }
            _ if depth > 0 => {
                depth -= usize::from(c == ']' && !matches!(&regex[class_start..], "[" | "[^"));
                regex.push(c);
            }
            '%' => regex.push_str(".*"),
            '_' => regex.push('.'),
            '(' => regex.push_str("(?:"),
            '.' | '^' | '$' => regex.extend(['\\', c]),
            _ => regex.push(c),
        }
    }
    Ok(regex + ")$")
}
