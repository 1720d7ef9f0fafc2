package engine

import (
	"context"
	"strings"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/table/advise"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

type explainOptions struct {
	plan.ExplainOptions
	analyze, summary bool
}

func readExplainOptions(stmt *pg_query.ExplainStmt) (o explainOptions, err error) {
	// WAL and SETTINGS add lines about things that Winnow does not have.
	flags := map[string]bool{}
	for _, node := range stmt.Options {
		switch option := node.GetDefElem(); option.Defname {
		case "analyze", "verbose", "costs", "timing", "summary", "buffers", "wal", "settings", "generic_plan":
			flags[option.Defname], err = sqlfront.BoolOption(option)
		case "format":
			o.JSON, err = isJSON(option)
		default:
			err = pgerr.New(pgerr.SyntaxError, `unrecognized EXPLAIN option "%s"`, option.Defname).At(option.Location)
		}
		if err != nil {
			return o, err
		}
	}
	flag := func(name string, fallback bool) bool {
		on, given := flags[name]
		return on || !given && fallback
	}
	o.analyze, o.Verbose, o.Costs = flags["analyze"], flags["verbose"], flag("costs", true)
	o.Timing, o.summary, o.Buffers = flag("timing", o.analyze), flag("summary", o.analyze), flags["buffers"]
	switch {
	case flags["generic_plan"]:
		err = pgerr.Unsupported("EXPLAIN (GENERIC_PLAN)").WithDetail("Every plan is made for the values of its parameters.")
	case o.Timing && !o.analyze:
		err = pgerr.New(pgerr.InvalidParameterValue, "EXPLAIN option TIMING requires ANALYZE")
	}
	return o, err
}

func isJSON(option *pg_query.DefElem) (bool, error) {
	switch format := sqlfront.OptionText(option.Arg); format {
	case "text", "json":
		return format == "json", nil
	case "xml", "yaml":
		return false, pgerr.Unsupported("EXPLAIN in format %s", strings.ToUpper(format))
	default:
		return false, pgerr.New(pgerr.InvalidParameterValue, `unrecognized value for EXPLAIN option "format": "%s"`, format).At(option.Location)
	}
}

func (o explainOptions) columns() []backend.Column {
	columns := textColumns("QUERY PLAN")
	if o.JSON {
		columns[0].Type = types.Of(types.JSONOID)
	}
	return columns
}

func (s *session) explain(ctx context.Context, c command, stmt *pg_query.ExplainStmt) (*result, error) {
	options, err := readExplainOptions(stmt)
	if err != nil {
		return nil, err
	}
	if c = c.inner(stmt.Query); c.Node.GetDeclareCursorStmt() != nil {
		c = c.inner(c.Node.GetDeclareCursorStmt().Query)
	}
	source, err := s.sourceOf(ctx, c)
	if err != nil {
		return nil, err
	}
	return s.attempt(ctx, func(st *statement) (*result, error) {
		lines, err := st.explain(c, source, options)
		rows := make([][]string, len(lines))
		for i := range lines {
			rows[i] = lines[i : i+1]
		}
		return textResult("EXPLAIN", options.columns(), rows), err
	})
}

func (st *statement) explain(c, source command, o explainOptions) (_ []string, err error) {
	began := time.Now()
	st.explained = true
	var p planned
	if o.analyze && tableAs(c.Node) != nil {
		p.Query, err = st.defineTableAs(c, source)
	} else {
		p.Query, err = st.binder(source).Bind(source.Node)
		err = source.locate(err)
	}
	switch {
	case p.Query == nil:
		return nil, err
	case o.analyze:
		p, err = st.plan(p.Query)
	default:
		if _, err = st.admit(p.Query); err == nil {
			p.Query, err = st.optimize(p.Query)
		}
	}
	if err != nil {
		return nil, err
	}
	o.Planning, began = time.Since(began), time.Now()
	if o.analyze {
		o.Profile = &plan.Profile{}
		if _, err := st.run(p, o.Profile, discardRows); err != nil {
			return nil, err
		}
		o.Execution, o.Memory, o.Diagnose = time.Since(began), st.env.Memory.Usage(), st.diagnose
	}
	if !o.summary {
		o.Planning, o.Execution = 0, 0
	}
	o.Indexes = st.storage.UsableIndexes
	return plan.Explain(p.Query, o.ExplainOptions), nil
}

func (st *statement) diagnose(scan *plan.Scan, funnel plan.Funnel) (why, hint string) {
	if !scan.Table.HasFiles() || scan.Source != nil || funnel.Pages.Total == 0 {
		return "", ""
	}
	return advise.Diagnose(&st.storage, scan, funnel)
}
