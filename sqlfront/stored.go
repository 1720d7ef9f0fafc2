package sqlfront

import (
	"sync"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// maxRememberedBytes bounds the text whose trees are kept. A tree is up to a hundred times the size of its text.
const maxRememberedBytes = 256 << 10

// remembered holds the trees of stored text, such as defaults and views, which statement after statement binds.
// Binding never changes a tree, so they can be shared.
var remembered struct {
	sync.Mutex
	trees map[string][]Statement
	bytes int
}

// parseStored returns the tree of a text that is one statement.
func parseStored(text string) (*pg.Node, error) {
	statements, err := parseStoredAll(text)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 {
		return nil, pgerr.New(pgerr.SyntaxError, "%q is not one statement", text)
	}
	return statements[0].Node, nil
}

func parseStoredAll(text string) ([]Statement, error) {
	remembered.Lock()
	known := remembered.trees[text]
	remembered.Unlock()
	if known != nil {
		return known, nil
	}
	statements, err := Parse(text)
	if err != nil {
		return nil, err
	}
	remembered.Lock()
	defer remembered.Unlock()
	if remembered.bytes += len(text); remembered.trees == nil || remembered.bytes > maxRememberedBytes {
		remembered.trees, remembered.bytes = map[string][]Statement{}, len(text)
	}
	remembered.trees[text] = statements
	return statements, nil
}
