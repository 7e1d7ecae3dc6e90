//! The views of the session's own state.

use super::*;
use crate::cursor::Scroll;
use crate::settings::Unit;

pub(super) const ALL: &[View] = &[PG_SETTINGS, PG_PREPARED_STATEMENTS, PG_CURSORS];

view! {
    PG_SETTINGS = 12900 "pg_settings", |c| for setting in c.listed_settings();
    name text = setting.name;
    setting text = setting.current.show(Unit::None);
    unit text = setting.unit.name();
    category text;
    short_desc text = setting.description;
    extra_desc text;
    context text = setting.context;
    vartype text = setting.kind;
    source text = setting.source;
    min_val text = setting.range.as_ref().map(|(min, _)| min.as_str());
    max_val text = setting.range.as_ref().map(|(_, max)| max.as_str());
    enumvals _text = setting.choices.map(|choices| Value::array(choices.iter().copied()));
    boot_val text = setting.default.show(Unit::None);
    reset_val text = setting.initial.show(Unit::None);
    sourcefile text = setting.line.as_ref().map(|line| line.file.to_string_lossy().into_owned());
    sourceline int4 = setting.line.as_ref().map(|line| line.number);
    pending_restart bool = setting.is_pending;
}

view! {
    PG_PREPARED_STATEMENTS = 12906 "pg_prepared_statements", |c| for (name, named) in c.statements.named.iter();
    name text = name.as_str();
    statement text = named.prepared.text.as_str();
    prepare_time timestamptz = time(named.prepared_at);
    parameter_types _regtype = Value::array(named.prepared.parameter_types.iter().map(|ty| ty.oid()));
    result_types _regtype = named.prepared.columns.as_ref()
        .map(|columns| Value::array(columns.iter().map(|column| column.ty.oid())));
    from_sql bool = named.from_sql;
}

view! {
    PG_CURSORS = 12907 "pg_cursors", |c| for (name, portal) in c.portals.named();
    name text = name;
    statement text = portal.statement.text.as_str();
    is_holdable bool = portal.cursor().is_some_and(|cursor| cursor.hold);
    is_binary bool = portal.cursor().is_some_and(|cursor| cursor.binary);
    is_scrollable bool = portal.cursor().is_some_and(|cursor| cursor.scroll != Scroll::Never);
    creation_time timestamptz = time(portal.created_at);
}
