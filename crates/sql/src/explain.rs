//! EXPLAIN: its options, and running the statement if they ask for that.

use std::sync::Arc;
use std::time::Instant;

use spatedb_error::{Error, Result, SqlState};
use spatedb_executor::{Execution, ExplainFormat, ExplainOptions};
use spatedb_parser::ast::{self, NamedOption, OptionValue};
use spatedb_types::Type;

use crate::client::Column;
use crate::connection::Connection;
use crate::rows::Rows;
use crate::statement::Invocation;

struct Request {
    analyze: bool,
    summary: bool,
    output: ExplainOptions,
}

impl Request {
    fn read(options: &[NamedOption]) -> Result<Self> {
        let (mut analyze, mut costs, mut timing, mut summary, mut format) =
            (false, true, None, None, ExplainFormat::Text);
        for option in options {
            match option.name.as_str() {
                "analyze" => analyze = switch(option)?,
                "costs" => costs = switch(option)?,
                "timing" => timing = Some(switch(option)?),
                "summary" => summary = Some(switch(option)?),
                "format" => format = read_format(option)?,
                // These ask for more detail, of which we have none.
                "verbose" | "buffers" | "wal" | "settings" | "memory" => drop(switch(option)?),
                name @ ("generic_plan" | "serialize") => {
                    return Err(Error::unsupported(format_args!("EXPLAIN option \"{name}\"")));
                }
                name => {
                    return Err(Error::new(SqlState::SYNTAX_ERROR, format!("unrecognized EXPLAIN option \"{name}\""))
                        .at(option.at));
                }
            }
        }
        if timing == Some(true) && !analyze {
            return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, "EXPLAIN option TIMING requires ANALYZE"));
        }
        let output = ExplainOptions {
            format,
            costs,
            timing: timing.unwrap_or(analyze),
            planning_time: None,
            execution_time: None,
        };
        Ok(Self { analyze, summary: summary.unwrap_or(analyze), output })
    }
}

fn switch(option: &NamedOption) -> Result<bool> {
    let is = |text: &str, words: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match &option.value {
        None | Some(OptionValue::Integer(1)) => Ok(true),
        Some(OptionValue::Integer(0)) => Ok(false),
        Some(OptionValue::Text(text)) if is(text, ["true", "on"]) => Ok(true),
        Some(OptionValue::Text(text)) if is(text, ["false", "off"]) => Ok(false),
        _ => Err(Error::new(SqlState::SYNTAX_ERROR, format!("{} requires a Boolean value", option.name))),
    }
}

fn read_format(option: &NamedOption) -> Result<ExplainFormat> {
    let Some(OptionValue::Text(name)) = &option.value else {
        return Err(Error::new(SqlState::SYNTAX_ERROR, "format requires a parameter"));
    };
    match name.as_str() {
        "text" => Ok(ExplainFormat::Text),
        "json" => Ok(ExplainFormat::Json),
        "xml" | "yaml" => Err(Error::unsupported(format_args!("EXPLAIN format \"{name}\""))),
        _ => {
            let message = format!("unrecognized value for EXPLAIN option \"format\": \"{name}\"");
            Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, message).at(option.at))
        }
    }
}

pub fn columns(options: &[NamedOption]) -> Result<Arc<[Column]>> {
    let ty = if Request::read(options)?.output.format == ExplainFormat::Json { Type::JSON } else { Type::TEXT };
    Ok(Arc::new([Column::computed("QUERY PLAN", ty)]))
}

impl Connection {
    pub(crate) fn run_explain(
        &mut self,
        options: &[NamedOption],
        statement: &ast::Statement,
        invocation: Invocation<'_>,
    ) -> Result<Rows> {
        let Request { analyze, summary, mut output } = Request::read(options)?;
        let began = Instant::now();
        let (resolved, arguments) = match statement {
            ast::Statement::Execute(execute) => self.resolve_execute(execute)?,
            ast::Statement::Ddl(_) => return Err(Error::unsupported("EXPLAIN of a statement that creates a table")),
            _ => (self.resolve(statement, invocation.parameters)?, invocation.arguments.to_vec()),
        };
        let planned = self.plan_for(resolved, &arguments)?;
        output.planning_time = summary.then(|| began.elapsed());
        let lines = if analyze {
            let began = Instant::now();
            let execution = Box::new(Execution::instrumented(&planned.plan, self.catalog.catalog())?);
            let mut running = self.start_with(execution, Arc::clone(&planned), &arguments)?;
            while running.execution().next(self)?.is_some() {}
            output.execution_time = summary.then(|| began.elapsed());
            spatedb_executor::explain(&planned.plan, Some(running.execution()), output, self)
        } else {
            spatedb_executor::explain(&planned.plan, None, output, self)
        };
        Ok(Rows::listed("EXPLAIN", columns(options)?, lines.into_iter().map(|line| vec![line.into()]).collect()))
    }
}
