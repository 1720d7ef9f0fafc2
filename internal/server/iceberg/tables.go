package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/objstore/s3"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/publish"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	defaultDatabase = "postgres"
	// prefixMark begins the part of a path that names the database, which can so have any name.
	prefixMark = "db-"
)

var endpoints = []string{
	"GET /v1/{prefix}/namespaces",
	"GET /v1/{prefix}/namespaces/{namespace}",
	"HEAD /v1/{prefix}/namespaces/{namespace}",
	"GET /v1/{prefix}/namespaces/{namespace}/tables",
	"GET /v1/{prefix}/namespaces/{namespace}/tables/{table}",
	"HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}",
}

// visit is one request of a role that has logged in.
type visit struct {
	*catalog
	w        http.ResponseWriter
	r        *http.Request
	role     types.OID
	database string
}

// sight is what a role can see of a database at one moment.
type sight struct {
	definitions snapshot.Catalog
	database    types.OID
	rights      auth.Rights
}

func (v visit) look() (sight, error) {
	definitions := v.source.Definitions()
	if database := definitions.Database(v.database); database != nil {
		if rights := auth.Of(definitions, database.OID, v.role); rights.Has(database, schema.Connect) {
			return sight{definitions, database.OID, rights}, nil
		}
	}
	return sight{}, missing("NoSuchWarehouseException", "database %q does not exist, or the role may not connect to it", v.database)
}

func missing(kind, format string, names ...any) error {
	return &failure{http.StatusNotFound, kind, fmt.Sprintf(format, names...)}
}

func (s sight) shows(table *schema.Table) bool {
	return publish.IsPublished(table) && s.rights.MayRead(table)
}

// tables returns those of a namespace, in order of name. It fails if there is none to show.
func (v visit) tables(namespace string) (tables []*schema.Table, _ error) {
	s, err := v.look()
	if err != nil {
		return nil, err
	}
	for table := range s.definitions.Relations(s.database) {
		if table.Schema == namespace && s.shows(table) {
			tables = append(tables, table)
		}
	}
	if tables == nil {
		return nil, missing("NoSuchNamespaceException", "schema %q does not exist, or has no published table that the role may read", namespace)
	}
	slices.SortFunc(tables, func(a, b *schema.Table) int { return strings.Compare(a.Name, b.Name) })
	return tables, nil
}

func (v visit) config() error {
	v.database = cmp.Or(v.r.URL.Query().Get("warehouse"), v.database)
	if _, err := v.look(); err != nil {
		return err
	}
	send(v.w, http.StatusOK, struct {
		Defaults  map[string]string `json:"defaults"`
		Overrides map[string]string `json:"overrides"`
		Endpoints []string          `json:"endpoints"`
	}{
		v.storageDefaults(),
		map[string]string{"prefix": prefixMark + strings.ReplaceAll(url.QueryEscape(v.database), "+", "%20"), "rest-metrics-reporting-enabled": "false"},
		endpoints,
	})
	return nil
}

// storageDefaults tells a client where the bucket is, unless it knows better. It must bring its own keys.
func (c *catalog) storageDefaults() map[string]string {
	defaults := map[string]string{}
	if bucket, ok := c.source.Files().(interface {
		Service() (endpoint, region string)
	}); ok {
		endpoint, region := bucket.Service()
		if defaults["s3.region"], defaults["client.region"] = region, region; endpoint != s3.Amazon {
			defaults["s3.endpoint"], defaults["s3.path-style-access"] = endpoint, "true"
		}
	}
	return defaults
}

func (v visit) listNamespaces() error {
	var names []string
	if parent := v.r.URL.Query().Get("parent"); parent != "" {
		if _, err := v.tables(parent); err != nil {
			return err
		}
	} else {
		s, err := v.look()
		if err != nil {
			return err
		}
		for table := range s.definitions.Relations(s.database) {
			if s.shows(table) {
				names = append(names, table.Schema)
			}
		}
	}
	slices.Sort(names)
	namespaces := [][]string{}
	for _, name := range slices.Compact(names) {
		namespaces = append(namespaces, []string{name})
	}
	send(v.w, http.StatusOK, map[string][][]string{"namespaces": namespaces})
	return nil
}

func (v visit) loadNamespace(name string) error {
	if _, err := v.tables(name); err != nil {
		return err
	}
	if v.r.Method == http.MethodHead {
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	send(v.w, http.StatusOK, struct {
		Namespace  []string `json:"namespace"`
		Properties struct{} `json:"properties"`
	}{Namespace: []string{name}})
	return nil
}

func (v visit) listTables(namespace string) error {
	tables, err := v.tables(namespace)
	if err != nil {
		return err
	}
	type identifier struct {
		Namespace []string `json:"namespace"`
		Name      string   `json:"name"`
	}
	identifiers := make([]identifier, len(tables))
	for i, table := range tables {
		identifiers[i] = identifier{[]string{namespace}, table.Name}
	}
	send(v.w, http.StatusOK, map[string][]identifier{"identifiers": identifiers})
	return nil
}

var errStillPreparing = &failure{http.StatusServiceUnavailable, "ServiceUnavailableException", "the table's files are still being made ready for Iceberg: try again"}

func (v visit) loadTable(namespace, name string) error {
	notThere := missing("NoSuchTableException", "table %q of schema %q does not exist, is not published, or may not be read by the role", name, namespace)
	s, err := v.look()
	if err != nil {
		return err
	}
	table, _ := s.definitions.Find(schema.Path{Database: s.database, Schema: namespace, Name: name}).(*schema.Table)
	switch {
	case !s.shows(table):
		return notThere
	case v.r.Method == http.MethodHead:
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(v.r.Context(), loadWait, errStillPreparing)
	defer cancel()
	loaded, failed := v.source.LoadPublished(ctx, table.OID)
	// The snapshot may be newer than the rights by which it was asked for.
	if s, err = v.look(); err != nil || errors.Is(failed, publish.ErrNotPublished) || !s.shows(s.definitions.Relation(table.OID)) {
		return notThere
	}
	if failed != nil {
		return failed
	}
	send(v.w, http.StatusOK, struct {
		Location string          `json:"metadata-location"`
		Metadata json.RawMessage `json:"metadata"`
		Config   struct{}        `json:"config"`
	}{Location: loaded.Location, Metadata: loaded.Metadata})
	return nil
}
