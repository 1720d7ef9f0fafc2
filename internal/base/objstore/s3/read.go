package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Download writes a span of a file to out, in one request if all goes well. A reply that is cut off is taken up where it ended.
func (s Store) Download(ctx context.Context, file objstore.Object, span objstore.Span, out io.Writer) error {
	if span.Length == 0 {
		return ctx.Err()
	}
	var failure error // that of out, which is not the service's
	err := s.do(ctx, "read", file.Key, func(a *attempt, object string) error {
		body, err := s.get(a, object, &file, span)
		if err != nil {
			return err
		}
		defer body.Close()
		buffer := make([]byte, min(span.Length, 64<<10))
		for span.Length > 0 && failure == nil {
			n, err := watched{body, a}.Read(buffer[:min(span.Length, int64(len(buffer)))])
			if n > 0 {
				_, failure = out.Write(buffer[:n])
				span, a.advanced = objstore.Span{Offset: span.Offset + int64(n), Length: span.Length - int64(n)}, true
			}
			if err != nil && span.Length > 0 && failure == nil {
				return errors.New("the reply was cut off")
			}
		}
		return nil
	})
	if failure != nil {
		return failure
	}
	return err
}

// get returns the reply for a span. It holds file to its version, and gives it that of the reply if it has none.
func (s Store) get(a *attempt, object string, file *objstore.Object, span objstore.Span) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	options.Set("Range", fmt.Sprintf("bytes=%d-%d", span.Offset, span.Offset+span.Length-1))
	body, info, header, err := s.client.core.GetObject(a, s.Bucket, object, options)
	isVersioned := file.Version != 0 || file.Stamp != 0
	tooShort := pgerr.New(pgerr.DataCorrupted, "could not read %q: %w", s.Name(file.Key), io.ErrUnexpectedEOF)
	if replyOf(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		if isVersioned && span.Offset < file.Size {
			return nil, objstore.Changed(s.Name(file.Key))
		}
		return nil, tooShort
	}
	if err != nil {
		return nil, err
	}
	first, last, size, stamp := int64(0), info.Size-1, info.Size, stampOf(info.ETag)
	if sent := header.Get("Content-Range"); sent != "" {
		_, err = fmt.Sscanf(sent, "bytes %d-%d/%d", &first, &last, &size)
	}
	switch {
	case err != nil:
	case isVersioned && (size != file.Size || file.Stamp != 0 && file.Stamp != stamp || file.Version != 0 && fractionOf(uint64(file.Version)) != fractionOf(stamp)):
		err = objstore.Changed(s.Name(file.Key))
	case size < span.Offset+span.Length:
		err = tooShort
	case first > span.Offset:
		err = errors.New("the reply is of another range")
	default:
		file.Size, file.Stamp = size, stamp
		_, err = io.CopyN(io.Discard, watched{body, a}, span.Offset-first) // a service may send the whole
	}
	if err != nil {
		_ = body.Close() // it was only read
		return nil, err
	}
	return body, nil
}

// Open implements objstore.Store. It makes no request, so only a read finds that the file is missing or has changed.
func (s Store) Open(_ context.Context, file objstore.Object) (objstore.Reader, error) {
	return &reader{store: s, file: file}, nil
}

// maxAheadBytes is the most that a reader keeps, so that small reads in turn do not each cost a request.
const maxAheadBytes = 1 << 20

type reader struct {
	store Store
	file  objstore.Object

	mutex sync.Mutex
	// The reads in turn so far run from start to next. ahead holds what follows.
	start, next int64
	ahead       []byte
}

func (r *reader) ReadAt(ctx context.Context, data []byte, offset int64) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if offset != r.next {
		r.start, r.ahead = offset, nil
	}
	n := copy(data, r.ahead)
	data, r.ahead, r.next = data[n:], r.ahead[n:], offset+int64(n)
	if len(data) == 0 {
		return ctx.Err()
	}
	length, into := int64(len(data)), data
	if more := min(8*(r.next-r.start), maxAheadBytes, r.file.Size-r.next); more > length {
		into = make([]byte, more)
	}
	if err := r.store.Download(ctx, r.file, objstore.Span{Offset: r.next, Length: int64(len(into))}, bytes.NewBuffer(into[:0])); err != nil {
		return err
	}
	if r.next += length; len(into) > len(data) {
		r.ahead = into[copy(data, into):]
	}
	return nil
}

func (*reader) Close() {}

// maxNoteBytes bounds a note.
const maxNoteBytes = 64 << 10

// ReadNote returns a small object, and the tag that [Store.WriteNote] takes.
func (s Store) ReadNote(ctx context.Context, key string) (data []byte, tag string, err error) {
	err = s.do(ctx, "read", key, func(a *attempt, object string) error {
		body, info, _, err := s.client.core.GetObject(a, s.Bucket, object, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		tag = info.ETag
		data, err = io.ReadAll(io.LimitReader(body, maxNoteBytes))
		return err
	})
	return data, tag, err
}
