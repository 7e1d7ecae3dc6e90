//! Creating and rebuilding indexes.

pub(crate) mod concurrent;

use spatedb_binder::{TableExpr, bind_collation, bind_table_expr, column_name};
use spatedb_catalog::{Address, Column, DefaultKind, Handle, Index, IndexKey, Oid, Relation, RelationKind};
use spatedb_engine::LockMode;
use spatedb_error::{Error, Result};
use spatedb_parser::ast;
use spatedb_query::{Expr, ExprKind};
use spatedb_types::{Kind, Type};

use crate::context::{Context, engine_persistence};
use crate::naming::{self, Among};
use crate::options::{self, Parameters};
use crate::{column, lookup, rows};

/// Keys and included columns together.
pub(crate) const MAX_COLUMNS: usize = 32;

/// An index that is still to be given a name, an OID and storage.
#[derive(Default)]
pub(crate) struct Spec {
    pub name: Option<String>,
    /// One for each key, and then each included column.
    pub column_names: Vec<String>,
    pub keys: Vec<IndexKey>,
    pub include: Vec<u16>,
    pub predicate: Option<Expr>,
    pub unique: bool,
    pub nulls_not_distinct: bool,
    pub options: Vec<(String, String)>,
}

impl Spec {
    /// An index like an existing one, with no name.
    pub fn of(relation: &Relation, index: &Index) -> Self {
        Self {
            name: None,
            column_names: relation.columns.iter().map(|column| column.name.clone()).collect(),
            keys: index.keys.clone(),
            include: index.include.clone(),
            predicate: index.predicate.clone(),
            unique: index.unique,
            nulls_not_distinct: index.nulls_not_distinct,
            options: relation.options.clone(),
        }
    }
}

/// Locks the table and binds the statement. None if the index exists, and the statement allows for that.
fn prepare(
    cx: &mut Context,
    statement: &ast::CreateIndex,
    mode: LockMode,
) -> Result<Option<(std::sync::Arc<Relation>, Spec)>> {
    let table = cx.open(&statement.table, mode)?;
    if table.table().is_none() {
        let verb = if table.index().is_some() { "open" } else { "create index on" };
        return Err(lookup::wrong_kind(&table, format!("cannot {verb} relation \"{}\"", table.name)));
    }
    cx.require_unused(&table, "CREATE INDEX")?;
    cx.require_create(table.schema)?;
    check_access_method(statement.access_method.as_deref())?;
    options::check_tablespace(statement.tablespace.as_deref())?;
    let predicate = statement
        .predicate
        .as_ref()
        .map(|predicate| bind_table_expr(cx.host, &table, predicate, TableExpr::IndexPredicate));
    let names = statement.elements.iter().chain(&statement.include).map(|element| match &element.key {
        ast::IndexKey::Column(column) => &column.name,
        ast::IndexKey::Expr(expr) => column_name(expr).unwrap_or("expr"),
    });
    let spec = Spec {
        name: statement.name.as_ref().map(|name| name.name.clone()),
        predicate: predicate.transpose()?,
        keys: statement.elements.iter().map(|element| bind_key(cx, &table, element)).collect::<Result<_>>()?,
        include: statement.include.iter().map(|element| included_column(&table, element)).collect::<Result<_>>()?,
        column_names: naming::distinct(names.take(MAX_COLUMNS + 1)),
        unique: statement.unique,
        nulls_not_distinct: statement.nulls_not_distinct,
        options: Parameters::INDEX.check(&statement.options)?,
    };
    let free = spec.name.as_ref().map_or(Ok(true), |name| cx.is_free(table.schema, name, statement.if_not_exists))?;
    Ok(free.then_some((table, spec)))
}

pub(crate) fn run(cx: &mut Context, statement: &ast::CreateIndex) -> Result<()> {
    let Some((table, spec)) = prepare(cx, statement, LockMode::Share)? else { return Ok(()) };
    create_and_build(cx, &table, spec).map(drop)
}

fn check_access_method(name: Option<&str>) -> Result<()> {
    match name {
        None | Some("btree") => Ok(()),
        Some(name @ ("hash" | "gin" | "gist" | "spgist" | "brin")) => {
            Err(Error::unsupported(format_args!("index access method \"{name}\"")))
        }
        Some(name) => Err(error!(UNDEFINED_OBJECT, "access method \"{name}\" does not exist")),
    }
}

pub(crate) fn missing_column(name: &str, place: &str) -> Error {
    match column::is_system(name) {
        true => error!(FEATURE_NOT_SUPPORTED, "index creation on system columns is not supported"),
        false => error!(UNDEFINED_COLUMN, "column \"{name}\"{place} does not exist"),
    }
}

fn position(table: &Relation, column: &ast::Ident) -> Result<u16> {
    table.column(&column.name).map(|(position, _)| position).ok_or_else(|| missing_column(&column.name, ""))
}

fn bind_key(cx: &mut Context, table: &Relation, element: &ast::IndexElement) -> Result<IndexKey> {
    let mut expr = match &element.key {
        ast::IndexKey::Column(column) => rows::column(table, position(table, column)?),
        ast::IndexKey::Expr(expr) => bind_table_expr(cx.host, table, expr, TableExpr::IndexKey)?,
    };
    let mut collation = expr.collation;
    while let ExprKind::Collate(inner) = expr.kind {
        expr = *inner;
    }
    if element.collation.is_some() {
        collation = bind_collation(cx.host, expr.ty, element.collation.as_ref())?;
    } else if collation == 0 && expr.ty.is_collatable() {
        return Err(error!(INDETERMINATE_COLLATION, "could not determine which collation to use for index expression")
            .hint("Use the COLLATE clause to set the collation explicitly."));
    }
    column::check_type("expr", expr.ty)?;
    let class = element.operator_class.as_ref().map(|name| operator_class(cx, &name.name, expr.ty));
    let descending = element.direction == Some(ast::Direction::Descending);
    Ok(IndexKey {
        collation,
        descending,
        nulls_first: element.nulls.map_or(descending, |nulls| nulls == ast::NullsOrder::First),
        operator_class: class.transpose()?.flatten(),
        ..default_key(cx, expr)?
    })
}

/// An ascending key, in the default order of the expression's type.
pub(crate) fn default_key(cx: &Context, expr: Expr) -> Result<IndexKey> {
    if !expr.ty.is_ordered() {
        let ty = cx.type_name(expr.ty);
        return Err(error!(
            UNDEFINED_OBJECT,
            "data type {ty} has no default operator class for access method \"btree\""
        )
        .hint(
            "You must specify an operator class for the index or define a default operator class for the data type.",
        ));
    }
    Ok(IndexKey { collation: expr.collation, expr, descending: false, nulls_first: false, operator_class: None })
}

/// None if it is the type's default.
pub(crate) fn operator_class(cx: &Context, name: &str, ty: Type) -> Result<Option<String>> {
    let default = match ty.kind() {
        Kind::Varchar => "text".into(),
        Kind::Array => "array".into(),
        Kind::Enum => "enum".into(),
        Kind::Composite => "record".into(),
        _ => ty.base().builtin_name().unwrap_or_default(),
    };
    let family = name.strip_suffix("_ops").unwrap_or_default();
    let accepted = match family.strip_suffix("_pattern").unwrap_or(family) {
        _ if family == default || (family == "inet" && default == "cidr") => return Ok(None),
        "text" | "varchar" | "bpchar" if matches!(ty.kind(), Kind::Text | Kind::Varchar) => true,
        "bpchar" => ty.kind() == Kind::BpChar,
        "text" | "varchar" | "array" | "enum" | "record" => false,
        _ if Type::from_name(family).is_some_and(Type::is_ordered) => false,
        _ => {
            return Err(error!(
                UNDEFINED_OBJECT,
                "operator class \"{name}\" does not exist for access method \"btree\""
            ));
        }
    };
    if !accepted {
        return Err(error!(
            DATATYPE_MISMATCH,
            "operator class \"{name}\" does not accept data type {}",
            cx.type_name(ty)
        ));
    }
    if family.starts_with("bpchar") && ty.kind() != Kind::BpChar {
        return Err(Error::unsupported(format_args!("operator class \"{name}\" on type {ty}")));
    }
    Ok(Some(name.to_owned()))
}

fn included_column(table: &Relation, element: &ast::IndexElement) -> Result<u16> {
    let ast::IndexKey::Column(column) = &element.key else {
        return Err(error!(FEATURE_NOT_SUPPORTED, "expressions are not supported in included columns"));
    };
    let refusals = [
        (element.collation.is_some(), "a collation"),
        (element.operator_class.is_some(), "an operator class"),
        (element.direction.is_some(), "ASC/DESC options"),
        (element.nulls.is_some(), "NULLS FIRST/LAST options"),
    ];
    match refusals.iter().find(|(written, _)| *written) {
        Some((_, what)) => Err(error!(INVALID_OBJECT_DEFINITION, "including column does not support {what}")),
        None => position(table, column),
    }
}

pub(crate) fn create_and_build(cx: &mut Context, table: &Relation, spec: Spec) -> Result<Oid> {
    let index = create(cx, table, spec, None)?;
    build(cx, index)?;
    Ok(index)
}

/// Adds an empty index to the catalog. A name in the `spec` is known to be free.
pub(crate) fn create(cx: &mut Context, table: &Relation, spec: Spec, constraint: Option<Oid>) -> Result<Oid> {
    let Spec { name, column_names, keys, include, predicate, unique, nulls_not_distinct, options } = spec;
    if keys.len() + include.len() > MAX_COLUMNS {
        return Err(error!(TOO_MANY_COLUMNS, "cannot use more than {MAX_COLUMNS} columns in an index"));
    }
    let read =
        keys.iter().map(|key| &key.expr).chain(&predicate).flat_map(Address::columns_in).chain(include.iter().copied());
    if read
        .filter_map(|position| table.columns[usize::from(position)].default.as_ref())
        .any(|default| default.kind == DefaultKind::Virtual)
    {
        return Err(error!(FEATURE_NOT_SUPPORTED, "indexes on virtual generated columns are not supported"));
    }
    let name = name.unwrap_or_else(|| {
        let columns: Vec<&str> = column_names.iter().map(String::as_str).collect();
        naming::choose(&cx.catalog(), table.schema, Among::Relations, &table.name, &columns, "idx")
    });
    let tree = new_tree(cx, table)?;
    let index = Index {
        table: table.oid,
        tree,
        keys,
        include,
        predicate,
        unique,
        nulls_not_distinct,
        constraint,
        valid: true,
        retired: false,
        clustered: false,
    };
    let oid = cx.new_oid()?;
    let columns = columns(table, &index, column_names);
    let relation = Relation::new(oid, table.schema, name, columns, RelationKind::Index(index));
    cx.create(Relation { owner: table.owner, persistence: table.persistence, options, ..relation })?;
    Ok(oid)
}

/// The index's own columns.
pub(crate) fn columns(table: &Relation, index: &Index, names: Vec<String>) -> Vec<Column> {
    let keys = index.keys.iter().map(|key| (key.expr.ty, key.collation));
    let included = index.include.iter().map(|&position| (table.columns[usize::from(position)].ty, 0));
    keys.chain(included).zip(names).map(|((ty, collation), name)| Column::new(name, ty, collation)).collect()
}

fn new_tree(cx: &mut Context, table: &Relation) -> Result<Handle<spatedb_engine::Index>> {
    let tree = cx.session().create_index(engine_persistence(table.persistence))?;
    Ok(Handle::new(tree.id(), tree))
}

/// Fills an empty index from its table, whose writers are locked out.
pub(crate) fn build(cx: &mut Context, index: Oid) -> Result<()> {
    cx.as_role(cx.relation(index)?.owner, |cx| spatedb_executor::build_index(cx.host, index))
}

/// Gives an index new, empty storage of its table's persistence.
pub(crate) fn replace_tree(cx: &mut Context, index: Oid) -> Result<()> {
    let relation = cx.lock(index, LockMode::AccessExclusive)?;
    let old = live_definition(&relation)?;
    let table = cx.relation(old.table)?;
    let tree = new_tree(cx, &table)?;
    cx.session().drop_storage(old.tree.storage_id())?;
    cx.update(index, |relation: &mut Relation| {
        relation.persistence = table.persistence;
        if let Some(index) = relation.index_mut() {
            (index.tree, index.valid) = (tree, true);
        }
    })
}

pub(crate) fn rebuild(cx: &mut Context, index: Oid) -> Result<()> {
    replace_tree(cx, index)?;
    build(cx, index)
}

pub(crate) fn rebuild_all(cx: &mut Context, table: Oid) -> Result<()> {
    cx.catalog().indexes(table).try_for_each(|(index, _)| rebuild(cx, index.oid))
}

pub(crate) fn definition(relation: &Relation) -> Result<&Index> {
    relation.index().ok_or_else(|| error!(WRONG_OBJECT_TYPE, "\"{}\" is not an index", relation.name))
}

/// Refuses an index whose concurrent drop was interrupted: it has not followed its table's changes since.
fn live_definition(relation: &Relation) -> Result<&Index> {
    let refusal = || error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "index \"{}\" is being dropped", relation.name);
    Some(definition(relation)?).filter(|index| !index.retired).ok_or_else(refusal)
}

pub(crate) fn edit(cx: &mut Context, index: Oid, edit: impl FnOnce(&mut Index)) -> Result<()> {
    cx.update(index, |relation: &mut Relation| relation.index_mut().map_or((), edit))
}
