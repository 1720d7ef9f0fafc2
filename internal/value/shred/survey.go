package shred

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// surveyedRows is how many documents choose the paths that have a place before all are read, so that keys which are
	// data cannot crowd them out. Such a path is in at least one in commonShare of them, and two.
	surveyedRows = 256
	commonShare  = 32
	// maxCommonPaths leaves room for rare ones.
	maxCommonPaths = maxPaths * 3 / 4
	// A survey notes at most so many new paths in a document, and so many in all.
	maxFreshPaths, maxSurveyedPaths = 2 * maxPaths, 32 * maxPaths
)

type survey struct {
	members map[surveyedKey]*Shape
	// room is how many more paths the current document may add.
	room int
}

type surveyedKey struct {
	parent *Shape
	key    string
}

// commonPaths returns those of an even sample of some documents, and the size of that. It counts every value as an Object.
func commonPaths(documents *vector.Vector) (root *Shape, sampled int) {
	root, s := &Shape{}, survey{members: map[surveyedKey]*Shape{}}
	// An odd stride does not fall in step with shapes that alternate.
	for row := 0; row < documents.Len(); row += documents.Len()/surveyedRows | 1 {
		if sampled++; !documents.IsNull(row) {
			s.room = min(maxFreshPaths, maxSurveyedPaths-len(s.members))
			s.note(root, documents.Bytes(row), 0)
		}
	}
	keepCommon(root, uint32(max(2, sampled/commonShare)))
	root.trim(maxCommonPaths)
	return root, sampled
}

func (s *survey) note(at *Shape, v jsonb.Value, depth int) {
	if at.Counts[Object]++; depth == maxDepth {
		return
	}
	fresh := 0
	for key, value := range v.Members() {
		member := s.members[surveyedKey{at, string(key)}]
		if member == nil && s.room > 0 && fresh < maxPaths && len(key) <= maxKeyBytes {
			member, s.room, fresh = &Shape{Key: string(key)}, s.room-1, fresh+1
			s.members[surveyedKey{at, member.Key}], at.Members = member, append(at.Members, member)
		}
		if member != nil {
			s.note(member, value, depth+1)
		}
	}
}

func keepCommon(s *Shape, least uint32) {
	s.Members = slices.DeleteFunc(s.Members, func(member *Shape) bool { return member.Counts[Object] < least })
	slices.SortFunc(s.Members, func(a, b *Shape) int { return compareKeys(a.Key, b.Key) })
	for _, member := range s.Members {
		keepCommon(member, least)
	}
}
