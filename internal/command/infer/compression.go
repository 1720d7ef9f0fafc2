package infer

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

var bzip2Magic = regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)

// readCloser is a reader, and what to close after it.
type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// Decompressed opens a file, and undoes the gzip, zstd, bzip2 or xz that its first bytes show.
// Until it is closed, the budget is charged for the window of zstd or xz, whose size the file chooses.
func Decompressed(ctx context.Context, budget *memory.Budget, open func(context.Context) (io.ReadCloser, error)) (_ io.ReadCloser, compressed bool, _ error) {
	raw, err := open(ctx)
	if err != nil {
		return nil, false, err
	}
	buffered := bufio.NewReaderSize(raw, 32<<10)
	parts := &framing{input: buffered, window: budget.NewReservation()}
	contents, compressed := readCloser{buffered, func() error {
		parts.window.Release()
		return raw.Close()
	}}, true
	magic, err := buffered.Peek(10)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		contents.Reader, err = gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")), len(magic) > 3 && magic[0]&0xf0 == 0x50 && string(magic[1:4]) == "\x2a\x4d\x18":
		parts.first = parts.zstdFrame
		contents.Reader, err = zstd.NewReader(parts, zstd.WithDecoderConcurrency(1))
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		parts.first = parts.xzStream
		contents.Reader, err = xz.ReaderConfig{DictCap: lzma.MinDictCap}.NewReader(bufio.NewReader(parts))
	case bzip2Magic.Match(magic):
		contents.Reader, err = bzip2.NewReader(buffered), nil
	default:
		compressed, err = false, nil
	}
	if err != nil {
		return nil, false, errors.Join(err, contents.Close())
	}
	if compressed {
		contents.Reader = decompressor{contents.Reader}
	}
	return contents, compressed, nil
}

// decompressor says what an error such as "unexpected EOF" is about.
type decompressor struct{ io.Reader }

func (d decompressor) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !pgerr.Is(err, pgerr.OutOfMemory) {
		err = fmt.Errorf("the compressed data is damaged or cut short: %w", err)
	}
	return n, err
}

// framing passes compressed data on unchanged, and follows its headers, so that each window is paid for before a library makes it.
// It also refuses data that ends within a stream, which the library for xz takes for whole if the cut is between blocks.
type framing struct {
	input  *bufio.Reader
	window memory.Reservation
	widest int64
	// first starts a stream. next is nil between streams.
	first, next part
	// offset is how much has been passed on, and end is where the present part ends.
	offset, end int64
	failure     error
}

// part looks at the start of a part of a stream, and returns its length and what follows it.
// The start is padded with zeros past the end of the input.
type part func(start []byte) (length int64, next part, err error)

// partStartBytes covers the longest header: that of an xz block, as far as its filter.
const partStartBytes = 32

var errFraming = errors.New("a header is invalid")

func (f *framing) Read(p []byte) (int, error) {
	for f.failure == nil && f.offset == f.end {
		f.failure = f.startPart()
	}
	if f.failure != nil {
		return 0, f.failure
	}
	n, err := f.input.Read(p[:min(int64(len(p)), f.end-f.offset)])
	if f.offset += int64(n); errors.Is(err, io.EOF) {
		err = errCutShort
	}
	return n, err
}

// errCutShort is not io.ErrUnexpectedEOF, which the library for zstd takes for the end if it meets it between frames.
var errCutShort = errors.New("unexpected end of file")

func (f *framing) startPart() error {
	peeked, err := f.input.Peek(partStartBytes)
	if err != nil && (!errors.Is(err, io.EOF) || len(peeked) == 0 && f.next == nil) {
		return err
	}
	if f.next == nil {
		f.next = f.first
	}
	start := make([]byte, partStartBytes)
	copy(start, peeked)
	length, next, err := f.next(start)
	f.end, f.next = f.end+length, next
	return err
}

func (f *framing) reserve(bytes int64) error {
	f.widest = max(f.widest, bytes)
	err := f.window.Resize(f.widest)
	if pgerr.Is(err, pgerr.OutOfMemory) {
		return pgerr.New(pgerr.OutOfMemory, "out of memory: unpacking it takes %d MB", bytes>>20).
			WithHint("Unpack it first, compress it at a lower level, or give the server more memory.")
	}
	return err
}

// zstdFrame follows RFC 8878, section 3.1.
func (f *framing) zstdFrame(start []byte) (int64, part, error) {
	var header zstd.Header
	if err := header.Decode(start); err != nil {
		return 0, nil, err
	}
	if header.Skippable {
		return int64(header.HeaderSize) + int64(header.SkippableSize), nil, nil
	}
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	var block part
	block = func(start []byte) (int64, part, error) {
		const headerBytes, checksumBytes, repeatsOneByte = 3, 4, 1
		bits := binary.LittleEndian.Uint32(start) & 0xffffff
		length := headerBytes + int64(bits>>3)
		if bits>>1&3 == repeatsOneByte {
			length = headerBytes + 1
		}
		if isLast := bits&1 == 1; !isLast {
			return length, block, nil
		}
		if header.HasCheckSum {
			length += checksumBytes
		}
		return length, nil, nil
	}
	// The library refuses a window past its greatest, and keeps some blocks beside any other.
	const blocksBytes = 2 << 20
	return int64(header.HeaderSize), block, f.reserve(int64(min(window, zstd.MaxWindowSize)) + blocksBytes)
}

// xzStream follows version 1 of the .xz file format, in which all but the data of a block is aligned to four bytes.
func (f *framing) xzStream(start []byte) (int64, part, error) {
	const headerBytes, paddingBytes = 12, 4
	if start[0] == 0 {
		return paddingBytes, nil, nil
	}
	s := &xzStream{framing: f}
	if kind := start[7] & 0x0f; kind > 0 {
		s.checkBytes = 4 << ((kind - 1) / 3)
	}
	return headerBytes, s.block, nil
}

type xzStream struct {
	*framing
	checkBytes int64
	blocks     int64
}

// padded returns the length of a part of so many bytes with the padding after it.
func (s *xzStream) padded(length int64) int64 { return length + -(s.offset+length)&3 }

func (s *xzStream) block(start []byte) (int64, part, error) {
	if start[0] == 0 {
		return 1, s.index(1 + 2*s.blocks), nil
	}
	// The library keeps a record of each block, for the index.
	const hasSizes, lzma2Filter, recordBytes = 0x40 | 0x80, "\x21\x01", 64
	filter := start[2:]
	for sizes := start[1] & hasSizes; sizes != 0; sizes &= sizes - 1 {
		_, n := binary.Uvarint(filter)
		filter = filter[max(0, n):]
	}
	if !bytes.HasPrefix(filter, []byte(lzma2Filter)) {
		return 0, nil, errors.New("only the filter LZMA2 can be read")
	}
	window, err := lzma.DecodeDictCap(filter[len(lzma2Filter)])
	if err != nil {
		return 0, nil, err
	}
	s.blocks++
	return 4 * (int64(start[0]) + 1), s.chunk, s.reserve(window + s.blocks*recordBytes)
}

// chunk is one of LZMA2, whose first byte says whether it is the end, stored, compressed, or compressed with new properties.
func (s *xzStream) chunk(start []byte) (int64, part, error) {
	sizeAt := func(at int) int64 { return int64(binary.BigEndian.Uint16(start[at:])) + 1 }
	switch control := start[0]; {
	case control == 0:
		return s.padded(1) + s.checkBytes, s.block, nil
	case control <= 2:
		return 3 + sizeAt(1), s.chunk, nil
	case control >= 0xc0:
		return 6 + sizeAt(3), s.chunk, nil
	case control >= 0x80:
		return 5 + sizeAt(3), s.chunk, nil
	}
	return 0, nil, errFraming
}

// index is what is left of a stream: so many numbers, a checksum and the footer.
func (s *xzStream) index(numbers int64) part {
	return func(start []byte) (int64, part, error) {
		const checksumBytes, footerBytes = 4, 12
		if numbers == 0 {
			return s.padded(0) + checksumBytes + footerBytes, nil, nil
		}
		if _, n := binary.Uvarint(start); n > 0 {
			return int64(n), s.index(numbers - 1), nil
		}
		return 0, nil, errFraming
	}
}
