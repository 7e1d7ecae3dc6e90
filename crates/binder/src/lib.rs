//! Name and type resolution: a syntax tree and a catalog go in, and a bound tree comes out.

use std::sync::Arc;

use spatedb_catalog::{Catalog, Function, Relation, SearchPath};
use spatedb_engine::LockMode;
use spatedb_error::Result;
use spatedb_parser::ast;
use spatedb_query::{Expr, Oid, OnConflict, Query};
use spatedb_types::{CastContext, Context, Type, Volatility};

/// The session, as the binder sees it.
pub trait Resolver: Context {
    /// The version of the catalog that the session now sees.
    fn catalog(&self) -> Arc<Catalog>;

    fn search_path(&self) -> &SearchPath;

    /// Locks a relation until the transaction ends, and then brings [`Resolver::catalog`] up to date.
    fn lock_relation(&mut self, relation: Oid, mode: LockMode) -> Result<()>;
}

/// What `$1`, `$2`... stand for.
#[derive(Clone, Copy, Debug)]
pub enum Parameters<'a> {
    None,
    /// Those declared as `unknown`, and any beyond the list, take their types from where they stand.
    Declared(&'a [Type]),
    /// Constants lifted out of the text, a string as `unknown`. Binding fails wherever a constant's value would
    /// matter, so after any error the caller binds the original text.
    Lifted(&'a [Type]),
}

/// A statement ready to be planned: its views are expanded, and its relations locked.
#[derive(Clone, Debug)]
pub struct Bound {
    pub query: Query,
    pub parameter_types: Vec<Type>,
    /// The locks to take again before each later use, in order.
    pub locks: Vec<(Oid, LockMode)>,
}

/// The kinds of expression that stand alone over one table's row.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TableExpr {
    Check,
    IndexKey,
    IndexPredicate,
    /// The generation expression of this column, converted to its type.
    Generated(u16),
    /// `ALTER COLUMN ... TYPE ... USING`, still to be converted with [`cast`].
    Using,
    /// `COPY ... WHERE`
    CopyFilter,
}

/// Binds a query, `INSERT`, `UPDATE`, `DELETE` or `MERGE`.
pub fn bind_statement(_: &mut dyn Resolver, _: &ast::Statement, _: Parameters) -> Result<Bound> {
    todo!()
}

pub fn bind_query(_: &mut dyn Resolver, _: &ast::Query, _: Parameters) -> Result<Bound> {
    todo!()
}

/// Binds a view's query for storing: the views that it reads stay unexpanded.
pub fn bind_view(_: &mut dyn Resolver, _: &ast::Query) -> Result<Query> {
    todo!()
}

/// Finds a relation and locks it. The definition is the one that is current under the lock.
pub fn open_relation(_: &mut dyn Resolver, _: &ast::QualifiedName, _: LockMode) -> Result<Arc<Relation>> {
    todo!()
}

pub fn bind_type(_: &dyn Resolver, _: &ast::TypeName) -> Result<Type> {
    todo!()
}

/// Like [`bind_type`], but a name that finds nothing is no error.
pub fn find_type(_: &dyn Resolver, _: &ast::TypeName) -> Result<Option<Type>> {
    todo!()
}

/// The collation of a column or domain of this type, with or without a `COLLATE` clause.
pub fn bind_collation(_: &dyn Resolver, _: Type, _: Option<&ast::QualifiedName>) -> Result<Oid> {
    todo!()
}

/// Binds the default of the column, domain or parameter called `name`.
pub fn bind_default(_: &mut dyn Resolver, _: &ast::Expr, _name: &str, _: Type) -> Result<Expr> {
    todo!()
}

/// Binds an expression over `SourceId::TABLE`. The table need not be in the catalog yet. Immutability is checked
/// where the kind requires it.
pub fn bind_table_expr(_: &mut dyn Resolver, _: &Relation, _: &ast::Expr, _: TableExpr) -> Result<Expr> {
    todo!()
}

pub fn bind_domain_check(_: &mut dyn Resolver, _: &ast::Expr, _base: Type) -> Result<Expr> {
    todo!()
}

/// Binds the arguments of `EXECUTE`, of which there are as many as `types`.
pub fn bind_arguments(_: &mut dyn Resolver, _: &[ast::Expr], _types: &[Type]) -> Result<Vec<Expr>> {
    todo!()
}

/// Binds the `ON CONFLICT` of a `COPY`. The existing row is `SourceId::TABLE`.
pub fn bind_copy_conflict(_: &mut dyn Resolver, _: &Arc<Relation>, _: &ast::OnConflict) -> Result<OnConflict> {
    todo!()
}

/// Binds a function's statements for storing, and checks that the last gives its result.
pub fn bind_function_body(_: &mut dyn Resolver, _: &Function, _: &[ast::Statement]) -> Result<Vec<Query>> {
    todo!()
}

/// Readies the statements of a function for a call with these actual types. Unless `result` is `void`, the last has
/// exactly one column, of that type.
pub fn bind_function_call(
    _: &mut dyn Resolver,
    _: &Function,
    _arguments: &[Type],
    _result: Type,
) -> Result<Vec<Bound>> {
    todo!()
}

/// Converts an expression to a type, with its modifier and domain. None if there is no such cast.
pub fn cast(_: &mut dyn Resolver, _: Expr, _: Type, _: CastContext) -> Result<Option<Expr>> {
    todo!()
}

/// Binds `left symbol right`.
pub fn bind_operator(_: &mut dyn Resolver, _symbol: &str, _left: Expr, _right: Expr) -> Result<Expr> {
    todo!()
}

/// That of the most volatile thing within.
pub fn volatility(_: &Catalog, _: &Expr) -> Volatility {
    todo!()
}

/// The name that a select list would give the expression, unless that is `?column?`.
pub fn column_name(_: &ast::Expr) -> Option<&str> {
    todo!()
}
