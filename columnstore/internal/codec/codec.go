// Package codec compresses pages, and decompresses them to a size that is known in advance.
//
// parquet-go's codecs let the input decide how much to allocate, so these call the libraries beneath.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/vector"
)

var errSize = errors.New("a page does not decompress to its stated size")

var (
	zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		// It keeps twice the window for each processor, outside the budget. Few pages are larger.
		return zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
	})
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
	})
)

// ByName returns the codec of a table's compression option. The empty name is the default.
func ByName(name string) (format.CompressionCodec, error) {
	switch name {
	case "none":
		return format.Uncompressed, nil
	case "", "snappy":
		return format.Snappy, nil
	case "lz4":
		return format.Lz4Raw, nil
	case "zstd":
		return format.Zstd, nil
	case "gzip":
		return format.Gzip, nil
	}
	return 0, pgerr.New(pgerr.InvalidParameterValue, "unknown compression %q", name).
		WithHint("Use none, snappy, lz4, zstd or gzip.")
}

// Compress returns src compressed by a codec that ByName gave, other than none. It reuses buffer.
func Compress(codec format.CompressionCodec, buffer, src []byte) ([]byte, error) {
	switch codec {
	case format.Snappy:
		return s2.EncodeSnappy(buffer[:cap(buffer)], src), nil
	case format.Lz4Raw:
		buffer = vector.Resized(buffer, lz4.CompressBlockBound(len(src)))
		n, err := lz4.CompressBlock(src, buffer, nil)
		return buffer[:n], err
	case format.Zstd:
		encoder, err := zstdEncoder()
		if err != nil {
			return nil, err
		}
		return encoder.EncodeAll(src, buffer[:0]), nil
	}
	out := bytes.NewBuffer(buffer[:0])
	writer := gzip.NewWriter(out)
	_, err := writer.Write(src)
	err = errors.Join(err, writer.Close())
	return out.Bytes(), err
}

// maxRatios holds the most bytes that one can stand for in each format. Brotli has no useful limit.
var maxRatios = map[format.CompressionCodec]int{format.Snappy: 22, format.Lz4: 255, format.Lz4Raw: 255, format.Gzip: 1032, format.Zstd: 1 << 15}

// MayExpand reports whether so many compressed bytes could give so many plain ones.
func MayExpand(codec format.CompressionCodec, compressed, plain int) bool {
	ratio, limited := maxRatios[codec]
	return !limited || plain <= compressed*ratio
}

// Decompress fills dst exactly.
func Decompress(codec format.CompressionCodec, dst, src []byte) error {
	if len(dst) == 0 {
		return nil
	}
	switch codec {
	case format.Snappy:
		return decodeSnappy(dst, src)
	case format.Lz4:
		// This codec was written both with Hadoop's framing and without, and nothing says which.
		if decodeHadoopLZ4(dst, src) {
			return nil
		}
		return decodeLZ4(dst, src)
	case format.Lz4Raw:
		return decodeLZ4(dst, src)
	case format.Zstd:
		return decodeZstd(dst, src)
	case format.Gzip:
		reader, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return err
		}
		return readExactly(dst, reader)
	case format.Brotli:
		return readExactly(dst, brotli.NewReader(bytes.NewReader(src)))
	}
	return pgerr.Unsupported("Parquet compression %s", codec)
}

func decodeSnappy(dst, src []byte) (err error) {
	switch size, n := binary.Uvarint(src); {
	case n <= 0 || size != uint64(len(dst)):
		err = errSize
	case !simd.HasSnappyKernel():
		_, err = s2.Decode(dst, src)
	case !simd.DecodeSnappy(dst, src[n:]):
		err = s2.ErrCorrupt
	}
	return err
}

func decodeZstd(dst, src []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	out, err := decoder.DecodeAll(src, dst[:0])
	if err == nil && len(out) != len(dst) {
		return errSize
	}
	return err
}

func decodeLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errSize
	}
	return err
}

// decodeHadoopLZ4 reads blocks. Each is its plain size and then some pieces, each after its compressed size.
func decodeHadoopLZ4(dst, src []byte) bool {
	cutSize := func(limit int) (size int, ok bool) {
		if len(src) < 4 {
			return 0, false
		}
		size, src = int(binary.BigEndian.Uint32(src)), src[4:]
		return size, size <= limit
	}
	for len(src) > 0 {
		plain, ok := cutSize(len(dst))
		for ok && plain > 0 {
			var compressed int
			if compressed, ok = cutSize(len(src) - 4); ok {
				n, err := lz4.UncompressBlock(src[:compressed], dst[:plain])
				if ok = err == nil; ok {
					dst, src, plain = dst[n:], src[compressed:], plain-n
				}
			}
		}
		if !ok {
			return false
		}
	}
	return len(dst) == 0
}

// readExactly also reads the end of the stream, where its checksum is.
func readExactly(dst []byte, reader io.Reader) error {
	if _, err := io.ReadFull(reader, dst); err != nil {
		return err
	}
	n, err := io.CopyN(io.Discard, reader, 1)
	switch {
	case n > 0:
		return errSize
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
