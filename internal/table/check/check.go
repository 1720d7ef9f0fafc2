// Package check verifies a data directory that no server has open, and repairs it.
//
// A check reads every stored byte that has a checksum, and changes nothing. A repair removes nothing either: it writes
// a metastore of all that is sound, and sets aside the old one and every file that the new one does not list.
package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/bucket"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/table/filestore"
	"github.com/winnowdb/winnow/internal/table/retain"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
)

// Report is the outcome of a check.
type Report struct {
	Problems []metastore.Problem
	// Format is that of the directory.
	Format int
	// Tables, Files and Rows count what the sound part of the metastore lists.
	Tables, Files, Rows int64
	// Unlisted names the data files that it does not list: those of lost commits, or of writes that never committed.
	Unlisted []string
	// Aside is the folder to which a repair has moved what it does not use.
	Aside string

	// unusable lists the damaged files.
	unusable []objstore.Ref
	lost     map[*snapshot.File]bool
}

// Loss reports whether a repair would, or might, leave out something that was committed.
func (r *Report) Loss() bool {
	return slices.ContainsFunc(r.Problems, func(p metastore.Problem) bool { return p.Loss })
}

// Target names a data directory.
type Target struct {
	Dir string
	// Metastore is as for [metastore.Open].
	Metastore string
	// S3 reaches the bucket of a directory that has one. Store and AdoptStore are as in [filestore.Config].
	S3         s3.Config
	Store      string
	AdoptStore bool
}

// cacheBytes is for reading a bucket ahead. The cache starts empty, so that the objects themselves are checked.
const cacheBytes = 512 << 20

// inspect calls use while the directory and its files are open.
func (t Target) inspect(ctx context.Context, forRepair bool, use func(*metastore.Inspection) error) (err error) {
	in, err := metastore.Inspect(ctx, t.Dir, t.Metastore, forRepair)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	scratch := in.Scratch().Name()
	buckets := bucket.NewAccess(bucket.Config{S3: t.S3, CacheDir: scratch, CacheBytes: cacheBytes}, scratch, zerolog.Nop())
	defer buckets.Close()
	files, err := filestore.Inspect(ctx, filestore.Config{Buckets: buckets, URL: t.Store, Adopt: t.AdoptStore}, in, forRepair)
	if err != nil {
		return err
	}
	return errors.Join(use(in), files.Close())
}

// Check checks the directory. An error means that it could not find out.
func (t Target) Check(ctx context.Context) (r *Report, _ error) {
	err := t.inspect(ctx, false, func(in *metastore.Inspection) (err error) {
		r, err = examine(ctx, in)
		return err
	})
	return r, err
}

// remoteWorkers is how many files of a bucket are verified at once, since most of them wait.
const remoteWorkers = 8

// probe is one file to verify.
type probe struct {
	table *schema.Table
	file  objstore.Ref
	// data is set for a data file. remedy says what makes any other again.
	data   *snapshot.File
	remedy string
	verify func() error
}

func examine(ctx context.Context, in *metastore.Inspection) (*Report, error) {
	r := &Report{Problems: in.Problems, Format: in.Format, lost: map[*snapshot.File]bool{}}
	var probes []probe
	for object := range in.State.Catalog.Objects() {
		if table, ok := object.(*schema.Table); ok && table.HasFiles() {
			rows := in.State.Rows(table.OID)
			r.Tables, r.Files, r.Rows = r.Tables+1, r.Files+rows.Totals().Files, r.Rows+rows.Totals().Rows
			found, err := probesOf(ctx, table, rows, snapshot.TableFolder(in.Files, table.OID))
			if err != nil {
				return nil, err
			}
			probes = append(probes, found...)
		}
	}
	faults := make([]error, len(probes))
	workers := runtime.GOMAXPROCS(0)
	if (objstore.Ref{Store: in.Files}).IsRemote() {
		workers = max(workers, remoteWorkers)
	}
	err := task.Each(ctx, workers, len(probes), func(i int) error {
		if faults[i] = task.Do(probes[i].verify); errors.Is(faults[i], fs.ErrPermission) || errors.Is(faults[i], objstore.ErrUnavailable) {
			return faults[i]
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	for i, p := range probes {
		if faults[i] != nil {
			r.add(p, faults[i])
		}
	}
	return r, r.findUnlisted(ctx, in)
}

func (r *Report) add(p probe, fault error) {
	what, remedy := "is damaged ("+strings.Replace(fault.Error(), fmt.Sprintf(" %q", p.file.Name()), "", 1)+")", p.remedy
	if errors.Is(fault, fs.ErrNotExist) {
		what = "is missing"
	}
	if r.unusable = append(r.unusable, p.file); p.data != nil {
		r.lost[p.data], remedy = true, fmt.Sprintf("it holds %d rows", p.data.LiveRows())
	}
	text := fmt.Sprintf("%s of table %q %s: %s", p.file.Name(), p.table.Schema+"."+p.table.Name, what, remedy)
	r.Problems = append(r.Problems, metastore.Problem{Text: text, Loss: p.data != nil})
}

func probesOf(ctx context.Context, table *schema.Table, rows *snapshot.Table, folder objstore.Ref) (probes []probe, _ error) {
	// What a server makes again by itself may be missing.
	optional := func(file objstore.Ref, verify func(context.Context, objstore.Ref) error) {
		probes = append(probes, probe{table: table, file: file, remedy: "the server makes it again", verify: func() error {
			if err := verify(ctx, file); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		}})
	}
	indexFile := func(file objstore.Ref) {
		probes = append(probes, probe{table: table, file: file, remedy: "REINDEX makes it again", verify: func() error {
			_, err := parquetFile(ctx, file)
			return err
		}})
	}
	indexes := index.Definitions(table)
	for p := range rows.Partitions() {
		for _, f := range p.Files {
			probes = append(probes, probe{table: table, file: f.Data().Ref, data: f, verify: func() error { return DataFile(ctx, f) }})
			optional(f.Summary(), stats.Verify)
			for _, d := range indexes {
				if d.Covers(p) {
					indexFile(f.Index(d.Tag))
				}
			}
		}
	}
	if table.Kind != schema.Foreign {
		return probes, nil
	}
	optional(lake.IndexIn(folder), lake.VerifyIndex)
	files, err := folder.Walk(ctx)
	for _, file := range files {
		if strings.HasSuffix(file.Key, snapshot.SummarySuffix) {
			optional(file.Ref, stats.Verify)
		}
		if !file.Unfinished() && slices.ContainsFunc(indexes, func(d index.Definition) bool {
			return file.Ref == index.ForeignFolder(folder).Join(d.Tag).Join(file.Base())
		}) {
			indexFile(file.Ref)
		}
	}
	return probes, err
}

// DataFile reads the whole of a data file, and fails if it is damaged or is not the one that its table recorded.
func DataFile(ctx context.Context, f *snapshot.File) error {
	found, err := bucket.StatAfresh(ctx, f.Data().Ref)
	if err != nil {
		return err
	}
	if found.Size != f.Bytes {
		return pgerr.New(pgerr.DataCorrupted, "file %q has %d bytes in place of %d", found.Name(), found.Size, f.Bytes)
	}
	file, err := parquetFile(ctx, found.Ref)
	if err != nil {
		return err
	}
	if file.Rows() != f.Rows {
		return pgerr.New(pgerr.DataCorrupted, "file %q has %d rows in place of %d", found.Name(), file.Rows(), f.Rows)
	}
	for i, column := range file.Columns() {
		recorded, ok := f.ColumnBounds(schema.FieldID(column.Field))
		if ok && contradict(column.Type, recorded.Bounds, file.ColumnBounds(i)) {
			return pgerr.New(pgerr.DataCorrupted, "file %q has other values in column %q than were written to it", found.Name(), column.Name)
		}
	}
	return nil
}

// contradict reports whether two bounds cannot be of the same rows.
func contradict(t types.Type, a, b columnstore.Bounds) bool {
	if a.Has(columnstore.NullCount) && b.Has(columnstore.NullCount) && a.Nulls != b.Nulls {
		return true
	}
	if !a.Has(columnstore.Extremes) || !b.Has(columnstore.Extremes) || a.Min.Null || b.Min.Null {
		return false
	}
	return types.Compare(t, a.Min, b.Min) != 0 || types.Compare(t, a.Max, b.Max) != 0
}

func parquetFile(ctx context.Context, ref objstore.Ref) (*columnstore.File, error) {
	found, err := ref.Stat(ctx)
	if err != nil {
		return nil, err
	}
	file, err := columnstore.Open(ctx, nil, columnstore.Location{Object: found.Object, Own: true})
	if err != nil {
		return nil, err
	}
	return file, file.Verify(ctx)
}

func (r *Report) findUnlisted(ctx context.Context, in *metastore.Inspection) error {
	v, err := retain.TakeInventory(ctx, in.Files, in.State, in.Leases)
	if err != nil {
		return err
	}
	for _, stray := range v.Strays {
		files, err := retain.DataFilesIn(ctx, stray)
		if err != nil {
			return err
		}
		for _, file := range files {
			r.Unlisted = append(r.Unlisted, file.Name())
		}
	}
	return nil
}
