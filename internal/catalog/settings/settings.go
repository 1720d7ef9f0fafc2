// Package settings holds the run-time parameters that SET, SHOW and ALTER SYSTEM deal with.
//
// A value comes from the highest of five layers that has one: SET LOCAL, SET, the connection's
// startup packet, ALTER SYSTEM, the built-in default. The layers are folded into an immutable
// [Values], which a statement takes once and reads as plain fields from any goroutine.
//
// A parameter accepts only the values that Winnow honours, or that change nothing a client can see.
// As in PostgreSQL, a name with a dot that is not ours is the user's own, and holds any text.
package settings

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Isolation is a transaction isolation level, spelled as SHOW prints it.
type Isolation string

// The isolation levels that can be set.
const (
	ReadUncommitted Isolation = "read uncommitted"
	ReadCommitted   Isolation = "read committed"
	RepeatableRead  Isolation = "repeatable read"
	// Serializable reads as RepeatableRead does, and cannot write.
	Serializable Isolation = "serializable"
)

// Values is every parameter's value at one moment. Do not change one that came from this package:
// copy the struct first.
type Values struct {
	// Shortcuts that change the work done and never the answer.
	PartitionPruning bool
	MinMaxPruning    bool
	IndexPruning     bool
	MiniblockPruning bool
	RuntimeFilters   bool
	UseStatistics    bool
	DisabledRules    []string
	LocationIndex    bool

	// Workers is how many threads one query may use; at least 1.
	Workers int

	// MaxMapSize is the default size of frequent-items sketches; a power of two.
	MaxMapSize int
	AutoTune   bool
	// NoFalseNegatives makes lists of frequent items hold every value that may be frequent,
	// and not only those that are.
	NoFalseNegatives bool

	// MinMaxMaxLength and MinMaxLongValues ("truncate" or "omit") are defaults for the table options.
	MinMaxMaxLength  int
	MinMaxLongValues string

	// IcebergLease is how long the files of a published snapshot stay after it was last loaded.
	IcebergLease time.Duration

	// ShowLayout makes the catalogs list the options that PostgreSQL would refuse.
	ShowLayout bool

	// Format holds the time zone and the styles in which values are read and printed. Its Now and Names are unset.
	Format types.Env
	// SearchPath lists schema names, unquoted, in order. "$user" is left for the reader to replace.
	SearchPath []string

	// Replica has changes pass over foreign keys.
	Replica bool
	// CheckFunctionBodies has CREATE FUNCTION refuse a body that does not bind.
	CheckFunctionBodies bool
	// RestrictViews and RestrictForeignTables forbid queries to use those that are not the system's.
	RestrictViews, RestrictForeignTables bool

	// A timeout of zero means none.
	StatementTimeout         time.Duration
	LockTimeout              time.Duration
	IdleInTransactionTimeout time.Duration
	IdleTimeout              time.Duration
	// LogMinDuration is how long a statement must take to be logged. If it is negative, none is.
	LogMinDuration time.Duration

	// Isolation and ReadOnly describe the current transaction.
	Isolation Isolation
	ReadOnly  bool

	// SessionRole is session_user, or zero for the role that logged in. Role is what SET ROLE chose, or zero.
	SessionRole, Role types.OID

	minMessages string
	// allowed holds the parameters of which PartitionPruning and Workers are the strictest.
	allowed struct {
		pruning, ownPruning          bool
		workers, perGather, parallel int
	}
	// changed has the values that any layer gave.
	changed layer
}

// Default returns the built-in values.
func Default() *Values { return builtIn() }

// Shows reports whether client_min_messages lets a notice of this severity through.
func (v *Values) Shows(severity pgerr.Severity) bool {
	switch severity {
	case pgerr.Notice:
		return v.minMessages != "warning" && v.minMessages != "error"
	case pgerr.Warning:
		return v.minMessages != "error"
	}
	return true
}

// lookup returns the value of the parameter with this key.
func (v *Values) lookup(key string) (value, bool) {
	found, ok := v.changed[key]
	if !ok {
		found, ok = initialValues()[key]
	}
	return found, ok
}

func (v *Values) text(key string) string {
	found, _ := v.lookup(key)
	return found.text
}

// Get returns a parameter's value as SHOW prints it.
func (v *Values) Get(name string) (string, error) {
	found, ok := v.lookup(Key(name))
	if !ok {
		return "", unrecognized(name)
	}
	return found.text, nil
}

// Setting is a parameter and its value, as pg_settings shows them.
type Setting struct {
	Name, Value string
	Description string
	// Type is bool, integer, real, enum or string. Context says who may set it, and when.
	Type, Context string
	// InUnits is the value, and Default the built-in one, as a count of Unit if there is one.
	Unit, InUnits, Default string
	// Choices are the values of an enum. Low and High bound a number.
	Choices   []string
	Low, High string
}

// All lists the defined parameters in order of name.
func (v *Values) All() []Setting {
	all := make([]Setting, 0, len(definitions()))
	for _, key := range sortedKeys() {
		p, initial := definitions()[key], initialValues()[key]
		current, _ := v.lookup(key)
		s := Setting{
			Name: p.name, Value: current.text, Description: p.description, Type: p.kind.name, Context: p.context(),
			Unit: p.kind.unit, InUnits: cmp.Or(current.inUnits, current.text), Default: cmp.Or(initial.inUnits, initial.text),
			Choices: p.kind.choices, Low: p.kind.low, High: p.kind.high,
		}
		if p.scope == fixed && s.Low != "" {
			s.Low, s.High, s.Default = s.Value, s.Value, s.Value
		}
		all = append(all, s)
	}
	return all
}

func (p parameter) context() string {
	switch {
	case p.scope == fixed:
		return "internal"
	case p.scope == serverWide:
		return "sighup"
	case p.scope == atConnection && p.guarded:
		return "superuser-backend"
	case p.scope == atConnection:
		return "backend"
	case p.guarded:
		return "superuser"
	}
	return "user"
}

var reportedKeys = sync.OnceValue(func() []string {
	return slices.DeleteFunc(slices.Clone(sortedKeys()), func(key string) bool { return !definitions()[key].reported })
})

// ReportedSince yields the name and value of each parameter that clients follow, if it differs from
// the earlier value. With nil it yields them all.
func (v *Values) ReportedSince(earlier *Values) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, key := range reportedKeys() {
			if (earlier == nil || earlier.text(key) != v.text(key)) && !yield(definitions()[key].name, v.text(key)) {
				return
			}
		}
	}
}

// Join returns the text that a SET with these arguments gives a parameter.
func Join(name string, arguments []string) (string, error) {
	switch definitions()[Key(name)].list {
	case noList:
		if len(arguments) > 1 {
			return "", pgerr.New(pgerr.InvalidParameterValue, "SET %s takes only one argument", name)
		}
	case nameList:
		arguments = slices.Clone(arguments)
		for i, argument := range arguments {
			arguments[i] = types.QuoteIdentifier(argument)
		}
	}
	return strings.Join(arguments, ", "), nil
}

// Key returns a parameter's name in the one case by which it is known.
func Key(name string) string {
	key := strings.ToLower(name)
	return cmp.Or(formerNames[key], key)
}

// Name returns a parameter's name in its customary case, which heads the output of SHOW.
func Name(name string) string {
	if p, ok := definitions()[Key(name)]; ok {
		return p.name
	}
	return name
}

// with returns a copy of v with the layers applied in order. Their values are already canonical.
func (v *Values) with(layers ...layer) *Values {
	next := *v
	next.changed = make(layer, len(v.changed))
	maps.Copy(next.changed, v.changed)
	for _, l := range layers {
		for key, value := range l {
			next.changed[key] = value
			if value.store != nil {
				value.store(&next)
			}
		}
	}
	next.PartitionPruning = next.allowed.pruning && next.allowed.ownPruning
	next.Workers = min(next.allowed.workers, 1+next.allowed.perGather, 1+next.allowed.parallel)
	return &next
}

// A layer maps lower-case names to values. It is never changed once in use.
type layer map[string]value

// value is a checked value: its canonical text, and how to put it in its field, if it has one.
type value struct {
	text string
	// inUnits is set for a number.
	inUnits string
	store   func(*Values)
}

func (l layer) with(key string, v value) layer {
	next := make(layer, len(l)+1)
	maps.Copy(next, l)
	next[key] = v
	return next
}

func (l layer) without(keys ...string) layer {
	if !slices.ContainsFunc(keys, func(key string) bool { _, ok := l[key]; return ok }) {
		return l
	}
	next := maps.Clone(l)
	for _, key := range keys {
		delete(next, key)
	}
	return next
}

func unrecognized(name string) error {
	return pgerr.New(pgerr.UndefinedObject, "unrecognized configuration parameter %q", name)
}
