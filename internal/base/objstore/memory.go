package objstore

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Operation is a step at which a [Memory] can be made to fail.
type Operation string

// The operations.
const (
	OpStat   Operation = "stat"
	OpList   Operation = "list"
	OpOpen   Operation = "open"
	OpRead   Operation = "read"
	OpCreate Operation = "create"
	OpWrite  Operation = "write"
	OpFinish Operation = "finish"
	OpSync   Operation = "sync"
	OpLink   Operation = "link"
	OpMove   Operation = "move"
	OpDelete Operation = "delete"
)

// Memory is a store for tests. It keeps no more than [Store] promises. The zero value is empty.
type Memory struct {
	intercept atomic.Pointer[func(Operation, string) error]

	mu          sync.Mutex
	files       map[string]*memoryFile
	lastVersion int64
}

type memoryFile struct {
	data    []byte
	version int64
	// safe is what a loss of power would leave under the file's key, or nil for nothing.
	safe       *memoryFile
	durability Durability
}

// Intercept has before called ahead of each operation, on that operation's goroutine. An error from it fails the operation.
func (m *Memory) Intercept(before func(op Operation, key string) error) { m.intercept.Store(&before) }

// AfterPowerLoss returns another store with the least that a loss of power would leave now.
func (m *Memory) AfterPowerLoss() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	left := &Memory{files: map[string]*memoryFile{}, lastVersion: m.lastVersion}
	for key, file := range m.files {
		if file.safe != nil {
			kept := &memoryFile{data: file.safe.data, version: file.safe.version}
			left.files[key], kept.safe = kept, kept
		}
	}
	return left
}

func (m *Memory) begin(ctx context.Context, op Operation, key string) error {
	if before := m.intercept.Load(); before != nil && *before != nil {
		if err := (*before)(op, key); err != nil {
			return &fs.PathError{Op: string(op), Path: m.Name(key), Err: err}
		}
	}
	return ctx.Err()
}

// do runs an operation under the lock. step reports whether it found what it needs.
func (m *Memory) do(ctx context.Context, op Operation, key string, step func() bool) error {
	if err := m.begin(ctx, op, key); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !step() {
		return &fs.PathError{Op: string(op), Path: m.Name(key), Err: fs.ErrNotExist}
	}
	return nil
}

// under returns the keys of a file, or of the files in a folder, in order.
func (m *Memory) under(key string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.files)), func(other string) bool {
		return key != "" && other != key && !strings.HasPrefix(other, key+"/")
	})
}

func (m *Memory) entry(key string) Entry {
	file := m.files[key]
	if file == nil {
		return Entry{Object: Object{Ref: Ref{m, key}}, Folder: true}
	}
	return Entry{Object: Object{Ref: Ref{m, key}, Size: int64(len(file.data)), Version: file.version}, Modified: time.Unix(0, file.version)}
}

// Name implements Store.
func (m *Memory) Name(key string) string { return fmt.Sprintf("memory://%p/%s", m, key) }

// Stat implements Store.
func (m *Memory) Stat(ctx context.Context, key string) (entry Entry, err error) {
	err = m.do(ctx, OpStat, key, func() bool {
		entry = m.entry(key)
		return !entry.Folder || key == "" || len(m.under(key)) > 0
	})
	return entry, err
}

// List implements Store.
func (m *Memory) List(ctx context.Context, folder string) (entries []Entry, err error) {
	err = m.do(ctx, OpList, folder, func() bool {
		for _, key := range m.under(folder) {
			for key != folder && parent(key) != folder {
				key = parent(key)
			}
			if key != folder {
				entries = append(entries, m.entry(key))
			}
		}
		return folder == "" || len(entries) > 0
	})
	slices.SortFunc(entries, byKey)
	return slices.Compact(entries), err
}

// Open implements Store.
func (m *Memory) Open(ctx context.Context, wanted Object) (Reader, error) {
	var file *memoryFile
	err := m.do(ctx, OpOpen, wanted.Key, func() bool {
		file = m.files[wanted.Key]
		return file != nil
	})
	switch {
	case err != nil:
		return nil, err
	case wanted.Version != 0 && (wanted.Version != file.version || wanted.Size != int64(len(file.data))):
		return nil, Changed(wanted.Name())
	}
	return memoryReader{m, wanted.Key, file.data}, nil
}

type memoryReader struct {
	store *Memory
	key   string
	data  []byte
}

func (r memoryReader) ReadAt(ctx context.Context, data []byte, offset int64) error {
	if err := r.store.begin(ctx, OpRead, r.key); err != nil {
		return err
	}
	if copy(data, r.data[min(offset, int64(len(r.data))):]) < len(data) {
		return io.ErrUnexpectedEOF
	}
	return nil
}

func (memoryReader) Close() {}

// Create implements Store.
func (m *Memory) Create(ctx context.Context, key string, durability Durability) (Writer, error) {
	if err := m.begin(ctx, OpCreate, key); err != nil {
		return nil, err
	}
	return &memoryWriter{ctx: ctx, store: m, key: key, durability: durability}, nil
}

type memoryWriter struct {
	ctx        context.Context
	store      *Memory
	key        string
	durability Durability
	data       bytes.Buffer
}

func (w *memoryWriter) Write(data []byte) (int, error) {
	if err := w.store.begin(w.ctx, OpWrite, w.key); err != nil {
		return 0, err
	}
	return w.data.Write(data)
}

func (w *memoryWriter) Finish() error {
	m := w.store
	return m.do(w.ctx, OpFinish, w.key, func() bool {
		m.lastVersion++
		file := &memoryFile{data: w.data.Bytes(), version: m.lastVersion, durability: w.durability}
		switch old := m.files[w.key]; {
		case w.durability == Durable:
			file.safe = file
		case w.durability == Volatile:
			file.safe = &memoryFile{data: file.data[:len(file.data)/2], version: file.version}
		case old != nil:
			file.safe = old.safe
		}
		if m.files == nil {
			m.files = map[string]*memoryFile{}
		}
		m.files[w.key] = file
		return true
	})
}

func (*memoryWriter) Abort() {}

// Sync implements Store.
func (m *Memory) Sync(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		err := m.do(ctx, OpSync, key, func() bool {
			file := m.files[key]
			if file != nil && file.durability == Batched {
				file.safe = file
			}
			return file != nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Link implements Store.
func (m *Memory) Link(ctx context.Context, from, to string) error {
	return m.do(ctx, OpLink, from, func() bool {
		file := m.files[from]
		if file != nil {
			m.files[to] = &memoryFile{data: file.data, version: file.version, durability: Batched}
		}
		return file != nil
	})
}

// Move implements Store.
func (m *Memory) Move(ctx context.Context, from, to string) error {
	return m.do(ctx, OpMove, from, func() bool {
		keys := m.under(from)
		for _, key := range keys {
			m.files[to+key[len(from):]] = m.files[key]
			delete(m.files, key)
		}
		return len(keys) > 0
	})
}

// Delete implements Store. It takes effect at once, which is the worst that a loss of power can do.
func (m *Memory) Delete(ctx context.Context, key string) error {
	return m.do(ctx, OpDelete, key, func() bool {
		for _, key := range m.under(key) {
			delete(m.files, key)
		}
		return true
	})
}
