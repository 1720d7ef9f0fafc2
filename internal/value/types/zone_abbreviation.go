package types

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// abbreviationsByOffset lists the abbreviations that have one meaning, under their minutes east of UTC.
var abbreviationsByOffset = map[int]string{
	-600: "hst taht", -570: "mart", -540: "akst gamt", -480: "pst akdt", -420: "mst pdt", -360: "cst mdt galt",
	-300: "est cdt act cot pet", -240: "ast edt amt bot", -210: "nst nft", -180: "adt brt bra clst gft pmst pyst uyt wgt", -150: "ndt",
	-120: "brst fnt pmdt uyst wgst", -60: "azot egt fnst", 0: "utc ut uct gmt z zulu wet azost egst", 60: "cet met mez bst wat wetdst",
	120: "eet cest mest mesz cetdst metdst ist sast bdst", 180: "eest eetdst eat idt fet", 210: "irt", 240: "msd mut ret sct",
	270: "aft", 300: "pkt must mvt tft tjt uzt", 345: "npt", 360: "almt bdt btt kgst pkst uzst xjt yekst", 390: "mmt",
	420: "ict almst cxt wast", 480: "awst hkt myt pht cct bnt bort wadt", 525: "acwst", 540: "jst kst jayt pwt awsst ulast wdt",
	570: "acst cast", 600: "aest kdt pgt chut ddut ligt mpt trut yapt", 630: "acdt acsst cadt lhst sadt", 660: "aedt aesst vut pont",
	720: "nzst nzt fjt gilt mht tvt wakt wft", 765: "chast", 780: "nzdt fjst tot", 825: "chadt",
}

// abbreviationsByZone lists those whose meaning has changed over the years, under the zone that tells how.
var abbreviationsByZone = map[string]string{
	"America/Argentina/Buenos_Aires": "art arst", "America/Asuncion": "pyt", "America/Caracas": "vet", "America/Guyana": "gyt",
	"America/Santiago": "clt", "Antarctica/Davis": "davt", "Antarctica/Mawson": "mawt", "Asia/Anadyr": "anat anast",
	"Asia/Ashgabat": "tmt", "Asia/Baku": "azt azst", "Asia/Bishkek": "kgt", "Asia/Colombo": "lkt", "Asia/Irkutsk": "irkt irkst",
	"Asia/Kamchatka": "pett petst", "Asia/Krasnoyarsk": "krat krast", "Asia/Magadan": "magt magst", "Asia/Novosibirsk": "novt novst",
	"Asia/Omsk": "omst omsst", "Asia/Singapore": "sgt", "Asia/Tbilisi": "get gest", "Asia/Ulaanbaatar": "ulat",
	"Asia/Vladivostok": "vlat vlast", "Asia/Yakutsk": "yakt yakst", "Asia/Yekaterinburg": "yekt", "Asia/Yerevan": "amst",
	"Atlantic/Stanley": "fkt fkst", "Australia/Lord_Howe": "lhdt", "Europe/Moscow": "msk", "Europe/Volgograd": "volt",
	"Indian/Chagos": "iot", "Pacific/Easter": "east easst", "Pacific/Fakaofo": "tkt", "Pacific/Kiritimati": "lint",
	"Pacific/Kosrae": "kost", "Pacific/Niue": "nut", "Pacific/Rarotonga": "ckt",
}

// IsShiftingAbbreviation reports whether a name is an abbreviation whose offset depends on the date.
func IsShiftingAbbreviation(name string) bool {
	for _, names := range abbreviationsByZone {
		if slices.Contains(strings.Fields(names), strings.ToLower(name)) {
			return true
		}
	}
	return false
}

// daylightAbbreviations lists those that are for summer time.
var daylightAbbreviations = strings.Fields(`acdt acsst adt aedt aesst akdt almst awsst azost bdst brst bst cadt cdt cest cetdst chadt clst clt easst
	east edt eest eetdst egst fjst fnst idt kdt kgst lhdt mdt mest mesz metdst msd must ndt nzdt pdt pkst
	pmdt pyst sadt ulast uyst uzst wadt wdt wetdst wgst yekst`)

// ZoneAbbreviations returns every abbreviation, in order.
func ZoneAbbreviations() []string { return slices.Sorted(maps.Keys(zoneAbbreviations())) }

// IsDaylightAbbreviation reports whether one of them is for summer time.
func IsDaylightAbbreviation(name string) bool { return slices.Contains(daylightAbbreviations, name) }

var zoneAbbreviations = sync.OnceValue(func() map[string]func() *time.Location {
	zones := map[string]func() *time.Location{}
	for minutes, names := range abbreviationsByOffset {
		for name := range strings.FieldsSeq(names) {
			zones[name] = sync.OnceValue(func() *time.Location { return time.FixedZone(strings.ToUpper(name), 60*minutes) })
		}
	}
	zones["utc"] = func() *time.Location { return time.UTC }
	for place, names := range abbreviationsByZone {
		for name := range strings.FieldsSeq(names) {
			zones[name] = sync.OnceValue(func() *time.Location { return meaningsOf(strings.ToUpper(name), place) })
		}
	}
	return zones
})

// meaningsOf returns the zone in which an abbreviation means what it last did in a place: MSK has no summer time,
// which was MSD. One that the place's history never uses means the time of that place.
func meaningsOf(abbreviation, place string) *time.Location {
	zone, err := zoneByName(place)
	if err != nil {
		panic(err)
	}
	// These are the parts of a zone file (RFC 8536), with a type of time for each transition.
	var starts, indexes, kinds []byte
	for at := time.Date(1902, 1, 1, 0, 0, 0, 0, zone); !at.IsZero() && at.Year() < 2038; _, at = at.ZoneBounds() {
		if name, offset := at.Zone(); name == abbreviation {
			starts, indexes = binary.BigEndian.AppendUint32(starts, uint32(at.Unix())), append(indexes, byte(len(indexes)))
			kinds = append(binary.BigEndian.AppendUint32(kinds, uint32(offset)), 0, 0)
		}
	}
	if indexes == nil {
		return zone
	}
	file := append([]byte("TZif"), make([]byte, 16+3*4)...)
	for _, count := range []int{len(indexes), len(indexes), len(abbreviation) + 1} {
		file = binary.BigEndian.AppendUint32(file, uint32(count))
	}
	if zone, err = time.LoadLocationFromTZData(abbreviation, slices.Concat(file, starts, indexes, kinds, []byte(abbreviation+"\x00"))); err != nil {
		panic(err)
	}
	return zone
}
