package infer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
)

// Extension returns that of a file's name, in lower case and without any that compression added, and the name before it.
func Extension(name string) (stem, extension string) {
	if last := path.Ext(name); slices.Contains([]string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"}, strings.ToLower(last)) {
		name = strings.TrimSuffix(name, last)
	}
	return strings.TrimSuffix(name, path.Ext(name)), strings.ToLower(path.Ext(name))
}

// encoding returns nil for UTF-8, whose decoder would replace the bad bytes that must be reported.
func (o *Options) encoding() (encoding.Encoding, error) {
	if o.Encoding == "" {
		return nil, nil
	}
	named, err := htmlindex.Get(o.Encoding)
	if err != nil {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "unknown encoding %q; try utf-8, utf-16le, windows-1252 or shift_jis", o.Encoding)
	}
	if named == unicode.UTF8 {
		return nil, nil
	}
	return named, nil
}

// text opens the file as UTF-8. decoded says that it was in the encoding of the options.
func (f *file) text(ctx context.Context, budget *memory.Budget) (_ io.ReadCloser, decoded bool, _ error) {
	named, err := f.options.encoding()
	if err != nil {
		return nil, false, err
	}
	contents, _, err := Decompressed(ctx, budget, f.Open)
	if err != nil {
		return nil, false, err
	}
	text := bufio.NewReaderSize(contents, 32<<10)
	start, err := text.Peek(3)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, false, errors.Join(err, contents.Close())
	case string(start) == "\ufeff":
		_, _ = text.Discard(len(start)) // it has been read
	case bytes.HasPrefix(start, []byte("\xff\xfe")), bytes.HasPrefix(start, []byte("\xfe\xff")):
		return readCloser{transform.NewReader(text, unicode.BOMOverride(transform.Nop)), contents.Close}, false, nil
	case named != nil:
		return readCloser{transform.NewReader(text, named.NewDecoder()), contents.Close}, true, nil
	}
	return readCloser{text, contents.Close}, false, nil
}

var (
	jsonStart   = regexp.MustCompile(`^\s*(\[\s*)?\{\s*("|\})|^\s*\[\s*(\]\s*$|\[|null\b)`)
	markupStart = regexp.MustCompile(`^\s*(?i:<\?xml|<!doctype html|<html)`)
)

// otherFormats are those that cannot be read, by their first bytes. Taken for text, they would seem to be in some other encoding.
var otherFormats = []struct {
	at            int
	magic, advice string
}{
	{0, "\xd0\xcf\x11\xe0", "an xls workbook, or one with a password; save it as xlsx without one"},
	{257, "ustar\x00", "a tar archive; unpack it first"},
	{257, "ustar  \x00", "a tar archive; unpack it first"},
	{0, "7z\xbc\xaf", "a 7z archive; unpack it first"},
	{0, "Rar!\x1a", "a RAR archive; unpack it first"},
	{0, "\x04\x22\x4d\x18", "compressed with lz4; unpack it first"},
	{0, "\x1f\x8b", "compressed twice; unpack it first"},
	{0, "SQLite format 3\x00", "an SQLite database; save its tables as CSV"},
	{0, "ARROW1\x00", "an Arrow file; save it as Parquet"},
	{0, "Obj\x01", "an Avro file; save it as Parquet"},
	{0, "%PDF-", "a PDF document, and not a table of delimited text"},
}

// magicBytes reaches past the mark of every format.
const magicBytes = 512

// identify finds the file's format, and its headings as far as its start shows them.
func (f *file) identify(ctx context.Context, budget *memory.Budget) error {
	if f.Parquet != nil {
		return f.identifyParquet()
	}
	contents, _, err := Decompressed(ctx, budget, f.Open)
	if err != nil {
		return err
	}
	magic, err := io.ReadAll(io.LimitReader(contents, magicBytes))
	if err = errors.Join(err, contents.Close()); err != nil {
		return err
	}
	for _, other := range otherFormats {
		if len(magic) > other.at && bytes.HasPrefix(magic[other.at:], []byte(other.magic)) {
			return pgerr.New(pgerr.FeatureNotSupported, "this is %s", other.advice)
		}
	}
	switch isZip := bytes.HasPrefix(magic, []byte("PK\x03\x04")); {
	case f.options.OnlyText && bytes.HasPrefix(magic, []byte("PAR1")):
		return pgerr.New(pgerr.FeatureNotSupported, "this is Parquet, and not text; use read_parquet")
	case f.options.OnlyText && isZip:
		return pgerr.New(pgerr.FeatureNotSupported, "this is a workbook or a zip archive, and not text; unpack it, or load it with winnow import")
	case isZip:
		return f.identifyWorkbook(ctx, budget)
	case f.options.Sheet != "":
		return pgerr.New(pgerr.InvalidParameterValue, "--sheet applies only to a workbook")
	}
	text, decoded, err := f.text(ctx, budget)
	if err != nil {
		return err
	}
	head, err := io.ReadAll(io.LimitReader(text, sheet.HeadBytes))
	if err = errors.Join(err, text.Close()); err != nil {
		return err
	}
	_, extension := Extension(f.Name)
	start := head[:min(len(head), 512)]
	switch isGiven := f.options.Delimiter != 0; {
	case !isGiven && (slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension) || jsonStart.Match(start)):
		f.source = &jsonFile{file: f, positions: map[string]int{}}
		return nil
	case !isGiven && markupStart.Match(start):
		return pgerr.New(pgerr.FeatureNotSupported, "this is HTML or XML, and not a table of delimited text")
	}
	return f.identifyText(ctx, budget, head, decoded)
}
