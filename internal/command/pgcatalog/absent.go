package pgcatalog

// These catalogs and functions describe kinds of object that Winnow's users cannot make. Clients ask all the same,
// and one query that fails to bind loses them the rest.
func init() {
	define(2603, "pg_amproc", "oid oid, amprocfamily oid, amproclefttype oid, amprocrighttype oid, amprocnum int2, amproc regproc", nil)
	define(2607, "pg_conversion", `oid oid, conname, connamespace oid, conowner oid, conforencoding int4, contoencoding int4, conproc regproc,
		condefault bool`, nil)
	define(3466, "pg_event_trigger", "oid oid, evtname, evtevent, evtowner oid, evtfoid oid, evtenabled char, evttags text[]", nil)
	define(2995, "pg_largeobject_metadata", "oid oid, lomowner oid, lomacl aclitem[]", nil)
	define(6243, "pg_parameter_acl", "oid oid, parname text, paracl aclitem[]", nil)
	define(3256, "pg_policy", `oid oid, polname, polrelid oid, polcmd char, polpermissive bool, polroles oid[], polqual pg_node_tree,
		polwithcheck pg_node_tree`, nil)
	define(12018, "pg_policies", "schemaname, tablename, policyname, permissive text, roles name[], cmd text, qual text, with_check text", nil)
	define(12090, "pg_prepared_xacts", "transaction xid, gid text, prepared timestamptz, owner, database", nil)
	define(6104, "pg_publication", `oid oid, pubname, pubowner oid, puballtables bool, pubinsert bool, pubupdate bool, pubdelete bool,
		pubtruncate bool, pubviaroot bool`, nil)
	define(6237, "pg_publication_namespace", "oid oid, pnpubid oid, pnnspid oid", nil)
	define(6106, "pg_publication_rel", "oid oid, prpubid oid, prrelid oid, prqual pg_node_tree, prattrs int2vector", nil)
	define(6000, "pg_replication_origin", "roident oid, roname text", nil)
	define(12262, "pg_replication_slots", `slot_name, plugin, slot_type text, datoid oid, database, temporary bool, active bool, active_pid int4,
		xmin xid, catalog_xmin xid, restart_lsn text, confirmed_flush_lsn text, wal_status text, safe_wal_size int8, two_phase bool, conflicting bool`, nil)
	define(12231, "pg_stat_replication", `pid int4, usesysid oid, usename, application_name text, client_addr inet,
		client_hostname text, client_port int4, backend_start timestamptz, backend_xmin xid, state text, sent_lsn text, write_lsn text,
		flush_lsn text, replay_lsn text, write_lag interval, flush_lag interval, replay_lag interval, sync_priority int4, sync_state text,
		reply_time timestamptz`, nil)
	define(12023, "pg_rules", "schemaname, tablename, rulename, definition text", nil)
	define(12068, "pg_publication_tables", "pubname, schemaname, tablename, attnames name[], rowfilter text", nil)
	define(2613, "pg_largeobject", "loid oid, pageno int4, data bytea", nil)
	define(3596, "pg_seclabel", "objoid oid, classoid oid, objsubid int4, provider text, label text", nil)
	define(12099, "pg_seclabels", `objoid oid, classoid oid, objsubid int4, objtype text, objnamespace oid, objname text, provider text,
		label text`, nil)
	define(3592, "pg_shseclabel", "objoid oid, classoid oid, provider text, label text", nil)
	define(3381, "pg_statistic_ext", `oid oid, stxrelid oid, stxname, stxnamespace oid, stxowner oid, stxstattarget int4, stxkeys int2vector,
		stxkind char[], stxexprs pg_node_tree`, nil)
	define(3576, "pg_transform", "oid oid, trftype oid, trflang oid, trffromsql regproc, trftosql regproc", nil)
	define(2620, "pg_trigger", `oid oid, tgrelid oid, tgparentid oid, tgname, tgfoid oid, tgtype int2, tgenabled char, tgisinternal bool,
		tgconstrrelid oid, tgconstrindid oid, tgconstraint oid, tgdeferrable bool, tginitdeferred bool, tgnargs int2, tgattr int2vector, tgargs bytea,
		tgqual pg_node_tree, tgoldtable, tgnewtable`, nil)
	define(1418, "pg_user_mapping", "oid oid, umuser oid, umserver oid, umoptions text[]", nil)
	define(12331, "pg_user_mappings", "umid oid, srvid oid, srvname, umuser oid, usename, umoptions text[]", nil)
	define(13030, "information_schema.triggers", `trigger_catalog, trigger_schema, trigger_name, event_manipulation varchar, event_object_catalog,
		event_object_schema, event_object_table, action_order int4, action_condition varchar, action_statement varchar, action_orientation varchar,
		action_timing varchar, action_reference_old_table, action_reference_new_table, action_reference_old_row, action_reference_new_row,
		created timestamptz`, nil)
	define(12236, "pg_stat_wal_receiver", `pid int4, status text, receive_start_lsn text, receive_start_tli int4, written_lsn text,
		flushed_lsn text, received_tli int4, last_msg_send_time timestamptz, last_msg_receipt_time timestamptz, latest_end_lsn text,
		latest_end_time timestamptz, slot_name text, sender_host text, sender_port int4, conninfo text`, nil)
	define(12336, "pg_replication_origin_status", "local_id oid, external_id text, remote_lsn text, local_lsn text", nil)
	define(3429, "pg_statistic_ext_data", "stxoid oid, stxdinherit bool, stxdndistinct text, stxddependencies text, stxdmcv text, stxdexpr text[]", nil)
	define(12058, "pg_stats_ext", `schemaname, tablename, statistics_schemaname, statistics_name, statistics_owner, attnames name[], exprs text[],
		kinds char[], inherited bool, n_distinct text, dependencies text, most_common_vals text[], most_common_val_nulls bool[],
		most_common_freqs float8[], most_common_base_freqs float8[]`, nil)
	define(12063, "pg_stats_ext_exprs", `schemaname, tablename, statistics_schemaname, statistics_name, statistics_owner, expr text, inherited bool,
		null_frac float4, avg_width int4, n_distinct float4, most_common_vals text[], most_common_freqs float4[], histogram_bounds text[],
		correlation float4, most_common_elems text[], most_common_elem_freqs float4[], elem_count_histogram float4[]`, nil)
	define(12263, "pg_stat_replication_slots", `slot_name text, spill_txns int8, spill_count int8, spill_bytes int8, stream_txns int8,
		stream_count int8, stream_bytes int8, total_txns int8, total_bytes int8, stats_reset timestamptz`, nil)
	define(12627, "information_schema.transforms", `udt_catalog, udt_schema, udt_name, specific_catalog, specific_schema, specific_name, group_name,
		transform_type varchar`, nil)
	define(12632, "information_schema.triggered_update_columns", `trigger_catalog, trigger_schema, trigger_name, event_object_catalog,
		event_object_schema, event_object_table, event_object_column`, nil)
	define(12752, "information_schema.user_mappings", "authorization_identifier, foreign_server_catalog, foreign_server_name", nil)
	define(12747, "information_schema.user_mapping_options", `authorization_identifier, foreign_server_catalog, foreign_server_name, option_name,
		option_value varchar`, nil)
	define(12708, "information_schema.foreign_data_wrapper_options", `foreign_data_wrapper_catalog, foreign_data_wrapper_name, option_name,
		option_value varchar`, nil)
	define(12721, "information_schema.foreign_server_options", "foreign_server_catalog, foreign_server_name, option_name, option_value varchar", nil)

	// These describe files and parts of PostgreSQL's server that Winnow's has not.
	define(12110, "pg_file_settings", "sourcefile text, sourceline int4, seqno int4, name text, setting text, applied bool, error text", nil)
	define(12114, "pg_hba_file_rules", `rule_number int4, file_name text, line_number int4, type text, database text[], user_name text[],
		address text, netmask text, auth_method text, options text[], error text`, nil)
	define(12118, "pg_ident_file_mappings", `map_number int4, file_name text, line_number int4, map_name text, sys_name text, pg_username text,
		error text`, nil)
	define(12134, "pg_shmem_allocations", "name text, off int8, size int8, allocated_size int8", nil)
	define(12138, "pg_backend_memory_contexts", `name text, ident text, parent text, level int4, total_bytes int8, total_nblocks int8,
		free_bytes int8, free_chunks int8, used_bytes int8`, nil)
	define(12232, "pg_stat_slru", `name text, blks_zeroed int8, blks_hit int8, blks_read int8, blks_written int8, blks_exists int8, flushes int8,
		truncates int8, stats_reset timestamptz`, nil)
	define(12293, "pg_stat_io", `backend_type text, object text, context text, reads int8, read_time float8, writes int8, write_time float8,
		writebacks int8, writeback_time float8, extends int8, extend_time float8, op_bytes int8, hits int8, evictions int8, reuses int8, fsyncs int8,
		fsync_time float8, stats_reset timestamptz`, nil)
	define(12311, "pg_stat_progress_cluster", `pid int4, datid oid, datname, relid oid, command text, phase text, cluster_index_relid oid,
		heap_tuples_scanned int8, heap_tuples_written int8, heap_blks_total int8, heap_blks_scanned int8, index_rebuild_count int8`, nil)
	// Winnow claims no conformance to the standard's features.
	define(12588, "information_schema.sql_features", `feature_id varchar, feature_name varchar, sub_feature_id varchar, sub_feature_name varchar,
		is_supported varchar, is_verified_by varchar, comments varchar`, nil)
	define(12598, "information_schema.sql_parts", `feature_id varchar, feature_name varchar, is_supported varchar, is_verified_by varchar,
		comments varchar`, nil)

	provideConstant(null, "pg_get_triggerdef pg_get_ruledef(oid, bool) text",
		"pg_get_triggerdef pg_get_ruledef(oid) text",
		"pg_get_statisticsobjdef pg_get_statisticsobjdef_columns(oid) text",
		"pg_statistics_obj_is_visible pg_conversion_is_visible(oid) bool",
		"pg_get_statisticsobjdef_expressions(oid) text[]", "pg_get_replica_identity_index(regclass) regclass")
	provideConstant(no, "pg_is_in_recovery pg_jit_available() bool", "pg_relation_is_publishable row_security_active(regclass) bool")
	provideConstant(num(0), "pg_trigger_depth() int4")
	provideConstant(text(""), "pg_tablespace_location(oid) text")
}
