package main

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestCollectorsPaceFollowsTheLiveHeap(t *testing.T) {
	awaitPace := func(what string, percent uint64) {
		servertest.Await(t, what, func() bool {
			runtime.GC()
			pace := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(pace)
			return pace[0].Value.Uint64() == percent
		})
	}
	paceCollector()
	held := make([]byte, restfulGarbage)
	awaitPace("a large heap may only double", 100)
	runtime.KeepAlive(held)
	awaitPace("a small heap may grow fivefold again", 400)
}
