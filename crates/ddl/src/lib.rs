//! Statements that change the schema.
//!
//! Each takes PostgreSQL's locks, makes its checks, and edits the connection's private version of the catalog, which
//! commit publishes. Nothing here undoes anything: after an error the transaction rolls back, storage and all.

mod initial_acl;
mod rights;
#[macro_use]
mod context;

mod access;
mod alter;
mod column;
mod constraint;
mod database;
mod describe;
mod drop;
mod function;
mod host;
mod index;
mod lookup;
mod maintenance;
mod naming;
mod options;
mod rows;
mod schema;
mod sequence;
mod table;
mod temporary;
mod user_type;
mod view;

pub use host::{Census, Host};
pub use maintenance::analyze::freshen_statistics;
pub use temporary::{before_commit, drop_temporary_objects};

use spatedb_error::Result;
use spatedb_parser::ast::{Access, Ddl, Object, RelationKind};

use context::Context;
use drop::Behavior;

/// Runs a statement, and returns its command tag.
pub fn execute(host: &mut dyn Host, statement: &Ddl) -> Result<String> {
    let (catalog, session) = host.sessions();
    catalog.refresh(session);
    run(&mut Context { host }, statement)
}

fn run(cx: &mut Context, statement: &Ddl) -> Result<String> {
    match statement {
        Ddl::CreateTable(table) => table::create(cx, table),
        Ddl::CreateTableAs(table) => match table::create_as(cx, table)? {
            Some(rows) => return Ok(format!("SELECT {rows}")),
            None => Ok(()),
        },
        Ddl::CreateIndex(index) if index.concurrently => index::concurrent::create(cx, index),
        Ddl::CreateIndex(index) => index::run(cx, index),
        Ddl::CreateView(view) => view::create(cx, view),
        Ddl::CreateSequence(sequence) => sequence::create(cx, sequence),
        Ddl::CreateSchema(schema) => schema::create(cx, schema, run),
        Ddl::CreateDatabase { name, options } => database::create(cx, name, options),
        Ddl::CreateEnum { name, labels } => user_type::enumeration::create(cx, name, labels),
        Ddl::CreateComposite { name, attributes } => user_type::create_composite(cx, name, attributes),
        Ddl::CreateDomain(domain) => user_type::domain::create(cx, domain),
        Ddl::CreateFunction(function) => function::create(cx, function),
        Ddl::AlterTable(table) => alter::run(cx, table),
        Ddl::AlterSequence { name, if_exists, options } => sequence::alter(cx, name, *if_exists, options),
        Ddl::AlterEnum { name, action } => user_type::enumeration::alter(cx, name, action),
        Ddl::AlterDomain { name, action } => user_type::domain::alter(cx, name, action),
        Ddl::AlterFunction { function, options } => function::alter(cx, function, options),
        Ddl::AlterDatabase { name, options } => database::alter(cx, name, options),
        Ddl::AlterSettings { database, role, action } => {
            database::alter_settings(cx, database.as_deref(), role.as_ref(), action)
        }
        Ddl::Rename { object, if_exists, new_name } => alter::rename::run(cx, object, *if_exists, new_name),
        Ddl::SetSchema { object, if_exists, schema } => alter::relocate::run(cx, object, *if_exists, schema),
        Ddl::SetOwner { object, owner } => alter::label::set_owner(cx, object, owner),
        Ddl::Comment { object, text } => alter::label::comment(cx, object, text.as_deref()),
        Ddl::Drop { objects, if_exists, cascade, concurrently: true } => {
            index::concurrent::drop(cx, objects, *if_exists, Behavior::new(*cascade))
        }
        Ddl::Drop { objects, if_exists, cascade, .. } => {
            drop::objects(cx, objects, *if_exists, Behavior::new(*cascade))
        }
        Ddl::DropDatabase { name, if_exists, force } => database::drop(cx, name, *if_exists, *force),
        Ddl::Truncate { tables, restart_identity, cascade } => {
            table::truncate::run(cx, tables, *restart_identity, *cascade)
        }
        Ddl::Vacuum { options, tables } => maintenance::vacuum(cx, options, tables),
        Ddl::Analyze { options, tables } => maintenance::analyze(cx, options, tables),
        Ddl::Reindex { target, options } => maintenance::reindex(cx, target, options),
        Ddl::Access(statement) => access::run(cx, statement),
    }?;
    Ok(command_name(statement))
}

/// What completion reports and messages call the statement.
pub fn command_name(statement: &Ddl) -> String {
    let (verb, noun) = match statement {
        Ddl::CreateTable(_) => ("CREATE", "TABLE"),
        Ddl::CreateTableAs(_) => ("CREATE", "TABLE AS"),
        Ddl::CreateIndex(_) => ("CREATE", "INDEX"),
        Ddl::CreateView(_) => ("CREATE", "VIEW"),
        Ddl::CreateSequence(_) => ("CREATE", "SEQUENCE"),
        Ddl::CreateSchema(_) => ("CREATE", "SCHEMA"),
        Ddl::CreateDatabase { .. } => ("CREATE", "DATABASE"),
        Ddl::CreateEnum { .. } | Ddl::CreateComposite { .. } => ("CREATE", "TYPE"),
        Ddl::CreateDomain(_) => ("CREATE", "DOMAIN"),
        Ddl::CreateFunction(_) => ("CREATE", "FUNCTION"),
        Ddl::AlterTable(table) => ("ALTER", relation_keyword(table.kind)),
        Ddl::AlterSequence { .. } => ("ALTER", "SEQUENCE"),
        Ddl::AlterEnum { .. } => ("ALTER", "TYPE"),
        Ddl::AlterDomain { .. } => ("ALTER", "DOMAIN"),
        Ddl::AlterFunction { .. } => ("ALTER", "FUNCTION"),
        Ddl::AlterDatabase { .. } | Ddl::AlterSettings { database: Some(_), role: None, .. } => ("ALTER", "DATABASE"),
        Ddl::AlterSettings { .. } | Ddl::Access(Access::AlterRole { .. }) => ("ALTER", "ROLE"),
        Ddl::Rename { object, .. } | Ddl::SetSchema { object, .. } | Ddl::SetOwner { object, .. } => {
            ("ALTER", keyword(object))
        }
        Ddl::Drop { objects, .. } => ("DROP", objects.first().map_or("", keyword)),
        Ddl::DropDatabase { .. } => ("DROP", "DATABASE"),
        Ddl::Truncate { .. } => ("TRUNCATE", "TABLE"),
        Ddl::Comment { .. } => ("COMMENT", ""),
        Ddl::Vacuum { .. } => ("VACUUM", ""),
        Ddl::Analyze { .. } => ("ANALYZE", ""),
        Ddl::Reindex { .. } => ("REINDEX", ""),
        Ddl::Access(Access::CreateRole { .. }) => ("CREATE", "ROLE"),
        Ddl::Access(Access::DropRole { .. }) => ("DROP", "ROLE"),
        Ddl::Access(Access::Grant(grant)) => (if grant.revoke { "REVOKE" } else { "GRANT" }, ""),
        Ddl::Access(Access::GrantRole(grant)) => (if grant.revoke { "REVOKE" } else { "GRANT" }, "ROLE"),
        Ddl::Access(Access::AlterDefaultPrivileges { .. }) => ("ALTER", "DEFAULT PRIVILEGES"),
        Ddl::Access(Access::DropOwned { .. }) => ("DROP", "OWNED"),
        Ddl::Access(Access::ReassignOwned { .. }) => ("REASSIGN", "OWNED"),
    };
    format!("{verb} {noun}").trim_end().to_owned()
}

fn keyword(object: &Object) -> &'static str {
    match object {
        Object::Relation(kind, _) | Object::Column { kind, .. } => relation_keyword(*kind),
        Object::TableConstraint { .. } => "TABLE",
        Object::Domain(_) | Object::DomainConstraint { .. } => "DOMAIN",
        Object::Type(_) => "TYPE",
        Object::Function(_) => "FUNCTION",
        Object::Schema(_) => "SCHEMA",
        Object::Database(_) => "DATABASE",
        Object::Role(_) => "ROLE",
    }
}

fn relation_keyword(kind: RelationKind) -> &'static str {
    match kind {
        RelationKind::Table => "TABLE",
        RelationKind::Index => "INDEX",
        RelationKind::View => "VIEW",
        RelationKind::Sequence => "SEQUENCE",
        RelationKind::Composite => "TYPE",
    }
}
