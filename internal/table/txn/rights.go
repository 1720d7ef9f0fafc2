package txn

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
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

// mayUse reports whether the current role may look up names in a schema.
func (s *Statement) mayUse(namespace *schema.Namespace) bool {
	return namespace.Temporary || s.Rights().Has(namespace, schema.Usage)
}

// findFor is find, for a role that has any of the privileges. The sequence of an identity column
// also serves whoever may write its table.
func (q Sequences) findFor(oid types.OID, anyOf schema.Privileges) (*schema.Table, error) {
	rights := q.s.Rights()
	sequence, err := q.find(oid)
	if err != nil {
		return nil, err
	}
	if table := q.s.catalog.Relation(sequence.Sequence.OwnerTable); table != nil && anyOf == toAdvance {
		position := table.FieldPosition(sequence.Sequence.OwnerField)
		if position >= 0 && table.Columns[position].Identity != "" && rights.Has(table, schema.Insert|schema.Update) {
			return sequence, nil
		}
	}
	return sequence, rights.Require(sequence, anyOf)
}

// Any of these privileges on a sequence allows nextval, setval and currval.
const (
	toAdvance = schema.Usage | schema.Update
	toSet     = schema.Update
	toRecall  = schema.Usage | schema.Select
)
