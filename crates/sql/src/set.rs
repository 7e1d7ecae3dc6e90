//! SET, RESET and SHOW, and keeping the connection in step with its settings.

use std::sync::Arc;
use std::time::Instant;

use spatedb_catalog::{denied, oid};
use spatedb_error::{Error, Result, SqlState};
use spatedb_parser::ast::{self, SetAction, TransactionMode};
use spatedb_types::{Type, Value};

use crate::client::{Client, Column, CommandTag, Severity};
use crate::connection::Connection;
use crate::rows::Rows;
use crate::settings::{self, Effective, Lifetime, Listing, Scope};

/// The settings that are views of the transaction's [`crate::transaction::Modes`].
const MODE_NAMES: [&str; 3] = ["transaction_isolation", "transaction_read_only", "transaction_deferrable"];

fn spell_mode(mode: TransactionMode) -> (&'static str, &'static str) {
    let switch = |on| if on { "on" } else { "off" };
    match mode {
        TransactionMode::Isolation(level) => (MODE_NAMES[0], settings::isolation_name(level)),
        TransactionMode::ReadOnly(on) => (MODE_NAMES[1], switch(on)),
        TransactionMode::Deferrable(on) => (MODE_NAMES[2], switch(on)),
    }
}

impl Connection {
    pub(crate) fn run_set(&mut self, ast::Set { local, action }: &ast::Set) -> Result<CommandTag> {
        let lifetime = if *local { Lifetime::Transaction } else { Lifetime::Session };
        if *local {
            self.warn_outside_block("SET LOCAL");
        }
        match action {
            SetAction::Value { name, values } => {
                self.set(name, Some(&settings::join_values(name, values)?), lifetime)?
            }
            SetAction::Default(name) | SetAction::Reset(name) => self.set(name, None, lifetime)?,
            SetAction::FromCurrent(name) => self.set(name, Some(&self.show(name)?.1), lifetime)?,
            SetAction::ResetAll => {
                self.settings.reset_all();
                self.apply_settings();
            }
            SetAction::Transaction(modes) => {
                self.warn_outside_block("SET TRANSACTION");
                modes.iter().try_for_each(|&mode| self.transaction.set_mode(mode))?;
            }
            SetAction::SessionCharacteristics(modes) => {
                for (name, value) in modes.iter().copied().map(spell_mode) {
                    self.set(&format!("default_{name}"), Some(value), lifetime)?;
                }
            }
            SetAction::Snapshot(name) => {
                self.warn_outside_block("SET TRANSACTION");
                self.import_snapshot(name)?;
            }
        }
        Ok(if matches!(action, SetAction::Reset(_) | SetAction::ResetAll) { "RESET" } else { "SET" }.into())
    }

    pub(crate) fn warn_outside_block(&mut self, statement: &str) {
        if let Err(warning) = self.transaction.require_block(statement) {
            self.notices.push((Severity::Warning, warning));
        }
    }

    /// `None` resets.
    pub(crate) fn set(&mut self, name: &str, text: Option<&str>, lifetime: Lifetime) -> Result<()> {
        if let Some(name) = MODE_NAMES.iter().find(|mode| mode.eq_ignore_ascii_case(name)) {
            return self.set_transaction_mode(name, text);
        }
        self.catalog.refresh(&self.engine);
        let names_new_role = self.check_role_setting(name, text)?;
        self.settings.set(name, text, lifetime, Scope::open_to(self.is_superuser()))?;
        if name.eq_ignore_ascii_case("session_authorization") {
            self.settings.set("role", Some("none"), lifetime, Scope::Session)?;
        }
        if names_new_role {
            self.resolve_identity();
        }
        if name.eq_ignore_ascii_case("transaction_timeout") {
            self.apply_settings();
            self.transaction.deadline = self.effective.transaction_timeout.map(|timeout| Instant::now() + timeout);
        }
        self.apply_settings();
        Ok(())
    }

    fn set_transaction_mode(&mut self, name: &str, text: Option<&str>) -> Result<()> {
        let no_reset = || Error::new(SqlState::FEATURE_NOT_SUPPORTED, format!("parameter \"{name}\" cannot be reset"));
        let value = self.settings.parse(name, text.ok_or_else(no_reset)?)?;
        self.transaction.set_mode(match name {
            "transaction_isolation" => TransactionMode::Isolation(settings::isolation_named(value.text())),
            "transaction_read_only" => TransactionMode::ReadOnly(value.is_on()),
            _ => TransactionMode::Deferrable(value.is_on()),
        })
    }

    /// The value of a setting that belongs to the transaction.
    pub(crate) fn transaction_setting(&self, name: &str) -> Option<(&'static str, &'static str)> {
        let modes = self.transaction.modes;
        let all = [
            TransactionMode::Isolation(modes.isolation),
            TransactionMode::ReadOnly(modes.read_only),
            TransactionMode::Deferrable(modes.deferrable),
        ];
        all.into_iter().map(spell_mode).find(|(known, _)| known.eq_ignore_ascii_case(name))
    }

    /// A setting's own spelling of its name, and its value.
    pub(crate) fn show(&self, name: &str) -> Result<(&str, String)> {
        if settings::is_secret(name) && !self.has_privileges_of(oid::READ_ALL_SETTINGS) {
            return Err(denied(format!("permission denied to examine \"{name}\"")).detail(
                "Only roles with privileges of the \"pg_read_all_settings\" role may examine this parameter.",
            ));
        }
        let mode = self.transaction_setting(name).map(|(name, value)| (name, value.to_owned()));
        mode.or_else(|| self.settings.show(name)).ok_or_else(|| settings::unrecognized(name))
    }

    pub(crate) fn show_columns(&self, name: &str) -> Result<Arc<[Column]>> {
        let names = if name == "all" { vec!["name", "setting", "description"] } else { vec![self.show(name)?.0] };
        Ok(names.into_iter().map(|name| Column::computed(name, Type::TEXT)).collect())
    }

    pub(crate) fn run_show(&self, name: &str) -> Result<Rows> {
        let rows = if name == "all" {
            let row = |Listing { name, current, unit, description, .. }| {
                vec![name.into(), current.show(unit).into(), description.into()]
            };
            self.listed_settings().into_iter().map(row).collect()
        } else {
            vec![vec![Value::from(self.show(name)?.1)]]
        };
        Ok(Rows::listed("SHOW", self.show_columns(name)?, rows))
    }

    /// Call it after anything that may have changed a setting.
    #[inline]
    pub(crate) fn apply_settings(&mut self) {
        if self.settings.take_changed() {
            self.digest_settings();
        }
    }

    #[cold]
    fn digest_settings(&mut self) {
        let old = std::mem::replace(&mut self.effective, Effective::new(&self.settings));
        if old.meaning != self.effective.meaning {
            self.resolve_identity();
        }
        self.engine.set_timeouts(self.effective.lock_timeouts);
        if self.effective.log_lock_waits != self.engine.observes_long_waits() {
            self.engine.observe_long_waits(self.effective.log_lock_waits.then(|| self.lock_wait_logger()));
        }
        self.settings.get("application_name").text().clone_into(&mut self.backend().activity.lock().application);
        self.report_due = true;
    }

    pub(crate) fn report_settings(&mut self, client: &mut dyn Client) {
        client.set_encoding(self.effective.encoding);
        for (position, (name, value)) in self.settings.reported().enumerate() {
            if self.reported.get(position) != Some(value) {
                client.setting_changed(name, &value.show(settings::Unit::None));
            }
        }
        self.reported = self.settings.reported().map(|(_, value)| value.clone()).collect();
    }
}
