package s3

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
)

// Store is a place in a bucket. Other programs may change its objects, so each read is held to a version.
type Store struct {
	Place
	client *Client
}

// Store returns the store at a place. It makes no request.
func (c *Client) Store(place Place) Store { return Store{place, c} }

// do makes a request about a key, which it gives as the bucket knows it.
func (s Store) do(ctx context.Context, verb, key string, request func(a *attempt, object string) error) error {
	object := join(s.Prefix, key)
	if !isPlain(object) {
		return unusable(s.Name(key))
	}
	return s.client.do(ctx, verb, s.Name(key), func(a *attempt) error { return request(a, object) })
}

func unusable(name string) error {
	return pgerr.New(pgerr.InvalidName, `the key of %q is too long, is not UTF-8, or has a part that is empty, "." or ".."`, name)
}

func stampOf(etag string) uint64 { return max(1, xxh3.HashString(strings.Trim(etag, `"`))) }

// fractionOf returns the part of a version that stands for the ETag. A bucket's times are in whole seconds.
func fractionOf(stamp uint64) int64 { return int64(stamp % uint64(time.Second)) }

func (s Store) entry(key string, info minio.ObjectInfo) objstore.Entry {
	stamp := stampOf(info.ETag)
	version := max(1, info.LastModified.Unix())*int64(time.Second) + fractionOf(stamp)
	return objstore.Entry{Object: objstore.Object{Ref: objstore.Ref{Store: s, Key: key}, Size: info.Size, Version: version, Stamp: stamp}, Modified: info.LastModified}
}

func (s Store) folder(key string) objstore.Entry {
	return objstore.Entry{Object: objstore.Object{Ref: objstore.Ref{Store: s, Key: key}}, Folder: true}
}

func (s Store) head(ctx context.Context, key string) (info minio.ObjectInfo, err error) {
	err = s.do(ctx, "read", key, func(a *attempt, object string) (err error) {
		info, err = s.client.core.StatObject(a, s.Bucket, object, minio.StatObjectOptions{})
		return err
	})
	return info, err
}

// StatFile is Stat in one request, for what is no folder. It cannot tell a missing bucket from a missing object.
func (s Store) StatFile(ctx context.Context, key string) (objstore.Entry, error) {
	info, err := s.head(ctx, key)
	return s.entry(key, info), err
}

// Stat implements objstore.Store. An empty object under the name of a folder, as some programs leave, is that folder.
func (s Store) Stat(ctx context.Context, key string) (objstore.Entry, error) {
	if key == "" {
		return s.folder(key), ctx.Err()
	}
	file, err := s.StatFile(ctx, key)
	if err == nil && file.Size > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	isFolder := false
	if err := s.list(ctx, key, minio.ListObjectsOptions{Recursive: true, MaxKeys: 1}, func(string, minio.ObjectInfo) bool {
		isFolder = true
		return false
	}); err != nil {
		return objstore.Entry{}, err
	}
	if isFolder {
		return s.folder(key), nil
	}
	return file, err
}

// list visits what lies under a folder, by its name within it, until visit returns false. After a failure it goes on from the last page.
func (s Store) list(ctx context.Context, folder string, options minio.ListObjectsOptions, visit func(name string, info minio.ObjectInfo) bool) error {
	seen, last := map[string]bool{}, ""
	return s.do(ctx, "list", folder, func(a *attempt, object string) error {
		if options.StartAfter, options.FetchOwner = last, new(false); object != "" {
			options.Prefix = object + "/"
		}
		for info := range s.client.core.ListObjectsIter(a, s.Bucket, options) {
			if info.Err != nil {
				if replyOf(info.Err).Code == minio.NoSuchKey {
					return nil // as some services say of a prefix without objects
				}
				return info.Err
			}
			a.progress()
			name, ok := strings.CutPrefix(info.Key, options.Prefix)
			if !ok || seen[name] {
				continue
			}
			if strings.HasSuffix(name, "/") {
				seen[name] = true // a folder may span pages
			}
			if last, a.advanced = max(last, info.Key), true; !visit(name, info) {
				return nil
			}
		}
		return a.Err() // the iterator ends silently when that does
	})
}

func (s Store) listed(folder, name string, info minio.ObjectInfo) objstore.Entry {
	name, isFolder := strings.CutSuffix(name, "/")
	key := strings.TrimPrefix(folder+"/"+name, "/")
	entry := s.entry(key, info)
	if isFolder {
		entry = s.folder(key)
	}
	if name == "" || !isPlain(name) {
		entry.Folder, entry.Err = false, unusable(s.Name(folder)+"/"+name)
	}
	return entry
}

func byKey(a, b objstore.Entry) int { return strings.Compare(a.Key, b.Key) }

// List implements objstore.Store.
func (s Store) List(ctx context.Context, folder string) (entries []objstore.Entry, _ error) {
	exists, folders := folder == "", map[string]bool{}
	err := s.list(ctx, folder, minio.ListObjectsOptions{}, func(name string, info minio.ObjectInfo) bool {
		if exists = true; name != "" {
			entry := s.listed(folder, name, info)
			if entries = append(entries, entry); entry.Folder {
				folders[entry.Key] = true
			}
		}
		return true
	})
	switch {
	case err != nil:
		return nil, err
	case !exists:
		return nil, Missing(s.Name(folder))
	}
	entries = slices.DeleteFunc(entries, func(e objstore.Entry) bool { return !e.Folder && e.Size == 0 && folders[e.Key] })
	slices.SortStableFunc(entries, byKey)
	return entries, nil
}

// Each visits the files under a folder, at any depth and in the order of their keys, until visit returns false.
func (s Store) Each(ctx context.Context, folder string, visit func(objstore.Entry) bool) error {
	return s.list(ctx, folder, minio.ListObjectsOptions{Recursive: true}, func(name string, info minio.ObjectInfo) bool {
		return name == "" || strings.HasSuffix(name, "/") || visit(s.listed(folder, name, info))
	})
}

// Walk returns what Each visits.
func (s Store) Walk(ctx context.Context, folder string) (files []objstore.Entry, _ error) {
	err := s.Each(ctx, folder, func(file objstore.Entry) bool {
		files = append(files, file)
		return true
	})
	return files, err
}

// Sync implements objstore.Store. An object is safe once it is there.
func (Store) Sync(context.Context, ...string) error { return nil }

const (
	// maxCopyBytes is the most that S3 copies in one request.
	maxCopyBytes = 5 << 30
	// slowestCopy is the least that a service is taken to copy, or to assemble from parts, in a second.
	slowestCopy = 8 << 20
	// concurrentChanges is how many objects of a folder are moved or deleted at once.
	concurrentChanges = 16
)

func timeToCopy(bytes int64) time.Duration { return time.Duration(bytes/slowestCopy) * time.Second }

// Copy has the service copy a file, and describes the new one.
func (s Store) Copy(ctx context.Context, from objstore.Object, to string) (objstore.Entry, error) {
	var err error
	if from.Size > maxCopyBytes {
		err = objstore.Ref{Store: s, Key: to}.Write(ctx, objstore.Durable, func(out io.Writer) error { return s.Download(ctx, from, objstore.Span{Length: from.Size}, out) })
	} else {
		err = s.do(ctx, "copy", from.Key, func(a *attempt, object string) error {
			a.allow(timeToCopy(from.Size))
			info, err := s.client.core.CopyObject(a, s.Bucket, object, s.Bucket, join(s.Prefix, to), nil, minio.CopySrcOptions{}, minio.PutObjectOptions{})
			if err == nil && info.ETag == "" {
				return errors.New("the copy failed after it had begun") // S3 then says so under status 200
			}
			return err
		})
	}
	if err != nil {
		return objstore.Entry{}, err
	}
	return s.StatFile(ctx, to)
}

// Link implements objstore.Store.
func (s Store) Link(ctx context.Context, from, to string) error {
	file, err := s.StatFile(ctx, from)
	if err == nil {
		_, err = s.Copy(ctx, file.Object, to)
	}
	return err
}

// eachUnder changes a file, or the files of a folder, several at a time.
func (s Store) eachUnder(ctx context.Context, key string, change func(objstore.Entry) error) error {
	top, err := s.Stat(ctx, key)
	files := []objstore.Entry{top}
	if err == nil && top.Folder {
		files, err = s.Walk(ctx, key)
	}
	if err != nil {
		return err
	}
	return task.Each(ctx, concurrentChanges, len(files), func(i int) error { return change(files[i]) })
}

// Move implements objstore.Store, an object at a time.
func (s Store) Move(ctx context.Context, from, to string) error {
	return s.eachUnder(ctx, from, func(file objstore.Entry) error {
		if _, err := s.Copy(ctx, file.Object, to+file.Key[len(from):]); err != nil {
			return err
		}
		return s.Remove(ctx, file.Key)
	})
}

// Delete implements objstore.Store.
func (s Store) Delete(ctx context.Context, key string) error {
	return unlessMissing(s.eachUnder(ctx, key, func(file objstore.Entry) error { return s.Remove(ctx, file.Key) }))
}

// Remove is Delete in one request, for what is no folder.
func (s Store) Remove(ctx context.Context, key string) error {
	return unlessMissing(s.do(ctx, "remove", key, func(a *attempt, object string) error {
		return s.client.core.RemoveObject(a, s.Bucket, object, minio.RemoveObjectOptions{})
	}))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
