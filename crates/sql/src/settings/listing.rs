//! Settings as `SHOW ALL` and `pg_settings` list them.

use spatedb_catalog::oid;

use super::definitions::{DEFINITIONS, Definition};
use super::file::Line;
use super::value::Kind;
use super::{Entry, Scope, Source, Stored, Unit, default_of};
use crate::connection::Connection;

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
    pub source: &'static str,
    /// Where the current value was read.
    pub line: Option<Line>,
    /// Whether the files have a new value that must wait for a restart.
    pub is_pending: bool,
}

impl Connection {
    /// Those that the user may see, in the order of their names.
    pub(crate) fn listed_settings(&self) -> Vec<Listing> {
        let (loaded, sees_secrets) = (self.cluster.0.settings.loaded(), self.has_privileges_of(oid::READ_ALL_SETTINGS));
        let listing = |(definition, entry): (&Definition, &Entry)| {
            let Definition { name, kind, description, .. } = *definition;
            let source = entry.set.current.is_none().then_some(entry.source);
            let line = loaded.lines.iter().rfind(|line| line.name.eq_ignore_ascii_case(name));
            let mode = self.transaction_setting(name).map(|(_, value)| Stored::Choice(value));
            Listing {
                name,
                description,
                unit: kind.unit(),
                context: context_name(definition.scope),
                kind: kind.name(),
                range: kind.range(),
                choices: if let Kind::Choice(choices) = kind { Some(choices) } else { None },
                default: default_of(definition),
                initial: entry.initial.clone(),
                current: mode.unwrap_or_else(|| entry.value().clone()),
                source: source.map_or("session", source_name),
                line: line.filter(|_| sees_secrets && source == Some(Source::File)).cloned(),
                is_pending: loaded.pending.contains(&name),
            }
        };
        let all = DEFINITIONS.iter().zip(&self.settings.entries);
        let mut listings: Vec<_> =
            all.filter(|(definition, _)| sees_secrets || !definition.secret).map(listing).collect();
        listings.sort_by_key(|listing| listing.name.to_ascii_lowercase());
        listings
    }
}

fn context_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Session => "user",
        Scope::Superuser => "superuser",
        Scope::Reload => "sighup",
        Scope::ServerStart => "postmaster",
        Scope::Never => "internal",
    }
}

fn source_name(source: Source) -> &'static str {
    match source {
        Source::Default => "default",
        Source::File => "configuration file",
        Source::CommandLine => "command line",
        Source::Database => "database",
        Source::Role => "user",
        Source::RoleInDatabase => "database user",
        Source::Client => "client",
        Source::Fact => "override",
    }
}

#[cfg(test)]
mod tests {
    use super::super::definitions::INERT;
    use super::*;

    #[test]
    fn the_reference_page_names_every_setting_that_does_anything() {
        let page = include_str!("../../../../docs/settings.md");
        let effective = DEFINITIONS.iter().filter(|definition| definition.description != INERT);
        let names = effective.map(|definition| definition.name);
        let missing: Vec<_> = names.filter(|name| !page.contains(&format!("`{name}`"))).collect();
        assert!(missing.is_empty(), "docs/settings.md lacks {missing:?}");
    }
}
