package s3

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/s3utils"
	"gopkg.in/ini.v1"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Scheme begins the URL of a place in a bucket.
const Scheme = "s3://"

// Amazon is the endpoint that the environment means when it names none.
const Amazon = "https://s3.amazonaws.com"

// DefaultRegion is that of a Config that names none.
const DefaultRegion = "us-east-1"

// Config says how to reach a service. The zero value reaches none.
type Config struct {
	// Endpoint is an http or https URL.
	Endpoint string
	Region   string
	// CABundle names a file of the certificates to trust, in place of the system's.
	CABundle string

	// Requests are signed by the first of these that is set, and otherwise not at all.
	AccessKey, SecretKey, SessionToken string
	// CloudCredentials takes the role of the machine, container or pod, which may ask the cloud's metadata address.
	CloudCredentials bool
	// Profile is one in the user's AWS files.
	Profile string

	// Patience is how long a request may make no progress, and how long one that fails is tried again. Zero means 10 seconds.
	Patience time.Duration
}

// String leaves out the keys.
func (c Config) String() string { return c.Endpoint }

// FromEnvironment returns what the AWS_* variables and the user's AWS files say. It never sets CloudCredentials.
func FromEnvironment() Config {
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	profile, inFiles := readProfile(name)
	c := Config{
		Endpoint:  cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"], Amazon),
		Region:    cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"]),
		CABundle:  cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile["ca_bundle"]),
		AccessKey: os.Getenv("AWS_ACCESS_KEY_ID"), SecretKey: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	}
	if inFiles || os.Getenv("AWS_PROFILE") != "" {
		c.Profile = name
	}
	return c
}

// readProfile returns a profile's settings. Its keys are read when they are needed, which also reports a file that is invalid.
func readProfile(name string) (settings map[string]string, found bool) {
	settings = map[string]string{}
	home, _ := os.UserHomeDir() // without one there are no such files
	for _, file := range [][2]string{{"AWS_CONFIG_FILE", "config"}, {"AWS_SHARED_CREDENTIALS_FILE", "credentials"}} {
		parsed, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowNestedValues: true, PreserveSurroundedQuote: true}, cmp.Or(os.Getenv(file[0]), filepath.Join(home, ".aws", file[1])))
		if err != nil {
			continue
		}
		for _, section := range parsed.Sections() {
			if section.Name() == name || section.Name() == "profile "+name {
				for _, key := range section.Keys() {
					settings[key.Name()], found = key.Value(), true
				}
			}
		}
	}
	return settings, found
}

// Place is a bucket, or the part of it under a prefix.
type Place struct {
	Bucket string
	// Prefix has no slash at either end.
	Prefix string
}

// ParsePlace reads s3://BUCKET/PREFIX. The prefix is taken as it is written, and may be left out.
func ParsePlace(url string) (Place, error) {
	rest, ok := strings.CutPrefix(url, Scheme)
	bucket, prefix, _ := strings.Cut(rest, "/")
	if prefix = strings.TrimSuffix(prefix, "/"); strings.ContainsAny(bucket, ":@") {
		// It is not quoted, since it may hold a secret key, and that a slash.
		return Place{}, pgerr.New(pgerr.InvalidName, "write s3://BUCKET/PREFIX, without keys, host or port: the server takes those from its AWS_* variables")
	}
	if !ok || s3utils.CheckValidBucketName(bucket) != nil || !isPlain(prefix) {
		return Place{}, pgerr.New(pgerr.InvalidName, `%q is not of the form s3://BUCKET/PREFIX`, url)
	}
	return Place{bucket, prefix}, nil
}

func (p Place) String() string { return p.Name("") }

// Name returns the URL of a key under the prefix.
func (p Place) Name(key string) string { return Scheme + join(p.Bucket, join(p.Prefix, key)) }

func join(folder, key string) string {
	if folder == "" || key == "" {
		return folder + key
	}
	return folder + "/" + key
}

// isPlain reports whether a key means the same to every service and proxy, some of which resolve dots and merge slashes.
func isPlain(key string) bool {
	return key == "" || s3utils.CheckValidObjectNamePrefix(key) == nil &&
		!slices.ContainsFunc(strings.Split(key, "/"), func(part string) bool { return part == "" || part == "." || part == ".." })
}
