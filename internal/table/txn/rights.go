package txn

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Rights returns those of the current role. They are the newest even under an older snapshot,
// so that no transaction outlasts a REVOKE.
func (s *Statement) Rights() auth.Rights {
	return auth.Of(cmp.Or(s.newer, s.catalog), s.Database(), cmp.Or(s.settings.Role, s.SessionRole()))
}

// SessionRole returns the role that session_user names.
func (s *Statement) SessionRole() types.OID {
	return cmp.Or(s.settings.SessionRole, s.txn.session.role)
}

// NewestCatalog returns the newest committed definitions under the transaction's own.
func (t *Txn) NewestCatalog() snapshot.Catalog {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changes.catalogOver(t.db.Catalog())
}
