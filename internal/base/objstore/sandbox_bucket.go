package objstore

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// This file has the sandbox's rules for places in buckets. A key is taken as it is written: no escape is decoded.

const bucketScheme = "s3://"

// IsBucketPath reports whether a user's path is one in a bucket.
func IsBucketPath(name string) bool { return strings.HasPrefix(name, bucketScheme) }

// Reserve keeps statements out of the server's own store, if that lies in a bucket.
func (s *Sandbox) Reserve(own Store) error {
	if s.reserved = own.Name(""); !IsBucketPath(s.reserved) {
		s.reserved = ""
		return nil
	}
	for _, place := range s.places {
		if _, ok := within(s.reserved, place.Name("")); ok {
			return fmt.Errorf("cannot allow the path %s, which lies in the server's own store", place.Name(""))
		}
	}
	return nil
}

// within returns the rest of a name, with a slash after it unless it is empty, if it is a folder or lies in that.
func within(folder, name string) (key string, ok bool) {
	return strings.CutPrefix(name+"/", folder+"/")
}

func (s Sandbox) resolveInBucket(name string) (Ref, error) {
	rest := strings.TrimSuffix(strings.TrimPrefix(name, bucketScheme), "/")
	if bucket, _, _ := strings.Cut(rest, "/"); strings.ContainsAny(bucket, ":@") {
		// The error goes to the log, and so must not quote them.
		return Ref{}, pgerr.New(pgerr.InvalidName, "an s3:// path cannot hold keys or a port").
			WithHint("Write s3://BUCKET/KEY. The server takes the rest from its AWS_* variables.")
	}
	// Where a path that is not plain would lead decides only which error it gets.
	cleaned := bucketScheme + path.Clean(rest)
	for _, place := range s.places {
		key, ok := within(place.Name(""), cleaned)
		switch {
		case !ok:
		case cleaned != bucketScheme+rest || slices.Contains(strings.FieldsFunc(key, isSeparator), ".."):
			return Ref{}, pgerr.New(pgerr.InvalidName, `the path "%s" has a part that is empty, "." or ".."`, name).
				WithDetail("Some services would resolve it, and others take it as it is.")
		case s.overlapsReserved(cleaned):
			return Ref{}, pgerr.New(pgerr.InsufficientPrivilege, `permission denied for file "%s"`, name).
				WithDetail("It lies in the server's own store, or holds it.")
		default:
			return Ref{place, strings.TrimSuffix(key, "/")}, nil
		}
	}
	return Ref{}, notAllowed(name)
}

// isSeparator takes in the backslash, by which a service on Windows divides a key too.
func isSeparator(c rune) bool { return c == '/' || c == '\\' }

func (s Sandbox) overlapsReserved(name string) bool {
	_, liesIn := within(s.reserved, name)
	_, holds := within(name, s.reserved)
	return s.reserved != "" && (liesIn || holds)
}
