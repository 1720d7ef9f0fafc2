package exporter

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/winnowdb/winnow/internal/command/infer"
)

// fileName is what the extensions of a name say, without their dots.
type fileName struct{ format, compression string }

var formatNames = []string{"csv", "tsv", "jsonl", "ndjson", "json", "parquet"}

func (j *Job) parseName() (fileName, error) {
	base := filepath.Base(j.Path)
	stem, extension := infer.Extension(base)
	name := fileName{cmp.Or(j.Format, strings.TrimPrefix(extension, ".")), strings.ToLower(strings.TrimPrefix(base[len(stem+extension):], "."))}
	if j.Path == StandardOutput {
		name.format = cmp.Or(name.format, "csv")
	}
	switch {
	case !slices.Contains(formatNames, name.format):
		return name, fmt.Errorf("no format is named by %q; end the file's name in .csv, .tsv, .jsonl, .json or .parquet, or pass one of those as --format", cmp.Or(j.Format, base))
	case name.compression == "bz2":
		return name, errors.New("bzip2 can be read but not written; end the name in .gz, .zst or .xz")
	case j.Spreadsheet && name.format != "csv" && name.format != "tsv":
		return name, errors.New("--spreadsheet applies only to CSV and TSV")
	case j.Path == StandardOutput && len(j.PartitionBy) > 0:
		return name, errors.New("--partition-by needs the name of a folder to make")
	}
	return name, nil
}

const partStem = "data."

// partFile is the name of the file in each partition's folder.
func (n fileName) partFile() string {
	return strings.TrimSuffix(partStem+n.format+"."+n.compression, ".")
}

type uncompressed struct{ io.Writer }

func (uncompressed) Close() error { return nil }

func (n fileName) compress(out io.Writer) (io.WriteCloser, error) {
	switch n.compression {
	case "gz", "gzip":
		return gzip.NewWriter(out), nil
	case "zst", "zstd":
		return zstd.NewWriter(out, zstd.WithEncoderConcurrency(1))
	case "xz":
		return xz.NewWriter(out)
	}
	return uncompressed{out}, nil
}

// target is a file or a folder that is written under a hidden name beside its own, or else standard output.
type target struct {
	*Job
	path, hidden string
	isFolder     bool
	// replaced describes what has the name now, if anything.
	replaced fs.FileInfo
}

func (j *Job) newTarget() (*target, error) {
	t := &target{Job: j, path: filepath.Clean(j.Path), isFolder: len(j.PartitionBy) > 0}
	if j.Path == StandardOutput {
		return t, nil
	}
	if err := t.checkName(); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Dir(t.path)); err != nil {
		return nil, err
	}
	t.hidden = filepath.Join(filepath.Dir(t.path), ".winnow-export-"+rand.Text())
	if t.isFolder {
		return t, os.Mkdir(t.hidden, t.mode(0o777))
	}
	return t, nil
}

// mode gives no one more rights than they had to what is replaced.
func (t *target) mode(usual fs.FileMode) fs.FileMode {
	if t.replaced != nil {
		return t.replaced.Mode().Perm()
	}
	return usual
}

// checkName refuses to replace what the job may not.
func (t *target) checkName() (err error) {
	switch t.replaced, err = os.Lstat(t.path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case t.isFolder && t.replaced.IsDir():
		return filepath.WalkDir(t.path, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || path == t.path:
				return err
			case entry.IsDir() && !strings.Contains(entry.Name(), "="), !entry.IsDir() && (!strings.HasPrefix(entry.Name(), partStem) || filepath.Dir(path) == t.path):
				return fmt.Errorf("the folder %s exists, and holds %s, which no export wrote", t.path, path)
			}
			return t.mayReplace()
		})
	case t.isFolder || !t.replaced.Mode().IsRegular():
		return fmt.Errorf("%s exists, and is not of the kind that this export makes; - is standard output", t.path)
	}
	return t.mayReplace()
}

func (t *target) mayReplace() error {
	if !t.Overwrite {
		return fmt.Errorf("%s exists already; pass --overwrite to replace it", t.path)
	}
	return nil
}

// create writes the file itself, or one within the folder.
func (t *target) create(within string, write func(io.Writer) error) error {
	if t.hidden == "" {
		return write(t.Out)
	}
	path, mode := filepath.Join(t.hidden, within), t.mode(0o666)
	if t.isFolder {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		mode = 0o666
	}
	// Two values may have one folder where names ignore case.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// publish gives what was written its name.
func (t *target) publish() error {
	// A link, unlike a rename, fails if another program has taken the name meanwhile. Not every file system has them.
	if t.hidden == "" || !t.isFolder && os.Link(t.hidden, t.path) == nil {
		return nil
	}
	if err := t.checkName(); err != nil {
		return err
	}
	if !t.isFolder || t.replaced == nil {
		return os.Rename(t.hidden, t.path)
	}
	old := t.hidden + "-old"
	if err := os.Rename(t.path, old); err != nil {
		return err
	}
	if err := os.Rename(t.hidden, t.path); err != nil {
		return errors.Join(err, os.Rename(old, t.path))
	}
	return os.RemoveAll(old)
}

// discard removes whatever still has the hidden name.
func (t *target) discard() {
	if err := os.RemoveAll(t.hidden); err != nil {
		t.note("%v", err)
	}
}
