//! The views of what the server has done since it started, or since they were reset.

use spatedb_executor::Use;
use spatedb_types::Numeric;

use super::*;
use crate::statistics::{DatabaseFigure as Of, RelationFigures, Subject};

pub(super) const ALL: &[View] =
    &[PG_STAT_CHECKPOINTER, PG_STAT_WAL, PG_STAT_DATABASE, PG_STAT_USER_TABLES, PG_STAT_USER_INDEXES, SPATE_STAT_UNDO];

view! {
    PG_STAT_CHECKPOINTER = 12902 "pg_stat_checkpointer", |c| for stats in [c.cluster.statistics().checkpoints()];
    num_timed int8 = count(stats.timed);
    num_requested int8 = count(stats.requested);
    num_done int8 = count(stats.done);
    restartpoints_timed int8 = 0;
    restartpoints_req int8 = 0;
    restartpoints_done int8 = 0;
    write_time float8 = milliseconds(stats.write_time);
    sync_time float8 = milliseconds(stats.sync_time);
    buffers_written int8 = count(stats.pages_written);
    slru_written int8 = 0;
    stats_reset timestamptz = time(c.cluster.statistics().reset_time(Subject::Checkpoints));
}

view! {
    PG_STAT_WAL = 12305 "pg_stat_wal", |c| for [records, bytes, buffer_waits] in [c.cluster.statistics().log()];
    wal_records int8 = count(records);
    wal_fpi int8 = 0;
    wal_bytes numeric = Numeric::from(count(bytes));
    wal_buffers_full int8 = count(buffer_waits);
    stats_reset timestamptz = time(c.cluster.statistics().reset_time(Subject::Log));
}

view! {
    PG_STAT_DATABASE = 12270 "pg_stat_database", |c| for d in c.cluster.statistics().databases_since_reset();
    datid oid = d.oid;
    datname name = d.name.as_str();
    numbackends int4 = count(d.connections);
    xact_commit int8 = count(d[Of::Commits]);
    xact_rollback int8 = count(d[Of::Rollbacks]);
    blks_read int8 = count(d[Of::PagesRead]);
    blks_hit int8 = count(d[Of::PagesLatched].saturating_sub(d[Of::PagesRead]));
    tup_returned int8 = count(d[Use::RowsScanned] + d[Use::RowsFetched]);
    tup_fetched int8 = count(d[Use::RowsFetched]);
    tup_inserted int8 = count(d[Use::Inserts]);
    tup_updated int8 = count(d[Use::Updates]);
    tup_deleted int8 = count(d[Use::Deletes]);
    conflicts int8 = 0;
    temp_files int8 = count(d[Of::TempFiles]);
    temp_bytes int8 = count(d[Of::TempBytes]);
    deadlocks int8 = count(d[Of::Deadlocks]);
    checksum_failures int8 = count(d[Of::BadChecksums]);
    checksum_last_failure timestamptz;
    blk_read_time float8 = d[Of::ReadMicros] as f64 / 1000.0;
    blk_write_time float8 = d[Of::WriteMicros] as f64 / 1000.0;
    session_time float8 = d[Of::SessionMicros] as f64 / 1000.0;
    active_time float8 = d[Of::ActiveMicros] as f64 / 1000.0;
    idle_in_transaction_time float8 = d[Of::IdleInTransactionMicros] as f64 / 1000.0;
    sessions int8 = count(d[Of::Sessions]);
    sessions_abandoned int8 = count(d[Of::SessionsAbandoned]);
    sessions_fatal int8 = count(d[Of::SessionsFatal]);
    sessions_killed int8 = count(d[Of::SessionsKilled]);
    parallel_workers_to_launch int8;
    parallel_workers_launched int8;
    stats_reset timestamptz = time(c.cluster.statistics().reset_time(Subject::Database(d.oid)));
}

fn tables(connection: &Connection) -> Vec<(&Relation, RelationFigures)> {
    let catalog = connection.catalog.catalog();
    let figures = connection.cluster.statistics().relations(catalog);
    let tables = catalog.all::<Relation>().filter(|relation| relation.table().is_some());
    tables.map(|table| (&**table, figures.table(catalog, table.oid))).collect()
}

view! {
    PG_STAT_USER_TABLES = 12165 "pg_stat_user_tables", |c| for (table, t) in tables(c);
    relid oid = table.oid;
    schemaname name = c.catalog.catalog().schema_name(table.schema);
    relname name = table.name.as_str();
    seq_scan int8 = count(t[Use::TableScans]);
    last_seq_scan timestamptz = time(t.last_table_scan);
    seq_tup_read int8 = count(t[Use::RowsScanned]);
    idx_scan int8 = t.has_indexes.then(|| count(t[Use::IndexScans]));
    last_idx_scan timestamptz = time(t.last_index_scan);
    idx_tup_fetch int8 = t.has_indexes.then(|| count(t[Use::RowsFetched]));
    n_tup_ins int8 = count(t[Use::Inserts]);
    n_tup_upd int8 = count(t[Use::Updates]);
    n_tup_del int8 = count(t[Use::Deletes]);
    n_tup_hot_upd int8 = count(t[Use::HeapOnlyUpdates]);
    n_tup_newpage_upd int8;
    n_live_tup int8 = count(t.live_rows);
    n_dead_tup int8 = 0;
    n_mod_since_analyze int8 = count(t.changes_since_census);
    n_ins_since_vacuum int8 = 0;
    last_vacuum timestamptz;
    last_autovacuum timestamptz;
    last_analyze timestamptz = time(t.analyses.last);
    last_autoanalyze timestamptz = time(t.automatic_analyses.last);
    vacuum_count int8 = 0;
    autovacuum_count int8 = 0;
    analyze_count int8 = count(t.analyses.count);
    autoanalyze_count int8 = count(t.automatic_analyses.count);
    total_vacuum_time float8 = 0.0;
    total_autovacuum_time float8 = 0.0;
    total_analyze_time float8;
    total_autoanalyze_time float8;
}

fn indexes(connection: &Connection) -> Vec<(&Relation, &Relation, RelationFigures)> {
    let catalog = connection.catalog.catalog();
    let figures = connection.cluster.statistics().relations(catalog);
    let pairs = catalog.all::<Relation>().flat_map(|table| catalog.indexes(table.oid).map(move |index| (table, index)));
    pairs.map(|(table, (index, _))| (&**table, &**index, figures.index(index.oid))).collect()
}

view! {
    PG_STAT_USER_INDEXES = 12196 "pg_stat_user_indexes", |c| for (table, index, figures) in indexes(c);
    relid oid = table.oid;
    indexrelid oid = index.oid;
    schemaname name = c.catalog.catalog().schema_name(table.schema);
    relname name = table.name.as_str();
    indexrelname name = index.name.as_str();
    idx_scan int8 = count(figures[Use::IndexScans]);
    last_idx_scan timestamptz = time(figures.last_index_scan);
    idx_tup_read int8 = count(figures[Use::RowsFetched]);
    idx_tup_fetch int8 = count(figures[Use::RowsFetched]);
}

view! {
    SPATE_STAT_UNDO = 12909 "spate_stat_undo", |c| for undo in [c.cluster.observe_undo()];
    undo_bytes int8 = count(undo.bytes);
    oldest_snapshot_lsn pg_lsn = undo.oldest_snapshot.map(|oldest| Value::lsn(oldest.position));
    oldest_snapshot_lag_bytes int8 = undo.oldest_snapshot.map(|oldest| count(oldest.lag_bytes));
    oldest_snapshot_pid int4 = undo.oldest_snapshot.map(|oldest| oldest.connection);
    oldest_snapshot_xact_start timestamptz = time(undo.oldest_snapshot.and_then(|oldest| oldest.transaction_start));
}
