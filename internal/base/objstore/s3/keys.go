package s3

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

func (c Config) credentials() (*credentials.Credentials, error) {
	switch {
	case (c.AccessKey == "") != (c.SecretKey == ""):
		return nil, errors.New("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be set together")
	case c.AccessKey != "":
	case c.CloudCredentials:
		return credentials.New(&keySource{fetch: (&credentials.IAM{Region: c.Region}).RetrieveWithCredContext, failure: errors.New("the cloud gave no credentials")}), nil
	case c.Profile != "":
		return credentials.New(&keySource{fetch: c.keysOfProfile, failure: fmt.Errorf("the AWS profile %q gave no credentials", c.Profile)}), nil
	}
	return credentials.NewStaticV4(c.AccessKey, c.SecretKey, c.SessionToken), nil
}

// keysOfProfile runs a credential_process itself. The library takes none without arguments or with quotes, and waits for ever.
func (c Config) keysOfProfile(cc *credentials.CredContext) (credentials.Value, error) {
	profile, _ := readProfile(c.Profile)
	if profile["credential_process"] == "" || profile["aws_access_key_id"] != "" || profile["sso_role_name"] != "" {
		return (&credentials.FileAWSCredentials{Profile: c.Profile}).RetrieveWithCredContext(cc)
	}
	patience := cmp.Or(c.Patience, defaultPatience)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	process := exec.CommandContext(ctx, "/bin/sh", "-c", profile["credential_process"])
	process.WaitDelay = patience / lastPauseShare
	output, err := process.Output()
	var keys struct {
		AccessKeyID, SecretAccessKey, SessionToken string
		Expiration                                 time.Time
	}
	if err = cmp.Or(err, json.Unmarshal(output, &keys)); err == nil && (keys.AccessKeyID == "" || keys.SecretAccessKey == "") {
		err = errors.New("the process gave no keys")
	}
	return credentials.Value{
		AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken,
		Expiration: keys.Expiration, SignerType: credentials.SignatureV4,
	}, err
}

// undatedKeysTerm is how long keys that name no end are used, before they are fetched again.
const undatedKeysTerm = time.Minute

// keySource keeps keys for most of their time. It replaces the errors of fetch, which may quote the line of a key.
type keySource struct {
	credentials.Expiry
	fetch   func(*credentials.CredContext) (credentials.Value, error)
	failure error
}

func (k *keySource) Retrieve() (credentials.Value, error) { return k.RetrieveWithCredContext(nil) }

func (k *keySource) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	keys, err := k.fetch(cc)
	switch {
	case err != nil:
		return credentials.Value{}, k.failure
	case keys.Expiration.IsZero():
		k.SetExpiration(time.Now().Add(undatedKeysTerm), 0)
	default:
		k.SetExpiration(keys.Expiration, credentials.DefaultExpiryWindow)
	}
	return keys, nil
}
