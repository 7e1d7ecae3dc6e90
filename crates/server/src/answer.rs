//! What each request does, and what it is answered with.

use spatedb_sql::{Connection, Failure, Formats};

use crate::request::{Request, Target};
use crate::wire::Wire;

#[inline]
pub fn answer(request: Request<'_>, sql: &mut Connection, wire: &mut Wire) -> Result<(), Failure> {
    match request {
        Request::Query(text) => sql.query(text, wire)?,
        Request::Parse { statement, text, parameter_types } => {
            let types: Vec<u32> = parameter_types.iter().copied().map(u32::from_be_bytes).collect();
            sql.prepare(statement, text, &types, wire)?;
            wire.output.parse_complete();
        }
        Request::Bind { portal, statement, arguments, results } => {
            sql.bind(portal, statement, arguments, results)?;
            wire.output.bind_complete();
        }
        Request::Describe(target) => {
            let (description, formats) = match target {
                Target::Portal(name) => sql.describe_portal(name)?,
                Target::Statement(name) => {
                    let description = sql.describe_statement(name)?;
                    wire.output.parameter_description(description.parameter_oids());
                    (description, Formats::TEXT)
                }
            };
            match description.columns() {
                Some(columns) => wire.output.row_description(columns, formats),
                None => wire.output.no_data(),
            }
        }
        Request::Execute { portal, max_rows } => sql.execute(portal, max_rows, wire)?,
        Request::Close(target) => {
            match target {
                Target::Statement(name) => sql.close_statement(name)?,
                Target::Portal(name) => sql.close_portal(name)?,
            }
            wire.output.close_complete();
        }
        Request::Flush => {}
        Request::Sync => sql.sync(wire)?,
    }
    Ok(())
}
