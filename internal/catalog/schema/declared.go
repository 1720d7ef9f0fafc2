package schema

// Declared is what the definition of a sorted index or a key says that changes neither its files nor any result.
// It is kept to be shown: migration tools compare it with their model, and dumps carry it back to PostgreSQL.
type Declared struct {
	// Hash is USING hash.
	Hash bool `json:"hash,omitempty"`
	// Keys is empty, or has an entry for each key.
	Keys []DeclaredKey `json:"keys,omitempty"`
	// Included are the columns of INCLUDE.
	Included []FieldID `json:"included,omitempty"`
}

// DeclaredKey is what follows one key of an index.
type DeclaredKey struct {
	// Class is the operator class, or "" for the type's own.
	Class      string `json:"class,omitempty"`
	Descending bool   `json:"descending,omitempty"`
	NullsFirst bool   `json:"nulls_first,omitempty"`
}

// Key returns what follows the key at a position.
func (d Declared) Key(position int) DeclaredKey {
	if position < len(d.Keys) {
		return d.Keys[position]
	}
	return DeclaredKey{}
}
