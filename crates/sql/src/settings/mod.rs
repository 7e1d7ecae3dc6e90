//! Settings, with PostgreSQL's names, units and rules.
//!
//! Each has an *initial* value, from the highest [`Source`] that gives one, and perhaps a value that the session has set
//! over it. A reload changes only the former, so it can come at any point of a transaction.
//!
//! A session's change belongs to its transaction: a rollback undoes it, and a commit ends it if it was `LOCAL`. Changes
//! are journalled, so a transaction that makes none pays nothing. Statements read the digest in [`Effective`] and never
//! look a name up.

mod definitions;
mod effective;
mod file;
mod listing;
mod server;
mod value;

use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};

use definitions::{DEFINITIONS, Definition};
pub use definitions::{Scope, is_secret, join_values, unrecognized};
pub use effective::{Effective, isolation_name, isolation_named};
pub use listing::Listing;
pub use server::{Reading, ServerSettings, Sources};
pub use value::{Stored, Unit};

/// How long a change lasts once its transaction commits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Transaction,
    Session,
}

/// Where an initial value came from. Each overrides those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Default,
    File,
    CommandLine,
    Database,
    Role,
    RoleInDatabase,
    Client,
    /// Something that the server knows of itself.
    Fact,
}

#[derive(Clone)]
struct Entry {
    /// What RESET restores.
    initial: Stored,
    source: Source,
    set: Assigned,
}

/// What the session has set. `None` stands for the initial value.
#[derive(Clone, Default)]
struct Assigned {
    current: Option<Stored>,
    /// What a commit leaves, which differs from `current` under a local change.
    lasting: Option<Stored>,
}

impl Entry {
    fn new(initial: Stored, source: Source) -> Self {
        Self { initial, source, set: Assigned::default() }
    }

    fn value(&self) -> &Stored {
        self.set.current.as_ref().unwrap_or(&self.initial)
    }
}

#[derive(Clone)]
pub struct Settings {
    /// Those of [`DEFINITIONS`], in order, and then the custom ones.
    entries: Vec<Entry>,
    custom_names: Vec<String>,
    /// What each change of this transaction replaced.
    journal: Vec<(usize, Assigned)>,
    changed: bool,
}

/// A position in the journal.
#[derive(Clone, Copy, Default)]
pub struct SettingsMark(usize);

impl Default for Settings {
    fn default() -> Self {
        let entries =
            DEFINITIONS.iter().map(|definition| Entry::new(default_of(definition), Source::Default)).collect();
        Self { entries, custom_names: Vec::new(), journal: Vec::new(), changed: true }
    }
}

fn default_of(Definition { name, kind, default, .. }: &Definition) -> Stored {
    kind.parse(name, default, default).expect("every default is valid")
}

fn defined(name: &str) -> usize {
    definitions::find(name).expect("the setting is defined")
}

fn scope_at(position: usize) -> Scope {
    DEFINITIONS.get(position).map_or(Scope::Session, |definition| definition.scope)
}

impl Settings {
    fn position(&self, name: &str) -> Option<usize> {
        let custom = || self.custom_names.iter().position(|custom| custom.eq_ignore_ascii_case(name));
        definitions::find(name).or_else(|| Some(DEFINITIONS.len() + custom()?))
    }

    fn add_custom(&mut self, name: &str) -> usize {
        self.custom_names.push(name.to_owned());
        self.entries.push(Entry::new(Stored::Text(Arc::default()), Source::Default));
        self.entries.len() - 1
    }

    /// Finds a setting that is about to be changed, creating it if it is a custom one. `reach` is the narrowest scope
    /// that the changer may touch.
    fn admit(&mut self, name: &str, reach: Scope) -> Result<usize> {
        let Some(position) = self.position(name) else {
            return definitions::check_custom_name(name).map(|()| self.add_custom(name));
        };
        let reason = match scope_at(position) {
            scope if scope <= reach => return Ok(position),
            Scope::Superuser => {
                return Err(spatedb_catalog::denied(format!("permission denied to set parameter \"{name}\"")));
            }
            Scope::Reload => " now",
            Scope::ServerStart => " without restarting the server",
            _ => "",
        };
        Err(Error::new(SqlState::CANT_CHANGE_RUNTIME_PARAM, format!("parameter \"{name}\" cannot be changed{reason}")))
    }

    fn parse_at(&self, position: usize, text: &str) -> Result<Stored> {
        match DEFINITIONS.get(position) {
            Some(definition) => definition.kind.parse(definition.name, text, self.entries[position].value().text()),
            None => Ok(Stored::Text(text.into())),
        }
    }

    /// Checks a value without setting it.
    pub fn parse(&self, name: &str, text: &str) -> Result<Stored> {
        self.parse_at(self.position(name).ok_or_else(|| unrecognized(name))?, text)
    }

    /// Gives a setting its initial value.
    pub fn initialize(&mut self, name: &str, text: &str, source: Source, reach: Scope) -> Result<()> {
        let position = self.admit(name, reach)?;
        self.entries[position] = Entry::new(self.parse_at(position, text)?, source);
        self.changed = true;
        Ok(())
    }

    /// Records something that the server knows of itself, whatever the setting's scope.
    pub fn state_fact(&mut self, name: &str, value: Stored) {
        self.entries[defined(name)] = Entry::new(value, Source::Fact);
        self.changed = true;
    }

    /// Replaces a default that depends on the machine.
    pub fn suggest(&mut self, name: &str, value: Stored) {
        self.entries[defined(name)] = Entry::new(value, Source::Default);
    }

    /// Takes the server's new values of whatever can change while it runs, and has no value from a higher source.
    pub fn follow(&mut self, server: &Self) {
        for name in &server.custom_names {
            if self.position(name).is_none() {
                self.add_custom(name);
            }
        }
        let unset = Entry::new(Stored::Text(Arc::default()), Source::Default);
        let customs =
            self.custom_names.iter().map(|name| server.position(name).map_or(&unset, |at| &server.entries[at]));
        let theirs = server.entries[..DEFINITIONS.len()].iter().chain(customs);
        for (position, (ours, theirs)) in self.entries.iter_mut().zip(theirs).enumerate() {
            if ours.source <= Source::CommandLine && scope_at(position) <= Scope::Reload {
                self.changed |= ours.initial != theirs.initial;
                (ours.initial, ours.source) = (theirs.initial.clone(), theirs.source);
            }
        }
    }

    /// `None` resets.
    pub fn set(&mut self, name: &str, text: Option<&str>, lifetime: Lifetime, reach: Scope) -> Result<()> {
        let position = self.admit(name, reach)?;
        let value = text.map(|text| self.parse_at(position, text)).transpose()?;
        self.assign(position, value, lifetime);
        Ok(())
    }

    fn assign(&mut self, position: usize, value: Option<Stored>, lifetime: Lifetime) {
        let entry = &mut self.entries[position];
        self.journal.push((position, entry.set.clone()));
        if lifetime == Lifetime::Session {
            entry.set.lasting.clone_from(&value);
        }
        self.changed |= entry.value() != value.as_ref().unwrap_or(&entry.initial);
        entry.set.current = value;
    }

    /// Leaves the user's identity alone, as PostgreSQL does.
    pub fn reset_all(&mut self) {
        let kept = [defined("role"), defined("session_authorization")];
        for position in (0..self.entries.len()).filter(|position| !kept.contains(position)) {
            let Assigned { current, lasting } = &self.entries[position].set;
            if current.is_some() || lasting.is_some() {
                self.assign(position, None, Lifetime::Session);
            }
        }
    }

    /// The value of a setting that is known to be defined.
    pub fn get(&self, name: &str) -> &Stored {
        self.entries[defined(name)].value()
    }

    pub fn is_default(&self, name: &str) -> bool {
        self.entries[defined(name)].source == Source::Default
    }

    /// A memory size in bytes, or a time in microseconds.
    pub fn quantity(&self, name: &str) -> i64 {
        self.get(name).integer() * DEFINITIONS[defined(name)].kind.unit().size()
    }

    /// A setting's own spelling of its name, and its value.
    pub fn show(&self, name: &str) -> Option<(&str, String)> {
        let position = self.position(name)?;
        let value = self.entries[position].value();
        Some(match DEFINITIONS.get(position) {
            Some(definition) => (definition.name, value.show(definition.kind.unit())),
            None => (&self.custom_names[position - DEFINITIONS.len()], value.text().to_owned()),
        })
    }

    /// The settings that clients follow, always in the same order.
    pub fn reported(&self) -> impl Iterator<Item = (&'static str, &Stored)> {
        let all = DEFINITIONS.iter().zip(&self.entries);
        all.filter(|(definition, _)| definition.reported).map(|(definition, entry)| (definition.name, entry.value()))
    }

    /// Whether any value has changed since the last call.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    pub fn mark(&self) -> SettingsMark {
        SettingsMark(self.journal.len())
    }

    pub fn roll_back_to(&mut self, mark: SettingsMark) {
        for (position, set) in self.journal.drain(mark.0..).rev() {
            self.entries[position].set = set;
            self.changed = true;
        }
    }

    /// How many changes this transaction has made.
    pub fn change_count(&self) -> usize {
        self.journal.len()
    }

    /// Restores the settings that these changes touched. Later changes to others stand, as do those for the session.
    pub fn take_back(&mut self, changes: std::ops::Range<usize>) {
        let mut later = self.journal.split_off(changes.end);
        let lasting = self.journal[changes.start..].iter().filter_map(|(position, before)| {
            let lasting = &self.entries[*position].set.lasting;
            (*lasting != before.lasting).then(|| (*position, lasting.clone()))
        });
        let lasting: Vec<_> = lasting.collect();
        later.retain(|(position, _)| self.journal[changes.start..].iter().all(|(restored, _)| restored != position));
        self.roll_back_to(SettingsMark(changes.start));
        self.journal.append(&mut later);
        lasting.into_iter().for_each(|(position, value)| self.assign(position, value, Lifetime::Session));
    }

    pub fn commit(&mut self) {
        for (position, _) in self.journal.drain(..) {
            let set = &mut self.entries[position].set;
            self.changed |= set.current != set.lasting;
            set.current.clone_from(&set.lasting);
        }
    }
}
