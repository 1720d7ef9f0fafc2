package iceberg

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// tokenLife is how long a token is good for.
const tokenLife = time.Hour

// A token is stored nowhere. It is the base64 of
//
//	version (1) | role's OID (4) | expiry in Unix seconds (8) | HMAC-SHA-256 (32)
//
// The signature covers the role's verifier too, so a new password voids the token.
const (
	tokenVersion = 1
	claimBytes   = 13
)

// claim is what a token says.
type claim struct {
	role    types.OID
	expires time.Time
}

func (c claim) sign(key []byte, role *schema.Role) string {
	data := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32([]byte{tokenVersion}, uint32(c.role)), uint64(c.expires.Unix()))
	mac := hmac.New(sha256.New, key)
	mac.Write(data)
	mac.Write([]byte(role.Password))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(data))
}

// verify returns the claim of a token and its role, which is nil unless the key signed it for the role as that is now.
func verify(token string, key []byte, find func(types.OID) *schema.Role) (claim, *schema.Role) {
	data, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || len(data) != claimBytes+sha256.Size {
		return claim{}, nil
	}
	c := claim{types.OID(binary.BigEndian.Uint32(data[1:])), time.Unix(int64(binary.BigEndian.Uint64(data[5:])), 0)}
	role := find(c.role)
	if role == nil || !hmac.Equal([]byte(c.sign(key, role)), []byte(token)) {
		return claim{}, nil
	}
	return c, role
}
