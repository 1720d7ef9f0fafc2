package metastore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The witness is a file that names the last commit. It is written after the commit and before anyone is told of it, so
// the metastore may be ahead of it, and is never behind. It has two equal copies, each a sector of its own:
//
//	kind | version | store id | commit | digest | 1 if the metastore is in PostgreSQL | its version | zeros | CRC-32C
const (
	witnessFile   = "winnow.witness"
	witnessCopies = 2
	sectorBytes   = 512
)

var witnessFormat = frame.Format{Kind: 'w', Version: 1}

// testimony is what the witness says.
type testimony struct {
	id             string
	commit, digest int64
	inPostgreSQL   bool
	version        int64
}

func (d *database) testimony() testimony {
	return testimony{d.head.id, d.head.commit, d.head.digest, d.inPostgreSQL(), newestVersion}
}

func (t testimony) encode() []byte {
	const checksumBytes = 4
	data := frame.AppendBytes(witnessFormat.Start(), t.id)
	for _, number := range []int64{t.commit, t.digest, types.BoolInt(t.inPostgreSQL), t.version} {
		data = binary.AppendVarint(data, number)
	}
	data = append(data, make([]byte, max(0, sectorBytes-checksumBytes-len(data)))...)
	return bytes.Repeat(frame.Seal(data), witnessCopies)
}

// decodeWitness returns the later of the copies that are sound, or nil, and how many are.
func decodeWitness(data []byte) (latest *testimony, sound int) {
	for sector := range slices.Chunk(data, sectorBytes) {
		r, err := witnessFormat.Open(sector)
		if err != nil {
			continue
		}
		t := testimony{string(r.Bytes()), r.Varint(), r.Varint(), r.Varint() != 0, r.Varint()}
		if r.Take(r.Len()); r.Close() != nil {
			continue
		}
		if sound++; latest == nil || t.commit > latest.commit {
			latest = &t
		}
	}
	return latest, sound
}

func readWitness(ctx context.Context, dir *objstore.Local) (latest *testimony, sound int, _ error) {
	data, err := dir.At(witnessFile).ReadAll(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	latest, sound = decodeWitness(data)
	return latest, sound, nil
}

// witness writes the file in place. That is enough to outlive the process, and a sync soon after to outlive the machine.
type witness struct {
	file             objstore.Mutable
	unsynced, failed atomic.Bool
}

func openWitness(ctx context.Context, dir *objstore.Local, t testimony) (*witness, error) {
	if _, err := dir.Stat(ctx, witnessFile); errors.Is(err, fs.ErrNotExist) {
		if err := writeWitness(ctx, dir, t); err != nil {
			return nil, err
		}
	}
	file, err := dir.OpenMutable(witnessFile)
	if err != nil {
		return nil, err
	}
	w := &witness{file: file}
	w.record(t, false)
	return w, nil
}

func writeWitness(ctx context.Context, dir *objstore.Local, t testimony) error {
	return dir.At(witnessFile).WriteBytes(ctx, objstore.Durable, t.encode())
}

// record cannot fail the commit, which has taken place. A failure stops later ones, through recover.
func (w *witness) record(t testimony, durably bool) { _ = w.write(t, durably) }

// recover returns nil once the file can be written again.
func (w *witness) recover(t testimony) error {
	if !w.failed.Swap(false) {
		return nil
	}
	return w.write(t, true)
}

func (w *witness) write(t testimony, durably bool) error {
	_, err := w.file.WriteAt(t.encode(), 0)
	if err == nil && durably {
		err = w.file.Sync()
	}
	w.unsynced.Store(!durably)
	return w.noted(err)
}

func (w *witness) sync() error {
	if !w.unsynced.Swap(false) {
		return nil
	}
	return w.noted(w.file.Sync())
}

func (w *witness) noted(err error) error {
	if err != nil {
		w.failed.Store(true)
		return fmt.Errorf("could not record the last commit: %w", err)
	}
	return nil
}

func (w *witness) close() error { return errors.Join(w.sync(), w.file.Close()) }
