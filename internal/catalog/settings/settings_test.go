package settings

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSession(t *testing.T, startup map[string]string) (*System, *Session) {
	t.Helper()
	system := NewSystem(nil, Connections{}, nil)
	session, err := system.NewSession("postgres", startup)
	must(t, err)
	return system, session
}

func expect(t *testing.T, s *Session, name, want string) {
	t.Helper()
	got, err := s.Values().Get(name)
	must(t, err)
	if got != want {
		t.Errorf("%s = %q, want %q", name, got, want)
	}
}

func TestCanonicalForms(t *testing.T) {
	for _, c := range [][3]string{
		{"statement_timeout", "60000", "1min"},
		{"statement_timeout", "1.5s", "1500ms"},
		{"statement_timeout", "2 h", "2h"},
		{"statement_timeout", "0", "0"},
		{"WINNOW.Workers", "3", "3"},
		{"winnow.minmax_pruning", "F", "off"},
		{"datestyle", "euro", "ISO, DMY"},
		{"client_encoding", "utf-8", "UTF8"},
		{"timezone", "America/New_York", "America/New_York"},
		{"application_name", "é\n", `\xc3\xa9\x0a`},
		{"my.own", "Any Text", "Any Text"},
	} {
		_, s := newSession(t, nil)
		must(t, s.Set(c[0], c[1], false))
		expect(t, s, c[0], c[2])
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		name, input string
		code        pgerr.Code
	}{
		{"nonesuch", "1", pgerr.UndefinedObject},
		{"winnow.nonesuch", "1", pgerr.InvalidName},
		{"server_version", "9", pgerr.CantChangeRuntimeParam},
		{"winnow.workers", "0", pgerr.InvalidParameterValue},
		{"winnow.workers", "NaN", pgerr.InvalidParameterValue},
		{"winnow.max_map_size", "1000", pgerr.InvalidParameterValue},
		{"winnow.auto_tune", "o", pgerr.InvalidParameterValue},
		{"statement_timeout", "-1", pgerr.InvalidParameterValue},
		{"statement_timeout", "5 dh", pgerr.InvalidParameterValue},
		{"timezone", "Mars/Olympus", pgerr.InvalidParameterValue},
		{"search_path", "a b", pgerr.InvalidParameterValue},
		{"search_path", "a,", pgerr.InvalidParameterValue},
		{"client_encoding", "LATIN1", pgerr.FeatureNotSupported},
		{"standard_conforming_strings", "off", pgerr.FeatureNotSupported},
	} {
		_, s := newSession(t, nil)
		before := s.Values()
		if err := s.Set(c.name, c.input, false); !pgerr.Is(err, c.code) {
			t.Errorf("SET %s = %q: got %v, want %s", c.name, c.input, err, c.code)
		}
		if s.Values() != before {
			t.Errorf("the refused SET %s changed something", c.name)
		}
	}
}

func TestSearchPath(t *testing.T) {
	for input, want := range map[string][]string{
		``:                          nil,
		`""`:                        nil,
		`"$user", Public`:           {"$user", "public"},
		` "A ""b"", c" ,pg_catalog`: {`A "b", c`, "pg_catalog"},
	} {
		_, s := newSession(t, map[string]string{"search_path": input})
		if got := s.Values().SearchPath; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}

func TestLayers(t *testing.T) {
	const name = "statement_timeout"
	_, s := newSession(t, map[string]string{name: "1s"})
	must(t, s.Set(name, "2s", false))
	mark := s.Mark()
	must(t, s.Set(name, "3s", true))
	if got := s.Values().StatementTimeout; got != 3*time.Second {
		t.Errorf("after SET LOCAL: %v", got)
	}
	s.EndTransaction()
	expect(t, s, name, "2s")

	must(t, s.Set(name, "4s", false))
	must(t, s.Set("my.own", "x", false))
	s.Restore(mark)
	expect(t, s, name, "2s")
	expect(t, s, "my.own", "")

	must(t, s.Reset(name, true))
	expect(t, s, name, "1s")
	s.EndTransaction()
	expect(t, s, name, "2s")
	s.ResetAll()
	expect(t, s, name, "1s")
}

func TestDefaultModeAppliesFromNextTransaction(t *testing.T) {
	_, s := newSession(t, nil)
	must(t, s.Set("default_transaction_read_only", "on", false))
	if s.Values().ReadOnly {
		t.Error("the current transaction became read-only")
	}
	s.EndTransaction()
	s.ResetAll()
	if !s.Values().ReadOnly {
		t.Error("the next transaction is not read-only")
	}
	s.EndTransaction()
	expect(t, s, TransactionReadOnly, "off")
}

func TestTheStrictestOfTwinParametersHolds(t *testing.T) {
	_, s := newSession(t, map[string]string{"winnow.workers": "8"})
	for _, step := range []struct {
		name, input string
		workers     int
		pruning     bool
	}{
		{"jit", "off", 8, true}, {"max_parallel_workers_per_gather", "2", 3, true}, {"max_parallel_workers", "0", 1, true},
		{"enable_partition_pruning", "off", 1, false}, {"winnow.partition_pruning", "on", 1, false}, {"enable_partition_pruning", "on", 1, true},
	} {
		must(t, s.Set(step.name, step.input, false))
		if v := s.Values(); v.Workers != step.workers || v.PartitionPruning != step.pruning {
			t.Errorf("after %v: %d workers, pruning %t", step, v.Workers, v.PartitionPruning)
		}
	}
}

// What SHOW prints can be set again, and then shows the same.
func FuzzSet(f *testing.F) {
	for i, input := range []string{"1.5 GB", "0x10", "010", "on", "1e3ms", `"a b", c`, "ISO, dmy", "UTC+3", "-1", "debug"} {
		for name := i; name < len(sortedKeys()); name += 7 {
			f.Add(uint16(name), input)
		}
	}
	f.Fuzz(func(t *testing.T, which uint16, input string) {
		p := definitions()[sortedKeys()[int(which)%len(sortedKeys())]]
		first, err := p.kind.parse(p.name, input)
		if err != nil || p.name == "application_name" || p.kind.name == "real" { // escapes grow, and reals are shown rounded
			return
		}
		if second, err := p.kind.parse(p.name, first.text); err != nil || second.text != first.text {
			t.Errorf("%s = %q shows %q, which gives %q, %v", p.name, input, first.text, second.text, err)
		}
	})
}

func TestAlterSystem(t *testing.T) {
	const name = "winnow.max_map_size"
	system, s := newSession(t, nil)
	if err := system.Alter(name, "64", func(map[string]string) error { return errors.New("disk full") }); err == nil {
		t.Fatal("a failed save was not reported")
	}
	expect(t, s, name, "8192")

	var stored map[string]string
	save := func(altered map[string]string) error { stored = altered; return nil }
	must(t, system.Alter(name, "64", save))
	expect(t, s, name, "64")
	stored["work_mem"] = "1"
	var skipped []error
	restarted := NewSystem(stored, Connections{}, func(err error) { skipped = append(skipped, err) })
	if got := restarted.Values().MaxMapSize; got != 64 || len(skipped) != 1 {
		t.Errorf("after a restart: %d, skipping %v", got, skipped)
	}
	must(t, system.Reset(name, save))
	expect(t, s, name, "8192")
}
