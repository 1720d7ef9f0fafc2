package settings

import (
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// The version of PostgreSQL whose behaviour Winnow follows.
const (
	ServerVersion    = "16.1"
	serverVersionNum = "160001"
)

// Limits of the winnow.* parameters.
const (
	maxWorkers     = 1024
	MinMapSize     = 8
	MaxMapSize     = 1 << 20
	MaxBoundLength = 1 << 20
)

// processors is read before a server adds a thread for its connections.
var processors = runtime.GOMAXPROCS(0)

// scope limits how a parameter may be set. The zero scope sets no limit.
type scope int

const (
	// fixed parameters describe the server or the login.
	fixed scope = iota + 1
	// perTransaction parameters last until the transaction ends, even when set without LOCAL.
	perTransaction
)

type parameter struct {
	name        string
	initial     string
	kind        kind
	description string
	scope       scope
	reported    bool
	// cumulative says that SET keeps those parts of the value that it does not mention.
	cumulative bool
}

func winnowParameters() []parameter {
	toggle := func(name, description string, field func(*Values) *bool) parameter {
		return parameter{name: "winnow." + name, initial: "on", description: description,
			kind: boolean(func(v *Values, on bool) { *field(v) = on })}
	}
	return []parameter{
		toggle("partition_pruning", "Skips partitions that cannot match.",
			func(v *Values) *bool { return &v.PartitionPruning }),
		toggle("minmax_pruning", "Skips files, row groups and pages by their bounds.",
			func(v *Values) *bool { return &v.MinMaxPruning }),
		toggle("index_pruning", "Skips rows by indexes and bloom filters.",
			func(v *Values) *bool { return &v.IndexPruning }),
		toggle("miniblock_pruning", "Skips miniblocks of delta-encoded pages.",
			func(v *Values) *bool { return &v.MiniblockPruning }),
		toggle("runtime_filters", "Passes join keys and top-N thresholds to scans.",
			func(v *Values) *bool { return &v.RuntimeFilters }),
		toggle("use_statistics", "Estimates rows from sketches, histograms and samples.",
			func(v *Values) *bool { return &v.UseStatistics }),
		toggle("location_index", "Finds a foreign table's files in its index, not by listing its directory.",
			func(v *Values) *bool { return &v.LocationIndex }),
		{name: "winnow.show_layout", initial: "off", description: "Shows partitioning and storage options in the catalogs, and so in dumps.",
			kind: boolean(func(v *Values, on bool) { v.ShowLayout = on })},
		{name: "winnow.auto_tune", initial: "off", description: "Sizes the sketches of columns without a target_error from the data.",
			kind: boolean(func(v *Values, on bool) { v.AutoTune = on })},
		{name: "winnow.workers", initial: strconv.Itoa(min(processors, maxWorkers)),
			description: "Threads for one query.",
			kind:        integer(1, maxWorkers, func(v *Values, n int) { v.Workers = n })},
		{name: "winnow.max_map_size", initial: "8192", description: "Default size of frequent-items sketches.",
			kind: powerOfTwo(MinMapSize, MaxMapSize, func(v *Values, n int) { v.MaxMapSize = n })},
		{name: "winnow.frequent_error_type", initial: "no_false_positives",
			description: "Which way a list of frequent items may err.",
			kind: enum(func(v *Values, s string) { v.NoFalseNegatives = s == "no_false_negatives" },
				"no_false_positives", "no_false_negatives")},
		{name: "winnow.minmax_max_length", initial: "200",
			description: "Default length in bytes of the longest value kept whole as a bound.",
			kind:        integer(1, MaxBoundLength, func(v *Values, n int) { v.MinMaxMaxLength = n })},
		{name: "winnow.minmax_long_values", initial: "truncate", description: "Default treatment of longer bounds.",
			kind: enum(func(v *Values, s string) { v.MinMaxLongValues = s }, "truncate", "omit")},
	}
}

// effectiveParameters are PostgreSQL's parameters that change what Winnow does.
func effectiveParameters() []parameter {
	isolation := func(store func(*Values, string)) kind {
		return enum(store, string(ReadUncommitted), string(ReadCommitted), string(RepeatableRead), string(Serializable))
	}
	return []parameter{
		{name: "application_name", reported: true, kind: applicationName, description: "Name of the client program."},
		{name: "TimeZone", initial: "UTC", reported: true, kind: timeZone,
			description: "Time zone for showing and reading time stamps."},
		{name: "DateStyle", initial: "ISO, MDY", reported: true, cumulative: true, kind: dateStyle,
			description: "Format of dates, and the order in which to read an ambiguous one."},
		{name: "IntervalStyle", initial: "postgres", reported: true, kind: intervalStyle, description: "Format of intervals."},
		{name: "extra_float_digits", initial: "1",
			description: "Above zero, floats print in the shortest form that reads back exactly.",
			kind: integer(-15, 3, func(v *Values, n int) {
				v.Format.RoundFloats, v.Format.ExtraFloatDigits = n <= 0, n
			})},
		{name: "bytea_output", initial: "hex", description: "Format of bytea values.",
			kind: enum(func(v *Values, s string) { v.Format.EscapeBytea = s == "escape" }, "escape", "hex")},
		{name: "search_path", initial: `"$user", public`, kind: searchPath,
			description: "Schemas searched for names that have none."},
		{name: "statement_timeout", initial: "0", description: "Longest time that a statement may run.",
			kind: duration(func(v *Values, d time.Duration) { v.StatementTimeout = d })},
		{name: "lock_timeout", initial: "0", description: "Longest time that a statement may wait for a lock.",
			kind: duration(func(v *Values, d time.Duration) { v.LockTimeout = d })},
		{name: "idle_in_transaction_session_timeout", initial: "0", description: "Longest time that a session may idle in a transaction.",
			kind: duration(func(v *Values, d time.Duration) { v.IdleInTransactionTimeout = d })},
		{name: "log_min_duration_statement", initial: "-1", description: "Logs statements that take at least this long; -1 logs none.",
			kind: durationFrom(-1, func(v *Values, d time.Duration) { v.LogMinDuration = d })},
		{name: "client_min_messages", initial: "notice", description: "Lowest level of message sent to the client.",
			kind: enum(func(v *Values, s string) { v.minMessages = s },
				"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error")},
		{name: defaultIsolation, initial: string(ReadCommitted), kind: isolation(nil),
			description: "Isolation level of each new transaction."},
		{name: defaultReadOnly, initial: "off", reported: true, kind: boolean(nil),
			description: "Whether each new transaction is read-only."},
		{name: defaultDeferrable, initial: "off", kind: boolean(nil),
			description: "Whether each new transaction is deferrable."},
		{name: TransactionIsolation, initial: string(ReadCommitted), scope: perTransaction,
			description: "Isolation level of the current transaction.",
			kind:        isolation(func(v *Values, s string) { v.Isolation = Isolation(s) })},
		{name: TransactionReadOnly, initial: "off", scope: perTransaction,
			description: "Whether the current transaction is read-only.",
			kind:        boolean(func(v *Values, on bool) { v.ReadOnly = on })},
		{name: TransactionDeferrable, initial: "off", scope: perTransaction, kind: boolean(nil),
			description: "Whether the current transaction is deferrable, which matters only if it is serializable."},
	}
}

// singleValuedParameters would change results, and accept only what Winnow does anyway.
func singleValuedParameters() []parameter {
	flag := func(name, value, description string) parameter {
		return parameter{name: name, initial: value, kind: boolean(nil).only(value), description: description}
	}
	return []parameter{
		{name: "client_encoding", initial: "UTF8", reported: true, kind: clientEncoding,
			description: "Character set of the client."},
		{name: "standard_conforming_strings", initial: "on", reported: true, kind: boolean(nil).only("on"),
			description: "Backslashes in ordinary string literals are plain characters."},
		{name: "default_table_access_method", initial: "heap", kind: text.only("heap"),
			description: "Access method that tables report."},
		{name: "default_text_search_config", initial: "pg_catalog.english", kind: text.only("pg_catalog.english", "english"),
			description: "Configuration of the text search functions that are given none."},
		{name: "default_tablespace", kind: text.only("", "pg_default"), description: "Tablespace of new tables."},
		{name: "lc_monetary", initial: "C", kind: text.only("C", "POSIX"), description: "Locale of the currency symbol."},
		{name: "lc_numeric", initial: "C", kind: text.only("C", "POSIX"), description: "Locale of the separators in numbers."},
		{name: "lc_time", initial: "C", kind: text.only("C", "POSIX"), description: "Locale of the names of days and months."},
		{name: "transaction_timeout", initial: "0", kind: duration(nil).only("0"), description: "No limit. Dumps made by pg_dump 17 and later set it."},
		flag("array_nulls", "on", "NULL in array input is a null element."),
		flag("default_with_oids", "off", "Tables have no oid column."),
		flag("transform_null_equals", "off", "x = NULL is not read as x IS NULL."),
	}
}

// inertParameters are set by common clients and scripts, and govern machinery that Winnow does not have.
func inertParameters() []parameter {
	const description = "Accepted for compatibility; has no effect."
	inert := func(name, initial string, k kind) parameter {
		return parameter{name: name, initial: initial, kind: k, description: description}
	}
	all := []parameter{
		inert("check_function_bodies", "on", boolean(nil)),
		inert("escape_string_warning", "on", boolean(nil)),
		inert("jit", "off", boolean(nil)),
		inert("max_parallel_workers_per_gather", "2", integer(0, maxWorkers, nil)),
		inert("plan_cache_mode", "auto", enum(nil, "auto", "force_generic_plan", "force_custom_plan")),
		inert("quote_all_identifiers", "off", boolean(nil)),
		inert("restrict_nonsystem_relation_kind", "", text),
		inert("row_security", "on", boolean(nil)),
		inert("synchronize_seqscans", "on", boolean(nil)),
		inert("synchronous_commit", "on", enum(nil, "local", "remote_write", "remote_apply", "on", "off")),
		inert("xmloption", "content", enum(nil, "content", "document")),
		inert("debug_parallel_query", "off", enum(nil, "off", "on", "regress")),
		inert("geqo", "on", boolean(nil)),
		inert("parallel_leader_participation", "on", boolean(nil)),
	}
	for _, method := range strings.Fields(`async_append bitmapscan gathermerge hashagg hashjoin incremental_sort indexonlyscan indexscan
		material memoize mergejoin nestloop parallel_append parallel_hash partition_pruning presorted_aggregate seqscan sort tidscan`) {
		all = append(all, inert("enable_"+method, "on", boolean(nil)))
	}
	for _, method := range []string{"partitionwise_aggregate", "partitionwise_join"} {
		all = append(all, inert("enable_"+method, "off", boolean(nil)))
	}
	for name, initial := range map[string]string{
		"cpu_index_tuple_cost": "0.005", "cpu_operator_cost": "0.0025", "cpu_tuple_cost": "0.01", "cursor_tuple_fraction": "0.1",
		"default_statistics_target": "100", "effective_cache_size": "4GB", "effective_io_concurrency": "1", "from_collapse_limit": "8",
		"geqo_threshold": "12", "hash_mem_multiplier": "2", "jit_above_cost": "100000", "join_collapse_limit": "8",
		"maintenance_work_mem": "64MB", "max_parallel_maintenance_workers": "2", "max_parallel_workers": "8",
		"min_parallel_index_scan_size": "512kB", "min_parallel_table_scan_size": "8MB", "parallel_setup_cost": "1000",
		"parallel_tuple_cost": "0.1", "random_page_cost": "4", "seq_page_cost": "1", "temp_buffers": "8MB", "work_mem": "4MB",
	} {
		all = append(all, inert(name, initial, amount))
	}
	return all
}

func fixedParameters() []parameter {
	number := integer(0, math.MaxInt32, nil)
	all := []parameter{
		{name: "server_version", initial: ServerVersion, reported: true, kind: text,
			description: "Version of PostgreSQL that the server behaves as."},
		{name: "server_version_num", initial: serverVersionNum, kind: number, description: "The same, as a number."},
		{name: "server_encoding", initial: "UTF8", reported: true, kind: text, description: "Character set of stored text."},
		{name: "integer_datetimes", initial: "on", reported: true, kind: boolean(nil), description: "Times are integers."},
		{name: "in_hot_standby", initial: "off", reported: true, kind: boolean(nil), description: "The server is no standby."},
		{name: isSuperuser, initial: "on", reported: true, kind: boolean(nil),
			description: "Whether the session's role is a superuser."},
		{name: SessionAuthorization, reported: true, kind: text, description: "The session's own role."},
		{name: Role, initial: NoRole, kind: text, description: "Role that statements run as."},
		{name: "max_identifier_length", initial: strconv.Itoa(maxNameBytes), kind: number,
			description: "Longest name, in bytes."},
		{name: "max_index_keys", initial: "32", kind: number, description: "Most columns in an index."},
		{name: "block_size", initial: "8192", kind: number, description: "Bytes in a page of pg_class.relpages."},
	}
	for i := range all {
		all[i].scope = fixed
	}
	return all
}

// Names of the parameters that describe the current transaction.
const (
	TransactionIsolation  = "transaction_isolation"
	TransactionReadOnly   = "transaction_read_only"
	TransactionDeferrable = "transaction_deferrable"
)

const (
	defaultPrefix     = "default_"
	defaultIsolation  = defaultPrefix + TransactionIsolation
	defaultReadOnly   = defaultPrefix + TransactionReadOnly
	defaultDeferrable = defaultPrefix + TransactionDeferrable
)

// definitions maps lower-case names to parameters.
var definitions = sync.OnceValue(func() map[string]parameter {
	byKey := map[string]parameter{}
	for _, p := range slices.Concat(winnowParameters(), effectiveParameters(), singleValuedParameters(),
		inertParameters(), fixedParameters()) {
		byKey[strings.ToLower(p.name)] = p
	}
	return byKey
})

var sortedKeys = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(definitions())) })

var builtIn = sync.OnceValue(func() *Values {
	initial := layer{}
	for key, p := range definitions() {
		v, err := p.kind.parse(p.name, p.initial)
		if err != nil {
			panic(err)
		}
		initial[key] = v
	}
	return (&Values{text: map[string]string{}}).with(initial)
})

// settable returns the parameter that SET may change under this name.
func settable(name string) (key string, p parameter, err error) {
	key = strings.ToLower(name)
	p, ok := definitions()[key]
	switch {
	case ok && p.scope == fixed:
		return "", p, pgerr.New(pgerr.CantChangeRuntimeParam, "parameter %q cannot be changed", p.name)
	case ok:
		return key, p, nil
	case strings.HasPrefix(key, "winnow."):
		return "", p, pgerr.New(pgerr.InvalidName, "invalid configuration parameter name %q", name).
			WithDetail(`"winnow" is a reserved prefix.`)
	case strings.Contains(strings.Trim(key, "."), "."):
		return key, parameter{name: key, kind: text}, nil
	}
	return "", p, unrecognized(name)
}
