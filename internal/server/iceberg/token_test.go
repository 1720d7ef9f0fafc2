package iceberg

import (
	"context"
	"errors"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/server/backend"
)

var (
	testKey  = []byte("key")
	testRole = &schema.Role{OID: 20000, Name: "ann", Login: true, Password: "verifier"}
)

type oneRole struct{ Source }

func (oneRole) Account(string) backend.Account             { return backend.Account{Role: testRole.OID} }
func (oneRole) Definitions() snapshot.Catalog              { return snapshot.Catalog{}.Put(testRole) }
func (oneRole) SigningKey(context.Context) ([]byte, error) { return testKey, nil }

func TestTokenExpires(t *testing.T) {
	expires := time.Unix(2_000_000_000, 0)
	token := claim{testRole.OID, expires}.sign(testKey, testRole)
	for offset, want := range map[time.Duration]error{-time.Second: nil, 0: errNoToken, time.Hour: errNoToken} {
		c := catalog{source: oneRole{}, now: func() time.Time { return expires.Add(offset) }}
		if _, err := c.holderOf(httptest.NewRequestWithContext(t.Context(), "GET", "/", nil), token); !errors.Is(err, want) {
			t.Errorf("%v after it expires: %v", offset, err)
		}
	}
}

func FuzzToken(f *testing.F) {
	signed := claim{testRole.OID, time.Unix(2_000_000_000, 0)}
	token := signed.sign(testKey, testRole)
	for i := range token {
		f.Add(token[:i] + "A" + token[i+1:])
	}
	f.Add(signed.sign([]byte("another"), testRole))
	f.Add(token[1:])
	f.Fuzz(func(t *testing.T, given string) {
		if _, role := verify(given, testKey, oneRole{}.Definitions().Role); (role != nil) != (given == token) {
			t.Errorf("%q gives %v", given, role)
		}
	})
}
