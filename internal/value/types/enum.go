package types

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Label is a member of an enum. Its rank is the value in memory, and never changes: a new label takes a rank between
// those of its neighbours, so whatever is stored in order of rank stays in order.
type Label struct {
	Name string `json:"name"`
	Rank int64  `json:"rank"`
	// OID is that of its row in pg_enum. A later label has a higher one.
	OID OID `json:"oid"`
}

// labelSet is the labels of an enum, in order.
type labelSet struct {
	list  []Label
	ranks map[string]int64
}

func newLabelSet(list []Label) *labelSet {
	set := &labelSet{list: list, ranks: make(map[string]int64, len(list))}
	for _, label := range list {
		set.ranks[label.Name] = label.Rank
	}
	return set
}

// Labels returns those of an enum, in order. The caller must not change them.
func (t Type) Labels() []Label {
	if !t.IsEnum() {
		return nil
	}
	return t.descriptor.labels.list
}

// rankPrefix starts the spelling of a label by its rank, which holds whatever the label is renamed to.
const rankPrefix = "pg_rank_"

// RankOf returns the value of an enum that has a label.
func RankOf[S Text8](t Type, label S) (int64, bool) {
	rank, ok := t.descriptor.labels.ranks[string(label)]
	return rank, ok
}

func (t Type) labelOf(rank int64) (string, bool) {
	labels := t.Labels()
	i, found := slices.BinarySearchFunc(labels, rank, func(l Label, rank int64) int { return cmp.Compare(l.Rank, rank) })
	if !found {
		return "", false
	}
	return labels[i].Name, true
}

func parseLabel(t Type, text string) (int64, error) {
	if !t.IsEnum() {
		return 0, errNoInput(t)
	}
	if rank, ok := RankOf(t, text); ok {
		return rank, nil
	}
	if digits, ok := strings.CutPrefix(text, rankPrefix); ok {
		rank, _ := strconv.ParseInt(digits, 10, 64)
		if _, known := t.labelOf(rank); known {
			return rank, nil
		}
	}
	return 0, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input value for enum %s: "%s"`, t.Plain(), text)
}

func appendLabel(dst []byte, env *Env, t Type, rank int64) []byte {
	if label, ok := t.labelOf(rank); ok && !env.orDefault().LabelsByRank {
		return append(dst, label...)
	}
	return strconv.AppendInt(append(dst, rankPrefix...), rank, 10)
}

const (
	// rankStep lies between labels that are added at either end.
	rankStep = 1 << 44
	// MaxLabels keeps the ranks within an int64.
	MaxLabels = 100_000
)

// RankAt returns the rank for a new label at a position among others, unless there is no room.
//
// Additions tend to follow one another, before or after the last one made. So the rank lies near the newer neighbour,
// which leaves room for about 200 in a row, and for at least 14 in any order.
func RankAt(labels []Label, position int) (rank int64, ok bool) {
	switch {
	case len(labels) == 0:
		return rankStep, true
	case position == 0:
		return labels[0].Rank - rankStep, true
	case position == len(labels):
		return labels[position-1].Rank + rankStep, true
	}
	low, high := labels[position-1], labels[position]
	step := max((high.Rank-low.Rank)/8, 1)
	if rank = high.Rank - step; low.OID > high.OID {
		rank = low.Rank + step
	}
	return rank, high.Rank-low.Rank > 1
}
