package snapshot

import (
	"iter"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Subscription returns the one with the given OID, or nil.
func (c Catalog) Subscription(oid types.OID) *schema.Subscription {
	subscription, _ := c.Object(oid).(*schema.Subscription)
	return subscription
}

// Subscriptions yields those of all databases, in order of OID.
func (c Catalog) Subscriptions() iter.Seq[*schema.Subscription] {
	return func(yield func(*schema.Subscription) bool) {
		for object := range c.Objects() {
			if found, ok := object.(*schema.Subscription); ok && !yield(found) {
				return
			}
		}
	}
}
