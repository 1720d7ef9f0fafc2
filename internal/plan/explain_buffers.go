package plan

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
)

// addBuffers follows PostgreSQL, where a node's counts include those below it, and text leaves out what is zero.
func (e *explained) addBuffers(own memory.Usage) {
	for _, below := range slices.Concat(e.inputs, e.subplans) {
		e.traffic.Add(below.traffic)
	}
	t := e.traffic
	hit, read := columnstore.Blocks(t.BytesCached), columnstore.Blocks(t.BytesRead)
	e.identity = append(e.identity, count("Shared Hit Blocks", hit), count("Shared Read Blocks", read),
		count("Bytes Read", t.BytesRead), count("Bytes Cached", t.BytesCached), count("Cache Hits", t.Hits), count("Cache Misses", t.Misses))
	if hit+read > 0 {
		e.textOnly = append(e.textOnly, "Buffers: shared"+unlessZero(" hit=%d", hit)+unlessZero(" read=%d", read))
	}
	if t != (columnstore.Traffic{}) && len(e.inputs) == 0 {
		e.textOnly = append(e.textOnly, fmt.Sprintf("Storage: bytes read=%d, cache hits=%d misses=%d", t.BytesRead, t.Hits, t.Misses))
	}
	e.addMemory("Memory", own)
}

func (e *explained) addMemory(label string, used memory.Usage) {
	e.identity = append(e.identity, count("Peak Memory Bytes", used.PeakBytes), count("Temp Written Bytes", used.SpilledBytes))
	if used != (memory.Usage{}) {
		e.textOnly = append(e.textOnly, fmt.Sprintf("%s: peak=%dkB", label, kilobytes(used.PeakBytes))+unlessZero(" temp written=%dkB", kilobytes(used.SpilledBytes)))
	}
}

func count(name string, value int64) property { return number(name, float64(value), 0) }

func kilobytes(bytes int64) int64 { return (bytes + 1023) / 1024 }

func unlessZero(format string, value int64) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprintf(format, value)
}
