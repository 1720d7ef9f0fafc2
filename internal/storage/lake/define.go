package lake

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Complete gives a new table the columns of the files, unless it declares some, and the partitions of the folders.
func (s *Survey) Complete(table *schema.Table, notify pgerr.Notifier) error {
	for i := range table.Columns {
		s.Declare(&table.Columns[i], notify)
	}
	if len(table.Columns) == 0 {
		if err := s.inferColumns(table, notify); err != nil {
			return err
		}
	}
	s.Partition(table)
	return nil
}

func (s *Survey) inferColumns(table *schema.Table, notify pgerr.Notifier) error {
	if s.Files == 0 && s.iceberg == nil {
		return pgerr.New(pgerr.UndefinedFile, `there is no Parquet file in "%s" to take the columns from`, table.Location).WithHint("List the columns.")
	}
	for _, found := range s.Columns {
		switch {
		case types.CheckUTF8([]byte(found.Name)) != nil:
			return pgerr.New(pgerr.CharacterNotInRepertoire, "the name of column %q is not valid text", found.Name).WithHint("List the other columns.")
		case pgerr.Is(found.Refusal, pgerr.FeatureNotSupported):
			if table.LeftOut == nil {
				table.LeftOut = map[string]string{}
			}
			table.LeftOut[types.ClipName(found.Name)] = found.Refusal.Error()
			notify(pgerr.Warning, pgerr.New(pgerr.FeatureNotSupported, "%s, and is left out", found.Refusal))
			continue
		case found.Refusal != nil:
			return pgerr.From(found.Refusal).WithHint("List the columns and their types.")
		case len(table.Columns) == schema.MaxColumns:
			return pgerr.New(pgerr.TooManyColumns, "tables can have at most %d columns", schema.MaxColumns).WithHint("List the columns that you need.")
		}
		table.LastField++
		table.Columns = append(table.Columns, schema.Column{Field: table.LastField, Name: freeColumnName(table, found.Name), StoredName: found.Name, Type: found.Type})
	}
	return nil
}

// freeColumnName returns a name from a file, changed only if SQL could not spell it or tell it from another.
func freeColumnName(table *schema.Table, stored string) string {
	stored = cmp.Or(stored, "column")
	name := types.ClipName(stored)
	for n := 2; ; n++ {
		if _, taken := table.Position(name); !taken {
			return name
		}
		suffix := "_" + strconv.Itoa(n)
		name = strings.ToValidUTF8(stored[:min(len(stored), types.MaxNameBytes-len(suffix))], "") + suffix
	}
}

// Declare readies a column whose type the user has chosen. If the files hold finer values already, it is meant to round them.
// A column that will be of no use, as after a slip of the keyboard, gets a warning.
func (s *Survey) Declare(column *schema.Column, notify pgerr.Notifier) {
	found := s.Find(column.StoredName)
	column.Rounds = found != nil && found.Refusal == nil && (found.typedBy != "" || found.InFolders) && columnstore.MayRound(found.Type, column.Type)
	switch {
	case found == nil && s.iceberg != nil:
		// It is no error, so that a dump can be restored after the table's writer has dropped the column.
		notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, `the Iceberg table has no column "%s", so reading it fails`, column.StoredName))
	case found == nil && s.Files > 0:
		notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, `no file has a column "%s", so it reads as NULL`, column.StoredName))
	case found != nil && pgerr.Is(found.Refusal, pgerr.FeatureNotSupported):
		notify(pgerr.Warning, pgerr.From(found.Refusal))
	case column.Rounds && !found.Type.IsString() && found.Type != types.Bytea:
		notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, `column "%s" is stored as %s, and will be rounded to fit %s`, column.Name, found.Type, column.Type))
	}
}

// Partition partitions a table by those keys of its folders that are among its columns.
func (s *Survey) Partition(table *schema.Table) {
	table.PartitionFields, table.PartitionBy = nil, nil
	for _, key := range s.Keys {
		if i := slices.IndexFunc(table.Columns, func(c schema.Column) bool { return s.Find(c.StoredName) == s.Find(key) }); i >= 0 {
			table.PartitionFields = append(table.PartitionFields, table.Columns[i].Field)
			table.PartitionBy = append(table.PartitionBy, schema.ColumnExpr(table.Columns[i].Name))
		}
	}
}
