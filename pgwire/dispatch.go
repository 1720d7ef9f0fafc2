package pgwire

import (
	"context"

	"github.com/jackc/pgproto3/v2"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
)

// dispatch turns one message into a call on the session.
func (c *conn) dispatch(ctx context.Context, kind byte, body []byte) error {
	switch kind {
	case 'Q':
		return c.query(ctx, body)
	case 'P':
		return c.parse(ctx, body)
	case 'B':
		return c.bind(ctx, body)
	case 'D':
		return c.describe(body)
	case 'E':
		return c.execute(ctx, body)
	case 'C':
		return c.close(body)
	case 'S':
		return c.session.Sync(ctx)
	case 'F':
		return pgerr.Unsupported("the function call message")
	}
	return nil
}

func (c *conn) query(ctx context.Context, body []byte) error {
	var message pgproto3.Query
	if err := decode(&message, body); err != nil {
		return err
	}
	c.sql = message.String
	return c.session.Query(ctx, message.String)
}

func (c *conn) parse(ctx context.Context, body []byte) error {
	var message pgproto3.Parse
	if err := decode(&message, body); err != nil {
		return err
	}
	parameterTypes := make([]types.OID, len(message.ParameterOIDs))
	for i, oid := range message.ParameterOIDs {
		parameterTypes[i] = types.OID(oid)
	}
	c.sql = message.Query
	if err := c.session.Prepare(ctx, message.Name, message.Query, parameterTypes); err != nil {
		return err
	}
	c.out.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) bind(ctx context.Context, body []byte) error {
	var message pgproto3.Bind
	if err := decode(&message, body); err != nil {
		return err
	}
	formats, err := readFormats(message.ParameterFormatCodes)
	if err != nil {
		return err
	}
	if !formats.Fits(len(message.Parameters)) {
		return protocolViolation("bind message has %d parameter formats but %d parameters", len(formats), len(message.Parameters))
	}
	results, err := readFormats(message.ResultFormatCodes)
	if err != nil {
		return err
	}
	arguments := make([]backend.Argument, len(message.Parameters))
	for i, data := range message.Parameters {
		arguments[i] = backend.Argument{Data: data, Binary: formats.Binary(i)}
	}
	if err := c.session.Bind(ctx, message.DestinationPortal, message.PreparedStatement, arguments, results); err != nil {
		return err
	}
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

func readFormats(codes []int16) (backend.Formats, error) {
	formats := make(backend.Formats, len(codes))
	for i, code := range codes {
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return nil, pgerr.New(pgerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
		formats[i] = code == pgproto3.BinaryFormat
	}
	return formats, nil
}

func (c *conn) describe(body []byte) error {
	var message pgproto3.Describe
	err := decode(&message, body)
	if err != nil {
		return err
	}
	var columns []backend.Column
	switch message.ObjectType {
	case 'S':
		columns, err = c.describeParameters(message.Name)
	case 'P':
		columns, err = c.session.DescribePortal(message.Name)
	default:
		err = protocolViolation("invalid DESCRIBE message subtype %d", message.ObjectType)
	}
	switch {
	case err != nil:
		return err
	case columns == nil:
		c.out.send(&pgproto3.NoData{})
	default:
		c.Describe(columns)
	}
	return nil
}

// describeParameters sends a statement's parameter types and returns its columns.
func (c *conn) describeParameters(statement string) ([]backend.Column, error) {
	parameters, columns, err := c.session.DescribeStatement(statement)
	if err != nil {
		return nil, err
	}
	oids := make([]uint32, len(parameters))
	for i, parameter := range parameters {
		oids[i] = uint32(parameter.OID())
	}
	c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
	return columns, nil
}

func (c *conn) execute(ctx context.Context, body []byte) error {
	var message pgproto3.Execute
	if err := decode(&message, body); err != nil {
		return err
	}
	suspended, err := c.session.Execute(ctx, message.Portal, int64(int32(message.MaxRows)))
	if err == nil && suspended {
		c.out.send(&pgproto3.PortalSuspended{})
	}
	return err
}

func (c *conn) close(body []byte) error {
	var message pgproto3.Close
	if err := decode(&message, body); err != nil {
		return err
	}
	switch message.ObjectType {
	case 'S':
		c.session.CloseStatement(message.Name)
	case 'P':
		c.session.ClosePortal(message.Name)
	default:
		return protocolViolation("invalid CLOSE message subtype %d", message.ObjectType)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}
