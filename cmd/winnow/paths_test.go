package main

import (
	"fmt"
	"testing"

	"github.com/alecthomas/kong"
)

func TestColonsSeparateAllowedPathsButForThoseOfBuckets(t *testing.T) {
	t.Setenv("WINNOW_ALLOW_PATH", `s3://a/b:/srv/s3:s3://c:/x\:y:s3:/z`)
	for want, arguments := range map[string][]string{
		"[s3://a/b /srv/s3 s3://c /x:y s3 /z]":                         nil,
		"[/a s3://b/c:d s3://e]":                                       {"--allow-path", `/a:s3://b/c\:d`, "--allow-path=s3://e"},
		"[s3://host:9000/b s3://key:se/cret@b s3://c /x@y s3://d ./9]": {"--allow-path", "s3://host:9000/b:s3://key:se/cret@b:s3://c:/x@y:s3://d:./9"},
	} {
		var serve serveCommand
		if _, err := kong.Must(&serve, kong.DefaultEnvars("WINNOW")).Parse(arguments); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(rejoinURLs(serve.AllowPath)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
