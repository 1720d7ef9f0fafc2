package subscriber

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
	"github.com/winnowdb/winnow/internal/value/types"
)

// followTable makes a table's definition fit the publisher's, and records that in t. If the rows here may no longer be the
// publisher's it returns why, and leaves t alone unless regardless is set. It fails for a change that a person must make.
func (k *keeper) followTable(t *schema.Followed, seen *publisher.Catalog, now *publisher.Table, regardless bool) (stale string, err error) {
	c := comparison{keeper: k, was: &t.Source, now: now, builder: publisher.Builder{Catalog: seen, Target: k.local, Note: k.note}}
	if c.table = k.local.Catalog().Relation(t.Local); c.table == nil {
		if stale, c.was = "it has been dropped here", &now.Source; !regardless {
			return stale, nil
		}
		if c.table, err = c.needTable(); err != nil {
			return "", err
		}
	}
	if err := c.requireFollowable(); err != nil {
		return "", err
	}
	if t.Gone {
		stale = mayHaveMissed
	}
	if stale = cmp.Or(stale, c.changedRows(), c.changedColumns(), now.Refilled(c.was)); stale != "" && !regardless {
		return stale, nil
	}
	for _, step := range []func() error{c.followLabels, c.followColumns} {
		if err := step(); err != nil {
			return "", err
		}
	}
	source := now.Source
	if source.Files == nil {
		source.Files = t.Source.Files
	}
	t.Local, t.Source, t.Gone = c.table.OID, source, false
	return stale, nil
}

// firstColumns returns a table as it was before its later columns were added. Its files are then unknown.
func firstColumns(now *publisher.Table, n int) *publisher.Table {
	earlier := *now
	earlier.Columns, earlier.Width, earlier.Files = now.Columns[:n], now.Columns[n].Number-1, nil
	earlier.All = slices.DeleteFunc(slices.Clone(now.All), func(c publisher.Column) bool { return c.Number > earlier.Width })
	earlier.Generated = slices.DeleteFunc(slices.Clone(now.Generated), func(name string) bool {
		return !slices.ContainsFunc(earlier.All, func(c publisher.Column) bool { return c.Name == name })
	})
	return &earlier
}

// comparison is one table as it is here, as it was on the publisher, and as it is there now.
type comparison struct {
	*keeper
	builder publisher.Builder
	table   *schema.Table
	was     *schema.Source
	now     *publisher.Table
}

func sameColumn(a, b schema.SourceColumn) bool {
	return a.Name == b.Name && a.Type == b.Type && a.Mod == b.Mod
}

func columnNamed(columns []schema.SourceColumn, name string) *schema.SourceColumn {
	if i := slices.IndexFunc(columns, func(c schema.SourceColumn) bool { return c.Name == name }); i >= 0 {
		return &columns[i]
	}
	return nil
}

// counterpart finds a column among those of the other version: by number, unless the table itself is another.
func (c *comparison) counterpart(column schema.SourceColumn, others []schema.SourceColumn) *schema.SourceColumn {
	if c.was.OID != c.now.OID {
		return columnNamed(others, column.Name)
	}
	if i, found := slices.BinarySearchFunc(others, column.Number, func(other schema.SourceColumn, n int) int { return other.Number - n }); found {
		return &others[i]
	}
	return nil
}

func (c *comparison) localColumn(name string) *schema.Column {
	if position, ok := c.table.Position(name); ok {
		return &c.table.Columns[position]
	}
	return nil
}

func (c *comparison) needTable() (*schema.Table, error) {
	root, _ := c.find(c.now.Root.Schema, c.now.Root.Name).(*schema.Table)
	if root != nil && root.ShownKind() == schema.Managed && c.find(c.now.Schema, c.now.Name) == nil {
		return nil, pgerr.New(pgerr.UndefinedTable, "the rows of table %s are published as those of its partition %s, which does not exist here", localLabel(root), c.now.Label()).
			WithHint("Create the partition here, or give the publication the option publish_via_partition_root = true.")
	}
	if _, err := c.builder.NeedTable(c.ctx, c.now); err != nil {
		return nil, err
	}
	table, _ := c.find(c.now.Schema, c.now.Name).(*schema.Table)
	if table == nil || table.ShownKind() != schema.Managed {
		return nil, pgerr.New(pgerr.WrongObjectType, "%s is published, and is not a table here", c.now.Label()).WithHint("Drop or rename it here.")
	}
	return table, nil
}

// requireFollowable refuses the changes that would destroy something here, or break queries, unless they have been made here too.
func (c *comparison) requireFollowable() error {
	name := localLabel(c.table)
	refusal := func(statement, format string, args ...any) error {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, format, args...).
			WithHint("Run ALTER TABLE %s %s here, or drop the table here to have it made and copied anew. The subscription then goes on.", name, statement)
	}
	if c.table.Schema != c.now.Schema {
		return refusal("SET SCHEMA "+types.QuoteIdentifier(c.now.Schema), "table %s is %s on the publisher", name, c.now.Label())
	} else if c.table.Name != c.now.Name {
		return refusal("RENAME TO "+types.QuoteIdentifier(c.now.Name), "table %s is %s on the publisher", name, c.now.Label())
	}
	for _, generated := range c.was.Generated {
		if local := c.localColumn(generated); local != nil && local.Generated && !c.now.KeepsFormula(c.was, generated) {
			return refusal("DROP COLUMN "+types.QuoteIdentifier(generated), "generated column %q of table %s has been changed or dropped on the publisher", generated, name)
		}
	}
	if err := c.requireFields(); err != nil {
		return err
	}
	for _, was := range c.was.Columns {
		now, quoted := c.counterpart(was, c.now.Columns), types.QuoteIdentifier(was.Name)
		if now == nil {
			if now = columnNamed(c.now.Columns, was.Name); now == nil && c.localColumn(was.Name) != nil {
				return refusal("DROP COLUMN "+quoted, "column %q of table %s has been dropped on the publisher, or is no longer published", was.Name, name)
			}
		}
		if now == nil || sameColumn(was, *now) {
			continue
		}
		local, mapped := c.localColumn(now.Name), c.builder.Map(now.Type, now.Mod)
		switch {
		case local == nil && c.localColumn(was.Name) != nil:
			return refusal("RENAME COLUMN "+quoted+" TO "+types.QuoteIdentifier(now.Name), "column %q of table %s has been renamed to %q on the publisher", was.Name, name, now.Name)
		case local == nil, was.Type == now.Type && was.Mod == now.Mod, c.holds(local.Type, mapped), widens(local.Type, mapped.BuiltIn):
		default:
			return refusal("ALTER COLUMN "+types.QuoteIdentifier(now.Name)+" TYPE "+mapped.String()+" USING ...",
				"column %q of table %s has changed its type to %s on the publisher", now.Name, name, mapped)
		}
	}
	return nil
}

// requireFields refuses a composite type that cannot take the publisher's values.
func (c *comparison) requireFields() error {
	for _, column := range c.now.Columns {
		if defined := c.builder.Map(column.Type, column.Mod).Defined; defined != nil && defined.Fields != nil {
			if local, ok := c.find(defined.Schema, defined.Name).(*schema.Table); ok && len(local.Columns) != len(defined.Fields) {
				return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "type %s has other fields on the publisher", localLabel(local)).
					WithHint("Drop it here with the tables that use it, and they are made and copied anew.")
			}
		}
	}
	return nil
}

// holds reports whether a column's type can take every value of another.
func (c *comparison) holds(local types.Type, mapped publisher.Mapped) bool {
	if mapped.Defined == nil {
		return local == mapped.BuiltIn || widens(mapped.BuiltIn, local)
	}
	defined := c.find(mapped.Defined.Schema, mapped.Defined.Name)
	return defined != nil && local.Named().OID() == defined.ID() && (local.Named() != local) == mapped.Array
}

// widens reports whether a built-in type is another with more room, in which every value prints as it did.
func widens(from, to types.Type) bool {
	if from.IsDefined() || to.IsDefined() || to == (types.Type{}) || from == to {
		return false
	}
	fromDigits, fromScale, fromLimited := from.PrecisionScale()
	toDigits, toScale, toLimited := to.PrecisionScale()
	switch {
	case from.IsInteger() && to.IsInteger():
		return to.Info().Length > from.Info().Length
	case from.Base == types.VarcharOID || from.Base == types.TextOID:
		return to.Base == types.TextOID || to.Base == types.VarcharOID && (to.Mod < 0 || from.Mod >= 0 && to.Mod > from.Mod)
	case from.Base == types.NumericOID && to.Base == types.NumericOID:
		return !toLimited || fromLimited && toScale == fromScale && toDigits > fromDigits
	}
	return false
}

// changedRows returns what may have changed the published rows without a message, or nothing.
func (c *comparison) changedRows() string {
	was, now := c.was, c.now
	switch {
	case was.OID != now.OID:
		return "it has been dropped and created again on the publisher"
	case was.Filter != now.Filter:
		return "its row filter has changed"
	case now.Whole && !was.Whole:
		return "some kinds of change were not published"
	case was.Listings != nil && !slices.ContainsFunc(now.Listings, func(oid uint32) bool { return slices.Contains(was.Listings, oid) }):
		return "its entry in the publication has been replaced"
	}
	if reason := now.Unannounced(was); reason != "" {
		return reason
	}
	for oid, name := range was.Labels {
		if renamed, ok := now.Labels[oid]; ok && renamed != name {
			return fmt.Sprintf("the label %q has been renamed", name)
		}
	}
	if !now.Partitioned || !now.Whole {
		return ""
	}
	kept := 0
	for _, leaf := range now.Leaves {
		switch file, known := was.Files[leaf.OID]; {
		case !known && !leaf.Empty:
			return "it has a new partition, which may have come with rows"
		case known && file != leaf.File:
			return "a partition has been truncated or rewritten"
		case known:
			kept++
		}
	}
	if kept < len(was.Files) {
		return "a partition has been dropped or detached"
	}
	return ""
}

// changedColumns is changedRows for the values of single columns.
func (c *comparison) changedColumns() string {
	rewritten := slices.ContainsFunc(c.now.Leaves, func(leaf publisher.Leaf) bool {
		file, known := c.was.Files[leaf.OID]
		return known && file != leaf.File
	})
	for _, now := range c.now.All {
		was := c.counterpart(now.SourceColumn, c.was.Columns)
		_, recorded := initialValue(now)
		switch former := columnNamed(c.was.Columns, now.Name); {
		case !now.Sent:
		case former != nil && former != was && (was != nil || c.localColumn(now.Name) != nil && c.counterpart(*former, c.now.Columns) == nil):
			return fmt.Sprintf("another column has taken the name %q", now.Name)
		case was == nil && now.Number <= c.was.Width:
			return fmt.Sprintf("column %q has come to be published", now.Name)
		case was == nil && !recorded && (rewritten || len(now.Missing) > 1):
			return fmt.Sprintf("the values that older rows have in the new column %q are not on record", now.Name)
		case was != nil && rewritten && was.Stamp != now.Stamp:
			return fmt.Sprintf("it has been rewritten, and column %q altered", now.Name)
		case was != nil && c.localColumn(now.Name) == nil:
			return fmt.Sprintf("column %q is missing here", now.Name)
		}
	}
	return ""
}

// initialValue returns what the publisher has on record for the rows that are older than a column.
func initialValue(column publisher.Column) (value *string, recorded bool) {
	if len(column.Missing) == 1 && column.Missing[0] != nil {
		return column.Missing[0], true
	}
	return nil, false
}

func (c *comparison) followLabels() error {
	for _, enum := range c.builder.Enums(c.now) {
		local, ok := c.find(enum.Schema, enum.Name).(*schema.Type)
		if !ok || local.IsDomain() {
			continue
		}
		present := make([]string, len(local.Labels))
		for i, label := range local.Labels {
			present[i] = label.Name
		}
		for _, label := range enum.Labels {
			old, known := c.was.Labels[label.OID]
			if at := slices.Index(present, old); known && at >= 0 && !slices.Contains(present, label.Name) && !slices.Contains(slices.Collect(maps.Values(c.now.Labels)), old) {
				present[at] = label.Name
				if err := c.exec("ALTER TYPE %s RENAME VALUE %s TO %s", publisher.Qualified(enum.Schema, enum.Name), publisher.Literal(old), publisher.Literal(label.Name)); err != nil {
					return err
				}
			}
		}
		if err := c.builder.AddLabels(c.ctx, enum, present); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) followColumns() (err error) {
	for i := 0; i < len(c.now.All) && err == nil; i++ {
		now := c.now.All[i]
		was, local := c.counterpart(now.SourceColumn, c.was.Columns), c.localColumn(now.Name)
		value, _ := initialValue(now)
		switch {
		case !now.Sent && (local != nil || slices.Contains(c.was.Generated, now.Name) && c.now.KeepsFormula(c.was, now.Name)):
		case local == nil && was != nil:
			err = c.builder.AddColumn(c.ctx, c.now, now, nil)
		case local == nil:
			err = c.builder.AddColumn(c.ctx, c.now, now, value)
		case was == nil && !local.Generated:
			err = c.fillColumn(local, value)
		case was != nil:
			err = c.alterColumn(local, *was, now.SourceColumn)
		}
	}
	return err
}

// fillColumn gives a column that was added here first the value that the publisher's rows have.
func (c *comparison) fillColumn(local *schema.Column, value *string) error {
	name, literal := types.QuoteIdentifier(local.Name), "NULL"
	if value != nil {
		literal = publisher.Literal(*value)
	}
	return c.asOwner(c.table, func() error {
		return c.exec("UPDATE %s SET %s = %s WHERE %[2]s::text IS DISTINCT FROM %[3]s", localLabel(c.table), name, literal)
	})
}

func (c *comparison) alterColumn(local *schema.Column, was, now schema.SourceColumn) error {
	alter := func() string {
		return "ALTER TABLE " + localLabel(c.table) + " ALTER COLUMN " + types.QuoteIdentifier(local.Name)
	}
	if was.NotNull && !now.NotNull && local.NotNull {
		// If a key here needs it, the first NULL says so.
		if _, err := c.builder.Attempt(c.ctx, alter()+" DROP NOT NULL"); err != nil {
			return err
		}
	}
	if mapped := c.builder.Map(now.Type, now.Mod); (was.Type != now.Type || was.Mod != now.Mod) && widens(local.Type, mapped.BuiltIn) {
		return c.asOwner(c.table, func() error { return c.exec("%s TYPE %s", alter(), mapped) })
	}
	return nil
}
