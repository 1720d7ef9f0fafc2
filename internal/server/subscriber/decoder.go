package subscriber

import (
	"encoding/binary"
	"maps"
	"reflect"

	"github.com/jackc/pglogrepl"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
)

var errMalformed = pgerr.New(pgerr.ProtocolViolation, "the publisher has sent a message that is malformed or out of place")

// decoder gathers pgoutput's messages into transactions.
type decoder struct {
	tempDir    string
	spoolBytes int64
	relations  map[uint32]*relation
	// open is the transaction that is being sent, whole or in part. part is set in the second case.
	open    *transaction
	part    *streamed
	streams map[uint32]*streamed
}

// streamed is a transaction that is sent in parts before it commits, between others.
type streamed struct {
	*transaction
	// shapes has the relations as it has described them. They hold for others only once it commits.
	shapes map[uint32]*relation
	// starts has the offset of each subtransaction's first change.
	starts map[uint32]int64
}

func newDecoder(tempDir string, spoolBytes int64) decoder {
	return decoder{tempDir: tempDir, spoolBytes: spoolBytes, relations: map[uint32]*relation{}, streams: map[uint32]*streamed{}}
}

func (d *decoder) close() {
	d.open.close()
	for _, s := range d.streams {
		s.close()
	}
}

// decode returns a transaction if the message commits one. It keeps no reference to data.
func (d *decoder) decode(data []byte) (*transaction, error) {
	if len(data) == 0 {
		return nil, errMalformed
	}
	if kind := pglogrepl.MessageType(data[0]); kind == pglogrepl.MessageTypeInsert || kind == pglogrepl.MessageTypeUpdate || kind == pglogrepl.MessageTypeDelete {
		// The library would copy each value. They are read when they are applied.
		var xid uint32
		if data = data[1:]; d.part != nil && len(data) >= 4 {
			xid, data = binary.BigEndian.Uint32(data), data[4:]
		}
		if len(data) < 4 {
			return nil, errMalformed
		}
		return nil, d.add(kind, xid, binary.BigEndian.Uint32(data), data[4:])
	}
	var message pglogrepl.Message
	if err := task.Do(func() (err error) {
		message, err = pglogrepl.ParseV2(data, d.part != nil)
		return err
	}); err != nil {
		return nil, errMalformed
	}
	return d.take(message)
}

func (d *decoder) take(message pglogrepl.Message) (*transaction, error) {
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		if d.open != nil {
			return nil, errMalformed
		}
		d.open = &transaction{xid: m.Xid}
	case *pglogrepl.CommitMessage:
		t := d.open
		if t == nil || d.part != nil {
			return nil, errMalformed
		}
		d.open = nil
		return t.finish(m.CommitLSN, m.TransactionEndLSN, m.CommitTime), nil
	case *pglogrepl.RelationMessageV2:
		// A table is described again after each ANALYZE, say, and in each streamed transaction.
		shape := &m.RelationMessage
		if known := d.relations[m.RelationID]; reflect.DeepEqual(known, shape) {
			shape = known
		}
		d.shapes()[m.RelationID] = shape
	case *pglogrepl.TruncateMessageV2:
		for _, table := range m.RelationIDs {
			if err := d.add(pglogrepl.MessageTypeTruncate, m.Xid, table, nil); err != nil {
				return nil, err
			}
		}
	case *pglogrepl.StreamStartMessageV2:
		if d.open != nil || (m.FirstSegment == 1) != (d.streams[m.Xid] == nil) {
			return nil, errMalformed
		}
		if m.FirstSegment == 1 {
			d.streams[m.Xid] = &streamed{&transaction{xid: m.Xid}, map[uint32]*relation{}, map[uint32]int64{}}
		}
		d.part, d.open = d.streams[m.Xid], d.streams[m.Xid].transaction
	case *pglogrepl.StreamStopMessageV2:
		if d.part == nil {
			return nil, errMalformed
		}
		d.part, d.open = nil, nil
	case *pglogrepl.StreamAbortMessageV2:
		d.abort(m.Xid, m.SubXid)
	case *pglogrepl.StreamCommitMessageV2:
		s := d.streams[m.Xid]
		if s == nil || d.open != nil {
			return nil, errMalformed
		}
		delete(d.streams, m.Xid)
		maps.Copy(d.relations, s.shapes)
		return s.finish(m.CommitLSN, m.TransactionEndLSN, m.CommitTime), nil
	}
	return nil, nil
}

func (d *decoder) shapes() map[uint32]*relation {
	if d.part != nil {
		return d.part.shapes
	}
	return d.relations
}

func (d *decoder) add(kind pglogrepl.MessageType, xid, table uint32, body []byte) error {
	shape := d.shapes()[table]
	if shape == nil || d.open == nil {
		return errMalformed
	}
	if d.part != nil && xid != d.part.xid {
		if _, known := d.part.starts[xid]; !known {
			d.part.starts[xid] = d.open.size()
		}
	}
	if d.open.add(change{kind, shape, body}); int64(len(d.open.data)) >= d.spoolBytes {
		return d.open.spill(d.tempDir)
	}
	return nil
}

// abort undoes a transaction, or a subtransaction and all that followed its start. Each one within it has an abort of its own.
func (d *decoder) abort(xid, subtransaction uint32) {
	switch s := d.streams[xid]; {
	case s == nil:
	case subtransaction == xid:
		s.close()
		delete(d.streams, xid)
	default:
		if start, known := s.starts[subtransaction]; known {
			s.cut(start)
			delete(s.starts, subtransaction)
		}
		clear(s.shapes) // the publisher describes them again
	}
}
