package console

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A statement sends at most so many rows, and a request so many bytes of them: about what a page can hold.
const (
	defaultRowLimit = 10_000
	maxRowLimit     = 100_000
	maxResultBytes  = 32 << 20
)

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Category is pg_type's.
	Category string `json:"category"`
}

func columnOf(name string, t types.Type) column {
	return column{name, t.String(), string(rune(t.Plain().Info().Category))}
}

// outcome is how a statement ended, once it is committed or part of an open block.
type outcome struct {
	// Tag is empty for a query that was stopped at the cap.
	Tag string `json:"tag"`
	// Capped is "rows" or "bytes" if that cap kept rows from being sent.
	Capped string `json:"capped,omitempty"`
	// IsQuery says that its result may be downloaded.
	IsQuery      bool    `json:"isQuery,omitempty"`
	Milliseconds float64 `json:"milliseconds"`
}

func millisecondsSince(began time.Time) float64 {
	return float64(time.Since(began).Microseconds()) / 1000
}

// query runs a script as psql does: each statement commits by itself unless a block is open. It stops at the first error.
func (c *Console) query(w http.ResponseWriter, r *http.Request, who *login) error {
	limit := int64(defaultRowLimit)
	if given := r.URL.Query().Get("limit"); given != "" {
		var err error
		if limit, err = strconv.ParseInt(given, 10, 64); err != nil || limit < 1 || limit > maxRowLimit {
			return pgerr.New(pgerr.InvalidParameterValue, "the limit must be from 1 to %d rows", maxRowLimit)
		}
	}
	held := c.Handler.Memory().NewReservation()
	defer held.Release()
	statements, err := readScript(r, &held)
	if err != nil {
		return err
	}
	return c.work(w, r, who, func(ctx context.Context, s *session, out *events) error {
		rows := &rowSender{out: out, bytesLeft: maxResultBytes}
		s.client.rows = rows.send
		for _, st := range statements {
			out.send(event{Statement: &st.span})
			began := time.Now()
			rows.rowsLeft, rows.capped, s.client.tag = limit, "", ""
			if err := s.exchange(ctx, func() error { return s.show(ctx, st.text, limit, out) }); err != nil {
				return st.place(err)
			}
			out.send(event{Done: &outcome{s.client.tag, rows.capped, st.isQuery, millisecondsSince(began)}})
		}
		return nil
	})
}

// show runs a statement as far as one row past the limit, which tells whether there are more.
func (s *session) show(ctx context.Context, sql string, limit int64, out *events) error {
	defer s.ClosePortal("")
	columns, err := s.bind(ctx, sql)
	if err != nil {
		return err
	}
	if columns != nil {
		out.send(event{Columns: describe(columns)})
	}
	suspended, err := s.Execute(ctx, "", limit+1)
	if err != nil || !suspended || !s.RanWhole("") {
		return err
	}
	_, err = s.Execute(ctx, "", 0) // for its tag, which for a SELECT counts the rows of this call alone
	if rest, notSelect := strconv.ParseInt(strings.TrimPrefix(s.client.tag, "SELECT "), 10, 64); notSelect == nil {
		s.client.tag = "SELECT " + strconv.FormatInt(limit+1+rest, 10)
	}
	return err
}

func describe(columns []backend.Column) []column {
	described := make([]column, len(columns))
	for i, c := range columns {
		described[i] = columnOf(c.Name, c.Type)
	}
	return described
}
