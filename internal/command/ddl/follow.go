package ddl

import (
	"cmp"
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
		old, _ := change.Old.(schema.Member)
		if err := r.follow(old, member); err != nil {
			return err
		}
	}
	return nil
}

// follow is for one member. old is nil if that is new.
func (r *Runner) follow(old, member schema.Member) error {
	var had []types.OID
	if old != nil {
		had = old.Dependencies()
	}
	if err := r.claimNeeds(member, had); err != nil {
		return err
	}
	table, isTable := member.(*schema.Table)
	if isTable {
		if err := cmp.Or(r.requireComparableKeys(table), r.checkCollatedKeys(table)); err != nil {
			return err
		}
	}
	if old == nil {
		return nil
	}
	if err := r.spreadType(member.ID()); err != nil || !isTable {
		return err
	}
	return r.followColumnsOf(old.(*schema.Table), table)
}

// claimNeeds locks the types and collations that a member needs and did not before, if the role may use them.
// It refuses anything temporary, which goes with its session whoever depends on it.
func (r *Runner) claimNeeds(member schema.Member, had []types.OID) error {
	var held []types.OID
	member.WithTypes(func(t types.Type) types.Type {
		held = append(held, schema.TypesUsed(t)...)
		return t
	})
	for _, oid := range member.Dependencies() {
		needed := r.Member(oid)
		if needed == nil || slices.Contains(had, oid) {
			continue
		}
		if member.Durable() && !needed.Durable() {
			return pgerr.Unsupported("using temporary %s in %s", r.describe(needed), r.describe(member))
		}
		if _, isCollation := needed.(*schema.Collation); !isCollation && !slices.Contains(held, oid) {
			continue
		}
		if needed.Class() == schema.TypeClass {
			if err := r.Rights().Require(needed, schema.Usage); err != nil {
				return err
			}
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
