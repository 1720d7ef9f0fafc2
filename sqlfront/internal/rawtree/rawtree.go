// Package rawtree gives the trees of pg.Parse for queries and changes of rows, in a fraction of its time.
//
// The library parses in C, and then spends most of its time on handing the tree over as protobuf. This package calls the same
// parser, and copies the nodes from its memory. So it relies on how the library's version lays them out where pointers have
// 64 bits: nodes.go is generated from its headers, and the tests compare both ways on every statement of the SQL tests.
package rawtree

//go:generate go run ../../../scripts/gen/treegen

/*
// The flag keeps the build cache from giving this checkout the paths of another.
#cgo CFLAGS: -I.
#include <stdlib.h>

// These are in the library, but not in the header that it offers.
typedef struct { void *tree; char *warnings; void *error; } parsed;
parsed pg_query_raw_parse(const char *text, int options);
void pg_query_free_error(void *error);
void *pg_query_enter_memory_context(void);
void pg_query_exit_memory_context(void *context);

typedef struct { void *context, *statements; } held;

static held parse(const char *text) {
	void *context = pg_query_enter_memory_context();
	parsed result = pg_query_raw_parse(text, 0);
	free(result.warnings);
	if (result.error == NULL)
		return (held) {context, result.tree};
	pg_query_free_error(result.error);
	return (held) {context, NULL};
}
*/
import "C"

import (
	"runtime"
	"unsafe"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// Statement is the tree of one statement, with the place of its text. A Length of 0 stands for all the rest.
type Statement struct {
	Node          *pg.Node
	Start, Length int
	// Fingerprint is a hash of all but the constants, the parameters and the aliases. Repeats in a list count once.
	Fingerprint uint64
}

// Parse returns nil unless the text has statements, is right, and has only the nodes that this package knows.
// The caller then asks pg.Parse. Both recurse, so it must have bounded the depth.
func Parse(sql string) []Statement {
	if unsafe.Sizeof(pointer(nil)) != 8 {
		return nil
	}
	// The parser's memory belongs to the thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	held := C.parse((*C.char)(unsafe.Pointer(unsafe.StringData(sql + "\x00"))))
	defer C.pg_query_exit_memory_context(held.context)

	var statements []Statement
	for _, raw := range cells(held.statements) {
		var r reader
		node := r.child(raw, rawStmt)
		if r.declines {
			return nil
		}
		statements = append(statements, Statement{node, int(at[int32](raw, rawStart)), int(at[int32](raw, rawLength)), r.hash})
	}
	return statements
}

func goString(text pointer) string { return C.GoString((*C.char)(text)) }
