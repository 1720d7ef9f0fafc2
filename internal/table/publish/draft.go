package publish

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/types"
)

// facts is all that a file's contents follow from.
type facts []byte

func (f facts) number(n int64) facts { return binary.AppendVarint(f, n) }
func (f facts) text(s string) facts  { return frame.AppendBytes(f, s) }

// digest stands for some facts.
type digest string

func (f facts) digest() digest {
	// A release that writes other files of the same facts raises this.
	const version = 1
	sum := sha256.Sum256(f.number(version))
	return digest(hex.EncodeToString(sum[:16]))
}

// made is a file of a table's published folder. Its name is STAMP-DIGEST.ENDING, and is never used again.
type made struct {
	objstore.Object
	// stamp is that of the load that wrote it.
	stamp int64
}

// locate returns the URI of a file or a folder. Readers unescape nothing, yet end a URI at ? or #, so a path with those stays plain.
func locate(ref objstore.Ref) string {
	name := ref.Name()
	if strings.HasPrefix(name, "/") && !strings.ContainsAny(name, "?#") {
		return "file://" + name
	}
	return name
}

// draft gathers the files of one load. It is safe for concurrent use, and must be closed.
type draft struct {
	ctx    context.Context
	db     *txn.DB
	table  types.OID
	folder objstore.Ref
	// stamp is the time in Unix microseconds, and is above that of any file that there is. It is the id of a new snapshot.
	stamp int64
	// earlier has the files of the last load, by DIGEST.ENDING.
	earlier map[string]made
	end     func()

	mu      sync.Mutex
	files   map[string]int64
	written []string
}

func newDraft(ctx context.Context, db *txn.DB, table types.OID) *draft {
	d := &draft{ctx: ctx, db: db, table: table, folder: db.TableFolder(table).Join(snapshot.PublishedFolder), stamp: time.Now().UnixMicro(), earlier: map[string]made{}}
	var last map[string]int64
	last, d.end = db.Leases().Begin(table)
	d.files = make(map[string]int64, len(last))
	for key, size := range last {
		digits, rest, _ := strings.Cut(path.Base(key), "-")
		if stamp, err := strconv.ParseInt(digits, 10, 64); err == nil {
			d.earlier[rest], d.stamp = made{objstore.Object{Ref: objstore.Ref{Store: d.folder.Store, Key: key}, Size: size}, stamp}, max(d.stamp, stamp+1)
		}
	}
	return d
}

// hold adds a file that is there.
func (d *draft) hold(file objstore.Object) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files[file.Key] = file.Size
}

// provide adds the file of some facts, and has fill write it unless the last load had it.
func (d *draft) provide(of facts, ending string, fill func(io.Writer) error) (made, error) {
	// The files name each other by their whole paths, so a store that has moved needs new ones.
	name := string(of.text(d.folder.Name()).digest()) + ending
	file, found := d.earlier[name]
	if !found {
		file = made{objstore.Object{Ref: d.folder.Join(fmt.Sprint(d.stamp, "-", name))}, d.stamp}
		err := file.Write(d.ctx, objstore.Batched, func(out io.Writer) error { return fill(counting{out, &file.Size}) })
		if err != nil {
			return file, err
		}
		d.mu.Lock()
		d.written = append(d.written, file.Key)
		d.mu.Unlock()
	}
	d.hold(file.Object)
	return file, nil
}

// provideBytes is provide for contents that are at hand.
func (d *draft) provideBytes(data []byte, ending string) (made, error) {
	return d.provide(facts(data[:len(data):len(data)]), ending, func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
}

type counting struct {
	io.Writer
	bytes *int64
}

func (c counting) Write(data []byte) (int, error) {
	*c.bytes += int64(len(data))
	return c.Writer.Write(data)
}

// grant makes the files last, and leases them.
func (d *draft) grant() error {
	if err := d.folder.Store.Sync(d.ctx, d.written...); err != nil {
		return err
	}
	return d.db.Leases().Grant(d.table, d.files, time.Now())
}

// close leaves what was written to the collector, which spares it for as long as it is leased.
func (d *draft) close() {
	for _, key := range d.written {
		d.db.Discard(objstore.Ref{Store: d.folder.Store, Key: key})
	}
	d.end()
}
