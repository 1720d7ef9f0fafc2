package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/partition"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/write"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

var strategies = map[pg_query.PartitionStrategy]schema.Strategy{
	pg_query.PartitionStrategy_PARTITION_STRATEGY_RANGE: schema.ByRange,
	pg_query.PartitionStrategy_PARTITION_STRATEGY_LIST:  schema.ByList,
	pg_query.PartitionStrategy_PARTITION_STRATEGY_HASH:  schema.ByHash,
}

// maxPartitionKeys is PostgreSQL's limit.
const maxPartitionKeys = 32

// setPartitionBy is PARTITION BY. A list at the top of a tree stays automatic until it is given a partition.
func (r *Runner) setPartitionBy(table *schema.Table, spec *pg_query.PartitionSpec) error {
	if spec == nil {
		return nil
	}
	for _, node := range spec.PartParams {
		key := node.GetPartitionElem()
		stored, _, err := r.storeKey(table, key.Name, key.Expr, sqlfront.PartitionClause)
		if err != nil {
			return err
		}
		if len(key.Opclass) > 0 {
			return pgerr.Unsupported("an operator class in a partition key").At(key.Location)
		}
		if len(key.Collation) > 0 {
			if collation, err := sqlfront.FindCollation(r.Binder.Catalog, key.Collation); err != nil {
				return err
			} else if collation.IsLinguistic() {
				return pgerr.Unsupported("a collation other than byte order in a partition key").At(key.Location)
			}
		}
		table.PartitionBy = append(table.PartitionBy, stored)
	}
	if err := write.CheckPartitionBy(table, r.Compiler); err != nil {
		return err
	}
	if strategy := strategies[spec.Strategy]; strategy != schema.ByList || table.PartitionOf != nil {
		return r.declare(table, strategy)
	}
	return nil
}

// declare makes a table one whose partitions are declared.
func (r *Runner) declare(table *schema.Table, strategy schema.Strategy) error {
	keys, err := r.partitionKeys(table)
	switch {
	case err != nil:
		return err
	case strategy == schema.ByList && len(keys) > 1:
		return pgerr.New(pgerr.InvalidObjectDefinition, `cannot use "list" partition strategy with more than one column`).
			WithDetail("Only automatic partitions can have several keys.")
	case len(keys) > maxPartitionKeys:
		return pgerr.New(pgerr.TooManyColumns, "cannot partition using more than %d columns", maxPartitionKeys)
	}
	for _, key := range keys {
		if key.Volatility() != function.Immutable {
			return pgerr.New(pgerr.InvalidObjectDefinition, "functions in partition key expression must be marked IMMUTABLE")
		}
		if strategy == schema.ByHash && function.SeededHash(key.Type) == nil {
			return pgerr.Unsupported("partitioning by the hash of type %s", key.Type.Bare())
		}
	}
	if strategy == schema.ByRange && slices.ContainsFunc(table.PartitionBy, func(key schema.StoredExpr) bool { return r.Binder.IsLinguistic(key, table) }) {
		return pgerr.Unsupported("partitioning by ranges of text under a collation other than byte order")
	}
	table.Tree = &schema.Tree{Strategy: strategy, Keys: table.PartitionBy}
	return nil
}

func (r *Runner) partitionKeys(table *schema.Table) ([]*expr.Expr, error) {
	columns, keys := table.NewColumns(), make([]*expr.Expr, len(table.PartitionBy))
	for i, stored := range table.PartitionBy {
		var err error
		if keys[i], err = r.Compiler.CompileExpr(stored, table, columns, types.Type{}); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func (r *Runner) partitionKeyTypes(table *schema.Table) (keyTypes []types.Type, _ error) {
	keys, err := r.partitionKeys(table)
	for _, key := range keys {
		keyTypes = append(keyTypes, key.Type)
	}
	return keyTypes, err
}

// readBound returns the bound of a parent's new partition.
func (r *Runner) readBound(parent *schema.Table, name string, spec *pg_query.PartitionBoundSpec) (bound schema.Bound, _ error) {
	keyTypes, err := r.partitionKeyTypes(parent)
	invalid := func(format string, args ...any) error {
		return pgerr.New(pgerr.InvalidTableDefinition, format, args...)
	}
	switch strategy := parent.Tree.Strategy; {
	case err != nil:
	case spec.IsDefault && strategy == schema.ByHash:
		err = invalid("a hash-partitioned table may not have a default partition")
	case spec.IsDefault:
		bound.Default = true
	case spec.Strategy != string(strategy[:1]):
		err = invalid("invalid bound specification for a %s partition", strategy)
	case strategy == schema.ByList:
		bound.In, err = r.readList(keyTypes[0], spec.Listdatums)
	case strategy == schema.ByRange && (len(spec.Lowerdatums) != len(keyTypes) || len(spec.Upperdatums) != len(keyTypes)):
		err = invalid("FROM and TO must specify exactly one value per partitioning column")
	case strategy == schema.ByRange:
		if bound.From, err = r.readEnd(keyTypes, spec.Lowerdatums); err == nil {
			bound.To, err = r.readEnd(keyTypes, spec.Upperdatums)
		}
	case spec.Modulus <= 0:
		err = invalid("modulus for hash partition must be an integer value greater than zero")
	case spec.Remainder >= spec.Modulus:
		err = invalid("remainder for hash partition must be less than modulus")
	default:
		bound.Modulus, bound.Remainder = int(spec.Modulus), int(spec.Remainder)
	}
	if err != nil {
		return bound, err
	}
	return bound, partition.CheckNew(keyTypes, name, bound, r.Catalog().Partitions(parent.OID))
}

func (r *Runner) readList(t types.Type, nodes []*pg_query.Node) ([]schema.Datum, error) {
	list := make([]schema.Datum, len(nodes))
	for i, node := range nodes {
		var err error
		if list[i].Value, err = r.boundValue(t, node); err != nil {
			return nil, err
		}
	}
	return partition.Distinct(t, list), nil
}

var rangeEdges = map[string]int{"minvalue": -1, "maxvalue": 1}

func (r *Runner) readEnd(keyTypes []types.Type, nodes []*pg_query.Node) (end []schema.Datum, err error) {
	for i, node := range nodes {
		var d schema.Datum
		if name := node.GetColumnRef().GetFields(); len(name) == 1 {
			d.Edge = rangeEdges[name[0].GetString_().GetSval()]
		}
		if d.Edge == 0 {
			d.Value, err = r.boundValue(keyTypes[i], node)
		}
		switch {
		case err != nil:
			return nil, err
		case d.Value.Null:
			return nil, pgerr.New(pgerr.InvalidObjectDefinition, "cannot specify NULL in range bound")
		case i > 0 && end[i-1].Edge != 0 && d.Edge != end[i-1].Edge:
			return nil, pgerr.New(pgerr.DatatypeMismatch, "every bound following MINVALUE or MAXVALUE must be the same")
		}
		end = append(end, d)
	}
	return end, nil
}

func (r *Runner) boundValue(t types.Type, node *pg_query.Node) (types.Value, error) {
	e, err := r.Binder.CompileNode(node, nil, nil, t, sqlfront.BoundClause)
	if err != nil {
		return types.Null, err
	}
	return expr.Evaluate(r.Env, e)
}
