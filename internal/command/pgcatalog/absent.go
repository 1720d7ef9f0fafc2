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
	define(6100, "pg_subscription", `oid oid, subdbid oid, subskiplsn text, subname, subowner oid, subenabled bool, subbinary bool, substream char,
		subtwophasestate char, subdisableonerr bool, subpasswordrequired bool, subrunasowner bool, subconninfo text, subslotname, subsynccommit text,
		subpublications text[], suborigin text`, nil)
	define(6102, "pg_subscription_rel", "srsubid oid, srrelid oid, srsubstate char, srsublsn text", nil)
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

	provideConstant(null, "pg_get_triggerdef pg_get_ruledef(oid, bool) text",
		"pg_get_triggerdef pg_get_ruledef(oid) text",
		"pg_get_statisticsobjdef pg_get_statisticsobjdef_columns(oid) text",
		"pg_statistics_obj_is_visible pg_conversion_is_visible(oid) bool",
		"pg_get_statisticsobjdef_expressions(oid) text[]", "pg_get_replica_identity_index(regclass) regclass")
	provideConstant(no, "pg_is_in_recovery pg_jit_available() bool", "pg_relation_is_publishable row_security_active(regclass) bool")
	provideConstant(num(0), "pg_trigger_depth() int4")
	provideConstant(text(""), "pg_tablespace_location(oid) text")
}
