package infer

import (
	"cmp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/winnowdb/winnow/internal/value/types"
)

// CleanName trims a name, makes one space of any within it, and puts it in lower case.
func CleanName(name string) string {
	return types.ClipName(norm.NFC.String(strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(name, "\x00", " ")), " "))))
}

// namer gives each heading of a file a column of its own, and the same one in every file.
type namer struct {
	// byHeading has the name that a heading first got, and byClean the given columns under their clean names.
	byHeading, byClean map[string]string
	given              map[string]types.Type
	taken              map[string]bool
}

func newNamer(given []Column) namer {
	n := namer{byHeading: map[string]string{}, byClean: map[string]string{}, given: map[string]types.Type{}}
	for _, c := range given {
		n.byHeading[c.Name], n.given[c.Name] = c.Name, c.Type
		if clean := CleanName(c.Name); n.byClean[clean] == "" || clean == c.Name {
			n.byClean[clean] = c.Name
		}
	}
	return n
}

func (n namer) forFile() namer {
	n.taken = map[string]bool{}
	return n
}

// usual returns the name that a heading gets unless another of its file has taken that.
func (n namer) usual(heading string) string {
	clean := CleanName(heading)
	return cmp.Or(n.byHeading[heading], n.byClean[clean], clean)
}

func (n namer) name(heading string, position int) string {
	base := cmp.Or(CleanName(heading), "column"+strconv.Itoa(position+1))
	name := cmp.Or(n.usual(heading), n.usual(base))
	for repeat := 2; n.taken[name]; repeat++ {
		suffix := "_" + strconv.Itoa(repeat)
		name = n.usual(strings.TrimPrefix(types.ClipName(suffix+base), suffix) + suffix)
	}
	if n.taken[name] = true; n.byHeading[heading] == "" && CleanName(heading) != "" {
		n.byHeading[heading] = name
	}
	return name
}
