//! The catalogs of features that we lack. They have PostgreSQL's columns and no rows.

use super::*;

const fn empty(oid: Oid, name: &'static str, columns: &'static str) -> SystemRelation {
    SystemRelation { oid, name, columns, rows: |_| Ok(Vec::new()) }
}

#[rustfmt::skip]
pub(super) const ALL: &[SystemRelation] = &[
    empty(2602, "pg_amop", "oid oid, amopfamily oid, amoplefttype oid, amoprighttype oid, amopstrategy int2, \
        amoppurpose char, amopopr oid, amopmethod oid, amopsortfamily oid"),
    empty(2603, "pg_amproc", "oid oid, amprocfamily oid, amproclefttype oid, amprocrighttype oid, amprocnum int2, \
        amproc regproc"),
    empty(12081, "pg_available_extensions", "name name, default_version text, installed_version text, comment text"),
    empty(12085, "pg_available_extension_versions", "name name, version text, installed bool, superuser bool, \
        trusted bool, relocatable bool, schema name, requires _name, comment text"),
    empty(2607, "pg_conversion", "oid oid, conname name, connamespace oid, conowner oid, conforencoding int4, \
        contoencoding int4, conproc regproc, condefault bool"),
    empty(3466, "pg_event_trigger", "oid oid, evtname name, evtevent name, evtowner oid, evtfoid oid, \
        evtenabled char, evttags _text"),
    empty(3079, "pg_extension", "oid oid, extname name, extowner oid, extnamespace oid, extrelocatable bool, \
        extversion text, extconfig _oid, extcondition _text"),
    empty(2328, "pg_foreign_data_wrapper", "oid oid, fdwname name, fdwowner oid, fdwhandler oid, fdwvalidator oid, \
        fdwacl _aclitem, fdwoptions _text"),
    empty(1417, "pg_foreign_server", "oid oid, srvname name, srvowner oid, srvfdw oid, srvtype text, srvversion text, \
        srvacl _aclitem, srvoptions _text"),
    empty(3118, "pg_foreign_table", "ftrelid oid, ftserver oid, ftoptions _text"),
    empty(2611, "pg_inherits", "inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool"),
    empty(3394, "pg_init_privs", "objoid oid, classoid oid, objsubid int4, privtype char, initprivs _aclitem"),
    empty(2613, "pg_largeobject", "loid oid, pageno int4, data bytea"),
    empty(2995, "pg_largeobject_metadata", "oid oid, lomowner oid, lomacl _aclitem"),
    empty(12038, "pg_matviews", "schemaname name, matviewname name, matviewowner name, tablespace name, \
        hasindexes bool, ispopulated bool, definition text"),
    empty(6243, "pg_parameter_acl", "oid oid, parname text, paracl _aclitem"),
    empty(3350, "pg_partitioned_table", "partrelid oid, partstrat char, partnatts int2, partdefid oid, \
        partattrs int2vector, partclass oidvector, partcollation oidvector, partexprs pg_node_tree"),
    empty(12018, "pg_policies", "schemaname name, tablename name, policyname name, permissive text, roles _name, \
        cmd text, qual text, with_check text"),
    empty(3256, "pg_policy", "oid oid, polname name, polrelid oid, polcmd char, polpermissive bool, polroles _oid, \
        polqual pg_node_tree, polwithcheck pg_node_tree"),
    empty(12090, "pg_prepared_xacts", "transaction xid, gid text, prepared timestamptz, owner name, database name"),
    empty(6104, "pg_publication", "oid oid, pubname name, pubowner oid, puballtables bool, pubinsert bool, \
        pubupdate bool, pubdelete bool, pubtruncate bool, pubviaroot bool, pubgencols char"),
    empty(6237, "pg_publication_namespace", "oid oid, pnpubid oid, pnnspid oid"),
    empty(6106, "pg_publication_rel", "oid oid, prpubid oid, prrelid oid, prqual pg_node_tree, prattrs int2vector"),
    empty(12068, "pg_publication_tables", "pubname name, schemaname name, tablename name, attnames _name, \
        rowfilter text"),
    empty(3541, "pg_range", "rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid, \
        rngcanonical regproc, rngsubdiff regproc"),
    empty(6000, "pg_replication_origin", "roident oid, roname text"),
    empty(12343, "pg_replication_origin_status", "local_id oid, external_id text, remote_lsn pg_lsn, local_lsn pg_lsn"),
    empty(12023, "pg_rules", "schemaname name, tablename name, rulename name, definition text"),
    empty(3596, "pg_seclabel", "objoid oid, classoid oid, objsubid int4, provider text, label text"),
    empty(12099, "pg_seclabels", "objoid oid, classoid oid, objsubid int4, objtype text, objnamespace oid, \
        objname text, provider text, label text"),
    empty(3592, "pg_shseclabel", "objoid oid, classoid oid, provider text, label text"),
    empty(3381, "pg_statistic_ext", "oid oid, stxrelid oid, stxname name, stxnamespace oid, stxowner oid, \
        stxkeys int2vector, stxstattarget int2, stxkind _char, stxexprs pg_node_tree"),
    empty(3429, "pg_statistic_ext_data", "stxoid oid, stxdinherit bool, stxdndistinct bytea, stxddependencies bytea, \
        stxdmcv bytea, stxdexpr _text"),
    empty(12058, "pg_stats_ext", "schemaname name, tablename name, statistics_schemaname name, statistics_name name, \
        statistics_owner name, attnames _name, exprs _text, kinds _char, inherited bool, n_distinct text, \
        dependencies text, most_common_vals _text, most_common_val_nulls _bool, most_common_freqs _float8, \
        most_common_base_freqs _float8"),
    empty(6100, "pg_subscription", "oid oid, subdbid oid, subskiplsn pg_lsn, subname name, subowner oid, \
        subenabled bool, subbinary bool, substream char, subtwophasestate char, subdisableonerr bool, \
        subpasswordrequired bool, subrunasowner bool, subfailover bool, subconninfo text, subslotname name, \
        subsynccommit text, subpublications _text, suborigin text"),
    empty(6102, "pg_subscription_rel", "srsubid oid, srrelid oid, srsubstate char, srsublsn pg_lsn"),
    empty(3576, "pg_transform", "oid oid, trftype oid, trflang oid, trffromsql regproc, trftosql regproc"),
    empty(2620, "pg_trigger", "oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2, \
        tgenabled char, tgisinternal bool, tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, tgdeferrable bool, \
        tginitdeferred bool, tgnargs int2, tgattr int2vector, tgargs bytea, tgqual pg_node_tree, tgoldtable name, \
        tgnewtable name"),
    empty(3602, "pg_ts_config", "oid oid, cfgname name, cfgnamespace oid, cfgowner oid, cfgparser oid"),
    empty(3603, "pg_ts_config_map", "mapcfg oid, maptokentype int4, mapseqno int4, mapdict oid"),
    empty(3600, "pg_ts_dict", "oid oid, dictname name, dictnamespace oid, dictowner oid, dicttemplate oid, \
        dictinitoption text"),
    empty(3601, "pg_ts_parser", "oid oid, prsname name, prsnamespace oid, prsstart regproc, prstoken regproc, \
        prsend regproc, prsheadline regproc, prslextype regproc"),
    empty(3764, "pg_ts_template", "oid oid, tmplname name, tmplnamespace oid, tmplinit regproc, tmpllexize regproc"),
    empty(1418, "pg_user_mapping", "oid oid, umuser oid, umserver oid, umoptions _text"),
    empty(12338, "pg_user_mappings", "umid oid, srvid oid, srvname name, umuser oid, usename name, umoptions _text"),
    empty(13560, "triggers", "trigger_catalog name, trigger_schema name, trigger_name name, \
        event_manipulation varchar, event_object_catalog name, event_object_schema name, event_object_table name, \
        action_order int4, action_condition varchar, action_statement varchar, action_orientation varchar, \
        action_timing varchar, action_reference_old_table name, action_reference_new_table name, \
        action_reference_old_row name, action_reference_new_row name, created timestamptz"),
    empty(13555, "triggered_update_columns", "trigger_catalog name, trigger_schema name, trigger_name name, \
        event_object_catalog name, event_object_schema name, event_object_table name, event_object_column name"),
    empty(13647, "foreign_servers", "foreign_server_catalog name, foreign_server_name name, \
        foreign_data_wrapper_catalog name, foreign_data_wrapper_name name, foreign_server_type varchar, \
        foreign_server_version varchar, authorization_identifier name"),
    empty(13660, "foreign_tables", "foreign_table_catalog name, foreign_table_schema name, foreign_table_name name, \
        foreign_server_catalog name, foreign_server_name name"),
];
