package main

import (
	"fmt"

	"github.com/docker/go-units"

	"github.com/winnowdb/winnow/internal/base/objstore/bucket"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
)

// storeFlags are a server's for object storage.
type storeFlags struct {
	Store     string    `placeholder:"URL" help:"An s3://BUCKET/PREFIX to keep the files of tables in, from now on. The AWS_* variables say how to reach it."`
	CacheDir  string    `placeholder:"DIR" help:"Folder for the disk cache of buckets (cache in the data directory)."`
	CacheSize cacheSize `placeholder:"SIZE" help:"The most that the disk cache takes (10GB)."`

	credentialFlags
	adoptionFlag
}

func (f storeFlags) cachedBuckets() bucket.Config {
	config := f.buckets()
	config.CacheDir, config.CacheBytes = f.CacheDir, int64(f.CacheSize)
	return config
}

// credentialFlags say how to reach object storage, beyond what the AWS_* variables do.
type credentialFlags struct {
	CloudCredentials bool `help:"Ask the cloud's metadata address for the keys to S3, unless AWS_ACCESS_KEY_ID has them."`
}

func (f credentialFlags) buckets() bucket.Config {
	service := s3.FromEnvironment()
	service.CloudCredentials = f.CloudCredentials
	return bucket.Config{S3: service}
}

// cacheSize is zero if it is not given.
type cacheSize int64

func (s *cacheSize) UnmarshalText(text []byte) error {
	bytes, err := units.RAMInBytes(string(text))
	if err != nil || bytes < 0 {
		return fmt.Errorf("%q is not a size, such as 512MB or 40GB", text)
	}
	*s = cacheSize(max(1, bytes)) // nothing fits in one byte
	return nil
}

// adoptionFlag has no variable, since it must not stay set.
type adoptionFlag struct {
	AdoptStore bool `env:"-" help:"Let a data directory that was copied, or moved to another disk, take over the original's bucket."`
}
