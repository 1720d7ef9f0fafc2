package engine

import (
	"context"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/table/maintain"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/sqlfront"
)

type vacuumOptions struct {
	full, verbose, analyze bool
	// nothing asks only for bookkeeping that Winnow does not have. vacuumdb ends with it.
	nothing bool
	// partition is the name of the one to analyze, or empty for all.
	partition string
}

func readVacuumOptions(command string, stmt *pg_query.VacuumStmt) (o vacuumOptions, err error) {
	for _, node := range stmt.Options {
		switch option := node.GetDefElem(); option.Defname {
		case "full":
			o.full, err = sqlfront.BoolOption(option)
		case "verbose":
			o.verbose, err = sqlfront.BoolOption(option)
		case "analyze":
			o.analyze, err = sqlfront.BoolOption(option)
		case "only_database_stats":
			o.nothing, err = sqlfront.BoolOption(option)
		case "partition":
			if o.partition = option.GetArg().GetString_().GetSval(); command == "VACUUM" {
				err = pgerr.Unsupported("VACUUM of one partition")
			} else if o.partition == "" {
				err = pgerr.New(pgerr.SyntaxError, "PARTITION needs a name, such as 'venue=XNYS'").At(option.Location)
			}
		case "freeze", "disable_page_skipping", "skip_locked", "index_cleanup", "process_main", "process_toast",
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

// vacuum is VACUUM and ANALYZE. VACUUM always analyzes too.
func (s *session) vacuum(ctx context.Context, _ command, stmt *pg_query.VacuumStmt) (*result, error) {
	tag := "ANALYZE"
	if stmt.IsVacuumcmd {
		tag = "VACUUM"
		if err := s.requireAlone(tag); err != nil {
			return nil, err
		}
	}
	options, err := readVacuumOptions(tag, stmt)
	if err != nil || options.nothing {
		return tagged(tag, err)
	}
	targets, err := s.maintainedTables(ctx, stmt.Rels)
	if err == nil && options.partition != "" && len(stmt.Rels) == 0 {
		err = pgerr.New(pgerr.SyntaxError, "PARTITION needs a table")
	}
	for i := 0; i < len(targets) && err == nil; i++ {
		analysis := maintain.Analysis{Fields: targets[i].fields, Partition: options.partition, Full: options.full && !stmt.IsVacuumcmd, Exact: true, Settings: s.Settings()}
		if options.verbose {
			analysis.Report = func(message string) { s.notify(pgerr.Info, pgerr.New(pgerr.SuccessfulCompletion, "%s", message)) }
		}
		if targets[i].table.Kind == schema.Foreign {
			analysis.Foreign = targets[i].table
		} else if stmt.IsVacuumcmd {
			err = s.merge(ctx, targets[i].table, options)
		}
		if err == nil {
			err = s.analyze(ctx, targets[i].table, analysis)
		}
		if err == nil && analysis.Foreign != nil {
			err = s.indexNewFiles(ctx, analysis.Foreign)
		}
		if err == nil && (options.analyze || !stmt.IsVacuumcmd) {
			s.engine.activity.Maintained(targets[i].table, usage.Analyze)
		}
		if err == nil && analysis.Foreign == nil && s.tx.started > 1 {
			s.tx.analyses = append(s.tx.analyses, tableAnalysis{targets[i].table, analysis})
		}
	}
	return tagged(tag, err)
}

func (s *session) analyze(ctx context.Context, table *schema.Table, analysis maintain.Analysis) error {
	analysis.Progress = &progress.Task{Command: progress.Analyze, Table: table.OID}
	defer s.showProgress(analysis.Progress)()
	return s.engine.maintainer.Analyze(ctx, table.OID, analysis)
}

// indexNewFiles runs in the session, since a foreign table's indexes and what they call need not be committed.
func (s *session) indexNewFiles(ctx context.Context, table *schema.Table) error {
	st := s.newStatement(ctx)
	defer st.closeUnread()
	return st.storage.BuildIndexes(table, index.Every, true)
}

type tableAnalysis struct {
	table *schema.Table
	maintain.Analysis
}

// analyzeAgain takes in what a transaction changed before it ran ANALYZE. The commit stands even if this fails.
func (s *session) analyzeAgain(ctx context.Context, analyses []tableAnalysis) {
	for _, a := range analyses {
		a.Full, a.Report = false, nil
		if err := s.analyze(ctx, a.table, a.Analysis); err != nil {
			cause := pgerr.From(err)
			s.warn(cause.Code, "the statistics of %q may not reflect this transaction: %s", a.table.Name, cause.Message)
			return
		}
	}
}

func (s *session) merge(ctx context.Context, table *schema.Table, options vacuumOptions) error {
	task := &progress.Task{Command: progress.Vacuum, Table: table.OID}
	defer s.showProgress(task)()
	report, err := s.engine.maintainer.Vacuum(ctx, table.OID, options.full, task)
	if err == nil {
		s.engine.activity.Maintained(table, usage.Vacuum)
	}
	if read := report.Read; options.verbose && err == nil {
		s.notify(pgerr.Info, pgerr.New(pgerr.SuccessfulCompletion, `"%s.%s": merged %d intraday rows and %d files into %d files, and removed %d deleted rows`,
			table.Schema, table.Name, read.IntradayRows, read.Files, report.Written.Files, read.DeletedRows))
	}
	return err
}

// maintained is a table and, unless nil, the columns that the statement names.
type maintained struct {
	table  *schema.Table
	fields []schema.FieldID
}

// maintainedTables returns the named tables, or with no names all that the session may maintain.
// It holds no snapshot afterwards, which would keep replaced files on disk.
func (s *session) maintainedTables(ctx context.Context, names []*pg_query.Node) (targets []maintained, _ error) {
	st := s.newStatement(ctx)
	defer st.closeUnread()
	if len(names) == 0 {
		for _, table := range st.catalog.TablesWhere(st.Rights().MayMaintain) {
			if table.Kind == schema.Managed { // as in PostgreSQL, a foreign table is read only when it is named
				targets = append(targets, maintained{table: table})
			}
		}
	}
	for _, node := range names {
		named := node.GetVacuumRelation()
		table, err := st.catalog.Lookup(sqlfront.RelationName(named.Relation))
		if err != nil {
			return nil, err
		}
		target := maintained{table: table}
		for _, column := range sqlfront.Names(named.VaCols) {
			position, err := table.ColumnPosition(column)
			if err != nil {
				return nil, err
			}
			target.fields = append(target.fields, table.Columns[position].Field)
		}
		if root := table.Root(st.catalog.ByOID); root != table && st.Rights().MayMaintain(table) {
			target, table = maintained{table: root, fields: table.FieldsIn(root, target.fields)}, root
		}
		if slices.ContainsFunc(targets, func(earlier maintained) bool { return earlier.table == table && earlier.fields == nil }) {
			continue
		}
		if table.Kind == schema.Virtual {
			continue // vacuumdb names every catalog
		}
		if !st.Rights().MayMaintain(table) {
			s.warn(pgerr.GeneralWarning, `permission denied to vacuum or analyze "%s", skipping it`, table.Name)
		} else if table.HasFiles() {
			targets = append(targets, target)
		} else {
			s.warn(pgerr.GeneralWarning, `skipping "%s", which is not a table`, table.Name)
		}
	}
	return targets, nil
}
