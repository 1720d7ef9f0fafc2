package engine

import (
	"context"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
)

func (s *session) decodeArguments(ctx context.Context, parameterTypes []types.Type, arguments []backend.Argument) ([]types.Value, error) {
	if len(arguments) == 0 {
		return nil, nil
	}
	names := &lazyNames{start: func() *statement { return s.newStatement(ctx) }}
	defer names.close()
	if slices.ContainsFunc(parameterTypes, types.Type.IsDefined) {
		parameterTypes = names.statement().currentTypes(parameterTypes)
	}
	env := s.Settings().Format
	env.Now, env.Names = s.tx.began, names
	values := make([]types.Value, len(arguments))
	for i, argument := range arguments {
		var err error
		switch {
		case argument.Data == nil:
			values[i] = types.Null
		case argument.Binary:
			values[i], err = types.ParseBinary(parameterTypes[i], argument.Data)
		default:
			if err = types.CheckUTF8(argument.Data); err == nil {
				values[i], err = types.ParseText(&env, parameterTypes[i], string(argument.Data))
			}
		}
		if err != nil {
			return nil, pgerr.From(err).WithWhere("parameter $%d", i+1)
		}
	}
	return values, nil
}

// lazyNames implements types.Names. It starts a statement only once it is asked, since few values need the catalog.
type lazyNames struct {
	start   func() *statement
	started *statement
}

func (n *lazyNames) statement() *statement {
	if n.started == nil {
		n.started = n.start()
	}
	return n.started
}

func (n *lazyNames) ObjectName(class, object types.OID) (string, bool) {
	return n.statement().catalog.ObjectName(class, object)
}

func (n *lazyNames) ObjectByName(class types.OID, name string) (types.OID, error) {
	return n.statement().catalog.ObjectByName(class, name)
}

func (n *lazyNames) close() {
	if n.started != nil {
		n.started.closeUnread()
	}
}
