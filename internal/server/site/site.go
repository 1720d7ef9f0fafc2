// Package site lays out all that a server offers over HTTP.
package site

import (
	"context"
	"net"
	"net/http"

	"github.com/winnowdb/winnow/internal/server/console"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/server/iceberg"
	"github.com/winnowdb/winnow/internal/server/web"
)

// Serve answers requests until ctx ends. The engine must have been opened with Config.Metrics, and may be closed once Serve returns.
func Serve(ctx context.Context, listener net.Listener, db *engine.Engine, config web.Config) error {
	routes := http.NewServeMux()
	db.RouteMonitor(routes)
	gate := web.NewGate(db, config)
	pages := console.New(console.Config{Handler: db, Gate: gate, Temp: db.Temp(), Log: config.Log, FirstRole: func() string {
		name, _ := db.FirstRole()
		return name
	}})
	defer pages.Close()
	pages.Route(routes)
	iceberg.Route(routes, db, gate, config.Log)
	return web.Serve(ctx, listener, routes, config)
}
