package write

import (
	"fmt"
	"sort"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/partition"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// partitioning computes and names the partition of a row.
type partitioning struct {
	labels  []string
	columns []expr.Column
	exprs   []*expr.Expr
	types   []types.Type
	// router is set for declared partitions. The only expression is then the row's leaf.
	router *partition.Router
}

// CheckPartitionBy returns the error, if any, that makes a table's partition expressions unusable.
func CheckPartitionBy(table *schema.Table, compiler schema.Compiler) error {
	_, err := newPartitioning(table, compiler)
	return err
}

func newPartitioning(table *schema.Table, compiler schema.Compiler) (*partitioning, error) {
	if table.Tree == nil && len(table.PartitionBy) == 0 {
		return &partitioning{}, nil
	}
	p := &partitioning{labels: make([]string, len(table.PartitionBy)), columns: table.NewColumns()}
	if table.Tree != nil {
		var err error
		p.router, err = partition.NewRouter(table, compiler, p.columns)
		p.labels, p.exprs, p.types = []string{"tableoid"}, []*expr.Expr{p.router.Leaf()}, []types.Type{types.ObjectID}
		return p, err
	}
	for i, key := range table.PartitionBy {
		p.labels[i] = key.Text
		e, err := compiler.CompileExpr(key, table, p.columns, types.Type{})
		switch {
		case err != nil:
			return nil, err
		case e.IsVolatile():
			return nil, pgerr.New(pgerr.InvalidObjectDefinition, "functions in partition key expression must be marked IMMUTABLE")
		case len(expr.Used(e)) == 0:
			return nil, pgerr.New(pgerr.InvalidObjectDefinition, "cannot use constant expression as partition key")
		case e.Op == expr.OpColumn:
			p.labels[i] = p.columns[expr.Position(p.columns, e.ID)].Name
		}
		p.exprs, p.types = append(p.exprs, e), append(p.types, e.Type)
	}
	return p, nil
}

// compile leaves out the session's settings, so that a row's partition does not depend on who wrote it.
func (p *partitioning) compile(env *expr.Env) (*expr.Program, error) {
	neutral := *env.Env
	neutral.Env = types.Env{Now: env.Now}
	return expr.Compile(&expr.Env{Env: &neutral}, p.exprs, p.columns)
}

// requireLeaves refuses rows that no declared partition takes, or none of those that the table stands for.
func (p *partitioning) requireLeaves(env *expr.Env, table *schema.Table, rows *vector.Batch, leaves *vector.Vector) error {
	for row := range rows.Rows {
		if !leaves.IsNull(row) && table.Only.Admits(types.OID(leaves.Ints[row])) {
			continue
		}
		failure := pgerr.New(pgerr.CheckViolation, `no partition of relation "%s" found for row`, table.Name)
		if table.Only != nil {
			failure = pgerr.New(pgerr.CheckViolation, `new row for relation "%s" violates partition constraint`, table.Name)
		}
		failure.Schema, failure.Table = table.Schema, table.Name
		used := expr.Used(p.router.Keys...)
		var names, values []string
		for i, column := range p.columns {
			if value := rows.Columns[i].Value(row); used[column.ID] && value.Null {
				names, values = append(names, column.Name), append(values, "null")
			} else if used[column.ID] {
				names, values = append(names, column.Name), append(values, fmt.Sprintf("%.64s", types.Format(&env.Env.Env, column.Type, value)))
			}
		}
		return failure.WithDetail("Partition key of the failing row contains (%s) = (%s).", strings.Join(names, ", "), strings.Join(values, ", "))
	}
	return nil
}

// run returns the key of a row of sorted values, and the end of the rows that share it.
func (p *partitioning) run(values *vector.Batch, from int) (key string, to int) {
	if key = p.key(values, from); key == p.key(values, values.Rows-1) {
		return key, values.Rows
	}
	return key, from + sort.Search(values.Rows-from, func(i int) bool { return p.key(values, from+i) != key })
}

func (p *partitioning) key(values *vector.Batch, row int) string {
	return snapshot.PartitionKey(p.types, (&vector.Batch{Columns: values.Columns[:len(p.types)]}).Row(row))
}

func (p *partitioning) describe(key string, values []types.Value) *snapshot.Partition {
	return &snapshot.Partition{Key: key, Name: snapshot.PartitionName(p.labels, p.types, values), Values: values}
}
