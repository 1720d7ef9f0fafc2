package ddl

import (
	"fmt"
	"math"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

var largestOfType = map[types.OID]int64{types.Int2OID: math.MaxInt16, types.Int4OID: math.MaxInt32, types.Int8OID: math.MaxInt64}

// CreateSequence is CREATE SEQUENCE.
func (r *Runner) CreateSequence(stmt *pg_query.CreateSeqStmt) error {
	_, err := r.newSequence(sqlfront.RelationName(stmt.Sequence), isTemporary(stmt.Sequence), schema.SequenceOptions{Type: types.Int8OID}, stmt.Options)
	return r.SkipIf(stmt.IfNotExists, err, pgerr.DuplicateTable)
}

func (r *Runner) newSequence(name schema.Name, temporary bool, start schema.SequenceOptions, options []*pg_query.Node) (*schema.Table, error) {
	sequence, err := r.newRelation(name, temporary, schema.Sequence)
	if err != nil {
		return nil, err
	}
	sequence.Sequence, sequence.LastField = &start, 3
	sequence.Columns = []schema.Column{
		{Field: 1, Name: "last_value", Type: types.Int8, NotNull: true},
		{Field: 2, Name: "log_cnt", Type: types.Int8, NotNull: true},
		{Field: 3, Name: "is_called", Type: types.Bool, NotNull: true},
	}
	return sequence, r.setSequenceOptions(sequence, options)
}

// addSequence makes the sequence of a serial or an identity column.
func (r *Runner) addSequence(table *schema.Table, column *schema.Column, options []*pg_query.Node) (_ *schema.Table, err error) {
	name := schema.Name{Schema: table.Schema, Name: r.chooseName(table, []string{column.Name}, "seq")}
	if i := slices.IndexFunc(options, func(o *pg_query.Node) bool { return o.GetDefElem().Defname == "sequence_name" }); i >= 0 {
		parts := sqlfront.Names(options[i].GetDefElem().Arg.GetList().GetItems())
		name.Name = parts[len(parts)-1]
	}
	start := schema.SequenceOptions{Type: column.Type.OID(), OwnerTable: table.OID, OwnerField: column.Field}
	sequence, err := r.newSequence(name, false, start, options)
	if err != nil {
		return nil, err
	}
	sequence.Ownership = auth.Transfer(sequence, table.Owner()).(*schema.Table).Ownership
	column.Default = schema.StoredExpr{Text: fmt.Sprintf("nextval('%d'::regclass)", sequence.OID), Uses: []types.OID{sequence.OID}}
	column.NotNull = true
	return sequence, nil
}

// AlterSequence is ALTER SEQUENCE.
func (r *Runner) AlterSequence(stmt *pg_query.AlterSeqStmt) error {
	sequence, err := r.lookupAltered(stmt.Sequence, pg_query.ObjectType_OBJECT_SEQUENCE)
	if err != nil {
		return r.SkipIf(stmt.MissingOk, err, pgerr.UndefinedTable)
	}
	return r.setSequenceOptions(sequence.Clone(), stmt.Options)
}

// changeSequence locks a sequence and sets some of its options.
func (r *Runner) changeSequence(oid types.OID, options ...*pg_query.Node) error {
	if err := r.Lock(oid, lock.AccessExclusive); err != nil {
		return err
	}
	return r.setSequenceOptions(r.Catalog().Relation(oid).Clone(), options)
}

// sequenceOptions holds the options of one statement by name. The first error sticks.
type sequenceOptions struct {
	given map[string]*pg_query.DefElem
	err   error
}

// number returns the value of an option. Without the option that is kept, and without a value reset.
func (o *sequenceOptions) number(name string, kept, reset int64) int64 {
	option := o.given[name]
	if option == nil {
		return kept
	}
	if option.Arg == nil {
		return reset
	}
	value, err := types.ParseText(nil, types.Int8, sqlfront.OptionText(option.Arg))
	if o.err == nil {
		o.err = err
	}
	return value.Int
}

// setSequenceOptions completes a new or cloned definition, and defines it.
func (r *Runner) setSequenceOptions(sequence *schema.Table, nodes []*pg_query.Node) error {
	options := sequenceOptions{given: map[string]*pg_query.DefElem{}}
	for _, node := range nodes {
		option := node.GetDefElem()
		if options.given[option.Defname] != nil {
			return pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Location)
		}
		options.given[option.Defname] = option
	}
	s := *sequence.Sequence
	isNew := s.Increment == 0
	if err := options.setType(r.Binder.Catalog, &s); err != nil {
		return err
	}
	if err := options.setRange(&s, isNew); err != nil {
		return err
	}
	if options.given["restart"] != nil {
		// A generation is never used again, even if this one is rolled back.
		s.Generation = int64(r.NewOID())
	} else if !isNew && (s.Min > sequence.Sequence.Min || s.Max < sequence.Sequence.Max) {
		if err := r.requireStandingWithin(sequence.OID, s.Min, s.Max); err != nil {
			return err
		}
	}
	if owner := options.given["owned_by"]; owner != nil {
		if err := r.setSequenceOwner(sequence, &s, owner.Arg.GetList().GetItems()); err != nil {
			return err
		}
	}
	sequence.Sequence = &s
	r.Define(sequence)
	return nil
}

func (r *Runner) requireStandingWithin(sequence types.OID, low, high int64) error {
	position, err := r.Position(sequence)
	if err == nil && (position.Last < low || position.Last > high) {
		return errRestartValue(position.Last, low, high)
	}
	return err
}

func errRestartValue(value, low, high int64) error {
	return pgerr.New(pgerr.InvalidParameterValue, "RESTART value (%d) must lie between MINVALUE (%d) and MAXVALUE (%d)", value, low, high)
}

func (o *sequenceOptions) setType(catalog schema.Types, s *schema.SequenceOptions) error {
	if o.given["as"] == nil {
		return nil
	}
	t, err := sqlfront.ResolveType(catalog, o.given["as"].Arg.GetTypeName())
	if err != nil {
		return err
	}
	if !t.IsInteger() {
		return pgerr.New(pgerr.InvalidParameterValue, "sequence type must be smallint, integer, or bigint")
	}
	if s.Max == largestOfType[s.Type] {
		s.Max = largestOfType[t.OID()]
	}
	if s.Min == -largestOfType[s.Type]-1 {
		s.Min = -largestOfType[t.OID()] - 1
	}
	s.Type = t.OID()
	return nil
}

func (o *sequenceOptions) setRange(s *schema.SequenceOptions, isNew bool) error {
	if isNew {
		s.Increment = 1
	}
	s.Increment = o.number("increment", s.Increment, 1)
	largest := largestOfType[s.Type]
	low, high := int64(1), largest
	if s.Increment < 0 {
		low, high = -largest-1, -1
	}
	if isNew {
		s.Min, s.Max = low, high
	}
	s.Min, s.Max = o.number("minvalue", s.Min, low), o.number("maxvalue", s.Max, high)
	if isNew {
		if s.Start = s.Min; s.Increment < 0 {
			s.Start = s.Max
		}
	}
	if s.Start = o.number("start", s.Start, s.Start); isNew {
		s.First = s.Start
	}
	s.First = o.number("restart", s.First, s.Start)
	if cycle := o.given["cycle"]; cycle != nil {
		s.Cycle = cycle.Arg.GetBoolean().GetBoolval()
	}

	problem := ""
	switch cache := o.number("cache", 1, 1); {
	case o.err != nil:
		return o.err
	case s.Increment == 0:
		problem = "INCREMENT must not be zero"
	case cache <= 0:
		problem = fmt.Sprintf("CACHE (%d) must be greater than zero", cache)
	case s.Max > largest || s.Min < -largest-1:
		problem = fmt.Sprintf("MINVALUE or MAXVALUE is out of range for sequence data type %s", types.Of(s.Type))
	case s.Min >= s.Max:
		problem = fmt.Sprintf("MINVALUE (%d) must be less than MAXVALUE (%d)", s.Min, s.Max)
	case s.Start < s.Min || s.Start > s.Max:
		problem = fmt.Sprintf("START value (%d) must lie between MINVALUE (%d) and MAXVALUE (%d)", s.Start, s.Min, s.Max)
	case o.given["restart"] != nil && (s.First < s.Min || s.First > s.Max):
		return errRestartValue(s.First, s.Min, s.Max)
	default:
		return nil
	}
	return pgerr.New(pgerr.InvalidParameterValue, "%s", problem)
}

func (r *Runner) setSequenceOwner(sequence *schema.Table, s *schema.SequenceOptions, name []*pg_query.Node) error {
	if r.identityColumnOf(sequence) != nil {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot change ownership of identity sequence")
	}
	if slices.Equal(sqlfront.Names(name), []string{"none"}) {
		s.OwnerTable, s.OwnerField = 0, 0
		return nil
	}
	table, column, err := r.lookupPart(name)
	if err != nil {
		return err
	}
	if err := define.RequireKind(table, schema.Managed); err != nil {
		return err
	}
	if table.Owner() != sequence.Owner() {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "sequence must have same owner as table it is linked to")
	}
	if table.Schema != sequence.Schema {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	}
	position, err := table.ColumnPosition(column)
	if err != nil {
		return err
	}
	s.OwnerTable, s.OwnerField = table.OID, table.Columns[position].Field
	return r.Lock(table.OID, lock.AccessShare)
}

// identityColumnOf returns the identity column that a relation is the sequence of, or nil.
func (r *Runner) identityColumnOf(sequence *schema.Table) *schema.Column {
	if sequence.Sequence == nil {
		return nil
	}
	if owner := r.Catalog().Relation(sequence.Sequence.OwnerTable); owner != nil {
		for i, column := range owner.Columns {
			if column.Identity != "" && slices.Contains(column.Default.Uses, sequence.OID) {
				return &owner.Columns[i]
			}
		}
	}
	return nil
}
