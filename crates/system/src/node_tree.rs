//! Values of the type `pg_node_tree`, which clients only ever pass on to `pg_get_expr`.
//!
//! A value says where in the catalog its expressions are, as `{place oid column}`.

use spatedb_catalog::{Constraint, ConstraintKind, Oid};
use spatedb_error::{Error, Result, SqlState};
use spatedb_query::Expr;
use spatedb_types::Value;

use crate::print::{Style, expressions};
use crate::scope::Scope;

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

impl NodeTree {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix('{')?.strip_suffix('}')?.split(' ');
        let (place, oid) = (words.next()?, words.next()?.parse().ok()?);
        Some(match place {
            "DEFAULT" => Self::ColumnDefault(oid, words.next()?.parse().ok()?),
            "CHECK" => Self::Check(oid),
            "KEYS" => Self::IndexKeys(oid),
            "PREDICATE" => Self::IndexPredicate(oid),
            "DOMAIN" => Self::DomainDefault(oid),
            "PARAMETERS" => Self::ParameterDefaults(oid),
            "STATEMENTS" => Self::Statements(oid),
            _ => return None,
        })
    }

    /// Its expressions as SQL, unless they have been dropped.
    pub fn print(self, scope: Scope, style: Style) -> Result<Option<String>> {
        if matches!(self, Self::Statements(_)) {
            return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, "input is a query rather than an expression"));
        }
        let print =
            |(table, exprs)| expressions(scope, style, scope.catalog.relation(table).map(|table| &**table), exprs);
        self.find(scope).map(print).transpose()
    }

    /// Its expressions, and the table that they read if they can read one.
    fn find(self, scope: Scope<'_>) -> Option<(Oid, Vec<&Expr>)> {
        let catalog = scope.catalog;
        Some(match self {
            Self::ColumnDefault(table, column) => {
                (table, vec![&catalog.relation(table)?.columns.get(usize::from(column))?.default.as_ref()?.expr])
            }
            Self::Check(oid) => match &**catalog.get::<Constraint>(oid)? {
                Constraint { parent, kind: ConstraintKind::Check(check), .. } => (*parent, vec![check]),
                _ => return None,
            },
            Self::IndexKeys(oid) => {
                let index = catalog.relation(oid)?.index()?;
                (index.table, index.keys.iter().filter(|key| key.column().is_none()).map(|key| &key.expr).collect())
            }
            Self::IndexPredicate(oid) => {
                let index = catalog.relation(oid)?.index()?;
                (index.table, vec![index.predicate.as_ref()?])
            }
            Self::DomainDefault(oid) => (0, vec![catalog.domain(oid)?.default.as_ref()?]),
            Self::ParameterDefaults(oid) => {
                (0, catalog.function(oid)?.inputs().filter_map(|input| input.default.as_ref()).collect())
            }
            Self::Statements(_) => return None,
        })
    }
}
