package importer

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// StandardInput is the path that stands for it.
const StandardInput = "-"

// input is a file that can be read more than once.
type input struct {
	name    string
	file    *os.File
	size    int64
	gzipped bool
}

var (
	gzipMagic    = []byte{0x1f, 0x8b}
	parquetMagic = []byte("PAR1")
	zipMagic     = []byte("PK\x03\x04")
)

// openInput copies what can be read only once, such as a pipe, to a temporary file.
func openInput(path string, stdin io.Reader) (in *input, err error) {
	in = &input{name: path}
	stream := stdin
	if path == StandardInput {
		in.name = "standard input"
	} else {
		if in.file, err = os.Open(path); err != nil {
			return nil, err
		}
		info, err := in.file.Stat()
		if err != nil {
			return nil, errors.Join(err, in.file.Close())
		}
		if in.size, stream = info.Size(), nil; !info.Mode().IsRegular() {
			stream = in.file
			defer in.file.Close()
		}
	}
	if stream != nil {
		if in.file, err = memory.NewSpillFile(""); err != nil {
			return nil, err
		}
		if in.size, err = io.Copy(in.file, stream); err != nil {
			return nil, errors.Join(err, in.file.Close())
		}
	}
	in.gzipped = in.startsWith(gzipMagic)
	return in, nil
}

// open reads the contents from the start. progress is written the bytes of the file as they are read.
func (in *input) open(progress io.Writer) (io.Reader, error) {
	raw := bufio.NewReaderSize(io.TeeReader(io.NewSectionReader(in.file, 0, in.size), progress), 1<<16)
	if in.gzipped {
		return gzip.NewReader(raw)
	}
	return raw, nil
}

func (in *input) startsWith(magic []byte) bool {
	start := make([]byte, len(magic))
	contents, err := in.open(io.Discard)
	if err == nil {
		_, err = io.ReadFull(contents, start)
	}
	return err == nil && bytes.Equal(start, magic)
}

// tableName returns the name of a file without its folder and its extensions.
func tableName(path string) string {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".gz")
	return cleanName(strings.TrimSuffix(name, filepath.Ext(name)))
}
