package sqlfront

// Clause is a place where an expression can stand, which decides what it may contain.
type Clause uint8

// The clauses of a definition.
const (
	CheckClause Clause = iota
	DefaultClause
	PartitionClause
	IndexClause
	BoundClause
	PredicateClause
	GeneratedClause

	storedClause
	executeClause
	copyWhereClause

	selectClause
	orderByClause
	distinctOnClause
	groupByClause
	havingClause
	whereClause
	joinClause
	fromSubqueryClause
	fromFunctionClause
	filterClause
	windowClause
	rangeClause
	rowsClause
	groupsClause
	limitClause
	offsetClause
	valuesClause
	singleRowClause
	updateClause
	mergeWhenClause
	returningClause
)

var clauses = [...]struct {
	// name completes "... are not allowed in".
	name                      string
	aggregates, windows, sets bool
}{
	CheckClause:        {name: "check constraints"},
	DefaultClause:      {name: "DEFAULT expressions"},
	PartitionClause:    {name: "partition key expressions"},
	IndexClause:        {name: "index expressions"},
	PredicateClause:    {name: "index predicates"},
	GeneratedClause:    {name: "column generation expressions"},
	BoundClause:        {name: "partition bound"},
	storedClause:       {name: "table definitions"},
	executeClause:      {name: "EXECUTE parameters"},
	copyWhereClause:    {name: "COPY FROM WHERE conditions"},
	selectClause:       {name: "SELECT", aggregates: true, windows: true, sets: true},
	orderByClause:      {name: "ORDER BY", aggregates: true, windows: true, sets: true},
	distinctOnClause:   {name: "DISTINCT ON", aggregates: true, windows: true, sets: true},
	groupByClause:      {name: "GROUP BY", sets: true},
	havingClause:       {name: "HAVING", aggregates: true},
	whereClause:        {name: "WHERE"},
	joinClause:         {name: "JOIN conditions"},
	fromSubqueryClause: {name: "FROM clause of their own query level"},
	fromFunctionClause: {name: "functions in FROM", sets: true},
	filterClause:       {name: "FILTER"},
	windowClause:       {name: "window definitions", aggregates: true, sets: true},
	rangeClause:        {name: "window RANGE"},
	rowsClause:         {name: "window ROWS"},
	groupsClause:       {name: "window GROUPS"},
	limitClause:        {name: "LIMIT"},
	offsetClause:       {name: "OFFSET"},
	valuesClause:       {name: "VALUES"},
	singleRowClause:    {name: "VALUES", sets: true},
	updateClause:       {name: "UPDATE"},
	mergeWhenClause:    {name: "MERGE WHEN conditions"},
	returningClause:    {name: "RETURNING"},
}

func (c Clause) name() string { return clauses[c].name }

func (c Clause) allowsSubqueries() bool { return c >= selectClause }

// enter makes c the scope's clause until the returned function is called.
func (s *scope) enter(c Clause) (leave func()) {
	outer := s.clause
	s.clause = c
	return func() { s.clause = outer }
}
