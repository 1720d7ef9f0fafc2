package console

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

//go:embed dist
var dist embed.FS

//go:embed index.html
var page string

// policy lets the page run its own script, and talk to its own server. The editor makes its styles at run time, and is given the nonce.
const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-NONCE'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func servePage(w http.ResponseWriter, _ *http.Request) {
	nonce := strings.NewReplacer("NONCE", rand.Text())
	w.Header().Set("Content-Security-Policy", nonce.Replace(policy))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, nonce.Replace(page)) // the client has gone
}

type asset struct {
	contentType, version string
	plain, gzipped       []byte
}

var assets = sync.OnceValue(func() map[string]asset {
	all := map[string]asset{}
	for name, contentType := range map[string]string{
		"console.js": "text/javascript", "console.css": "text/css", "icon.svg": "image/svg+xml", "notices.txt": "text/plain",
	} {
		plain, err := dist.ReadFile("dist/" + name)
		if err != nil {
			panic(err)
		}
		var gzipped bytes.Buffer
		compressor := gzip.NewWriter(&gzipped)
		_, _ = compressor.Write(plain) // a buffer takes every write
		_ = compressor.Close()
		all[name] = asset{contentType + "; charset=utf-8", fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(plain)), plain, gzipped.Bytes()}
	}
	return all
})

func serveAsset(w http.ResponseWriter, r *http.Request) {
	file, ok := assets()[r.PathValue("asset")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	header, body := w.Header(), file.plain
	header.Set("Content-Type", file.contentType)
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", file.version)
	header.Set("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		body = file.gzipped
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}
