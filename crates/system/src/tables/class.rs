//! Relations and their parts.

use std::sync::LazyLock;

use spatedb_catalog::{ConstraintKind, DefaultKind, Index, IndexKey, Persistence, ReplicaIdentity};
use spatedb_query::SystemColumn;
use spatedb_types::Category;

use super::types::Layout;
use super::*;
use crate::node_tree::NodeTree;
use crate::routine::support_oid;

pub(super) const ALL: &[SystemRelation] =
    &[PG_CLASS, PG_ATTRIBUTE, PG_ATTRDEF, PG_INDEX, PG_SEQUENCE, PG_REWRITE, PG_AM, PG_OPCLASS, PG_OPFAMILY];

const HEAP: Oid = 2;
const BTREE: Oid = 403;
const BLOCK_BYTES: i64 = 8192;

pub(crate) fn relation_bytes(relation: &Relation) -> i64 {
    match &relation.kind {
        RelationKind::Table(table) => table.heap.size_bytes() as i64,
        RelationKind::Index(index) => index.tree.size_bytes() as i64,
        _ => 0,
    }
}

pub(super) fn relation_kind(relation: &Relation) -> &'static str {
    match relation.kind {
        RelationKind::Table(_) | RelationKind::System { view: false } => "r",
        RelationKind::View(_) | RelationKind::System { view: true } => "v",
        RelationKind::Index(_) => "i",
        RelationKind::Sequence(_) => "S",
        RelationKind::Composite => "c",
    }
}

/// PostgreSQL enforces foreign keys and deferred uniqueness with triggers, and clients look for those constraints only
/// on tables that have some.
pub(super) fn has_triggers(scope: &Scope, table: Oid) -> bool {
    scope.catalog.constraints(table).any(|constraint| constraint.foreign_key().is_some() || constraint.deferrable)
        || scope.catalog.references_to(table).next().is_some()
}

fn row_estimate(scope: &Scope, relation: &Relation) -> f32 {
    let table = relation.index().map_or(relation.oid, |index| index.table);
    match scope.catalog.statistics(table) {
        Some(statistics) => statistics.rows as f32,
        None if relation.sequence().is_some() => 1.0,
        None if relation.index().is_some() => 0.0,
        None => -1.0,
    }
}

fn replica_identity(relation: &Relation) -> &'static str {
    match relation.table().map(|table| table.replica_identity) {
        Some(ReplicaIdentity::Default) => "d",
        Some(ReplicaIdentity::Full) => "f",
        Some(ReplicaIdentity::Index(_)) => "i",
        Some(ReplicaIdentity::Nothing) | None => "n",
    }
}

fn classes<'a>(scan: &Scan<'a>) -> Vec<&'a Relation> {
    if scan.wanted("oid").is_some() { scan.objects("oid") } else { scan.relations_by_name("relname") }
}

relation! {
    PG_CLASS = 1259 "pg_class", |s| for r in classes(s);
    oid oid = r.oid;
    relname name = &*r.name;
    relnamespace oid = r.schema;
    reltype oid = r.row_type;
    reloftype oid = 0;
    relowner oid = r.owner;
    relam oid = match relation_kind(r) { "r" => HEAP, "i" => BTREE, _ => 0 };
    relfilenode oid = r.storage_id().map_or(0, |id| id.0 as Oid);
    reltablespace oid = 0;
    relpages int4 = (relation_bytes(r) / BLOCK_BYTES).min(i32::MAX.into());
    reltuples float4 = row_estimate(s, r);
    relallvisible int4 = 0;
    relallfrozen int4 = 0;
    reltoastrelid oid = 0;
    relhasindex bool = s.catalog.indexes(r.oid).next().is_some();
    relisshared bool = false;
    relpersistence char = match r.persistence {
        Persistence::Permanent => "p",
        Persistence::Unlogged => "u",
        Persistence::Temporary => "t",
    };
    relkind char = relation_kind(r);
    relnatts int2 = count(r.columns.len());
    relchecks int2 = count(s.catalog.constraints(r.oid).filter(|c| matches!(c.kind, ConstraintKind::Check(_))).count());
    relhasrules bool = r.view().is_some();
    relhastriggers bool = has_triggers(s, r.oid);
    relhassubclass bool = false;
    relrowsecurity bool = false;
    relforcerowsecurity bool = false;
    relispopulated bool = true;
    relreplident char = replica_identity(r);
    relispartition bool = false;
    relrewrite oid = 0;
    relfrozenxid xid = 0;
    relminmxid xid = 0;
    relacl _aclitem = s.stored_acl(r.oid);
    reloptions _text = assignments(&r.options);
    relpartbound pg_node_tree;
}

/// The columns of the relations that the query asks about, with their numbers.
fn attributes<'a>(scan: &Scan<'a>, system: &'a [(i32, Column)]) -> Vec<(&'a Relation, i32, &'a Column)> {
    let mut all = Vec::new();
    for relation in scan.objects::<Relation>("attrelid") {
        if matches!(relation_kind(relation), "r" | "S") {
            all.extend(system.iter().map(|(number, column)| (relation, *number, column)));
        }
        all.extend(relation.columns.iter().zip(1..).map(|(column, number)| (relation, number, column)));
    }
    all
}

fn system_columns() -> [(i32, Column); 6] {
    SystemColumn::ALL.map(|column| {
        let ty = match column {
            SystemColumn::Ctid => Type::TID,
            SystemColumn::Xmin | SystemColumn::Xmax => Type::XID,
            SystemColumn::Cmin | SystemColumn::Cmax => Type::CID,
            SystemColumn::TableOid => Type::OID,
        };
        (column.number().into(), Column { not_null: true, ..Column::new(column.name(), ty, 0) })
    })
}

relation! {
    PG_ATTRIBUTE = 1249 "pg_attribute", |s| for (r, number, c) in attributes(s, &system_columns());
    attrelid oid = r.oid;
    attname name = if c.dropped { format!("........pg.dropped.{number}........").into() } else { Value::text(&c.name) };
    atttypid oid = if c.dropped { 0 } else { c.ty.oid() };
    attlen int2 = c.ty.length();
    attnum int2 = number;
    atttypmod int4 = c.ty.modifier();
    attndims int2 = i32::from(c.ty.is_array() && !c.ty.is_domain() && r.view().is_none());
    attbyval bool = Layout::of(c.ty).by_value;
    attalign char = Layout::of(c.ty).alignment;
    attstorage char = Layout::of(c.ty).storage;
    attcompression char = "";
    attnotnull bool = c.not_null && !c.dropped;
    atthasdef bool = c.default.is_some();
    atthasmissing bool = false;
    attidentity char = c.identity.map_or("", |identity| if identity.always { "a" } else { "d" });
    attgenerated char = match c.default.as_ref().map(|default| default.kind) {
        Some(DefaultKind::Stored) => "s",
        Some(DefaultKind::Virtual) => "v",
        Some(DefaultKind::Default) | None => "",
    };
    attisdropped bool = c.dropped;
    attislocal bool = true;
    attinhcount int2 = 0;
    attcollation oid = c.collation;
    attstattarget int2 = c.statistics_target.map(i32::from);
    attacl _aclitem = c.acl.as_ref().map(|acl| s.acl(acl));
    attoptions _text;
    attfdwoptions _text;
    attmissingval _text;
}

relation! {
    PG_ATTRDEF = 2604 "pg_attrdef", |s| for (table, position, default) in s.objects::<Relation>("adrelid").into_iter()
        .flat_map(|r| r.live_columns().filter_map(|(position, c)| Some((r.oid, position, c.default.as_ref()?))));
    oid oid = default.oid;
    adrelid oid = table;
    adnum int2 = column_number(position);
    adbin pg_node_tree = NodeTree::ColumnDefault(table, position);
}

fn indexes<'a>(scan: &Scan<'a>) -> Vec<(&'a Relation, &'a Index)> {
    match scan.wanted_oid("indrelid") {
        Some(table) => scan.catalog.indexes(table).map(|(relation, index)| (&**relation, index)).collect(),
        None => scan.objects::<Relation>("indexrelid").into_iter().filter_map(|r| Some((r, r.index()?))).collect(),
    }
}

fn constraint_of<'a>(scope: &Scope<'a>, index: &Index) -> Option<&'a Arc<spatedb_catalog::Constraint>> {
    scope.catalog.get(index.constraint?)
}

relation! {
    PG_INDEX = 2610 "pg_index", |s| for (r, i) in indexes(s);
    indexrelid oid = r.oid;
    indrelid oid = i.table;
    indnatts int2 = count(i.keys.len() + i.include.len());
    indnkeyatts int2 = count(i.keys.len());
    indisunique bool = i.unique;
    indnullsnotdistinct bool = i.nulls_not_distinct;
    indisprimary bool = constraint_of(s, i).is_some_and(|c| matches!(c.kind, ConstraintKind::PrimaryKey { .. }));
    indisexclusion bool = false;
    indimmediate bool = constraint_of(s, i).is_none_or(|constraint| !constraint.deferrable);
    indisclustered bool = i.clustered;
    indisvalid bool = i.valid;
    indcheckxmin bool = false;
    indisready bool = true;
    indislive bool = true;
    indisreplident bool = s.catalog.relation(i.table).and_then(|table| table.table())
        .is_some_and(|table| table.replica_identity == ReplicaIdentity::Index(r.oid));
    indkey int2vector = vector(i.keys.iter().map(IndexKey::column).chain(i.include.iter().copied().map(Some))
        .map(|position| position.map_or(0, column_number)));
    indcollation oidvector = vector(i.keys.iter().map(|key| key.collation));
    indclass oidvector = vector(i.keys.iter().map(operator_class_of));
    indoption int2vector = vector(i.keys.iter().map(|key| i32::from(key.descending) | i32::from(key.nulls_first) << 1));
    indexprs pg_node_tree = i.keys.iter().any(|key| key.column().is_none()).then_some(NodeTree::IndexKeys(r.oid));
    indpred pg_node_tree = i.predicate.as_ref().map(|_| NodeTree::IndexPredicate(r.oid));
}

relation! {
    PG_SEQUENCE = 2224 "pg_sequence", |s| for (oid, options) in s.objects::<Relation>("seqrelid").into_iter()
        .filter_map(|r| Some((r.oid, r.sequence()?.options)));
    seqrelid oid = oid;
    seqtypid oid = options.ty.oid();
    seqstart int8 = options.start;
    seqincrement int8 = options.increment;
    seqmax int8 = options.max;
    seqmin int8 = options.min;
    seqcache int8 = options.cache;
    seqcycle bool = options.cycle;
}

relation! {
    PG_REWRITE = 2618 "pg_rewrite", |s| for (oid, view) in s.objects::<Relation>("ev_class").into_iter()
        .filter_map(|r| Some((r.oid, r.view()?)));
    oid oid = view.rule;
    rulename name = "_RETURN";
    ev_class oid = oid;
    ev_type char = "1";
    ev_enabled char = "O";
    is_instead bool = true;
    ev_qual pg_node_tree = "<>";
    ev_action pg_node_tree = NodeTree::Statements(oid);
}

relation! {
    PG_AM = 2601 "pg_am", |_s| for (oid, name, handler, kind) in
        [(HEAP, "heap", "heap_tableam_handler", "t"), (BTREE, "btree", "bthandler", "i")];
    oid oid = oid;
    amname name = name;
    amhandler regproc = support_oid(handler);
    amtype char = kind;
}

/// A B-tree operator class, which is also the only member of a family with the same OID.
pub(crate) struct OperatorClass {
    pub oid: Oid,
    name: String,
    ty: Type,
    default: bool,
}

pub(crate) fn operator_classes() -> impl Iterator<Item = &'static OperatorClass> {
    static CLASSES: LazyLock<Vec<OperatorClass>> = LazyLock::new(list_operator_classes);
    CLASSES.iter()
}

fn list_operator_classes() -> Vec<OperatorClass> {
    const FIRST_OID: Oid = 6300;
    let has_own_class = |ty: &Type| {
        let borrows =
            ty.is_array() || ty.kind().is_reg() || matches!(ty.kind(), Kind::Varchar | Kind::Cidr | Kind::NodeTree);
        ty.is_ordered() && !borrows && !matches!(ty.category(), Category::Pseudo | Category::Unknown)
    };
    let own =
        Type::builtins().filter(has_own_class).filter_map(|ty| Some((format!("{}_ops", ty.builtin_name()?), ty, true)));
    let others = [
        ("array_ops", Type::ANYARRAY, true),
        ("enum_ops", Type::ANYENUM, true),
        ("record_ops", Type::RECORD, true),
        ("cidr_ops", Type::INET, false),
        ("varchar_ops", Type::TEXT, false),
        ("text_pattern_ops", Type::TEXT, false),
        ("varchar_pattern_ops", Type::TEXT, false),
        ("bpchar_pattern_ops", Type::BPCHAR, false),
    ];
    let all = own.chain(others.map(|(name, ty, default)| (name.to_owned(), ty, default)));
    all.zip(FIRST_OID..).map(|((name, ty, default), oid)| OperatorClass { oid, name, ty, default }).collect()
}

fn operator_class_of(key: &IndexKey) -> Oid {
    let ty = match key.expr.ty.kind() {
        Kind::Array => Type::ANYARRAY,
        Kind::Enum => Type::ANYENUM,
        Kind::Composite => Type::RECORD,
        Kind::Varchar => Type::TEXT,
        Kind::Cidr => Type::INET,
        kind if kind.is_reg() => Type::OID,
        _ => key.expr.ty.base(),
    };
    let chosen = |class: &&OperatorClass| match &key.operator_class {
        Some(name) => class.name == *name,
        None => class.default && class.ty.is(ty),
    };
    operator_classes().find(chosen).map_or(0, |class| class.oid)
}

relation! {
    PG_OPCLASS = 2616 "pg_opclass", |_s| for class in operator_classes();
    oid oid = class.oid;
    opcmethod oid = BTREE;
    opcname name = &*class.name;
    opcnamespace oid = oid::PG_CATALOG;
    opcowner oid = oid::SUPERUSER;
    opcfamily oid = class.oid;
    opcintype oid = class.ty.oid();
    opcdefault bool = class.default;
    opckeytype oid = 0;
}

relation! {
    PG_OPFAMILY = 2753 "pg_opfamily", |_s| for class in operator_classes();
    oid oid = class.oid;
    opfmethod oid = BTREE;
    opfname name = &*class.name;
    opfnamespace oid = oid::PG_CATALOG;
    opfowner oid = oid::SUPERUSER;
}
