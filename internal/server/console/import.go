package console

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/filetable"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/command/ingest"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	maxImportRequestBytes = 1 << 20
	// A preview has so many rows, and so many bytes of each value.
	previewRows       = 50
	previewValueBytes = 200
)

// importRequest sends some uploaded files to one table.
type importRequest struct {
	Files []string `json:"files"`
	Table string   `json:"table"`
	// Options has the names of read_csv's arguments.
	Options     map[string][]string `json:"options"`
	Sheet       string              `json:"sheet"`
	Renamed     map[string]string   `json:"renamed"`
	SortBy      []string            `json:"sortBy"`
	PartitionBy []string            `json:"partitionBy"`
}

// preview is what the files hold. If they cannot be loaded as they are, it has what is known, and an error follows.
type preview struct {
	// Table is spelled as in SQL.
	Table      string      `json:"table"`
	Exists     bool        `json:"exists"`
	Definition string      `json:"definition,omitempty"`
	Columns    []column    `json:"columns"`
	Count      int64       `json:"count"`
	Rows       [][]*string `json:"sample"`
}

func (c *Console) preview(w http.ResponseWriter, r *http.Request, who *login) error {
	return c.importing(w, r, who, func(ctx context.Context, job *ingest.Job, server importServer, out *events) error {
		err := job.Inspect(ctx, server)
		table := job.Tables[0]
		shown := &preview{Table: table.Name, Exists: table.Exists, Definition: table.Definition, Columns: []column{}, Rows: [][]*string{}}
		if table.Contents != nil {
			shown.Count = table.Rows()
			for _, c := range table.Contents.Columns() {
				if c.Type == (types.Type{}) {
					shown.Columns = append(shown.Columns, column{Name: c.Name})
				} else {
					shown.Columns = append(shown.Columns, columnOf(c.Name, c.Type))
				}
			}
		}
		if err == nil {
			err = shown.sample(ctx, job, table.Contents)
		}
		if out.send(event{Preview: shown}); err != nil {
			return err
		}
		return job.Check()
	})
}

func (p *preview) sample(ctx context.Context, job *ingest.Job, contents *infer.Table) error {
	stream := contents.Stream(ctx, job.Memory)
	defer stream.Close()
	for reader := stream.NewReader(); len(p.Rows) < previewRows; {
		rows := reader.Next()
		if rows == nil {
			break
		}
		for i := 0; i < rows.Count && len(p.Rows) < previewRows; i++ {
			row := make([]*string, len(p.Columns))
			for j, span := range rows.Values[i*len(row):][:len(row)] {
				if span != vector.NullSpan {
					row[j] = new(abridged(span.In(rows.Data)))
				}
			}
			p.Rows = append(p.Rows, row)
		}
	}
	return stream.Err()
}

func abridged(text []byte) string {
	if len(text) <= previewValueBytes {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:previewValueBytes]), "") + "…"
}

func (c *Console) load(w http.ResponseWriter, r *http.Request, who *login) error {
	return c.importing(w, r, who, func(ctx context.Context, job *ingest.Job, server importServer, out *events) error {
		began := time.Now()
		if err := job.Inspect(ctx, server); err != nil {
			return err
		}
		if err := job.Load(server); err != nil {
			if server.Status() != backend.Idle {
				err = errors.Join(err, server.exec(context.WithoutCancel(ctx), "ROLLBACK"))
			}
			return err
		}
		out.send(event{Done: &outcome{Tag: "COPY " + strconv.FormatInt(job.Tables[0].Rows(), 10), Milliseconds: millisecondsSince(began)}})
		return nil
	})
}

// importing answers a request with the events of one step of an import.
func (c *Console) importing(w http.ResponseWriter, r *http.Request, who *login, step func(context.Context, *ingest.Job, importServer, *events) error) error {
	request, err := readJSON[importRequest](r, maxImportRequestBytes)
	if err != nil {
		return err
	}
	if len(request.Files) == 0 || len(request.Files) > maxUploadsPerRole {
		return pgerr.New(pgerr.InvalidParameterValue, "an import takes from 1 to %d files", maxUploadsPerRole)
	}
	return c.work(w, r, who, func(ctx context.Context, s *session, out *events) (err error) {
		if s.Status() != backend.Idle {
			return pgerr.New(pgerr.ActiveSQLTransaction, "an import cannot run inside a transaction block")
		}
		job := &ingest.Job{
			PartitionBy: request.PartitionBy, SortBy: request.SortBy, Renamed: request.Renamed,
			Temp: c.Temp, MaxCopyBytes: maxUploadBytesPerRole, Progress: &meter{out: out},
		}
		if job.Options, err = filetable.ParseOptions(request.Options); err != nil {
			return err
		}
		table, err := ingest.QuoteTable(request.Table)
		if err != nil {
			return err
		}
		job.Sheet, job.Workers, job.Memory = request.Sheet, s.Settings().Workers, c.Handler.Memory().Child()
		job.Note = func(note string) { out.notice(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, "%s", note)) }
		defer job.Memory.Close()
		defer func() { err = errors.Join(err, job.Close()) }()
		for _, id := range request.Files {
			u, err := c.uploads.find(who, id)
			if err != nil {
				return err
			}
			u.expiry.Stop()
			defer u.keep()
			job.Add(table, u.input(ctx))
		}
		return step(ctx, job, importServer{s}, out)
	})
}

// importServer implements ingest.Server.
type importServer struct{ *session }

func (s importServer) Describe(ctx context.Context, query string) (columns []infer.Column, found bool, _ error) {
	err := s.exchange(ctx, func() error {
		defer s.ClosePortal("")
		described, err := s.bind(ctx, query)
		for _, c := range described {
			columns = append(columns, ingest.ColumnOf(c.Name, c.Type.Plain().OID(), c.Type.Plain().DeclaredMod()))
		}
		return err
	})
	if pgerr.Is(err, pgerr.UndefinedTable) {
		return nil, false, nil
	}
	return columns, true, err
}

func (s importServer) Exec(ctx context.Context, sql string) error { return s.exec(ctx, sql) }

func (s importServer) CopyFrom(ctx context.Context, sql string, input io.Reader) (int64, error) {
	s.client.copyIn = input
	if err := s.exec(ctx, sql); err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimPrefix(s.client.tag, "COPY "), 10, 64)
}
