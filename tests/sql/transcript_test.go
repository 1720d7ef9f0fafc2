package sql_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/internal/testkit/servertest"

	"github.com/winnowdb/winnow/internal/value/types"
)

// transcript turns a server's reply to one block into lines.
type transcript struct {
	block *block
	// unordered has an entry for each statement that has not completed.
	unordered []bool
	lines     []string
	// heading and rows are those of the current statement. An error discards them.
	heading, rows []string
	tags          []string
	lastError     string
}

// ask sends a block's statements, by the extended protocol if that is wanted and there is only one.
func ask(ctx context.Context, conn *pgconn.PgConn, b *block, sql string, extended bool) (*transcript, error) {
	t := &transcript{block: b, unordered: unorderedStatements(sql)}
	extended = extended && len(t.unordered) == 1
	messages := []pgproto3.FrontendMessage{&pgproto3.Query{String: sql}}
	if extended {
		messages = []pgproto3.FrontendMessage{&pgproto3.Parse{Query: sql}, &pgproto3.Bind{},
			&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, &pgproto3.Sync{}}
	}
	if err := servertest.Send(conn, messages...); err != nil {
		return nil, err
	}
	for {
		message, err := conn.ReceiveMessage(ctx)
		if err != nil {
			return nil, err
		}
		switch message.(type) {
		case *pgproto3.ReadyForQuery:
			return t, nil
		case *pgproto3.CopyInResponse:
			messages = []pgproto3.FrontendMessage{&pgproto3.CopyData{Data: []byte(b.input)}, &pgproto3.CopyDone{}}
			if extended {
				messages = append(messages, &pgproto3.Sync{})
			}
			if err := servertest.Send(conn, messages...); err != nil {
				return nil, err
			}
		default:
			t.add(message)
		}
	}
}

func (t *transcript) add(message pgproto3.BackendMessage) {
	switch m := message.(type) {
	case *pgproto3.RowDescription:
		var columns []string
		for _, field := range m.Fields {
			columnType, _ := types.Lookup(types.OID(field.DataTypeOID)) // one that Winnow lacks prints as ???
			columns = append(columns, showValue(field.Name)+" "+columnType.WithMod(field.TypeModifier).String())
		}
		t.heading = []string{showRow(columns)}
	case *pgproto3.DataRow:
		var values []string
		for _, value := range m.Values {
			values = append(values, showValue(value))
		}
		t.rows = append(t.rows, showRow(values))
	case *pgproto3.CopyData:
		t.rows = append(t.rows, strconv.Quote(string(m.Data)))
	case *pgproto3.CommandComplete:
		t.complete(string(m.CommandTag))
	case *pgproto3.EmptyQueryResponse:
		t.lines = append(t.lines, "(empty)")
	case *pgproto3.NoticeResponse:
		if t.block.messages {
			t.report((*pgproto3.ErrorResponse)(m))
		}
	case *pgproto3.ErrorResponse:
		t.lastError = m.Message
		t.report(m)
	}
}

func (t *transcript) complete(tag string) {
	if len(t.unordered) > 0 {
		if t.unordered[0] {
			slices.Sort(t.rows)
		}
		t.unordered = t.unordered[1:]
	}
	t.lines = slices.Concat(t.lines, t.heading, t.rows, []string{tag})
	t.heading, t.rows, t.tags = nil, nil, append(t.tags, tag)
}

func (t *transcript) report(m *pgproto3.ErrorResponse) {
	line := m.Severity + " " + m.Code
	if t.block.messages {
		line += ": " + m.Message
		if m.Position > 0 {
			line += fmt.Sprintf(" (at %d)", m.Position)
		}
		if m.Where != "" {
			line += " (" + m.Where + ")"
		}
	}
	t.lines = append(t.lines, strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(line))
}

func showRow(cells []string) string {
	if len(cells) == 0 {
		return "()"
	}
	return strings.Join(cells, " | ")
}

func showValue(value []byte) string {
	text := string(value)
	switch {
	case value == nil:
		return "NULL"
	case text == "", text == "NULL", text[0] == '"', strings.HasSuffix(text, " "), strings.Contains(text, "|"),
		!utf8.Valid(value), strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return strconv.Quote(text)
	}
	return text
}
