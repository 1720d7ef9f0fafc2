package settings

import (
	"maps"
	"regexp"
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
	// atConnection parameters cannot change once a session has started.
	atConnection
	// serverWide parameters are the same for all sessions, so only ALTER SYSTEM changes them.
	serverWide
)

// list says whether SET takes several values for a parameter, and whether they are names, which it must quote.
type list int

const (
	noList list = iota
	wordList
	nameList
)

type parameter struct {
	name        string
	initial     string
	kind        kind
	description string
	scope       scope
	list        list
	reported    bool
	// guarded says that only a superuser may set it.
	guarded bool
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
			func(v *Values) *bool { return &v.allowed.ownPruning }),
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
		{name: DisabledRules, list: wordList, kind: names(func(v *Values, rules []string) { v.DisabledRules = rules }),
			description: "Rules that the planner leaves out."},
		{name: "winnow.workers", initial: strconv.Itoa(min(processors, maxWorkers)),
			description: "Threads for one query.",
			kind:        integer(1, maxWorkers, func(v *Values, n int) { v.allowed.workers = n })},
		{name: "winnow.max_map_size", initial: "8192", description: "Default size of frequent-items sketches.",
			kind: powerOfTwo(MinMapSize, MaxMapSize, func(v *Values, n int) { v.MaxMapSize = n })},
		{name: "winnow.frequent_error_type", initial: "no_false_positives",
			description: "Which way a list of frequent items may err.",
			kind: enum(func(v *Values, s string) { v.NoFalseNegatives = s == "no_false_negatives" },
				"no_false_positives", "no_false_negatives")},
		{name: "winnow.minmax_max_length", initial: "200",
			description: "Default length in bytes of the longest value kept whole as a bound.",
			kind:        integer(1, MaxBoundLength, func(v *Values, n int) { v.MinMaxMaxLength = n })},
		{name: "winnow.iceberg_lease", initial: "1h", scope: serverWide, description: "How long the files of an Iceberg snapshot stay after it was last loaded.",
			kind: duration(0, func(v *Values, d time.Duration) { v.IcebergLease = d })},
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
		{name: "DateStyle", initial: "ISO, MDY", reported: true, cumulative: true, list: wordList, kind: dateStyle,
			description: "Format of dates, and the order in which to read an ambiguous one."},
		{name: "IntervalStyle", initial: "postgres", reported: true, kind: intervalStyle, description: "Format of intervals."},
		{name: "extra_float_digits", initial: "1",
			description: "Above zero, floats print in the shortest form that reads back exactly.",
			kind: integer(-15, 3, func(v *Values, n int) {
				v.Format.RoundFloats, v.Format.ExtraFloatDigits = n <= 0, n
			})},
		{name: "bytea_output", initial: "hex", description: "Format of bytea values.",
			kind: enum(func(v *Values, s string) { v.Format.EscapeBytea = s == "escape" }, "escape", "hex")},
		{name: "search_path", initial: `"$user", public`, list: nameList, kind: names(func(v *Values, schemas []string) { v.SearchPath = schemas }),
			description: "Schemas searched for names that have none."},
		{name: "statement_timeout", initial: "0", description: "Longest time that a statement may run.",
			kind: duration(0, func(v *Values, d time.Duration) { v.StatementTimeout = d })},
		{name: "lock_timeout", initial: "0", description: "Longest time that a statement may wait for a lock.",
			kind: duration(0, func(v *Values, d time.Duration) { v.LockTimeout = d })},
		{name: "idle_in_transaction_session_timeout", initial: "0", description: "Longest time that a session may idle in a transaction.",
			kind: duration(0, func(v *Values, d time.Duration) { v.IdleInTransactionTimeout = d })},
		{name: "log_min_duration_statement", initial: "-1", guarded: true, description: "Logs statements that take at least this long; -1 logs none.",
			kind: duration(-1, func(v *Values, d time.Duration) { v.LogMinDuration = d })},
		{name: "client_min_messages", initial: "notice", description: "Lowest level of message sent to the client.",
			kind: enum(func(v *Values, s string) { v.minMessages = s },
				"debug5", "debug4", "debug3", "debug2", "debug1", "log", "info", "notice", "warning", "error").also("debug", "debug2")},
		{name: "idle_session_timeout", initial: "0", description: "Longest time that a session may idle outside a transaction.",
			kind: duration(0, func(v *Values, d time.Duration) { v.IdleTimeout = d })},
		{name: "quote_all_identifiers", initial: "off", description: "Quotes every name in generated SQL.",
			kind: boolean(func(v *Values, on bool) { v.Format.QuoteAll = on })},
		{name: "enable_partition_pruning", initial: "on", description: "Skips partitions that cannot match, if winnow.partition_pruning is on too.",
			kind: boolean(func(v *Values, on bool) { v.allowed.pruning = on })},
		{name: "max_parallel_workers_per_gather", initial: strconv.Itoa(maxWorkers), description: "Most threads for one query, besides its first.",
			kind: integer(0, maxWorkers, func(v *Values, n int) { v.allowed.perGather = n })},
		{name: "max_parallel_workers", initial: strconv.Itoa(maxWorkers), description: "The same as max_parallel_workers_per_gather. The lesser holds.",
			kind: integer(0, maxWorkers, func(v *Values, n int) { v.allowed.parallel = n })},
		{name: "session_replication_role", initial: "origin", guarded: true, description: "As replica, changes pass over foreign keys.",
			kind: enum(func(v *Values, role string) { v.Replica = role == "replica" }, "origin", "replica", "local")},
		{name: "check_function_bodies", initial: "on", description: "Whether CREATE FUNCTION refuses a body that does not bind.",
			kind: boolean(func(v *Values, on bool) { v.CheckFunctionBodies = on })},
		{name: "restrict_nonsystem_relation_kind", list: wordList, kind: restrictedKinds,
			description: "Kinds of relation that queries may not use: view, foreign-table."},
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

func fixedParameters() []parameter {
	number := count(plain, 0, most)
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
		{name: maxConnections, initial: "0", kind: number, description: "Most sessions at a time."},
		{name: reservedConnections, initial: "0", kind: number, description: "How many of them are kept for superusers."},
		{name: "max_prepared_transactions", initial: "0", kind: number, description: "There is no two-phase commit."},
		{name: "data_checksums", initial: "on", kind: flag, description: "All that is stored has a checksum."},
		{name: "fsync", initial: "on", kind: flag, description: "A commit is on disk when it returns."},
		{name: "max_function_args", initial: "100", kind: number, description: "Most arguments of a function."},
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

// DisabledRules takes the names of the optimizer's rules, which only the engine can check.
const DisabledRules = "winnow.disabled_rules"

const (
	maxConnections      = "max_connections"
	reservedConnections = "superuser_reserved_connections"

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

var initialValues = sync.OnceValue(func() layer {
	initial := layer{}
	for key, p := range definitions() {
		v, err := p.kind.parse(p.name, p.initial)
		if err != nil {
			panic(err)
		}
		initial[key] = v
	}
	return initial
})

var builtIn = sync.OnceValue(func() *Values {
	values := (&Values{}).with(initialValues())
	values.changed = nil
	return values
})

// formerNames are still accepted for the parameters that they name.
var formerNames = map[string]string{"sort_mem": "work_mem", "vacuum_mem": "maintenance_work_mem"}

// ownName matches the name of a parameter of the user's own.
var ownName = regexp.MustCompile(`^[a-z_[:^ascii:]][\w$[:^ascii:]]*(\.[a-z_[:^ascii:]][\w$[:^ascii:]]*)+$`)

// settable returns the parameter that SET may change under this name.
func settable(name string) (key string, p parameter, err error) {
	key = Key(name)
	p, ok := definitions()[key]
	switch {
	case ok && p.scope == fixed:
		return "", p, pgerr.New(pgerr.CantChangeRuntimeParam, "parameter %q cannot be changed", p.name)
	case ok && p.scope == serverWide:
		return "", p, pgerr.New(pgerr.CantChangeRuntimeParam, "parameter %q cannot be changed now", p.name).WithHint("Use ALTER SYSTEM.")
	case ok:
		return key, p, nil
	case strings.HasPrefix(key, "winnow."):
		return "", p, pgerr.New(pgerr.InvalidName, "invalid configuration parameter name %q", name).
			WithDetail(`"winnow" is a reserved prefix.`)
	case ownName.MatchString(key):
		return key, parameter{name: key, kind: text}, nil
	case strings.Contains(key, "."):
		return "", p, pgerr.New(pgerr.InvalidName, "invalid configuration parameter name %q", name).
			WithDetail("Custom parameter names must be two or more simple identifiers separated by dots.")
	}
	return "", p, unrecognized(name)
}
