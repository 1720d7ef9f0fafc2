package types

import (
	"cmp"
	_ "embed"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // named zones must work on a machine without the zone database
)

// LoadZone returns the zone that a value of the TimeZone setting names: one from the zone database, in any case;
// a POSIX rule such as UTC+3 or EST5EDT, whose offsets count westward; or a number of hours eastward.
// The zone's String is how the setting is shown.
func LoadZone(name string) (*time.Location, error) {
	if hours, err := strconv.ParseFloat(name, 64); err == nil && math.Abs(hours) < maxRuleHours {
		return FixedZone(int64(hours*3600) * MicrosPerSecond), nil
	}
	return zoneByName(name)
}

// ZoneOrAbbreviation returns the zone that AT TIME ZONE and its like take a name for. Abbreviations come first.
func ZoneOrAbbreviation(name string) (*time.Location, error) {
	if abbreviation, ok := zoneAbbreviations()[strings.ToLower(name)]; ok {
		return abbreviation(), nil
	}
	return zoneByName(name)
}

// FixedZone returns the zone that is always some microseconds ahead of UTC.
func FixedZone(offset int64) *time.Location {
	text := string(AppendZoneOffset(nil, offset))
	return ruleZone("<" + text + ">" + "-+"[BoolInt(offset < 0):][:1] + text[1:])
}

const maxRuleHours = 168

var (
	databaseZones sync.Map
	databaseName  = regexp.MustCompile(`^[A-Za-z][-+\w]*(/[-+\w]+)*$`)
	posixRule     = regexp.MustCompile(`^([A-Z]*|<[^>]*>)([-+]?(?:1[0-5]\d|16[0-7]|0?\d?\d)(?::[0-5]?\d){0,2})` +
		`(?:([A-Z]+|<[^>]*>)([-+]?\d\d?(?::[0-5]?\d){0,2})?((?:,(?:J?\d+|M\d+\.[1-5]\.[0-6])(?:/[-+]?[\d:]+)?){2})?)?$`)
)

// zoneNames lists the zones of the IANA database that Go carries, since the time package cannot.
//
//go:generate sh -c "unzip -Z1 $GOROOT/lib/time/zoneinfo.zip | LC_ALL=C sort > zone_names.txt"
//go:embed zone_names.txt
var zoneNames string

// ZoneNames returns the names in the zone database.
func ZoneNames() []string { return strings.Fields(zoneNames) }

// zoneSpellings has each of them by its lower case.
var zoneSpellings = sync.OnceValue(func() map[string]string {
	spellings := map[string]string{}
	for _, name := range ZoneNames() {
		spellings[strings.ToLower(name)] = name
	}
	return spellings
})

func zoneByName(name string) (*time.Location, error) {
	lower := strings.ToLower(name)
	if known, ok := databaseZones.Load(lower); ok {
		return known.(*time.Location), nil
	}
	if databaseName.MatchString(name) && lower != "local" && lower != "localtime" {
		if zone, err := time.LoadLocation(cmp.Or(zoneSpellings()[lower], name)); err == nil {
			databaseZones.Store(lower, zone)
			return zone, nil
		}
	}
	if rule := strings.ToUpper(name); len(rule) < 128 && posixRule.MatchString(rule) {
		return ruleZone(rule), nil
	}
	return nil, invalidParameter(`time zone "%s" not recognized`, name)
}

// ruleZone returns the zone of a POSIX rule. The time package reads rules only at the end of a zone file (RFC 8536).
func ruleZone(rule string) *time.Location {
	header := append([]byte("TZif2"), make([]byte, 15+4*4)...)
	header = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(header, 1), 1)
	block := string(header) + "\x00\x00\x00\x00\x00\x00" + "\x00"
	footer := rule
	if parts := posixRule.FindStringSubmatch(rule); parts != nil {
		footer = "<" + strings.Trim(parts[1], "<>") + ">" + parts[2]
		if parts[3] != "" {
			footer += "<" + strings.Trim(parts[3], "<>") + ">" + parts[4] + parts[5]
		}
	}
	zone, err := time.LoadLocationFromTZData(rule, []byte(block+block+"\n"+footer+"\n"))
	if err != nil {
		panic(err)
	}
	return zone
}

// ZoneOrOffset is ZoneOrAbbreviation, except that a signed number is an offset eastward, as in a timestamp.
func ZoneOrOffset(name string) (*time.Location, error) {
	var r dateReader
	switch {
	case name != "" && isDigit(name[0]):
		return nil, invalidParameter(`invalid input syntax for type numeric time zone: "%s"`, name).
			WithHint(`Numeric time zones must have "-" or "+" as first character.`)
	case len(name) < 2 || name[0] != '+' && name[0] != '-':
		return ZoneOrAbbreviation(name)
	case r.readOffset(name) != nil:
		return nil, invalidParameter(`numeric time zone "%s" out of range`, name)
	}
	return FixedZone(r.offset), nil
}
