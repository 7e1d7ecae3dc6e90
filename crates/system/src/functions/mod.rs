//! The built-in functions that read the catalog.

mod definitions;
mod index;
mod names;
mod privileges;
mod session;
mod size;

use std::sync::Arc;

use spatedb_error::Result;
use spatedb_types::{Args, Field, Rows, Type, Value, extend_registry};

use crate::scope::Scope;

/// Adds them to the registry. It must precede opening a catalog, whose expressions may call them.
pub fn declare_functions() {
    extend_registry("system", |b| {
        definitions::declare(b);
        index::declare(b);
        names::declare(b);
        privileges::declare(b);
        session::declare(b);
        size::declare(b);
    });
}

fn scope<'a>(args: &Args<'a>) -> Result<Scope<'a>> {
    Scope::new(args.cx)
}

/// The result of a function that returns rows with these column names.
fn records(names: &[&str], types: &[Type], rows: Vec<Vec<Value>>) -> Rows {
    let fields: Arc<[_]> = names.iter().zip(types).map(|(&name, &ty)| Field { name: name.to_owned(), ty }).collect();
    Box::new(rows.into_iter().map(move |values| Ok(Value::record(fields.clone(), values))))
}
