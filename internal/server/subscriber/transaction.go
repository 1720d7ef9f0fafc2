package subscriber

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// A transaction goes to a file once it takes one part in spoolShare of the buffer.
const spoolShare = 16

// relation is the shape in which the changes of a table are sent. It never changes.
type relation = pglogrepl.RelationMessage

// change is one row inserted, updated or deleted, or one table truncated. Its body is the rest of pgoutput's message.
type change struct {
	kind     pglogrepl.MessageType
	relation *relation
	body     []byte
}

// transaction is the changes of one of the publisher's, first in a file and then in memory. Each is
//
//	kind | place in relations (4 bytes) | length of the body (4 bytes) | body
type transaction struct {
	xid uint32
	// Its commit record begins at commit, and ends at end.
	commit, end pglogrepl.LSN
	committedAt time.Time
	landmark    landmark

	relations []*relation
	data      []byte
	file      *os.File
	filed     int64
}

const changeHeader = 9

func (t *transaction) size() int64 { return t.filed + int64(len(t.data)) }

func (t *transaction) finish(commit, end pglogrepl.LSN, at time.Time) *transaction {
	t.commit, t.end, t.committedAt, t.landmark = commit, end, at, landmarkOf(commit, at)
	return t
}

func (t *transaction) add(c change) {
	place := len(t.relations) - 1
	if place < 0 || t.relations[place] != c.relation {
		if place = slices.Index(t.relations, c.relation); place < 0 {
			place, t.relations = len(t.relations), append(t.relations, c.relation)
		}
	}
	t.data = append(slices.Grow(t.data, changeHeader+len(c.body)), byte(c.kind))
	t.data = binary.BigEndian.AppendUint32(t.data, uint32(place))
	t.data = append(binary.BigEndian.AppendUint32(t.data, uint32(len(c.body))), c.body...)
}

func (t *transaction) spill(dir string) (err error) {
	if t.file == nil {
		if t.file, err = memory.NewSpillFile(dir); err != nil {
			return err
		}
	}
	_, err = t.file.WriteAt(t.data, t.filed)
	t.filed, t.data = t.size(), nil
	return err
}

// cut forgets the changes from an offset on.
func (t *transaction) cut(offset int64) {
	if offset < t.filed {
		t.filed, t.data = offset, nil
	} else if offset < t.size() {
		t.data = t.data[:offset-t.filed]
	}
}

// each visits the changes in order. Their bodies stay valid.
func (t *transaction) each(visit func(change) error) error {
	if t.filed > 0 {
		if err := t.eachFiled(visit); err != nil {
			return err
		}
	}
	for rest := t.data; len(rest) > 0; {
		c, length := t.header(rest)
		c.body, rest = rest[changeHeader:changeHeader+length], rest[changeHeader+length:]
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) header(data []byte) (c change, length int) {
	return change{kind: pglogrepl.MessageType(data[0]), relation: t.relations[binary.BigEndian.Uint32(data[1:])]}, int(binary.BigEndian.Uint32(data[5:]))
}

func (t *transaction) eachFiled(visit func(change) error) error {
	input := bufio.NewReaderSize(io.NewSectionReader(t.file, 0, t.filed), 256<<10)
	for header := make([]byte, changeHeader); ; {
		if _, err := io.ReadFull(input, header); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		c, length := t.header(header)
		c.body = make([]byte, length)
		if _, err := io.ReadFull(input, c.body); err != nil {
			return err
		}
		if err := visit(c); err != nil {
			return err
		}
	}
}

func (t *transaction) close() {
	if t != nil && t.file != nil {
		_ = t.file.Close() // it has no name, and nothing in it is needed
		t.file = nil
	}
}
