//! The SQL functions that read or change the session, or reach other sessions.

mod advisory;
mod replication;
mod sequences;
mod server;
mod session;
mod statistics;

use std::sync::OnceLock;

use spatedb_error::{Error, Result};
use spatedb_types::{Args, Builder, FunctionId, Value, extend_registry, registry};

use crate::connection::Connection;
pub use server::{Signal, check_signal};

/// The body of a function that needs the connection to itself.
type Action = fn(&mut Connection, &Arguments<'_>) -> Result<Value>;

/// A declaration, in the registry's notation, and its body.
type Entry = (&'static str, Nulls, Action);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Nulls {
    /// A NULL argument makes the result NULL.
    Strict,
    Accepted,
}

struct Arguments<'a> {
    /// The function's own name, for bodies that serve a family.
    name: &'a str,
    values: &'a [Value],
}

/// A NULL, which only a function that accepts them can meet, reads as zero, false or empty.
impl Arguments<'_> {
    fn int(&self, position: usize) -> i64 {
        self.values.get(position).and_then(Value::as_int).unwrap_or_default()
    }

    fn bool(&self, position: usize) -> bool {
        self.values.get(position).and_then(Value::as_bool).unwrap_or_default()
    }

    fn text(&self, position: usize) -> &str {
        self.values.get(position).and_then(Value::as_str).unwrap_or_default()
    }
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    [
        advisory::ACTIONS,
        sequences::ACTIONS,
        session::ACTIONS,
        server::ACTIONS,
        statistics::ACTIONS,
        replication::ACTIONS,
    ]
    .into_iter()
    .flatten()
}

/// The actions in the order of their functions' OIDs, and the first of those.
static ACTIONS: OnceLock<(u32, Vec<Action>)> = OnceLock::new();

pub fn declare() {
    extend_registry("sql", |builder: &mut Builder| {
        for &(declaration, nulls, _) in entries() {
            let function = builder.session_function(declaration);
            if nulls == Nulls::Accepted {
                function.takes_nulls();
            }
            if declaration == sequences::NEXT_IDENTITY {
                function.internal();
            }
        }
        session::declare(builder);
        server::declare(builder);
    });
    ACTIONS.get_or_init(|| {
        let is_ours = |function: &&FunctionId| matches!(function.body, spatedb_types::Body::Session);
        let first = registry().all().iter().find(is_ours).map_or(0, |function| function.oid);
        (first, entries().map(|&(_, _, action)| action).collect())
    });
}

pub fn call(connection: &mut Connection, function: FunctionId, values: &[Value]) -> Result<Value> {
    let action = ACTIONS.get().and_then(|(first, actions)| actions.get(function.oid.checked_sub(*first)? as usize));
    let action = action.ok_or_else(|| Error::internal(format!("{} is not a session's function", function.key)))?;
    action(connection, &Arguments { name: &function.name, values })
}

fn connection<'a>(args: &Args<'a>) -> Result<&'a Connection> {
    args.state::<Connection>()
}
