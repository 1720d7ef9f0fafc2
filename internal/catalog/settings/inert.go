package settings

import (
	"math"
	"strings"
)

// family makes parameters that differ only in name and value, from words such as "name=initial".
func family(pattern parameter, k kind, words string) (all []parameter) {
	for word := range strings.FieldsSeq(words) {
		pattern.name, pattern.initial, _ = strings.Cut(word, "=")
		pattern.kind = k
		all = append(all, pattern)
	}
	return all
}

const most = math.MaxInt32

var (
	plain = unit{}
	flag  = boolean(nil)
	level = enum(nil, "debug5", "debug4", "debug3", "debug2", "debug1", "info", "notice", "warning", "error", "log", "fatal", "panic").
		also("debug", "debug2")
)

// inertParameters govern machinery of PostgreSQL's that Winnow does not have. No value of theirs could change a result.
func inertParameters() (all []parameter) {
	pattern := parameter{description: "Accepted for compatibility; has no effect."}
	add := func(k kind, words string) { all = append(all, family(pattern, k, words)...) }

	add(flag, `debug_pretty_print=on debug_print_parse=off debug_print_plan=off debug_print_rewritten=off
		enable_async_append=on enable_bitmapscan=on enable_gathermerge=on enable_hashagg=on enable_hashjoin=on enable_incremental_sort=on
		enable_indexonlyscan=on enable_indexscan=on enable_material=on enable_memoize=on enable_mergejoin=on enable_nestloop=on
		enable_parallel_append=on enable_parallel_hash=on enable_partitionwise_aggregate=off enable_partitionwise_join=off
		enable_presorted_aggregate=on enable_seqscan=on enable_sort=on enable_tidscan=on escape_string_warning=on geqo=on jit=off
		jit_expressions=on jit_tuple_deforming=on parallel_leader_participation=on row_security=on synchronize_seqscans=on
		trace_notify=off trace_sort=off`)
	add(enum(nil, "partition", "on", "off"), "constraint_exclusion=partition")
	add(enum(nil, "buffered", "immediate"), "debug_logical_replication_streaming=buffered")
	add(enum(nil, "off", "on", "regress"), "debug_parallel_query=off")
	add(enum(nil, "pglz", "lz4"), "default_toast_compression=pglz")
	add(enum(nil, "disabled", "debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error").also("debug", "debug2", "info", "notice"),
		"icu_validation_level=warning")
	add(enum(nil, "auto", "force_generic_plan", "force_custom_plan"), "plan_cache_mode=auto")
	add(enum(nil, "none", "cache", "snapshot"), "stats_fetch_consistency=cache")
	add(enum(nil, "local", "remote_write", "remote_apply", "on", "off"), "synchronous_commit=on")
	add(enum(nil, "base64", "hex"), "xmlbinary=base64")
	add(enum(nil, "content", "document"), "xmloption=content")

	add(fraction(0, math.MaxFloat64), `cpu_index_tuple_cost=0.005 cpu_operator_cost=0.0025 cpu_tuple_cost=0.01 parallel_setup_cost=1000
		parallel_tuple_cost=0.1 random_page_cost=4 seq_page_cost=1`)
	add(fraction(-1, math.MaxFloat64), "jit_above_cost=100000 jit_inline_above_cost=500000 jit_optimize_above_cost=500000")
	add(fraction(0, 1), "cursor_tuple_fraction=0.1 geqo_seed=0")
	add(fraction(1.5, 2), "geqo_selection_bias=2")
	add(fraction(1, 1000), "hash_mem_multiplier=2")
	add(fraction(0.001, 1e6), "recursive_worktable_factor=10")
	add(number(false, inMilliseconds, 0, 100, nil), "vacuum_cost_delay=0")

	add(count(plain, 0, most), "geqo_generations=0 geqo_pool_size=0 gin_fuzzy_search_limit=0 tcp_keepalives_count=0")
	add(count(plain, 1, most), "from_collapse_limit=8 join_collapse_limit=8")
	add(count(plain, 2, most), "geqo_threshold=12")
	add(count(plain, 1, 10), "geqo_effort=5")
	add(count(plain, 0, 1000), "commit_siblings=5 effective_io_concurrency=1 maintenance_io_concurrency=10")
	add(count(plain, 0, maxWorkers), "max_parallel_maintenance_workers=2")
	add(count(plain, 1, 10000), "default_statistics_target=100 vacuum_cost_limit=200")
	add(count(plain, 0, 10000), "vacuum_cost_page_dirty=20 vacuum_cost_page_hit=1 vacuum_cost_page_miss=2")
	add(count(plain, 0, 1e9), "vacuum_freeze_min_age=50000000 vacuum_multixact_freeze_min_age=5000000")
	add(count(plain, 0, 2e9), "vacuum_freeze_table_age=150000000 vacuum_multixact_freeze_table_age=150000000")
	add(count(plain, 0, 21e8), "vacuum_failsafe_age=1600000000 vacuum_multixact_failsafe_age=1600000000")
	add(count(inBytes, -1, most/2), "log_parameter_max_length_on_error=0")
	add(count(inKilobytes, 64, most), "gin_pending_list_limit=4MB logical_decoding_work_mem=64MB work_mem=4MB")
	add(count(inKilobytes, 1024, most), "maintenance_work_mem=64MB")
	add(count(inKilobytes, 128, 1<<24).orZero(inKilobytes), "vacuum_buffer_usage_limit=256kB")
	add(count(inKilobytes, 0, most), "wal_skip_threshold=2MB")
	add(count(inBlocks, 0, 256), "backend_flush_after=0")
	add(count(inBlocks, 1, most), "effective_cache_size=4GB")
	add(count(inBlocks, 0, most/3), "min_parallel_index_scan_size=512kB min_parallel_table_scan_size=8MB")
	add(count(inBlocks, 100, most/2), "temp_buffers=8MB")
	add(count(inMilliseconds, 0, most), "client_connection_check_interval=0 tcp_user_timeout=0 wal_sender_timeout=1min")
	add(count(inSeconds, 0, most), "tcp_keepalives_idle=0 tcp_keepalives_interval=0")

	pattern.guarded = true
	add(flag, `allow_in_place_tablespaces=off jit_dump_bitcode=off lo_compat_privileges=off log_executor_stats=off log_lock_waits=off
		log_parser_stats=off log_planner_stats=off log_replication_commands=off log_statement_stats=off track_counts=on
		track_io_timing=off track_wal_io_timing=off update_process_title=on wal_init_zero=on wal_recycle=on`)
	add(text, "backtrace_functions dynamic_library_path=$libdir lc_messages=C wal_consistency_checking")
	add(level, "log_min_error_statement=error log_min_messages=warning")
	add(enum(nil, "auto", "regress", "on", "off"), "compute_query_id=auto")
	add(enum(nil, "terse", "default", "verbose"), "log_error_verbosity=default")
	add(enum(nil, "none", "pl", "all"), "track_functions=none")
	add(enum(nil, "pglz", "lz4", "zstd", "on", "off").also("on", "pglz"), "wal_compression=off")
	add(fraction(0, 1), "log_statement_sample_rate=1 log_transaction_sample_rate=0")
	add(count(plain, 0, 1e5), "commit_delay=0")
	add(count(plain, 0, 0), "debug_discard_caches=0")
	add(count(inBytes, -1, most/2), "log_parameter_max_length=-1")
	add(count(inKilobytes, -1, most), "log_temp_files=-1")
	add(count(inKilobytes, 100, most), "max_stack_depth=2MB")
	add(count(inMilliseconds, 1, most), "deadlock_timeout=1s")
	add(count(inMilliseconds, -1, most), "log_min_duration_sample=-1")

	pattern.scope = atConnection
	add(flag, "jit_debugging_support=off jit_profiling_support=off log_connections=off log_disconnections=off")
	pattern.guarded = false
	add(flag, "ignore_system_indexes=off")
	add(count(inSeconds, 0, most/1000000), "post_auth_delay=0")
	return all
}

// singleValuedParameters would change results, or promise a guard or a record. They accept only what Winnow does anyway.
func singleValuedParameters() (all []parameter) {
	pattern := parameter{description: "Accepts only what Winnow does anyway."}
	add := func(k kind, words string) { all = append(all, family(pattern, k, words)...) }

	add(flag.only("on"), "array_nulls=on")
	add(flag.only("off"), "default_with_oids=off exit_on_error=off transform_null_equals=off")
	add(enum(nil, "safe_encoding", "on", "off").only("safe_encoding", "on"), "backslash_quote=safe_encoding")
	add(enum(nil, "md5", "scram-sha-256").only("scram-sha-256"), "password_encryption=scram-sha-256")
	add(text.only("heap"), "default_table_access_method=heap")
	add(text.also("english", "pg_catalog.english").only("pg_catalog.english"), "default_text_search_config=pg_catalog.english")
	add(text.only("", "pg_default"), "default_tablespace")
	add(text.only("Default"), "timezone_abbreviations=Default")
	add(text.only(""), "createrole_self_grant")
	add(locale.only(neutralLocales...), "lc_monetary=C")
	add(locale.only(append(neutralLocales, "en_US.UTF-8")...), "lc_numeric=C lc_time=C")
	add(count(plain, 0, 0), "ssl_renegotiation_limit=0")
	add(count(inMilliseconds, 0, most).only("0"), "transaction_timeout=0") // pg_dump 17 sets it

	pattern.list = nameList
	add(text.only("", `""`, "pg_default"), "temp_tablespaces")
	add(text.only("", `""`), "local_preload_libraries")
	pattern.guarded = true
	add(text.only("", `""`), "session_preload_libraries")

	pattern.list = noList
	add(flag.only("on"), "track_activities=on")
	add(flag.only("off"), "allow_system_table_mods=off ignore_checksum_failure=off log_duration=off zero_damaged_pages=off")
	add(enum(nil, "none", "ddl", "mod", "all").only("none"), "log_statement=none")
	add(count(inKilobytes, -1, most).only("-1"), "temp_file_limit=-1")

	pattern.guarded, pattern.reported = false, true
	add(clientEncoding, "client_encoding=UTF8")
	add(flag.only("on"), "standard_conforming_strings=on")
	// Any other count would set real verifiers apart from the decoys of unknown roles.
	add(count(plain, 1, most).only("4096"), "scram_iterations=4096")
	return all
}

var neutralLocales = []string{"C", "POSIX", "C.UTF-8"}

var locale = text.also("", "C", "c.utf8", "C.UTF-8", "c.utf-8", "C.UTF-8", "en_us.utf8", "en_US.UTF-8", "en_us.utf-8", "en_US.UTF-8")
