package server_test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	icebergo "github.com/apache/iceberg-go"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// lakeReader is a client of the Iceberg catalog, which reads files from the disk.
type lakeReader struct {
	t      *testing.T
	server *servertest.Server
	token  string
	// tls, if set, makes it use HTTPS.
	tls *tls.Config
}

func (r lakeReader) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// ask returns the status and the body. Each pair of headers is a name and a value.
func (r lakeReader) ask(method, path, form string, headers ...string) (int, string) {
	r.t.Helper()
	request, err := http.NewRequestWithContext(servertest.Context(r.t), method, r.server.URL()+"/iceberg/v1/"+path, strings.NewReader(form))
	r.must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if request.Close = true; r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	if r.tls != nil {
		request.URL.Scheme = "https"
	}
	response, err := (&http.Transport{TLSClientConfig: r.tls}).RoundTrip(request)
	r.must(err)
	body, err := io.ReadAll(response.Body)
	r.must(errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(body)
}

func (r lakeReader) expect(method, path string, status int, part string) {
	r.t.Helper()
	if got, body := r.ask(method, path, ""); got != status || !strings.Contains(body, part) {
		r.t.Errorf("%s %s: got %d %s, want %d and %s", method, path, got, body, status, part)
	}
}

// granted returns a reader with the token that a form gets, which is empty if it gets none.
func (r lakeReader) granted(form url.Values, headers ...string) lakeReader {
	r.t.Helper()
	var answer struct {
		Token string `json:"access_token"`
	}
	_, body := r.ask("POST", "oauth/tokens", form.Encode(), headers...)
	r.must(json.Unmarshal([]byte(body), &answer))
	r.token = answer.Token
	return r
}

func (r lakeReader) as(user, password string) lakeReader {
	return r.granted(url.Values{"grant_type": {"client_credentials"}, "client_id": {user}, "client_secret": {password}})
}

type loadedTable struct {
	Location string           `json:"metadata-location"`
	Metadata iceberg.Metadata `json:"metadata"`
}

func (r lakeReader) load(table string) (loaded loadedTable) {
	r.t.Helper()
	status, body := r.ask("GET", "namespaces/public/tables/"+table, "")
	if status != http.StatusOK {
		r.t.Fatalf("loading %s: %d %s", table, status, body)
	}
	r.must(json.Unmarshal([]byte(body), &loaded))
	return loaded
}

func (r lakeReader) open(location string) io.Reader {
	r.t.Helper()
	data, err := os.ReadFile(strings.TrimPrefix(location, "file://"))
	r.must(err)
	return bytes.NewReader(data)
}

func (r lakeReader) manifests(table loadedTable) []icebergo.ManifestFile {
	r.t.Helper()
	list, err := icebergo.ReadManifestList(r.open(table.Metadata.Snapshots[len(table.Metadata.Snapshots)-1].ManifestList))
	r.must(err)
	return list
}

// column returns the texts of a field, which are empty for NULL.
func (r lakeReader) column(f icebergo.DataFile, field int32) []string {
	disk, err := objstore.NewLocal("/")
	r.must(err)
	found, err := disk.Stat(r.t.Context(), strings.TrimPrefix(f.FilePath(), "file:///"))
	r.must(err)
	footer, err := columnstore.Open(r.t.Context(), nil, columnstore.Location{Object: found.Object})
	if r.must(err); found.Size != f.FileSizeBytes() || footer.Rows() != f.Count() {
		r.t.Fatalf("%s is not as its manifest says", f.FilePath())
	}
	texts, reader := make([]string, f.Count()), columnstore.NewReader(r.t.Context())
	defer reader.Close()
	if at := footer.Find(field); at >= 0 {
		r.must(reader.Each(footer, at, func(first int64, values *vector.Vector) error {
			for i := range values.Len() {
				if !values.IsNull(i) {
					texts[int(first)+i] = types.Format(nil, values.Type, values.Value(i))
				}
			}
			return nil
		}))
	}
	return texts
}

func (r lakeReader) rows(table loadedTable) (rows [][]string) {
	r.t.Helper()
	const pathField, positionField = 2147483546, 2147483545
	var data []icebergo.DataFile
	deleted := map[[2]string]bool{}
	for _, manifest := range r.manifests(table) {
		entries, err := icebergo.ReadManifest(manifest, r.open(manifest.FilePath()), true)
		r.must(err)
		for _, entry := range entries {
			if f := entry.DataFile(); f.ContentType() == icebergo.EntryContentData {
				data = append(data, f)
			} else {
				paths := r.column(f, pathField)
				for i, position := range r.column(f, positionField) {
					deleted[[2]string{paths[i], position}] = true
				}
			}
		}
	}
	for _, f := range data {
		all := make([][]string, f.Count())
		for _, field := range table.Metadata.Schemas[0].Fields {
			for i, text := range r.column(f, field.ID) {
				all[i] = append(all[i], text)
			}
		}
		for i, row := range all {
			if !deleted[[2]string{f.FilePath(), fmt.Sprint(i)}] {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func (r lakeReader) expectRows(table loadedTable, want [][]string) {
	r.t.Helper()
	got := r.rows(table)
	slices.SortFunc(got, slices.Compare)
	if slices.SortFunc(want, slices.Compare); !slices.EqualFunc(got, want, slices.Equal) {
		r.t.Fatalf("a reader has %d rows, %.200s, and not these %d: %.200s", len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

// agree loads a table, and holds it against the server's own rows, which it returns too.
func (r lakeReader) agree(conn *pgconn.PgConn, table string) (loadedTable, [][]string) {
	r.t.Helper()
	loaded, want := r.load(table), servertest.Exec(r.t, conn, "TABLE "+table)
	r.expectRows(loaded, want)
	return loaded, want
}

// stored returns the files whose paths under tables/ match.
func (r lakeReader) stored(pattern string) []string {
	found, err := filepath.Glob(filepath.Join(r.server.Dir(), "tables", pattern))
	r.must(err)
	return found
}
