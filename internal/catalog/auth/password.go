package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/xdg-go/scram"
	"github.com/xdg-go/stringprep"
	"golang.org/x/text/unicode/norm"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// These are PostgreSQL's, which psql's \password also uses. Any other would set a decoy apart from a real verifier.
const (
	iterations = 4096
	saltBytes  = 16
)

// maxIterations bounds the work of testing a password against a verifier that a user has given.
const maxIterations = 1 << 20

var (
	verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$:]+)\$([^$:]+):([^$:]+)$`)
	md5Form      = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

// Verifier returns what is stored for a password: the text itself if it is a SCRAM verifier already, and otherwise a new one.
func Verifier(password string) (string, error) {
	if _, ok := ParseVerifier(password); ok {
		return password, nil
	}
	if md5Form.MatchString(password) {
		return "", pgerr.Unsupported("an MD5 password").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	}
	salt := make([]byte, saltBytes)
	if _, err := rand.Read(salt); err != nil {
		return "", err
	}
	return derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
}

// Fits reports whether a verifier is that of a password. It is false for one that would take too long to test.
func Fits(verifier, password string) bool {
	credentials, ok := ParseVerifier(verifier)
	if !ok || credentials.Iters > maxIterations {
		return false
	}
	derived, err := derive(password, credentials.KeyFactors)
	return err == nil && hmac.Equal([]byte(derived), []byte(verifier))
}

func derive(password string, factors scram.KeyFactors) (string, error) {
	client, err := scram.SHA256.NewClientUnprepped("", prepare(password), "")
	if err != nil {
		return "", err
	}
	credentials, err := client.GetStoredCredentialsWithError(factors)
	return formatVerifier(credentials), err
}

// prepare is SASLprep as libpq does it, which is what counts. Unlike the library, it takes U+200B for a space, and looks for
// forbidden characters before it normalizes. A password that has one, or nothing left, is taken as the bytes that it is.
func prepare(password string) string {
	mapped := strings.Map(func(r rune) rune {
		if stringprep.TableC1_2.Contains(r) {
			return ' '
		}
		// The library's table B.1 lacks U+1806, which RFC 3454 lists.
		if _, ignored := stringprep.TableB1.Map(r); ignored || r == '\u1806' {
			return -1
		}
		return r
	}, password)
	checks := stringprep.Profile{Prohibits: stringprep.SASLprep.Prohibits, CheckBiDi: true}
	if _, err := checks.Prepare(mapped); err != nil || mapped == "" || !utf8.ValidString(password) {
		return password
	}
	return norm.NFKC.String(mapped)
}

// Decoy returns a verifier that no password fits, for a name that cannot log in with one. Its salt is the same
// at each try, as a real one is, and cannot be worked out without the secret.
func Decoy(secret, name string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(name))
	noKey := make([]byte, sha256.Size)
	return formatVerifier(scram.StoredCredentials{
		KeyFactors: scram.KeyFactors{Salt: string(mac.Sum(nil)[:saltBytes]), Iters: iterations}, StoredKey: noKey, ServerKey: noKey,
	})
}

func formatVerifier(c scram.StoredCredentials) string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", c.Iters, encode([]byte(c.Salt)), encode(c.StoredKey), encode(c.ServerKey))
}

// ParseVerifier reads a verifier in the form of RFC 5803, which PostgreSQL uses.
func ParseVerifier(text string) (c scram.StoredCredentials, ok bool) {
	parts := verifierForm.FindStringSubmatch(text)
	if parts == nil {
		return c, false
	}
	var salt []byte
	var failures [4]error
	c.Iters, failures[0] = strconv.Atoi(parts[1])
	salt, failures[1] = base64.StdEncoding.DecodeString(parts[2])
	c.StoredKey, failures[2] = base64.StdEncoding.DecodeString(parts[3])
	c.ServerKey, failures[3] = base64.StdEncoding.DecodeString(parts[4])
	c.Salt = string(salt)
	return c, errors.Join(failures[:]...) == nil && len(c.StoredKey) == sha256.Size && len(c.ServerKey) == sha256.Size
}
