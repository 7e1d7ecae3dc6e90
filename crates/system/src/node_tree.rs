//! Values of the type `pg_node_tree`, which clients only ever pass on to `pg_get_expr`.
//!
//! A value says where in the catalog its expressions are, as `{place oid column}`.

use spatedb_catalog::Oid;
use spatedb_types::Value;

#[derive(Clone, Copy)]
pub(crate) enum NodeTree {
    ColumnDefault(Oid, u16),
    Check(Oid),
    IndexKeys(Oid),
    IndexPredicate(Oid),
    DomainDefault(Oid),
    ParameterDefaults(Oid),
    /// The query of a view or the body of a function, which is no expression.
    Statements(Oid),
}

impl From<NodeTree> for Value {
    fn from(tree: NodeTree) -> Self {
        Value::from(match tree {
            NodeTree::ColumnDefault(table, column) => format!("{{DEFAULT {table} {column}}}"),
            NodeTree::Check(constraint) => format!("{{CHECK {constraint}}}"),
            NodeTree::IndexKeys(index) => format!("{{KEYS {index}}}"),
            NodeTree::IndexPredicate(index) => format!("{{PREDICATE {index}}}"),
            NodeTree::DomainDefault(domain) => format!("{{DOMAIN {domain}}}"),
            NodeTree::ParameterDefaults(function) => format!("{{PARAMETERS {function}}}"),
            NodeTree::Statements(object) => format!("{{STATEMENTS {object}}}"),
        })
    }
}
