package engine

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/ddl"
	"github.com/winnowdb/winnow/internal/pgerr"
	"github.com/winnowdb/winnow/internal/schema"
)

type vacuumOptions struct {
	full, verbose bool
}

func readVacuumOptions(command string, stmt *pg_query.VacuumStmt) (o vacuumOptions, err error) {
	for _, node := range stmt.Options {
		switch option := node.GetDefElem(); option.Defname {
		case "full":
			o.full, err = ddl.BoolOption(option)
		case "verbose":
			o.verbose, err = ddl.BoolOption(option)
		case "partition":
			err = pgerr.Unsupported("%s of one partition", command)
		case "analyze", "freeze", "disable_page_skipping", "skip_locked", "index_cleanup", "process_main", "process_toast",
			"truncate", "parallel", "skip_database_stats", "buffer_usage_limit":
			// These tune work that Winnow does not have.
		default:
			err = pgerr.New(pgerr.SyntaxError, `unrecognized %s option "%s"`, command, option.Defname).At(option.Location)
		}
		if err != nil {
			break
		}
	}
	return o, err
}

// vacuum is VACUUM and ANALYZE. No statistics are kept, so ANALYZE only checks its names.
func (s *session) vacuum(ctx context.Context, stmt *pg_query.VacuumStmt) (tag string, err error) {
	if tag = "ANALYZE"; stmt.IsVacuumcmd {
		if tag, err = "VACUUM", s.requireAlone("VACUUM"); err != nil {
			return "", err
		}
	}
	options, err := readVacuumOptions(tag, stmt)
	if err != nil {
		return "", err
	}
	tables, err := s.maintainedTables(ctx, stmt.Rels)
	if err != nil || !stmt.IsVacuumcmd {
		return tag, err
	}
	for _, table := range tables {
		report, err := s.engine.maintainer.Vacuum(ctx, table.OID, options.full)
		if err != nil {
			return "", err
		}
		if read := report.Read; options.verbose {
			s.notify(pgerr.Info, pgerr.New(pgerr.SuccessfulCompletion, `"%s.%s": merged %d intraday rows and %d files into %d files, and removed %d deleted rows`,
				table.Schema, table.Name, read.IntradayRows, read.Files, report.Written.Files, read.DeletedRows))
		}
	}
	return tag, nil
}

// maintainedTables returns the named tables, or with no names all that the session can see.
// It holds no snapshot afterwards, which would keep replaced files on disk.
func (s *session) maintainedTables(ctx context.Context, names []*pg_query.Node) (tables []*schema.Table, _ error) {
	st := s.newStatement(ctx)
	defer st.closeUnread()
	if len(names) == 0 {
		return st.catalog.Tables(), nil
	}
	for _, node := range names {
		named := node.GetVacuumRelation()
		table, err := st.catalog.Lookup(ddl.RelationName(named.Relation))
		if err != nil {
			return nil, err
		}
		for _, column := range ddl.Names(named.VaCols) {
			if _, err := ddl.ColumnPosition(table, column); err != nil {
				return nil, err
			}
		}
		if table.Kind == schema.Managed {
			tables = append(tables, table)
		} else {
			s.warn(pgerr.GeneralWarning, `skipping "%s", which is not a table`, table.Name)
		}
	}
	return tables, nil
}
