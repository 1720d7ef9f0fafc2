package schema

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Subscription is the definition of what keeps some tables equal to those of a PostgreSQL database.
// How far it has come changes with every commit, and so is kept beside the positions of sequences.
type Subscription struct {
	OID      types.OID `json:"oid"`
	Database types.OID `json:"database"`
	Name     string    `json:"name"`
	Comment  string    `json:"comment,omitempty"`
	Ownership
	// Connection may hold a password. ShownConnection is the same without.
	Connection      string   `json:"connection"`
	ShownConnection string   `json:"shown_connection"`
	Publications    []string `json:"publications"`
	// Slot is empty for none.
	Slot string `json:"slot,omitempty"`
	// Store is the id of the store that may use the slot. A backup has another.
	Store          string `json:"store"`
	Enabled        bool   `json:"enabled,omitempty"`
	Streaming      bool   `json:"streaming,omitempty"`
	DisableOnError bool   `json:"disable_on_error,omitempty"`
	RunAsOwner     bool   `json:"run_as_owner,omitempty"`
	Origin         string `json:"origin"`
	// Skip, unless zero, is the position at which a transaction commits that is to be left out.
	Skip   uint64     `json:"skip,omitempty"`
	Tables []Followed `json:"tables,omitempty"`
}

// Followed is one table of a subscription.
type Followed struct {
	// Local may have been dropped.
	Local types.OID `json:"local"`
	// Pending says that its first copy is yet to be made, and Gone that changes of it may have been missed.
	Pending bool `json:"pending,omitempty"`
	Gone    bool `json:"gone,omitempty"`
	// CopiedAt is the position of the last copy, which holds every transaction that committed before.
	CopiedAt uint64 `json:"copied_at,omitempty"`
	// AcceptedAt is the position at which Source was taken on a user's word. Earlier changes need not fit it.
	AcceptedAt uint64 `json:"accepted_at,omitempty"`
	Source     Source `json:"source"`
}

// Source is what was last known of a table on the publisher. A difference shows what no stream of changes would.
// Its OIDs are the publisher's.
type Source struct {
	OID    uint32 `json:"oid"`
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Columns are those whose values are sent, and Generated names those whose values are not.
	Columns   []SourceColumn `json:"columns"`
	Generated []string       `json:"generated,omitempty"`
	// Width is the highest number that any column has had.
	Width int `json:"width"`
	// Files has the file node of the table, or if it is Partitioned of each partition, by OID.
	Files       map[uint32]uint32 `json:"files"`
	Partitioned bool              `json:"partitioned,omitempty"`
	// Identity, unless nil, has columns that every partition sends of an old row, and that tell it from others.
	Identity []string `json:"identity,omitempty"`
	// Root is the partitioned table that it is a part of, if any.
	Root Name `json:"root,omitzero"`
	// Labels has those of the enums in its columns, by OID.
	Labels map[uint32]string `json:"labels,omitempty"`
	// Stamps has values from the catalogs that show a change, even one that has been undone since.
	Stamps []Stamp `json:"stamps,omitempty"`

	Filter string `json:"filter,omitempty"`
	// Listings has the rows of the catalogs that make it published. Nil means unknown.
	Listings []uint32 `json:"listings,omitempty"`
	// Inserts says that those are published, and Whole that every kind of change is.
	Inserts bool `json:"inserts,omitempty"`
	Whole   bool `json:"whole,omitempty"`
}

// Stamp is a value that changes when something of some kind is done to a subject.
type Stamp struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Value   string `json:"value"`
}

// SourceColumn is a column on the publisher.
type SourceColumn struct {
	Number  int    `json:"number"`
	Name    string `json:"name"`
	Type    uint32 `json:"type"`
	Mod     int32  `json:"mod"`
	NotNull bool   `json:"not_null,omitempty"`
	// Stamp is the transaction that last altered it.
	Stamp string `json:"stamp"`
}

// SubscriptionClass has an owner, and no privileges.
const SubscriptionClass Class = "subscription"

// SubscriptionPath returns the path of a database's subscription.
func SubscriptionPath(database types.OID, name string) Path {
	return Path{Database: database, Name: name, Space: string(SubscriptionClass)}
}

// Clone returns a copy whose own fields and tables may be changed.
func (s *Subscription) Clone() *Subscription {
	clone := *s
	clone.Tables = slices.Clone(s.Tables)
	return &clone
}

// ID implements Object.
func (s *Subscription) ID() types.OID { return s.OID }

// Path implements Object.
func (s *Subscription) Path() Path { return SubscriptionPath(s.Database, s.Name) }

// Durable implements Object.
func (s *Subscription) Durable() bool { return true }

// Class implements Owned.
func (s *Subscription) Class() Class { return SubscriptionClass }

// WithOwnership implements Owned.
func (s *Subscription) WithOwnership(o Ownership) Owned {
	changed := *s
	changed.Ownership = o
	return &changed
}
