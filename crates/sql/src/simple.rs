//! The simple query protocol.

use std::sync::Arc;

use spatedb_binder::Parameters;
use spatedb_error::Result;
use spatedb_parser::{LiteralClass, Template, ast};
use spatedb_types::{Kind, Type, Value};

use crate::client::{Client, CommandTag, Failure, Formats, Severity, without_position};
use crate::connection::Connection;
use crate::prepared::{Lifted, Prepared, Sharing};
use crate::rows::Outcome;
use crate::statement::Invocation;

impl Connection {
    /// Runs statements separated by semicolons, in one transaction unless they say otherwise.
    pub fn query(&mut self, text: &[u8], client: &mut dyn Client) -> Result<(), Failure> {
        let text = self.effective.encoding.decode(text)?;
        if !self.is_paused() {
            self.statement_start = None;
            self.begin_statement(&text);
            self.statements.unnamed = None;
            self.portals.close("");
        }
        self.run_script(&text, client).map_err(|error| self.failure(&text, error))?;
        if !self.is_paused() {
            self.finish_statement(&text);
        }
        Ok(())
    }

    fn run_script(&mut self, text: &str, client: &mut dyn Client) -> Result<()> {
        let outcome = match self.paused.take() {
            Some(running) => self.go_on(running),
            None => self.engine.check_interrupts().and_then(|()| self.run_from_template(text)),
        };
        if let Some(outcome) = outcome.map_err(without_position)? {
            let tag = self.deliver(outcome, client)?;
            self.commit_implicit()?;
            return self.send_tag(tag, client);
        }
        if self.is_paused() {
            return Ok(());
        }
        let script = self.parse(text)?;
        if script.is_empty() {
            self.commit_implicit()?;
            client.empty();
        }
        for (position, parsed) in script.iter().enumerate() {
            if script.len() > 1 {
                self.begin_transaction();
                self.transaction.extend();
                self.arm_timeout();
                self.engine.check_interrupts()?;
            }
            self.transaction.admit(Some(&parsed.statement))?;
            let invocation = Invocation { text, parameters: Parameters::None, arguments: &[] };
            let outcome = self.run_statement(&parsed.statement, invocation, client)?;
            let tag = self.deliver(outcome, client)?;
            // A commit that fails must be reported in place of the last tag.
            if position + 1 == script.len() {
                self.commit_implicit()?;
            }
            self.send_tag(tag, client)?;
        }
        Ok(())
    }

    pub(crate) fn parse(&mut self, text: &str) -> Result<Vec<ast::Parsed>> {
        let mut notices = Vec::new();
        let script = spatedb_parser::parse_with_notices(text, &mut notices);
        self.notices.extend(notices.into_iter().map(|notice| (Severity::Notice, notice)));
        script
    }

    fn deliver(&mut self, outcome: Outcome, client: &mut dyn Client) -> Result<CommandTag> {
        match outcome {
            Outcome::Done(tag) => Ok(tag),
            Outcome::Rows(mut rows) => {
                let formats = if rows.binary { Formats::BINARY } else { Formats::TEXT };
                self.send_notices(client)?;
                client.describe(&rows.columns, formats);
                Ok(self.send_rows(&mut rows, formats, None, client)?.unwrap_or_else(|| rows.tag(u64::MAX)))
            }
        }
    }

    /// Runs a statement on the plan of one that differed only in its constants. `None` if it has paused, or has to be run
    /// from its own text, which is also how any fault in it gets its exact message and position.
    fn run_from_template(&mut self, text: &str) -> Result<Option<Outcome>> {
        if self.transaction.admit(None).is_err() || !self.statements.template.lift(text) {
            return Ok(None);
        }
        let (template, mut arguments) = (std::mem::take(&mut self.statements.template), self.portals.spare_arguments());
        let outcome = self.run_template(&template, &mut arguments);
        self.statements.template = template;
        self.portals.recycle_arguments(arguments);
        outcome
    }

    fn run_template(&mut self, template: &Template, arguments: &mut Vec<Value>) -> Result<Option<Outcome>> {
        let Some(prepared) = self.find_template(template)? else { return Ok(None) };
        for ((_, literal), &ty) in template.literals().zip(&prepared.parameter_types) {
            let Some(value) = unless_at_fault(spatedb_types::read_text(literal, ty, self))? else { return Ok(None) };
            arguments.push(value);
        }
        let Some(planned) = unless_at_fault(self.plan_locked(&prepared, arguments))? else { return Ok(None) };
        if planned.plan.prefers_literals {
            self.statements.lifted.insert(template.key(), Lifted::Unusable(self.catalog.catalog().version()));
            return Ok(None);
        }
        self.run_or_pause(planned, arguments)
    }

    /// The statement comes with its locks taken.
    fn find_template(&mut self, template: &Template) -> Result<Option<Arc<Prepared>>> {
        match self.statements.lifted.get(template.key()).cloned() {
            Some(Lifted::Usable(prepared)) if self.is_fresh(&prepared)? => return Ok(Some(prepared)),
            Some(Lifted::Unusable(version)) if version == self.catalog.refresh(&self.engine).version() => {
                return Ok(None);
            }
            _ => {}
        }
        let prepared = unless_at_fault(self.prepare_template(template))?.flatten();
        let entry = prepared.clone().map_or(Lifted::Unusable(self.catalog.catalog().version()), Lifted::Usable);
        self.statements.lifted.insert(template.key(), entry);
        Ok(prepared)
    }

    fn prepare_template(&mut self, template: &Template) -> Result<Option<Arc<Prepared>>> {
        let mut notices = Vec::new();
        let statement =
            spatedb_parser::parse_with_notices(template.text(), &mut notices)?.pop().map(|parsed| parsed.statement);
        if !notices.is_empty() || !statement.as_ref().is_some_and(crate::plan::is_plannable) {
            return Ok(None);
        }
        let types: Vec<_> = template.literals().map(|(class, _)| type_of(class)).collect();
        let prepared =
            self.prepare_statement(template.text(), statement, Parameters::Lifted(&types), Sharing::Never)?;
        // An interval's text is read in the light of its column's fields, which a parameter does not have.
        let usable = prepared.parameter_types.iter().all(|ty| ty.kind() != Kind::Interval);
        Ok(Some(prepared).filter(|prepared| usable && prepared.parameter_types.len() == types.len()))
    }
}

fn type_of(class: LiteralClass) -> Type {
    match class {
        LiteralClass::Int4 => Type::INT4,
        LiteralClass::Int8 => Type::INT8,
        LiteralClass::Numeric => Type::NUMERIC,
        LiteralClass::Unknown => Type::UNKNOWN,
    }
}

/// Swallows an error that the statement's text is to blame for. One that came of waiting, or of the machine, stands.
fn unless_at_fault<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if !matches!(&error.state().code()[..2], "40" | "53" | "55" | "57" | "58") => Ok(None),
        other => other.map(Some),
    }
}
