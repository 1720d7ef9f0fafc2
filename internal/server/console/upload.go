package console

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/ingest"
)

const (
	// A role's files that wait to be imported are so many at most, and take so many bytes.
	maxUploadsPerRole     = 1000
	maxUploadBytesPerRole = 4 << 30
	// uploadTimeout removes a file that no request has used.
	uploadTimeout    = time.Hour
	maxFileNameBytes = 1024
)

// upload is a file that waits to be imported.
type upload struct {
	id, name string
	size     int64
	login    *login
	file     objstore.Ref
	// Either of these removes it: the passing of time, and the end of its login.
	expiry *time.Timer
	unlink func() bool
}

type uploads struct {
	mu   sync.Mutex
	byID map[string]*upload
}

// add takes a file's room before it arrives. Its time starts with keep.
func (all *uploads) add(u *upload) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	files, room := 0, int64(maxUploadBytesPerRole)
	for _, other := range all.byID {
		if other.login.account.Role == u.login.account.Role {
			files, room = files+1, room-other.size
		}
	}
	if files >= maxUploadsPerRole || u.size > room {
		return pgerr.New(pgerr.ProgramLimitExceeded, "the console takes at most %d files and %d GB of a role at a time", maxUploadsPerRole, maxUploadBytesPerRole>>30).
			WithHint("Compress the file, or load it with winnow import.")
	}
	u.expiry = time.AfterFunc(uploadTimeout, func() { all.remove(u) })
	u.expiry.Stop()
	u.unlink = context.AfterFunc(u.login.ctx, func() { all.remove(u) })
	all.byID[u.id] = u
	return nil
}

func (u *upload) keep() { u.expiry.Reset(uploadTimeout) }

func (all *uploads) find(who *login, id string) (*upload, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if u := all.byID[id]; u != nil && u.login == who {
		return u, nil
	}
	return nil, pgerr.New(pgerr.UndefinedObject, "the server no longer has the file").WithHint("Choose it again.")
}

func (all *uploads) remove(u *upload) {
	_ = u.file.Delete(context.Background()) // failing that, the next start empties the folder
	all.mu.Lock()
	defer all.mu.Unlock()
	u.expiry.Stop()
	u.unlink()
	delete(all.byID, u.id)
}

func (all *uploads) removeAll() {
	all.mu.Lock()
	left := slices.Collect(maps.Values(all.byID))
	all.mu.Unlock()
	for _, u := range left {
		all.remove(u)
	}
}

type receipt struct {
	ID string `json:"id"`
	// Table is the name that the file suggests.
	Table string `json:"table"`
}

func (c *Console) upload(w http.ResponseWriter, r *http.Request, who *login) error {
	u := &upload{id: rand.Text(), name: r.URL.Query().Get("name"), size: r.ContentLength, login: who}
	if u.name == "" || len(u.name) > maxFileNameBytes || u.size < 0 {
		return pgerr.New(pgerr.ProtocolViolation, "a file needs a name and a length")
	}
	u.file = c.Temp.Join("upload-" + rand.Text())
	if err := c.uploads.add(u); err != nil {
		return err
	}
	err := u.file.Write(r.Context(), objstore.Volatile, func(out io.Writer) error {
		_, err := io.Copy(out, patientBody{w, r})
		return err
	})
	if err == nil {
		err = context.Cause(who.ctx)
	}
	if err != nil {
		c.uploads.remove(u)
		return err
	}
	u.keep()
	answer(w, http.StatusCreated, receipt{u.id, ingest.TableFor(u.name)})
	return nil
}

// patientBody gives each read its own time.
type patientBody struct {
	w http.ResponseWriter
	r *http.Request
}

func (p patientBody) Read(data []byte) (int, error) {
	awaitBody(p.w)
	n, err := p.r.Body.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errCutShort
	}
	return n, err
}

func (c *Console) removeUpload(w http.ResponseWriter, r *http.Request, who *login) error {
	if u, err := c.uploads.find(who, r.PathValue("id")); err == nil {
		c.uploads.remove(u)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (u *upload) input(ctx context.Context) ingest.Input {
	return ingest.Input{Name: u.name, Size: u.size, File: u.file, Open: func() (io.ReadCloser, error) {
		stream, err := u.file.Stream(ctx)
		return closingStream{stream}, err
	}}
}

type closingStream struct{ *objstore.Stream }

func (s closingStream) Close() error {
	s.Stream.Close()
	return nil
}
