package subscriber

import (
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/sqlfront"
)

const (
	anyOrigin = "any"
	noOrigin  = "none"

	// alterable are the options that a subscription keeps.
	alterable = "slot_name synchronous_commit binary streaming disable_on_error password_required run_as_owner origin"
)

// options are those of one statement. The ones that last go straight to the subscription.
type options struct {
	connect, createSlot, copyData, refresh bool
	given                                  map[string]bool
}

func readOptions(nodes []*pg_query.Node, allowed string, s *schema.Subscription) (o options, err error) {
	o = options{connect: true, createSlot: true, copyData: true, refresh: true, given: map[string]bool{}}
	var twoPhase, ignored bool
	switches := map[string]*bool{
		"connect": &o.connect, "create_slot": &o.createSlot, "copy_data": &o.copyData, "refresh": &o.refresh, "enabled": &s.Enabled, "streaming": &s.Streaming,
		"disable_on_error": &s.DisableOnError, "run_as_owner": &s.RunAsOwner, "two_phase": &twoPhase, "binary": &ignored, "password_required": &ignored,
	}
	for i := 0; i < len(nodes) && err == nil; i++ {
		option := nodes[i].GetDefElem()
		name, text := option.Defname, sqlfront.OptionText(option.Arg)
		switch {
		case !slices.Contains(strings.Fields(allowed), name):
			err = pgerr.New(pgerr.SyntaxError, `unrecognized subscription parameter: "%s"`, name)
		case o.given[name]:
			err = pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(option.Location)
		case name == "streaming" && strings.EqualFold(text, "parallel"):
			s.Streaming = true
		case switches[name] != nil:
			*switches[name], err = sqlfront.BoolOption(option)
		case name == "slot_name" && text == "none":
			s.Slot = ""
		case name == "slot_name":
			s.Slot, err = text, checkSlotName(text)
		case name == "origin":
			if s.Origin = strings.ToLower(text); s.Origin != anyOrigin && s.Origin != noOrigin {
				err = pgerr.New(pgerr.InvalidParameterValue, `unrecognized origin value: "%s"`, text)
			}
		case name == "lsn":
			s.Skip, err = parsePosition(text)
		}
		o.given[name] = true
	}
	if twoPhase && err == nil {
		err = pgerr.Unsupported("two_phase").WithHint("A prepared transaction is applied when it commits.")
	}
	return o, err
}

func parsePosition(text string) (uint64, error) {
	if text == "none" {
		return 0, nil
	}
	position, err := pglogrepl.ParseLSN(text)
	if err != nil {
		return 0, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type pg_lsn: "%s"`, text)
	} else if position == 0 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "invalid WAL location (LSN): %s", text)
	}
	return uint64(position), nil
}

// settle turns off what a new subscription's other options rule out.
func (o *options) settle(s *schema.Subscription) error {
	exclusive := func(a, b string) error {
		return pgerr.New(pgerr.SyntaxError, "%s and %s = true are mutually exclusive options", a, b)
	}
	for _, other := range []struct {
		name  string
		value *bool
	}{{"enabled", &s.Enabled}, {"create_slot", &o.createSlot}, {"copy_data", &o.copyData}} {
		switch {
		case !*other.value:
		case !o.connect && o.given[other.name]:
			return exclusive("connect = false", other.name)
		case !o.connect:
			*other.value = false
		case s.Slot != "" || other.name == "copy_data":
		case o.given[other.name]:
			return exclusive("slot_name = NONE", other.name)
		default:
			return pgerr.New(pgerr.SyntaxError, "subscription with slot_name = NONE must also set %s = false", other.name)
		}
	}
	return nil
}

// withPublications returns a list with some more.
func withPublications(names []string, nodes []*pg_query.Node) ([]string, error) {
	names = slices.Clone(names)
	for _, name := range sqlfront.Names(nodes) {
		if slices.Contains(names, name) {
			return nil, pgerr.New(pgerr.DuplicateObject, `publication name "%s" used more than once`, name)
		}
		names = append(names, name)
	}
	return names, nil
}

func withoutPublications(names []string, nodes []*pg_query.Node) ([]string, error) {
	for _, name := range sqlfront.Names(nodes) {
		at := slices.Index(names, name)
		if at < 0 {
			return nil, pgerr.New(pgerr.InvalidObjectDefinition, `publication "%s" is not in the subscription`, name)
		}
		names = slices.Delete(slices.Clone(names), at, at+1)
	}
	if len(names) == 0 {
		return nil, pgerr.New(pgerr.InvalidObjectDefinition, "cannot drop all the publications from a subscription")
	}
	return names, nil
}
