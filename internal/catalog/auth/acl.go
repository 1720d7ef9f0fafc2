package auth

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The functions here leave their arguments as they are, and never turn an ACL into nil, which would mean the defaults.

// ErrDependentGrants refuses to revoke what others have been granted in turn.
var ErrDependentGrants = pgerr.New(pgerr.DependentObjectsStillExist, "dependent privileges exist").WithHint("Use CASCADE to revoke them too.")

// Grant returns the ACL with a grant added.
func Grant(acl schema.ACL, owner types.OID, grant schema.Grant) (schema.ACL, error) {
	if grant.Grantable != 0 {
		if grant.Grantee == schema.PublicRole {
			return nil, pgerr.New(pgerr.InvalidGrantOperation, "grant options can only be granted to roles")
		}
		withoutGrantee := founded(slices.DeleteFunc(slices.Clone(acl), func(g schema.Grant) bool { return g.Grantee == grant.Grantee }), owner)
		if grant.Grantable&^grantOptions(withoutGrantee, owner, grant.Grantor) != 0 {
			return nil, pgerr.New(pgerr.InvalidGrantOperation, "grant options cannot be granted back to your own grantor")
		}
	}
	return merge(acl, grant), nil
}

// Revoke returns the ACL without the privileges and grant options of a grant. With cascade, it also
// takes what was granted on the strength of those options.
func Revoke(acl schema.ACL, owner types.OID, grant schema.Grant, cascade bool) (schema.ACL, error) {
	rest := schema.ACL{}
	for _, g := range acl {
		if g.Grantee == grant.Grantee && g.Grantor == grant.Grantor {
			g.Privileges &^= grant.Privileges
			g.Grantable &^= grant.Privileges | grant.Grantable
		}
		rest = merge(rest, g)
	}
	settled := founded(rest, owner)
	if !cascade && !slices.Equal(settled, rest) {
		return nil, ErrDependentGrants
	}
	return settled, nil
}

// RevokeAll returns the ACL without what a role has been granted, or has granted in turn.
func RevokeAll(acl schema.ACL, owner, role types.OID) schema.ACL {
	return founded(slices.DeleteFunc(slices.Clone(acl), func(g schema.Grant) bool { return g.Grantee == role }), owner)
}

// Mentions reports whether a role gives or gets any grant.
func Mentions(acl schema.ACL, role types.OID) bool {
	return slices.ContainsFunc(acl, func(g schema.Grant) bool { return g.Grantee == role || g.Grantor == role })
}

// Transfer returns an object once another role has taken its owner's place.
func Transfer(object schema.Owned, to types.OID) schema.Owned {
	return EachACL(object, to, func(old schema.ACL) schema.ACL {
		acl := schema.ACL{}
		for _, g := range old {
			if g.Grantee == object.Owner() {
				g.Grantee = to
			}
			if g.Grantor == object.Owner() {
				g.Grantor = to
			}
			acl = merge(acl, g)
		}
		return acl
	})
}

// FindDefault returns the place of the default privileges for a role's objects of a class, or -1.
func FindDefault(defaults []schema.DefaultACL, role types.OID, class schema.Class) int {
	return slices.IndexFunc(defaults, func(d schema.DefaultACL) bool { return d.Role == role && d.Class == class })
}

// NewOwnership returns that of a new object, under the default privileges of its database and its schema.
func NewOwnership(class schema.Class, owner types.OID, ofDatabase, ofSchema []schema.DefaultACL) schema.Ownership {
	builtIn := BuiltInACL(class, owner)
	acl := builtIn
	if i := FindDefault(ofDatabase, owner, class); i >= 0 {
		acl = ofDatabase[i].ACL
	}
	if i := FindDefault(ofSchema, owner, class); i >= 0 {
		acl = merge(acl, ofSchema[i].ACL...)
	}
	if acl = Sorted(acl); slices.Equal(acl, builtIn) {
		acl = nil
	}
	return schema.Ownership{OwnedBy: owner, ACL: acl}
}

// Sorted returns the grants in order of grantee.
func Sorted(acl schema.ACL) schema.ACL {
	sorted := merge(acl)
	slices.SortStableFunc(sorted, func(a, b schema.Grant) int { return cmp.Compare(a.Grantee, b.Grantee) })
	return sorted
}

func merge(acl schema.ACL, grants ...schema.Grant) schema.ACL {
	merged := append(schema.ACL{}, acl...)
	for _, grant := range grants {
		if i := slices.IndexFunc(merged, func(g schema.Grant) bool { return g.Grantee == grant.Grantee && g.Grantor == grant.Grantor }); i >= 0 {
			merged[i].Privileges |= grant.Privileges
			merged[i].Grantable |= grant.Grantable
		} else if grant.Privileges != 0 {
			merged = append(merged, grant)
		}
	}
	return merged
}

// grantOptions returns what a role may grant in its own name. The owner may grant anything.
func grantOptions(acl schema.ACL, owner, role types.OID) (options schema.Privileges) {
	if role == owner {
		return ^options
	}
	for _, g := range acl {
		if g.Grantee == role {
			options |= g.Grantable
		}
	}
	return options
}

// founded returns the part of an ACL that goes back to the owner by a chain of grant options.
func founded(acl schema.ACL, owner types.OID) schema.ACL {
	options := map[types.OID]schema.Privileges{owner: ^schema.Privileges(0)}
	for grew := true; grew; {
		grew = false
		for _, g := range acl {
			if gained := g.Grantable & options[g.Grantor] &^ options[g.Grantee]; gained != 0 {
				options[g.Grantee] |= gained
				grew = true
			}
		}
	}
	kept := schema.ACL{}
	for _, g := range acl {
		g.Privileges &= options[g.Grantor]
		if g.Grantable &= options[g.Grantor]; g.Privileges != 0 {
			kept = append(kept, g)
		}
	}
	return kept
}
