package auth

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/testkit/seeded"
	"github.com/winnowdb/winnow/internal/value/types"
)

// However a privilege has been passed around, the owner can take it from everyone by revoking its own grants.
func TestEveryGrantGoesBackToTheOwner(t *testing.T) {
	const owner types.OID = 1
	roles := rapid.SampledFrom([]types.OID{owner, 2, 3, 4, 5})
	seeded.Check(t, func(t *rapid.T) {
		acl := schema.ACL{}
		for range rapid.IntRange(1, 40).Draw(t, "steps") {
			g := schema.Grant{Grantee: roles.Draw(t, "grantee"), Grantor: roles.Draw(t, "grantor")}
			g.Privileges = schema.Privileges(rapid.IntRange(1, 7).Draw(t, "privileges")) & grantOptions(acl, owner, g.Grantor)
			g.Grantable = g.Privileges & schema.Privileges(rapid.IntRange(0, 7).Draw(t, "grantable"))
			before := slices.Clone(acl)
			next, err := Grant(acl, owner, g)
			if rapid.IntRange(0, 3).Draw(t, "revoke") == 0 {
				next, err = Revoke(acl, owner, g, rapid.Bool().Draw(t, "cascade"))
			}
			if !slices.Equal(acl, before) {
				t.Fatal("an ACL was changed in place")
			}
			if err == nil {
				acl = next
			}
		}
		for _, g := range acl {
			if privileges, grantable := ParseLetters(Letters(g)); privileges != g.Privileges || grantable != g.Grantable {
				t.Fatalf("%v is spelled %s", g, Letters(g))
			}
			if g.Grantor == owner {
				acl, _ = Revoke(acl, owner, g, true)
			}
		}
		if acl == nil || len(acl) > 0 {
			t.Fatalf("left with %#v", acl)
		}
	})
}
