package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"hash"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
)

const (
	// partBytes is the size of the first parts. It grows by as much every partsPerSize, so that S3's 10,000 hold over a terabyte.
	partBytes    = 16 << 20
	partsPerSize = 500
	// concurrentParts is how many parts of one file are on their way, and so on disk, beside the one being written.
	concurrentParts = 4
	// uploadKey is the metadata by which an upload knows its own object.
	uploadKey = "Winnow-Upload"
)

// Upload is an [objstore.Writer]. What is written waits on disk, so that it takes no memory and can be sent again.
type Upload struct {
	ctx   context.Context
	stop  context.CancelFunc
	store Store
	key   string
	size  int64
	// filling is the part being written, or nil.
	filling *part

	// These are set once the file has outgrown one part.
	id, nonce string
	parts     []*minio.CompletePart
	sending   *task.Group
	failed    context.Context

	// Finished describes the file, after Finish.
	Finished objstore.Entry
}

type part struct {
	file   *os.File
	length int64
	digest hash.Hash
}

func (p *part) close() { _ = p.file.Close() } // it has no name, and nothing more is read from it

func (p *part) checksum() string { return base64.StdEncoding.EncodeToString(p.digest.Sum(nil)) }

func (p *part) body(a *attempt) io.Reader {
	a.allow(2 * a.limit) // the system's buffers drain unseen
	return watched{io.NewSectionReader(p.file, 0, p.length), a}
}

// Create implements objstore.Store.
func (s Store) Create(ctx context.Context, key string, _ objstore.Durability) (objstore.Writer, error) {
	u, err := s.Upload(ctx, key)
	if err != nil {
		return nil, err
	}
	return u, nil
}

// Upload is Create. It makes no request yet.
func (s Store) Upload(ctx context.Context, key string) (*Upload, error) {
	if key == "" || !isPlain(join(s.Prefix, key)) {
		return nil, unusable(s.Name(key))
	}
	u := &Upload{store: s, key: key}
	if err := cmp.Or(ctx.Err(), u.beginPart()); err != nil {
		u.dropPart()
		return nil, err
	}
	u.ctx, u.stop = context.WithCancel(ctx)
	return u, nil
}

func (u *Upload) beginPart() error {
	file, err := memory.NewSpillFile(u.store.client.tempDir)
	if err == nil {
		u.filling = &part{file: file, digest: md5.New()}
	}
	return err
}

func (u *Upload) dropPart() {
	if u.filling != nil {
		u.filling.close()
		u.filling = nil
	}
}

func (u *Upload) Write(data []byte) (written int, err error) {
	for written < len(data) {
		if u.filling == nil {
			return written, os.ErrClosed
		}
		room := int64(partBytes*(1+len(u.parts)/partsPerSize)) - u.filling.length
		if room == 0 {
			if err = u.sendPart(); err == nil {
				err = u.beginPart()
			}
		} else {
			var n int
			n, err = u.filling.file.Write(data[written:min(int64(len(data)), int64(written)+room)])
			u.filling.digest.Write(data[written:][:n])
			written, u.size, u.filling.length = written+n, u.size+int64(n), u.filling.length+int64(n)
		}
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (u *Upload) sendPart() error {
	s := u.store
	if u.id == "" {
		u.nonce = rand.Text()
		if err := s.do(u.ctx, "write", u.key, func(a *attempt, object string) (err error) {
			u.id, err = s.client.core.NewMultipartUpload(a, s.Bucket, object, minio.PutObjectOptions{UserMetadata: map[string]string{uploadKey: u.nonce}})
			return err
		}); err != nil {
			return err
		}
		u.sending, u.failed = task.NewGroup(u.ctx, concurrentParts)
	}
	if u.failed.Err() != nil {
		return cmp.Or(u.sending.Wait(), u.failed.Err())
	}
	p, sent := u.filling, &minio.CompletePart{PartNumber: len(u.parts) + 1}
	u.filling, u.parts = nil, append(u.parts, sent)
	u.sending.Go(func() error {
		defer p.close()
		return s.do(u.failed, "write", u.key, func(a *attempt, object string) error {
			reply, err := s.client.core.PutObjectPart(a, s.Bucket, object, u.id, sent.PartNumber, p.body(a), p.length,
				minio.PutObjectPartOptions{Md5Base64: p.checksum(), DisableContentSha256: true})
			sent.ETag = reply.ETag
			return err
		})
	})
	return nil
}

// Finish implements objstore.Writer. After a failure the file may yet be there, whole.
func (u *Upload) Finish() error {
	defer u.Abort()
	s, p := u.store, u.filling
	if p == nil {
		return os.ErrClosed
	}
	if u.id != "" {
		return u.complete()
	}
	return s.do(u.ctx, "write", u.key, func(a *attempt, object string) error {
		reply, err := s.client.core.PutObject(a, s.Bucket, object, p.body(a), p.length, p.checksum(), "", minio.PutObjectOptions{DisableContentSha256: true})
		u.Finished = s.entry(u.key, minio.ObjectInfo{ETag: reply.ETag, Size: u.size, LastModified: time.Now()})
		return err
	})
}

func (u *Upload) complete() error {
	s := u.store
	if err := cmp.Or(u.sendPart(), u.sending.Wait()); err != nil {
		return err
	}
	parts := make([]minio.CompletePart, len(u.parts))
	for i, sent := range u.parts {
		parts[i] = *sent
	}
	var gone error
	if err := s.do(u.ctx, "write", u.key, func(a *attempt, object string) error {
		a.allow(timeToCopy(u.size))
		_, err := s.client.core.CompleteMultipartUpload(a, s.Bucket, object, u.id, parts, minio.PutObjectOptions{})
		if replyOf(err).Code == minio.NoSuchUpload {
			gone, err = describe("write", s.Name(u.key), err), nil // an attempt whose reply was lost may have completed it
		}
		return err
	}); err != nil {
		return err
	}
	u.id = ""
	info, err := s.head(u.ctx, u.key)
	if u.Finished = s.entry(u.key, info); gone != nil && info.UserMetadata[uploadKey] != u.nonce {
		return gone
	}
	return err
}

// Abort implements objstore.Writer. It does not wait for the service, which is told as soon as it can be reached.
func (u *Upload) Abort() {
	u.stop()
	if u.dropPart(); u.id == "" {
		return
	}
	_ = u.sending.Wait() // the parts are not wanted
	c, id := u.store.client, u.id
	u.id = ""
	c.tidying.Go(func() error {
		for isOutage(u.store.abort(c.open, u.key, id)) {
			select {
			case <-time.After(c.patience / lastPauseShare):
			case <-c.open.Done():
			}
		}
		return nil
	})
}

// isOutage reports whether the same request may well succeed later.
func isOutage(err error) bool {
	_, isRefused := errors.AsType[refusal](err)
	return errors.Is(err, objstore.ErrUnavailable) && !isRefused
}

func (s Store) abort(ctx context.Context, key, id string) error {
	return s.do(ctx, "abort the upload of", key, func(a *attempt, object string) error {
		err := s.client.core.AbortMultipartUpload(a, s.Bucket, object, id)
		if reply := replyOf(err); reply.Code == minio.NoSuchUpload || reply.StatusCode == http.StatusNotFound {
			return nil
		}
		return err
	})
}

// AbortUploads discards the parts of unfinished uploads to the keys that chosen picks, as a killed process leaves them.
func (s Store) AbortUploads(ctx context.Context, chosen func(key string) bool) error {
	prefix := ""
	if s.Prefix != "" {
		prefix = s.Prefix + "/"
	}
	for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated; {
		fromKey, fromID := page.NextKeyMarker, page.NextUploadIDMarker
		if err := s.do(ctx, "list the uploads of", "", func(a *attempt, _ string) (err error) {
			if page, err = s.client.core.ListMultipartUploads(a, s.Bucket, prefix, fromKey, fromID, "", 0); replyOf(err).Code == minio.NoSuchUpload {
				return nil
			}
			return err
		}); err != nil {
			return err
		}
		for _, upload := range page.Uploads {
			if key := upload.Key[min(len(prefix), len(upload.Key)):]; prefix+key == upload.Key && chosen(key) {
				if err := s.abort(ctx, key, upload.UploadID); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// WriteNote writes a small object in place of the one with a tag, or with none where there is none. Otherwise it fails with
// [ErrConflict], as it may also when an attempt whose reply was lost has succeeded.
func (s Store) WriteNote(ctx context.Context, key string, data []byte, tag string) error {
	options, digest := minio.PutObjectOptions{DisableContentSha256: true}, md5.Sum(data)
	if tag == "" {
		options.SetMatchETagExcept("*")
	} else {
		options.SetMatchETag(tag)
	}
	return s.do(ctx, "write", key, func(a *attempt, object string) error {
		_, err := s.client.core.PutObject(a, s.Bucket, object, bytes.NewReader(data), int64(len(data)), base64.StdEncoding.EncodeToString(digest[:]), "", options)
		if replyOf(err).StatusCode == http.StatusNotImplemented {
			options = minio.PutObjectOptions{DisableContentSha256: true}
			return errors.New("the service has no conditional writes")
		}
		return err
	})
}
