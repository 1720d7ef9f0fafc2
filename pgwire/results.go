package pgwire

import (
	"context"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgproto3/v2"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// maxRowBytes is the longest message that clients expect.
const maxRowBytes = 1<<30 - 1

var errRowTooLarge = pgerr.New(pgerr.ProgramLimitExceeded, "row is longer than %d bytes", maxRowBytes)

func formatCode(binary bool) int16 {
	if binary {
		return pgproto3.BinaryFormat
	}
	return pgproto3.TextFormat
}

// Describe implements backend.Client.
func (c *conn) Describe(columns []backend.Column) {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name:                 []byte(column.Name),
			TableOID:             uint32(column.Table),
			TableAttributeNumber: uint16(column.Number),
			DataTypeOID:          uint32(column.Type.Plain().OID()),
			DataTypeSize:         column.Type.Info().Length,
			TypeModifier:         column.Type.Plain().DeclaredMod(),
			Format:               formatCode(column.Binary),
		}
	}
	c.out.send(&pgproto3.RowDescription{Fields: fields})
}

// Rows implements backend.Client. Values are encoded straight into the output buffer.
func (c *conn) Rows(ctx context.Context, columns []backend.Column, env *types.Env) func(*vector.Batch) error {
	encoders := make([]vector.Encoder, len(columns))
	for i, column := range columns {
		encoders[i] = vector.Encoder{Env: env, Binary: column.Binary}
	}
	return func(batch *vector.Batch) error {
		for row := range batch.Rows {
			start := len(c.out.buffer)
			buffer := binary.BigEndian.AppendUint16(beginMessage(c.out.buffer, 'D'), uint16(len(encoders)))
			for i, encoder := range encoders {
				if buffer = encoder.AppendSized(buffer, batch.Columns[i], row); len(buffer)-start > maxRowBytes {
					return errRowTooLarge
				}
			}
			endMessage(buffer, start)
			c.out.buffer = buffer
			if err := c.out.flushRowsIfFull(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// Complete implements backend.Client.
func (c *conn) Complete(tag string) { c.out.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)}) }

// Empty implements backend.Client.
func (c *conn) Empty() { c.out.send(&pgproto3.EmptyQueryResponse{}) }

// Notice implements backend.Client.
func (c *conn) Notice(severity pgerr.Severity, notice *pgerr.Error) {
	c.out.send((*pgproto3.NoticeResponse)(c.report(string(severity), notice)))
}

func (c *conn) sendError(severity string, err error) { c.out.send(c.report(severity, pgerr.From(err))) }

func (c *conn) report(severity string, e *pgerr.Error) *pgproto3.ErrorResponse {
	report := &pgproto3.ErrorResponse{
		Severity:            severity,
		SeverityUnlocalized: severity,
		Code:                string(e.Code),
		Message:             printable(e.Message),
		Detail:              printable(e.Detail),
		Hint:                printable(e.Hint),
		Where:               printable(e.Where),
		SchemaName:          printable(e.Schema),
		TableName:           printable(e.Table),
		ColumnName:          printable(e.Column),
		ConstraintName:      printable(e.Constraint),
		Routine:             e.Routine,
	}
	// Our positions count bytes, and the protocol's count characters.
	if c.sql != "" && e.Position > 0 && e.Position <= len(c.sql)+1 {
		report.Position = int32(utf8.RuneCountInString(c.sql[:e.Position-1])) + 1
	}
	return report
}

// printable mends text that quotes bad input: a NUL would end the field, and clients refuse invalid UTF-8.
func printable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
