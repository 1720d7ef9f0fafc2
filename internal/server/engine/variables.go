package engine

import (
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// setVariable is SET and RESET.
func (s *session) setVariable(stmt *pg_query.VariableSetStmt) (tag string, err error) {
	if stmt.IsLocal {
		s.warnOutsideBlock("SET LOCAL")
	}
	switch stmt.Kind {
	case pg_query.VariableSetKind_VAR_RESET:
		return "RESET", s.reset(stmt.Name, false)
	case pg_query.VariableSetKind_VAR_RESET_ALL:
		s.settings.ResetAll()
		return "RESET", nil
	case pg_query.VariableSetKind_VAR_SET_DEFAULT:
		return "SET", s.reset(stmt.Name, stmt.IsLocal)
	case pg_query.VariableSetKind_VAR_SET_MULTI:
		return "SET", s.setTransaction(stmt)
	}
	value, err := s.valueOf(stmt)
	if err != nil {
		return "", err
	}
	return "SET", s.set(stmt.Name, value, stmt.IsLocal)
}

func (s *session) warnOutsideBlock(command string) {
	if !s.tx.outlastsStatement() {
		s.notify(pgerr.Warning, pgerr.From(s.requireBlock(command)))
	}
}

func (s *session) setTransaction(stmt *pg_query.VariableSetStmt) error {
	switch stmt.Name {
	case "TRANSACTION":
		s.warnOutsideBlock("SET TRANSACTION")
		return s.setModes("", stmt.Args)
	case "SESSION CHARACTERISTICS":
		return s.setModes("default_", stmt.Args)
	case "TRANSACTION SNAPSHOT":
		return s.importSnapshot(sqlfront.OptionText(stmt.Args[0]))
	}
	return pgerr.Unsupported("SET %s", stmt.Name)
}

func (s *session) importSnapshot(name string) error {
	switch isolation := s.Settings().Isolation; {
	case s.tx.hasRead || len(s.tx.savepoints) > 1:
		return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION SNAPSHOT must be called before any query")
	case isolation != settings.RepeatableRead && isolation != settings.Serializable:
		return pgerr.New(pgerr.FeatureNotSupported, "a snapshot-importing transaction must have isolation level SERIALIZABLE or REPEATABLE READ")
	}
	s.tx.hasRead = true
	return s.tx.ImportSnapshot(name)
}

// setModes applies transaction modes, which the parser names after their parameters.
func (s *session) setModes(prefix string, modes []*pg_query.Node) error {
	for _, node := range modes {
		mode := node.GetDefElem()
		if err := s.set(prefix+mode.Defname, sqlfront.OptionText(mode.Arg), false); err != nil {
			return err
		}
	}
	return nil
}

// set changes a parameter, unless it is a mode of the transaction and it is too late for that.
func (s *session) set(name, value string, local bool) error {
	before, mark := s.Settings(), s.settings.Mark()
	if err := s.assign(name, value, local); err != nil {
		return err
	}
	var problem string
	switch after := s.Settings(); {
	case !s.tx.hasRead && len(s.tx.savepoints) == 1:
		return nil
	case after.Isolation != before.Isolation:
		problem = "SET TRANSACTION ISOLATION LEVEL must be called before any query or savepoint"
	case before.ReadOnly && !after.ReadOnly:
		problem = "transaction read-write mode must be set before any query or savepoint"
	default:
		return nil
	}
	s.settings.Restore(mark)
	return pgerr.New(pgerr.ActiveSQLTransaction, "%s", problem)
}

// SetConfig implements pgcatalog.Session. A query is running, so it is too late for the transaction's modes.
func (s *session) SetConfig(name, value string, local bool) error {
	switch strings.ToLower(name) {
	case settings.TransactionIsolation, settings.TransactionReadOnly, settings.TransactionDeferrable:
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s must be set before any query", name)
	}
	return s.assign(name, value, local)
}

// valueOf returns the text that a SET gives its parameter.
func (s *session) valueOf(stmt *pg_query.VariableSetStmt) (string, error) {
	if stmt.Kind == pg_query.VariableSetKind_VAR_SET_CURRENT {
		return s.Settings().Get(stmt.Name)
	}
	values := make([]string, len(stmt.Args))
	for i, argument := range stmt.Args {
		if cast := argument.GetTypeCast(); cast != nil {
			return offsetInHours(cast)
		}
		values[i] = sqlfront.OptionText(argument)
	}
	return settings.Join(stmt.Name, values)
}

// offsetInHours reads the operand of SET TIME ZONE INTERVAL.
func offsetInHours(cast *pg_query.TypeCast) (string, error) {
	value, err := types.ParseText(nil, types.Interval, sqlfront.OptionText(cast.Arg))
	if err != nil {
		return "", err
	}
	offset := types.UnpackInterval(value.Bytes)
	if offset.Months != 0 || offset.Days != 0 {
		return "", pgerr.New(pgerr.InvalidParameterValue, "a time zone interval cannot have months or days")
	}
	return strconv.FormatFloat(float64(offset.Micros)/types.MicrosPerHour, 'f', -1, 64), nil
}

func showColumns(stmt *pg_query.VariableShowStmt) []backend.Column {
	if stmt.Name == "all" {
		return textColumns("name", "setting", "description")
	}
	return textColumns(settings.Name(stmt.Name))
}

func (s *session) show(stmt *pg_query.VariableShowStmt) (*result, error) {
	if stmt.Name != "all" {
		value, err := s.Settings().Get(stmt.Name)
		return textResult("SHOW", showColumns(stmt), [][]string{{value}}), err
	}
	var rows [][]string
	for _, setting := range s.Settings().All() {
		rows = append(rows, []string{setting.Name, setting.Value, setting.Description})
	}
	return textResult("SHOW", showColumns(stmt), rows), nil
}

func (s *session) alterSystem(stmt *pg_query.VariableSetStmt) error {
	if err := s.requireAlone("ALTER SYSTEM"); err != nil {
		return err
	}
	if err := s.rights().RequireSuperuser("perform ALTER SYSTEM"); err != nil {
		return err
	}
	system, save := s.engine.settings, s.engine.db.Metastore().SaveSettings
	switch stmt.Kind {
	case pg_query.VariableSetKind_VAR_RESET_ALL:
		return system.ResetAll(save)
	case pg_query.VariableSetKind_VAR_RESET, pg_query.VariableSetKind_VAR_SET_DEFAULT:
		return system.Reset(stmt.Name, save)
	}
	value, err := s.valueOf(stmt)
	if err != nil {
		return err
	}
	return system.Alter(stmt.Name, value, save)
}

func (s *session) discard(stmt *pg_query.DiscardStmt) (tag string, err error) {
	switch stmt.Target {
	case pg_query.DiscardMode_DISCARD_PLANS:
		return "DISCARD PLANS", nil // none that is kept can be out of date
	case pg_query.DiscardMode_DISCARD_SEQUENCES:
		s.sequences.Clear()
		return "DISCARD SEQUENCES", nil
	case pg_query.DiscardMode_DISCARD_TEMP:
		if err := s.requireAlone("DISCARD TEMP"); err != nil {
			return "", err
		}
		return "DISCARD TEMP", s.store.DropTemporary()
	}
	if err := s.requireAlone("DISCARD ALL"); err != nil {
		return "", err
	}
	s.closePortals(func(*portal) bool { return true })
	s.deallocateAll()
	s.store.UnlockAll()
	s.settings.ResetAll()
	if err := s.reset(settings.SessionAuthorization, false); err != nil {
		return "", err
	}
	s.sequences.Clear()
	return "DISCARD ALL", s.store.DropTemporary()
}
