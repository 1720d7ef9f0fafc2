package ddl

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Following runs a statement, and then does what its changes ask of other definitions: the types and collations that it
// has come to need are kept from being dropped, and whatever holds a type that it has changed is given the new one.
func (r *Runner) Following(run func() error) error {
	before := r.Catalog()
	if err := run(); err != nil {
		return err
	}
	if err := r.finishTrees(); err != nil {
		return err
	}
	for _, change := range before.Diff(r.Catalog()) {
		member, ok := change.New.(schema.Member)
		if !ok || member.Path().Database != r.Database() {
			continue
		}
		if table, ok := member.(*schema.Table); ok {
			if err := r.requireComparableKeys(table); err != nil {
				return err
			}
		}
		var had []types.OID
		old, existed := change.Old.(schema.Member)
		if existed {
			had = old.Dependencies()
		}
		if err := r.claimTypes(member, had); err != nil {
			return err
		}
		if table, ok := member.(*schema.Table); ok {
			if err := r.checkCollatedKeys(table); err != nil {
				return err
			}
		}
		if existed {
			if err := r.spreadType(member.ID()); err != nil {
				return err
			}
			if err := r.requireFieldsKept(old, member); err != nil {
				return err
			}
		}
	}
	return nil
}

// claimTypes locks the types and collations that a member needs and did not before, if the role may use them.
func (r *Runner) claimTypes(member schema.Member, had []types.OID) error {
	var held []types.OID
	member.WithTypes(func(t types.Type) types.Type {
		held = append(held, schema.TypesUsed(t)...)
		return t
	})
	for _, oid := range member.Dependencies() {
		needed := r.Member(oid)
		_, isCollation := needed.(*schema.Collation)
		if needed == nil || slices.Contains(had, oid) || !isCollation && !slices.Contains(held, oid) {
			continue
		}
		if needed.Class() == schema.TypeClass {
			if err := r.Rights().Require(needed, schema.Usage); err != nil {
				return err
			}
		}
		if member.Durable() && !needed.Durable() {
			return pgerr.Unsupported("using the row type of temporary %s in %s", r.describe(needed), r.describe(member))
		}
		if err := r.Lock(oid, lock.AccessShare); err != nil {
			return err
		}
	}
	return nil
}

// spreadType gives the type that an object now defines to all that hold it, and theirs in turn to those that hold them.
func (r *Runner) spreadType(oid types.OID) error {
	current := sync.OnceValue(func() types.Type {
		t, _ := schema.TypeOf(r.Member(oid))
		return t
	})
	for dependent := range r.Catalog().AllDependents(oid) {
		dependent = r.Member(dependent.ID())
		reshaped := false
		changed := dependent.WithTypes(func(t types.Type) types.Type {
			if t.Named().OID() != oid {
				return t
			}
			reshaped = reshaped || !sameLayout(t, t.Following(current()))
			return t.Following(current())
		})
		if changed == dependent {
			continue
		}
		if slices.ContainsFunc(current().Fields(), func(f types.Attribute) bool { return f.Type.Contains(hasOID(oid)) }) {
			return pgerr.New(pgerr.InvalidTableDefinition, "composite type %s cannot be made a member of itself", current())
		}
		if table, ok := changed.(*schema.Table); ok && table.HasFiles() && reshaped {
			return pgerr.New(pgerr.FeatureNotSupported, `cannot alter type "%s" because %s uses it`, current(), r.describe(table))
		}
		// The mode lets writers carry on: what they write under the earlier type means the same under this one.
		if err := r.Lock(changed.ID(), lock.ShareUpdateExclusive); err != nil {
			return err
		}
		r.Define(changed)
		if err := r.spreadType(changed.ID()); err != nil {
			return err
		}
	}
	return nil
}

// requireFieldsKept refuses a change to the columns of a relation, or the attributes of a composite, after which the
// stored text of another definition no longer binds.
func (r *Runner) requireFieldsKept(old, member schema.Member) error {
	before, isTable := old.(*schema.Table)
	sameField := func(a, b schema.Column) bool { return a.Name == b.Name && a.Type.OID() == b.Type.OID() }
	if !isTable || slices.EqualFunc(before.Columns, member.(*schema.Table).Columns, sameField) {
		return nil
	}
	for dependent := range r.Catalog().AllDependents(member.ID()) {
		if err := r.rebind(dependent, member.ID()); err != nil {
			return pgerr.New(pgerr.DependentObjectsStillExist, "cannot alter %s because %s depends on its fields", r.describe(member), r.describe(dependent)).
				WithDetail("It would fail with: %s.", pgerr.From(err).Message)
		}
	}
	return nil
}

// rebind binds those of a member's expressions that use an object.
func (r *Runner) rebind(member schema.Member, used types.OID) (err error) {
	try := func(over *schema.Table, as types.Type, exprs ...schema.StoredExpr) {
		for _, stored := range exprs {
			if err == nil && slices.Contains(stored.Uses, used) {
				_, err = r.Compiler.CompileExpr(stored, over, over.NewColumns(), as)
			}
		}
	}
	switch member := member.(type) {
	case *schema.Type:
		try(member.Subject(), member.Over, member.Default)
		for _, check := range member.Checks {
			try(member.Subject(), types.Bool, check.Expr)
		}
	case *schema.Table:
		if member.View != nil && slices.Contains(member.View.Query.Uses, used) {
			_, err = r.Binder.SettleView(member)
		}
		for _, column := range member.Columns {
			try(member, column.Type, column.Default)
		}
		for _, c := range member.Constraints {
			try(member, types.Type{}, c.Expr)
		}
		for _, index := range member.Indexes {
			try(member, types.Type{}, append(slices.Clone(index.Keys), index.Where)...)
		}
		try(member, types.Type{}, member.PartitionBy...)
	}
	return err
}

func hasOID(oid types.OID) func(types.Type) bool {
	return func(t types.Type) bool { return t.OID() == oid }
}

// sameLayout reports whether values stored under one version of a type are values of another.
func sameLayout(a, b types.Type) bool {
	if a.IsArray() && b.IsArray() {
		return sameLayout(a.Element(), b.Element())
	}
	return a.Base == b.Base && a.Mod == b.Mod && slices.EqualFunc(a.Fields(), b.Fields(), func(x, y types.Attribute) bool {
		return x.Type.OID() == y.Type.OID() && x.Collation == y.Collation && sameLayout(x.Type, y.Type)
	})
}
