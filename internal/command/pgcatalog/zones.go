package pgcatalog

import (
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(12126, "pg_timezone_names", "name text, abbrev text, utc_offset interval, is_dst bool", func(l *listing) {
		for _, name := range types.ZoneNames() {
			if !l.wants(name, "name") {
				continue
			}
			if zone, err := types.LoadZone(name); err == nil {
				now := time.Now().In(zone)
				abbreviation, offset := now.Zone()
				l.add(text(name), text(abbreviation), offsetInterval(offset), flag(now.IsDST()))
			}
		}
	})
	define(12122, "pg_timezone_abbrevs", "abbrev text, utc_offset interval, is_dst bool", func(l *listing) {
		for _, name := range types.ZoneAbbreviations() {
			if zone, err := types.ZoneOrAbbreviation(name); err == nil {
				_, offset := time.Now().In(zone).Zone()
				l.add(text(strings.ToUpper(name)), offsetInterval(offset), flag(types.IsDaylightAbbreviation(name)))
			}
		}
	})
}

func offsetInterval(seconds int) types.Value {
	return types.Period{Micros: int64(seconds) * types.MicrosPerSecond}.Value()
}
