//! Settings, with PostgreSQL's names, units and rules.
//!
//! A change belongs to its transaction: a rollback undoes it, and a commit ends it if it was `LOCAL`. Changes are
//! journalled, so a transaction that makes none pays nothing. Statements read the digest in [`Effective`] and never
//! look a name up.

mod definitions;
mod effective;
mod value;

use std::sync::Arc;

use spatedb_error::{Error, Result, SqlState};

use definitions::{DEFINITIONS, Definition, Scope};
pub use definitions::{join_values, unrecognized};
pub use effective::{Effective, isolation_name, isolation_named};
pub use value::{Stored, Unit};

/// How long a change lasts once its transaction commits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Transaction,
    Session,
}

#[derive(Clone)]
struct Entry {
    current: Stored,
    /// What a commit leaves, which differs from `current` under a local change.
    lasting: Stored,
    /// What RESET restores.
    initial: Stored,
}

impl Entry {
    fn new(value: Stored) -> Self {
        Self { current: value.clone(), lasting: value.clone(), initial: value }
    }
}

#[derive(Clone)]
pub struct Settings {
    /// Those of [`DEFINITIONS`], in order, and then the custom ones.
    entries: Vec<Entry>,
    custom_names: Vec<String>,
    /// What each change of this transaction replaced.
    journal: Vec<(usize, Entry)>,
    changed: bool,
}

/// A position in the journal.
#[derive(Clone, Copy, Default)]
pub struct SettingsMark(usize);

/// A setting as `SHOW ALL` and `pg_settings` list it.
pub struct Listing {
    pub name: &'static str,
    pub description: &'static str,
    pub unit: Unit,
    pub context: &'static str,
    pub kind: &'static str,
    pub range: Option<(String, String)>,
    pub choices: Option<&'static [&'static str]>,
    pub default: Stored,
    pub initial: Stored,
    pub current: Stored,
}

impl Default for Settings {
    fn default() -> Self {
        let entries = DEFINITIONS.iter().map(|definition| Entry::new(default_of(definition))).collect();
        Self { entries, custom_names: Vec::new(), journal: Vec::new(), changed: true }
    }
}

fn default_of(Definition { name, kind, default, .. }: &Definition) -> Stored {
    kind.parse(name, default, default).expect("every default is valid")
}

impl Settings {
    fn position(&self, name: &str) -> Option<usize> {
        let custom = || self.custom_names.iter().position(|custom| custom.eq_ignore_ascii_case(name));
        definitions::find(name).or_else(|| Some(DEFINITIONS.len() + custom()?))
    }

    /// Finds a setting that is about to be changed, creating it if it is a custom one.
    fn admit(&mut self, name: &str, allowed: Scope) -> Result<usize> {
        let Some(position) = self.position(name) else {
            definitions::check_custom_name(name)?;
            self.custom_names.push(name.to_owned());
            self.entries.push(Entry::new(Stored::Text(Arc::default())));
            return Ok(self.entries.len() - 1);
        };
        let reason = match DEFINITIONS.get(position).map_or(Scope::Session, |definition| definition.scope) {
            scope if scope == allowed || scope == Scope::Session => return Ok(position),
            Scope::ServerStart => " without restarting the server",
            _ => "",
        };
        Err(Error::new(SqlState::CANT_CHANGE_RUNTIME_PARAM, format!("parameter \"{name}\" cannot be changed{reason}")))
    }

    fn parse_at(&self, position: usize, text: &str) -> Result<Stored> {
        match DEFINITIONS.get(position) {
            Some(definition) => definition.kind.parse(definition.name, text, self.entries[position].current.text()),
            None => Ok(Stored::Text(text.into())),
        }
    }

    /// Checks a value without setting it.
    pub fn parse(&self, name: &str, text: &str) -> Result<Stored> {
        self.parse_at(self.position(name).ok_or_else(|| unrecognized(name))?, text)
    }

    fn initialize(&mut self, name: &str, text: &str, allowed: Scope) -> Result<()> {
        let position = self.admit(name, allowed)?;
        self.entries[position] = Entry::new(self.parse_at(position, text)?);
        self.changed = true;
        Ok(())
    }

    pub fn set_at_server_start(&mut self, name: &str, text: &str) -> Result<()> {
        self.initialize(name, text, Scope::ServerStart)
    }

    pub fn set_at_login(&mut self, name: &str, text: &str) -> Result<()> {
        self.initialize(name, text, Scope::Session)
    }

    /// Records something that the server knows of itself, whatever the setting's scope.
    pub fn state_fact(&mut self, name: &str, value: Stored) {
        let position = definitions::find(name).expect("the setting is defined");
        self.entries[position] = Entry::new(value);
        self.changed = true;
    }

    /// `None` resets.
    pub fn set(&mut self, name: &str, text: Option<&str>, lifetime: Lifetime) -> Result<()> {
        let position = self.admit(name, Scope::Session)?;
        let value =
            text.map_or_else(|| Ok(self.entries[position].initial.clone()), |text| self.parse_at(position, text))?;
        self.assign(position, value, lifetime);
        Ok(())
    }

    fn assign(&mut self, position: usize, value: Stored, lifetime: Lifetime) {
        let entry = &mut self.entries[position];
        self.journal.push((position, entry.clone()));
        if lifetime == Lifetime::Session {
            entry.lasting = value.clone();
        }
        self.changed |= entry.current != value;
        entry.current = value;
    }

    /// Leaves the user's identity alone, as PostgreSQL does.
    pub fn reset_all(&mut self) {
        let kept = [definitions::find("role"), definitions::find("session_authorization")];
        for position in (0..self.entries.len()).filter(|&position| !kept.contains(&Some(position))) {
            let Entry { current, lasting, initial } = &self.entries[position];
            if current != initial || lasting != initial {
                self.assign(position, initial.clone(), Lifetime::Session);
            }
        }
    }

    /// The value of a setting that is known to be defined.
    pub fn get(&self, name: &str) -> &Stored {
        &self.entries[definitions::find(name).expect("the setting is defined")].current
    }

    /// A memory size in bytes, or a time in microseconds.
    pub fn quantity(&self, name: &str) -> i64 {
        let position = definitions::find(name).expect("the setting is defined");
        self.entries[position].current.integer() * DEFINITIONS[position].kind.unit().size()
    }

    /// A setting's own spelling of its name, and its value.
    pub fn show(&self, name: &str) -> Option<(&str, String)> {
        let position = self.position(name)?;
        let value = &self.entries[position].current;
        Some(match DEFINITIONS.get(position) {
            Some(definition) => (definition.name, value.show(definition.kind.unit())),
            None => (&self.custom_names[position - DEFINITIONS.len()], value.text().to_owned()),
        })
    }

    /// In the order of their names.
    pub fn list(&self) -> Vec<Listing> {
        let listing = |(definition, entry): (&Definition, &Entry)| Listing {
            name: definition.name,
            description: definition.description,
            unit: definition.kind.unit(),
            context: match definition.scope {
                Scope::Never => "internal",
                Scope::ServerStart => "postmaster",
                Scope::Session => "user",
            },
            kind: definition.kind.name(),
            range: definition.kind.range(),
            choices: if let value::Kind::Choice(choices) = definition.kind { Some(choices) } else { None },
            default: default_of(definition),
            initial: entry.initial.clone(),
            current: entry.current.clone(),
        };
        let mut listings: Vec<_> = DEFINITIONS.iter().zip(&self.entries).map(listing).collect();
        listings.sort_by_key(|listing| listing.name.to_ascii_lowercase());
        listings
    }

    /// The settings that clients follow, always in the same order.
    pub fn reported(&self) -> impl Iterator<Item = (&'static str, &Stored)> {
        let all = DEFINITIONS.iter().zip(&self.entries);
        all.filter(|(definition, _)| definition.reported).map(|(definition, entry)| (definition.name, &entry.current))
    }

    /// Whether any value has changed since the last call.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    pub fn mark(&self) -> SettingsMark {
        SettingsMark(self.journal.len())
    }

    pub fn roll_back_to(&mut self, mark: SettingsMark) {
        for (position, entry) in self.journal.drain(mark.0..).rev() {
            self.entries[position] = entry;
            self.changed = true;
        }
    }

    pub fn commit(&mut self) {
        for (position, _) in self.journal.drain(..) {
            let entry = &mut self.entries[position];
            self.changed |= entry.current != entry.lasting;
            entry.current = entry.lasting.clone();
        }
    }
}
