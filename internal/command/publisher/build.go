package publisher

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Builder makes in a target what some of the publisher's tables need.
type Builder struct {
	*Catalog
	Target Target
	// Note is told of all that does not arrive as it is.
	Note func(string)
}

func (b *Builder) run(ctx context.Context, format string, args ...any) error {
	_, err := b.Target.Query(ctx, fmt.Sprintf(format, args...))
	return err
}

// Attempt runs statements that Winnow may be unable to. If so it undoes them, and returns the reason.
func (b *Builder) Attempt(ctx context.Context, statements ...string) (refusal string, err error) {
	err = b.Target.Try(ctx, func() (err error) {
		for i := 0; i < len(statements) && err == nil; i++ {
			_, err = b.Target.Query(ctx, statements[i])
		}
		return err
	})
	if err != nil && slices.Contains([]pgerr.Code{"0A", "22", "2B", "3F", "42", "54"}, pgerr.From(err).Code[:2]) {
		return err.Error(), nil
	}
	return "", err
}

// exists asks one of the to_reg functions.
func (b *Builder) exists(ctx context.Context, kind, name string) (bool, error) {
	rows, err := b.Target.Query(ctx, fmt.Sprintf("SELECT 1 WHERE pg_catalog.to_reg%s(%s) IS NOT NULL", kind, Literal(name)))
	return len(rows) > 0, err
}

// NeedSchema makes a schema if it is missing.
func (b *Builder) NeedSchema(ctx context.Context, name string) error {
	if exists, err := b.exists(ctx, "namespace", types.QuoteIdentifier(name)); exists || err != nil {
		return err
	}
	return b.run(ctx, "CREATE SCHEMA %s", types.QuoteIdentifier(name))
}

// NeedTable makes a table if it is missing, and reports whether it was.
func (b *Builder) NeedTable(ctx context.Context, t *Table) (made bool, _ error) {
	if exists, err := b.exists(ctx, "class", t.Label()); exists || err != nil {
		return false, err
	}
	if err := b.NeedSchema(ctx, t.Schema); err != nil {
		return false, err
	}
	var all, sent []string
	for _, c := range t.All {
		definition, err := b.columnDefinition(ctx, t, c)
		if err != nil {
			return false, err
		}
		if c.NotNull {
			definition += " NOT NULL"
		}
		if all = append(all, definition); c.Sent {
			sent = append(sent, definition)
		}
	}
	create := func(columns []string) string {
		if t.Key != nil {
			key := "PRIMARY KEY (" + Joined(t.Key, types.QuoteIdentifier) + ")"
			if t.KeyDeferrable {
				key += " DEFERRABLE INITIALLY DEFERRED"
			}
			columns = append(slices.Clone(columns), key)
		}
		return "CREATE TABLE " + t.Label() + " (\n    " + strings.Join(columns, ",\n    ") + "\n)"
	}
	if t.Generated != nil {
		if refusal, err := b.Attempt(ctx, create(all)); refusal == "" {
			return true, err
		}
	}
	err := b.run(ctx, "%s", create(sent))
	for _, c := range t.All {
		if err == nil && !c.Sent {
			err = b.AddColumn(ctx, t, c, nil)
		}
	}
	return true, err
}

func (b *Builder) columnDefinition(ctx context.Context, t *Table, c Column) (string, error) {
	mapped := b.Map(c.Type, c.Mod)
	if mapped.Lacking != "" {
		b.Note(fmt.Sprintf("column %q of %s arrives as text, since Winnow cannot store its type %s", c.Name, t.Label(), mapped.Lacking))
	}
	definition := types.QuoteIdentifier(c.Name) + " " + mapped.String()
	if !c.Sent {
		definition += " GENERATED ALWAYS AS (" + c.Formula + ") STORED"
	}
	return definition, b.needType(ctx, mapped.Defined)
}

// AddColumn adds a column, in which the rows that are there have a value, or with nil NULL.
func (b *Builder) AddColumn(ctx context.Context, t *Table, c Column, value *string) error {
	definition, err := b.columnDefinition(ctx, t, c)
	add := "ALTER TABLE " + t.Label() + " ADD COLUMN " + definition
	switch {
	case err != nil:
		return err
	case !c.Sent:
		refusal, err := b.Attempt(ctx, add)
		if refusal != "" {
			b.Note(fmt.Sprintf("generated column %q of %s is left out: %s", c.Name, t.Label(), refusal))
		}
		return err
	case value == nil:
		return b.run(ctx, "%s", add)
	}
	if err := b.run(ctx, "%s DEFAULT %s", add, Literal(*value)); err != nil {
		return err
	}
	return b.run(ctx, "ALTER TABLE %s ALTER COLUMN %s DROP DEFAULT", t.Label(), types.QuoteIdentifier(c.Name))
}

// needType makes a type, which may be nil, if it is missing.
func (b *Builder) needType(ctx context.Context, t *Type) error {
	if t == nil {
		return nil
	}
	name := Qualified(t.Schema, t.Name)
	if err := b.NeedSchema(ctx, t.Schema); err != nil {
		return err
	}
	if exists, err := b.exists(ctx, "type", name); exists || err != nil {
		return err
	}
	switch t.Kind {
	case "e":
		return b.run(ctx, "CREATE TYPE %s AS ENUM (%s)", name, Joined(t.Labels, func(l Label) string { return Literal(l.Name) }))
	case "c":
		return b.run(ctx, "CREATE TYPE %s AS (%s)", name, Joined(t.Fields, func(f schema.SourceColumn) string {
			return types.QuoteIdentifier(f.Name) + " " + b.Map(f.Type, f.Mod).String()
		}))
	}
	return b.makeDomain(ctx, t, name)
}

func (b *Builder) makeDomain(ctx context.Context, t *Type, name string) error {
	base := b.Map(t.Base, t.Mod)
	if err := b.needType(ctx, base.Defined); err != nil {
		return err
	}
	create := "CREATE DOMAIN " + name + " AS " + base.String()
	if t.NotNull {
		create += " NOT NULL"
	}
	err := b.run(ctx, "%s", create)
	for i := 0; i < len(t.Checks) && err == nil; i++ {
		check, refusal := t.Checks[i], "its type is text here"
		if base.Lacking == "" {
			// The check was written by a user of another server. A generated column proves that it can only compute.
			refusal, err = b.Attempt(ctx,
				fmt.Sprintf("CREATE TEMPORARY TABLE winnow_probe (value %s, holds boolean GENERATED ALWAYS AS (%s) STORED)", base, check.Condition),
				"DROP TABLE pg_temp.winnow_probe",
				fmt.Sprintf("ALTER DOMAIN %s ADD CONSTRAINT %s CHECK (%s)", name, types.QuoteIdentifier(check.Name), check.Condition))
		}
		if refusal != "" {
			b.Note(fmt.Sprintf("check %q of domain %s is left out: %s", check.Name, name, refusal))
		}
	}
	return err
}

// AddLabels gives an enum, which has some labels here, the others in their places.
func (b *Builder) AddLabels(ctx context.Context, enum *Type, present []string) (err error) {
	has := map[string]bool{}
	for _, label := range present {
		has[label] = true
	}
	for i := 0; i < len(enum.Labels) && err == nil; i++ {
		place := ""
		switch {
		case has[enum.Labels[i].Name]:
			continue
		case i > 0:
			place = " AFTER " + Literal(enum.Labels[i-1].Name)
		case len(present) > 0:
			place = " BEFORE " + Literal(present[0])
		}
		err = b.run(ctx, "ALTER TYPE %s ADD VALUE %s%s", Qualified(enum.Schema, enum.Name), Literal(enum.Labels[i].Name), place)
	}
	return err
}
