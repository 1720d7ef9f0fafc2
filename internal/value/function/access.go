package function

// Access says what a function asks of the document or the array that is its first argument, so that a leaf can answer.
type Access uint8

// The accesses. The first two give jsonb or text, by the type of the call.
const (
	NoAccess Access = iota
	// GetsMember takes a key.
	GetsMember
	// FollowsPath takes keys or positions, as an array or as its other arguments.
	FollowsPath
	NamesType
	Contains
	// IsContained is Contains with the arguments the other way round.
	IsContained
	Overlaps
	HasKey
	HasAnyKey
	HasAllKeys
	// FindsPath and MatchesPath take a jsonpath, and give NULL in place of an error.
	FindsPath
	MatchesPath
)

// Accessing sets Access.
func (f Function) Accessing(access Access) Function {
	f.Access = access
	return f
}
