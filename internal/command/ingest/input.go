package ingest

import (
	"context"
	"crypto/rand"
	"io"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer"
)

// Input is a file that can be read more than once, and reads the same each time.
type Input struct {
	// Name is for messages. Its extension can say that the file is JSON.
	Name string
	Size int64
	Keys []infer.Key
	Open func() (io.ReadCloser, error)
	// File is where it lies, unless that has no name.
	File objstore.Ref
}

// reading advances the progress when it gets further into a file than any reading before it.
type reading struct {
	io.ReadCloser
	progress Progress
	offset   int64
	furthest *int64
}

func (r *reading) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if r.offset += int64(n); r.offset > *r.furthest {
		r.progress.Advance(r.offset - *r.furthest)
		*r.furthest = r.offset
	}
	return n, err
}

// A cache of so many bytes, or so small a share of the memory limit, keeps each column's dictionary and
// current page from being decoded again for every block.
const parquetCacheBytes, parquetCacheShare = 128 << 20, 16

const parquetMagic = "PAR1"

// file readies an input for package infer.
func (j *Job) file(in Input) (infer.File, error) {
	var furthest int64
	f := infer.File{Name: in.Name, Keys: in.Keys, Open: func(context.Context) (io.ReadCloser, error) {
		raw, err := in.Open()
		return &reading{ReadCloser: raw, progress: j.Progress, furthest: &furthest}, err
	}}
	contents, compressed, err := infer.Decompressed(j.ctx, j.Memory, f.Open)
	if err != nil {
		return f, err
	}
	defer contents.Close()
	magic, err := io.ReadAll(io.LimitReader(contents, int64(len(parquetMagic))))
	if err != nil || string(magic) != parquetMagic {
		return f, err
	}
	if compressed || in.File.Store == nil {
		if in.File, err = j.keepCopy(io.MultiReader(strings.NewReader(parquetMagic), contents)); err != nil {
			return f, err
		}
	}
	entry, err := in.File.Stat(j.ctx)
	if err != nil {
		return f, err
	}
	if j.cache == nil {
		bytes := min(parquetCacheBytes, j.Memory.Limit()/parquetCacheShare)
		if err := j.Memory.Reserve(bytes); err != nil {
			return f, err
		}
		j.cache = columnstore.NewCache(memory.NewBudget(bytes))
	}
	f.Parquet, err = columnstore.Open(j.ctx, j.cache, columnstore.Location{Object: entry.Object})
	return f, err
}

// keepCopy makes a temporary file, since Parquet is read from its end.
func (j *Job) keepCopy(contents io.Reader) (objstore.Ref, error) {
	file := j.Temp.Join("winnow-import-" + rand.Text() + ".parquet")
	j.copies = append(j.copies, file)
	if j.MaxCopyBytes > 0 {
		contents = io.LimitReader(contents, j.MaxCopyBytes-j.copiedBytes+1)
	}
	return file, file.Write(j.ctx, objstore.Volatile, func(out io.Writer) error {
		copied, err := io.Copy(out, contents)
		if j.copiedBytes += copied; j.MaxCopyBytes > 0 && j.copiedBytes > j.MaxCopyBytes {
			return pgerr.New(pgerr.ProgramLimitExceeded, "the files take more than %d bytes once unpacked", j.MaxCopyBytes)
		}
		return err
	})
}
