package main

import (
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/docker/go-units"
)

// minMemoryLimit is about what writing one row group takes.
const minMemoryLimit = 64 << 20

// byteSize is a flag such as 512MB. As in PostgreSQL, a kB is 1024 bytes.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	bytes, err := units.RAMInBytes(string(text))
	if err != nil || bytes < minMemoryLimit {
		return fmt.Errorf("%q is not a size of at least 64MB, such as 512MB or 4GB", text)
	}
	*s = byteSize(bytes)
	return nil
}

func (s byteSize) orHalfOfMemory() (int64, error) {
	if s != 0 {
		return int64(s), nil
	}
	total, err := memlimit.FromSystem()
	if err != nil {
		return 0, fmt.Errorf("cannot tell how much memory this machine has, so give --memory-limit: %w", err)
	}
	if allowed, err := memlimit.FromCgroup(); err == nil {
		total = min(total, allowed)
	}
	return max(int64(total/2), minMemoryLimit), nil
}
