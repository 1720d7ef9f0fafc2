package function

import (
	"crypto"
	_ "crypto/md5" // registers its hash
	"crypto/rand"
	_ "crypto/sha1"   // likewise
	_ "crypto/sha256" // likewise
	_ "crypto/sha512" // likewise
	"strings"

	"github.com/google/uuid"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

var digests = map[string]crypto.Hash{
	"md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
}

// The functions of pgcrypto and uuid-ossp are written in SQL over these.
func init() {
	Define("winnow.digest(bytea, text) bytea", Checked2(func(data []byte, name string) ([]byte, error) {
		algorithm, ok := digests[strings.ToLower(name)]
		if !ok {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `Cannot use "%s": No such hash algorithm`, name)
		}
		hash := algorithm.New()
		hash.Write(data)
		return hash.Sum(nil), nil
	}))
	for name, derive := range map[string]func(uuid.UUID, []byte) uuid.UUID{"md5": uuid.NewMD5, "sha1": uuid.NewSHA1} {
		Define("winnow."+name+"_uuid(uuid, text) uuid", Pure2(func(space, name []byte) []byte {
			id := derive(uuid.UUID(space), name)
			return id[:]
		}))
	}

	// A random multicast address stands in for the machine's, which a UUID would give away.
	node := make([]byte, 6)
	rand.Read(node)
	node[0] |= 1
	uuid.SetNodeID(node)
	Define("winnow.timed_uuid() uuid volatile", Function{NewKernel: func(*Env) Kernel {
		return func(_ []*vector.Vector, rows int, out *vector.Vector) error {
			for range rows {
				id, err := uuid.NewUUID()
				if err != nil {
					return err
				}
				out.AppendBytes(id[:])
			}
			return nil
		}
	}})
}
