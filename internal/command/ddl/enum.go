package ddl

import (
	"cmp"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// newType takes a name, and returns an empty definition under it.
func (r *Runner) newType(name []*pg_query.Node) (*schema.Type, error) {
	path, ownership, err := r.placeMember(name, "", schema.TypeClass)
	if err != nil {
		return nil, err
	}
	return &schema.Type{Header: schema.NewHeader(r.NewOID(), path, ownership)}, nil
}

// CreateEnum is CREATE TYPE ... AS ENUM.
func (r *Runner) CreateEnum(stmt *pg_query.CreateEnumStmt) error {
	enum, err := r.newType(stmt.TypeName)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, label := range sqlfront.Names(stmt.Vals) {
		if seen[label] {
			return pgerr.New(pgerr.UniqueViolation, `enum label "%s" is given more than once`, label)
		}
		seen[label] = true
		if err := r.insertLabel(enum, len(enum.Labels), label); err != nil {
			return err
		}
	}
	r.Define(enum)
	return nil
}

func checkLabel(label string) error {
	if len(label) > types.MaxNameBytes {
		return pgerr.New(pgerr.InvalidName, `invalid enum label "%s"`, label).WithDetail("Labels must be %d bytes or less.", types.MaxNameBytes)
	}
	return nil
}

func (r *Runner) insertLabel(enum *schema.Type, position int, label string) error {
	rank, ok := types.RankAt(enum.Labels, position)
	switch {
	case len(enum.Labels) == types.MaxLabels:
		return pgerr.New(pgerr.ProgramLimitExceeded, "an enum can have at most %d labels", types.MaxLabels)
	case !ok:
		return pgerr.New(pgerr.ProgramLimitExceeded, `no room is left between the labels "%s" and "%s"`, enum.Labels[position-1].Name, enum.Labels[position].Name).
			WithHint("Make a new type with all the labels, and change the columns to it.")
	}
	enum.Labels = slices.Insert(enum.Labels, position, types.Label{Name: label, Rank: rank, OID: r.NewOID()})
	return checkLabel(label)
}

// AlterEnum is ALTER TYPE with ADD VALUE or RENAME VALUE. Neither changes a rank, so no file is rewritten.
func (r *Runner) AlterEnum(stmt *pg_query.AlterEnumStmt) error {
	member, err := r.lockMember(pg_query.ObjectType_OBJECT_TYPE, listOf(stmt.TypeName), lock.AccessExclusive)
	if err != nil {
		return err
	}
	enum, ok := member.(*schema.Type)
	if !ok || enum.IsDomain() {
		return pgerr.New(pgerr.WrongObjectType, "%s is not an enum", member.Path().Name)
	}
	if err := checkLabel(stmt.NewVal); err != nil {
		return err
	}
	find := func(label string) int {
		return slices.IndexFunc(enum.Labels, func(l types.Label) bool { return l.Name == label })
	}
	// The parser gives an empty label, and none at all, alike.
	word := r.tokens().BeforeLastString()
	renames, placed := word == pg_query.Token_TO, word == pg_query.Token_BEFORE || word == pg_query.Token_AFTER
	other := cmp.Or(stmt.OldVal, stmt.NewValNeighbor)
	position, enum := find(other), enum.Clone()
	switch {
	case find(stmt.NewVal) >= 0 && (!renames || position >= 0):
		err := pgerr.New(pgerr.DuplicateObject, `enum label "%s" already exists`, stmt.NewVal)
		return r.SkipIf(stmt.SkipIfNewValExists, err, pgerr.DuplicateObject)
	case position < 0 && (renames || placed):
		return pgerr.New(pgerr.InvalidParameterValue, `"%s" is not an existing enum label`, other)
	case renames:
		enum.Labels[position].Name = stmt.NewVal
	case placed:
		err = r.insertLabel(enum, position+int(types.BoolInt(stmt.NewValIsAfter)), stmt.NewVal)
	default:
		err = r.insertLabel(enum, len(enum.Labels), stmt.NewVal)
	}
	r.Define(enum)
	return err
}
