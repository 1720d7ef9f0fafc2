package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// collectorHeadroom is for what lies outside the budget: code, connections, snapshots and garbage.
const collectorHeadroom = 64 << 20

// minCeiling keeps a tiny limit from refusing what the server needs whatever it runs.
const minCeiling = 192 << 20

// maxHugeHeap bounds the address space that is mapped at startup: the runtime keeps a megabyte of records for each gigabyte.
const maxHugeHeap = 4 << 30

// tuneCollector makes Go's collector keep the process near the limit, and paces it while the heap is far below.
// GOMEMLIMIT and GOGC, if they are set, stand.
func tuneCollector(limit int64) {
	memory.UseHugePages(min(limit, maxHugeHeap))
	memory.SetCeiling(max(limit+limit/2+collectorHeadroom/2, minCeiling))
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit + limit/4 + collectorHeadroom)
	}
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
}

// restfulGarbage is about how much garbage it takes for the fixed cost of a collection not to matter.
const restfulGarbage = 256 << 20

// garbagePercent lets a small heap grow fivefold between collections, and a large one twofold. A large one is mostly cached pages, which
// cost nothing to mark, whereas memory that is touched for the first time can cost a virtual machine two seconds a gigabyte.
func garbagePercent(liveBytes uint64) int {
	return int(min(max(100*restfulGarbage/max(liveBytes, 1), 100), 400))
}

// paceCollector sets the collector's pace by what is live, now and after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(garbagePercent(live[0].Value.Uint64()))
	// An object with a pointer shares its block with no other, so the next collection frees it.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
