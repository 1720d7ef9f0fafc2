package subscriber

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pglogrepl"
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
)

// TagOf returns the command tag of a statement about a subscription, and whether it is one.
func TagOf(node *pg_query.Node) (string, bool) {
	const subscription = pg_query.ObjectType_OBJECT_SUBSCRIPTION
	switch n := node.Node.(type) {
	case *pg_query.Node_CreateSubscriptionStmt:
		return "CREATE SUBSCRIPTION", true
	case *pg_query.Node_DropSubscriptionStmt:
		return "DROP SUBSCRIPTION", true
	case *pg_query.Node_AlterSubscriptionStmt:
		return "ALTER SUBSCRIPTION", true
	case *pg_query.Node_RenameStmt:
		return "ALTER SUBSCRIPTION", n.RenameStmt.RenameType == subscription
	case *pg_query.Node_AlterOwnerStmt:
		return "ALTER SUBSCRIPTION", n.AlterOwnerStmt.ObjectType == subscription
	case *pg_query.Node_CommentStmt:
		return "COMMENT", n.CommentStmt.Objtype == subscription
	}
	return "", false
}

// command is a client's statement about a subscription.
type command struct {
	*Manager
	keeper
	database, role types.OID
}

// Execute runs such a statement. The caller must call Reconcile once its transaction has ended, which may be here.
func (m *Manager) Execute(ctx context.Context, local Session, node *pg_query.Node) error {
	c := &command{Manager: m, keeper: keeper{ctx: ctx, local: local}}
	c.note = func(note string) { c.notify(pgerr.Notice, "%s", note) }
	tag, _ := TagOf(node)
	err := local.Run(ctx, func(st Statement) error {
		c.database, c.role = st.Database(), st.Rights().Role.OID
		if err := st.RequireWritable(tag); err != nil {
			return err
		}
		return st.Rights().RequireSuperuser("create or change a subscription")
	})
	if err != nil {
		return err
	}
	switch n := node.Node.(type) {
	case *pg_query.Node_CreateSubscriptionStmt:
		return c.create(n.CreateSubscriptionStmt)
	case *pg_query.Node_DropSubscriptionStmt:
		return c.drop(n.DropSubscriptionStmt)
	case *pg_query.Node_AlterSubscriptionStmt:
		return c.on(n.AlterSubscriptionStmt.Subname, func() error { return c.alter(n.AlterSubscriptionStmt) })
	case *pg_query.Node_RenameStmt:
		return c.on(n.RenameStmt.Object.GetString_().GetSval(), func() error { return c.rename(n.RenameStmt.Newname) })
	case *pg_query.Node_AlterOwnerStmt:
		return c.on(n.AlterOwnerStmt.Object.GetString_().GetSval(), func() error { return c.setOwner(n.AlterOwnerStmt.Newowner) })
	}
	comment := node.GetCommentStmt()
	return c.on(comment.Object.GetString_().GetSval(), func() error {
		return c.change(func(s *schema.Subscription) { s.Comment = comment.Comment })
	})
}

func (c *command) notify(severity pgerr.Severity, format string, args ...any) {
	code := map[pgerr.Severity]pgerr.Code{pgerr.Notice: pgerr.SuccessfulCompletion, pgerr.Warning: pgerr.GeneralWarning}[severity]
	c.local.Notify(severity, pgerr.New(code, format, args...))
}

func (c *command) named(name string) *schema.Subscription {
	found, _ := c.local.Catalog().Find(schema.SubscriptionPath(c.database, name)).(*schema.Subscription)
	return found
}

// on does some work on the named subscription, which it has locked, and whose worker it has stopped.
func (c *command) on(name string, work func() error) error {
	for {
		if c.definition = c.named(name); c.definition == nil {
			return pgerr.New(pgerr.UndefinedObject, `subscription "%s" does not exist`, name)
		}
		release := c.pause(c.definition.OID)
		err := c.lock()
		if release(); err == nil {
			return work()
		} else if !errors.Is(err, errRestart) {
			return err
		}
	}
}

func (c *command) takeName(name string) error {
	err := c.local.Run(c.ctx, func(st Statement) error { return st.LockName(c.ctx, schema.SubscriptionPath(c.database, name)) })
	if err == nil && c.named(name) != nil {
		return pgerr.New(pgerr.DuplicateObject, `subscription "%s" already exists`, name)
	}
	return err
}

// takeRole keeps an owner from being dropped meanwhile.
func (c *command) takeRole(role types.OID) error {
	return c.local.Run(c.ctx, func(st Statement) error { return st.LockObject(c.ctx, role, lock.AccessShare, st.Patience()) })
}

func (c *command) create(stmt *pg_query.CreateSubscriptionStmt) (err error) {
	s := &schema.Subscription{
		Database: c.database, Name: stmt.Subname, Ownership: schema.Ownership{OwnedBy: c.role}, Connection: stmt.Conninfo,
		Slot: stmt.Subname, Store: c.DB.Metastore().ID(), Enabled: true, Streaming: true, Origin: anyOrigin,
	}
	o, err := readOptions(stmt.Options, alterable+" connect enabled create_slot copy_data two_phase", s)
	if err == nil {
		err = o.settle(s)
	}
	if err == nil && o.createSlot {
		err = c.local.RequireAlone("CREATE SUBSCRIPTION ... WITH (create_slot = true)")
	}
	if err == nil && o.connect && s.Slot != "" {
		err = checkSlotName(s.Slot)
	}
	if err != nil {
		return err
	}
	if s.Publications, err = withPublications(nil, stmt.Publication); err != nil {
		return err
	}
	if s.ShownConnection, err = publisher.WithoutPasswords(s.Connection); err != nil {
		return err
	}
	if err := cmp.Or(c.takeRole(c.role), c.takeName(s.Name)); err != nil {
		return err
	}
	err = c.local.Run(c.ctx, func(st Statement) error {
		s.OID, c.definition = st.NewOID(), s
		st.Define(s)
		return nil
	})
	if err != nil {
		return err
	}
	if !o.connect {
		c.local.Notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, "subscription was created, but is not connected").
			WithHint("Create its slot on the publisher, enable it, and refresh it."))
		return nil
	}
	return c.subscribe(o)
}

// subscribe makes the tables, and then the slot, which no rollback would remove.
func (c *command) subscribe(o options) error {
	conn, err := connect(c.ctx, c.definition, publisher.ForReplication)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := c.refresh(conn, o.copyData); err != nil || !o.createSlot {
		return err
	}
	position, err := createSlot(c.ctx, conn, c.definition.Slot, pglogrepl.CreateReplicationSlotOptions{SnapshotAction: "NOEXPORT_SNAPSHOT"})
	if pgerr.Is(err, pgerr.DuplicateObject) {
		return pgerr.From(err).WithHint("Choose another with the option slot_name. If nothing uses that one, drop it there with pg_drop_replication_slot.")
	} else if err != nil {
		return err
	}
	c.notify(pgerr.Notice, `created replication slot "%s" on publisher`, c.definition.Slot)
	if err = c.savePosition(position, landmark{}); err == nil {
		err = c.local.Commit(c.ctx)
	}
	if err != nil && !errors.Is(err, metastore.ErrUnknownOutcome) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), publisher.SenderTimeout)
		defer cancel()
		if dropSlots(ctx, c.definition) != nil {
			c.notify(pgerr.Warning, `replication slot "%s" is left on the publisher, and must be dropped there`, c.definition.Slot)
		}
	}
	return err
}

// refresh takes up the tables that have come to be published, and forgets those that no longer are.
func (c *command) refresh(conn *publisher.Conn, copyData bool) error {
	absent, err := conn.Query(c.ctx, "SELECT unnest(ARRAY["+publisher.Joined(c.definition.Publications, publisher.Literal)+"]) EXCEPT SELECT pubname::text FROM pg_publication")
	if err != nil {
		return err
	}
	for _, row := range absent {
		c.notify(pgerr.Warning, `publication "%s" does not exist on the publisher`, row[0])
	}
	seen, err := conn.Published(c.ctx, c.definition)
	if err != nil {
		return err
	}
	var tables []schema.Followed
	sources := pair(c.definition.Tables, seen)
	for i, t := range c.definition.Tables {
		if sources[i] == nil {
			continue
		}
		if !copyData && !t.Pending {
			if err := c.accept(&t, seen, sources[i]); err != nil {
				return err
			}
		}
		tables = append(tables, t)
	}
	for _, now := range unpaired(seen, sources) {
		t := schema.Followed{Pending: copyData, AcceptedAt: uint64(seen.At), Source: now.Source}
		if _, err := c.followTable(&t, seen, now, true); err != nil {
			return err
		}
		if copyData {
			if err := c.checkFirstCopy(c.local.Catalog().Relation(t.Local)); err != nil {
				return err
			}
		}
		tables = append(tables, t)
	}
	if err := c.setTables(tables); err != nil {
		return err
	}
	return c.keepViews(seen)
}

// checkFirstCopy refuses to add the publisher's rows to what is left of an earlier copy, and warns of adding them to any others.
func (c *command) checkFirstCopy(table *schema.Table) error {
	if rows, err := c.countRows(table); err != nil || rows == 0 {
		return err
	}
	return c.local.Run(c.ctx, func(st Statement) error {
		counter := st.Counter(table.OID)
		filler := st.Catalog().Subscription(types.OID(counter.Generation))
		if counter.Last > 0 && (filler == nil || filler.OID == c.definition.OID) {
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "table %s has been copied before, and would get its rows twice", localLabel(table)).
				WithHint("TRUNCATE it first. To follow it from now on with its rows as they are, give the option copy_data = false.")
		}
		c.notify(pgerr.Warning, "table %s has rows already, and the publisher's are added to them", localLabel(table))
		return nil
	})
}

// accept lets a table go on as it is, if it would have to be copied again and cannot be.
func (c *command) accept(t *schema.Followed, seen *publisher.Catalog, now *publisher.Table) error {
	var reason string
	errDone := errors.New("only looking")
	err := c.local.Try(c.ctx, func() (err error) {
		trial := *t
		if reason, err = c.followTable(&trial, seen, now, false); err == nil && reason != "" {
			err = c.requireReplaceable(t, reason)
		}
		return cmp.Or(err, errDone)
	})
	if errors.Is(err, errDone) {
		return nil
	} else if !errors.Is(err, errIrreplaceable) {
		return err
	}
	c.notify(pgerr.Warning, "table %s is not copied again, though %s", label(t), reason)
	t.AcceptedAt = uint64(seen.At)
	_, err = c.followTable(t, seen, now, true)
	return err
}

func (c *command) alter(stmt *pg_query.AlterSubscriptionStmt) (err error) {
	s, o := c.definition.Clone(), options{}
	switch stmt.Kind {
	case pg_query.AlterSubscriptionType_ALTER_SUBSCRIPTION_OPTIONS:
		if _, err = readOptions(stmt.Options, alterable, s); err == nil && s.Enabled && s.Slot == "" {
			err = pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot set slot_name = NONE for enabled subscription")
		}
	case pg_query.AlterSubscriptionType_ALTER_SUBSCRIPTION_ENABLED:
		if _, err = readOptions(stmt.Options, "enabled", s); err == nil && s.Enabled && s.Slot == "" {
			err = pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot enable subscription that does not have a slot name")
		} else if s.Enabled {
			s.Store = c.DB.Metastore().ID()
		}
	case pg_query.AlterSubscriptionType_ALTER_SUBSCRIPTION_CONNECTION:
		s.Connection = stmt.Conninfo
		s.ShownConnection, err = publisher.WithoutPasswords(s.Connection)
	case pg_query.AlterSubscriptionType_ALTER_SUBSCRIPTION_SKIP:
		if _, err = readOptions(stmt.Options, "lsn", s); err == nil {
			err = c.requireAhead(pglogrepl.LSN(s.Skip))
		}
	case pg_query.AlterSubscriptionType_ALTER_SUBSCRIPTION_REFRESH:
		o, err = readOptions(stmt.Options, "copy_data", s)
	default:
		if o, err = readOptions(stmt.Options, "copy_data refresh", s); err == nil {
			err = alterPublications(s, stmt)
		}
	}
	if err == nil && (s.Origin != c.definition.Origin || !slices.Equal(s.Publications, c.definition.Publications)) {
		err = c.forgetLandmark()
	}
	if err == nil {
		err = c.change(func(definition *schema.Subscription) { *definition = *s })
	}
	if err != nil || !o.refresh {
		return err
	}
	if !s.Enabled {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "ALTER SUBSCRIPTION with refresh is not allowed for disabled subscriptions")
	}
	if err := c.local.RequireAlone("ALTER SUBSCRIPTION with refresh"); err != nil {
		return err
	}
	conn, err := connect(c.ctx, s, publisher.ForSQL)
	if err != nil {
		return err
	}
	defer conn.Close()
	return c.refresh(conn, o.copyData)
}

func alterPublications(s *schema.Subscription, stmt *pg_query.AlterSubscriptionStmt) (err error) {
	before := s.Publications
	switch stmt.Kind {
	case pg_query.AlterSubscriptionType_ALTER_SUBSCRIPTION_SET_PUBLICATION:
		s.Publications, err = withPublications(nil, stmt.Publication)
	case pg_query.AlterSubscriptionType_ALTER_SUBSCRIPTION_ADD_PUBLICATION:
		s.Publications, err = withPublications(before, stmt.Publication)
	default:
		s.Publications, err = withoutPublications(before, stmt.Publication)
	}
	return err
}

// forgetLandmark is for a change after which the same log would give other transactions.
func (c *command) forgetLandmark() error {
	position, _, err := c.savedPosition()
	if err != nil {
		return err
	}
	return c.savePosition(position, landmark{})
}

func (c *command) requireAhead(skip pglogrepl.LSN) error {
	position, _, err := c.savedPosition()
	if err == nil && skip != 0 && skip < position {
		return pgerr.New(pgerr.InvalidParameterValue, "skip WAL location (LSN %s) must be greater than origin LSN %s", skip, position)
	}
	return err
}

func (c *command) rename(name string) error {
	if err := c.takeName(name); err != nil {
		return err
	}
	return c.change(func(s *schema.Subscription) { s.Name = name })
}

func (c *command) setOwner(spec *pg_query.RoleSpec) (err error) {
	owner := c.local.Catalog().Role(c.role)
	if spec.Rolename != "" {
		if owner, err = auth.FindRole(c.local.Catalog(), spec.Rolename); err != nil {
			return err
		}
	}
	if !owner.Superuser {
		return auth.Denied(`permission denied to change owner of subscription "%s"`, c.definition.Name).WithHint("The owner of a subscription must be a superuser.")
	}
	if err := c.takeRole(owner.OID); err != nil {
		return err
	}
	return c.change(func(s *schema.Subscription) { s.OwnedBy = owner.OID })
}

func (c *command) drop(stmt *pg_query.DropSubscriptionStmt) error {
	if stmt.MissingOk && c.named(stmt.Subname) == nil {
		c.notify(pgerr.Notice, `subscription "%s" does not exist, skipping`, stmt.Subname)
		return nil
	}
	return c.on(stmt.Subname, func() error {
		if err := c.releaseSlot(); err != nil {
			return err
		}
		return c.local.Run(c.ctx, func(st Statement) error {
			st.Drop(c.definition.OID)
			return nil
		})
	})
}

func (c *command) releaseSlot() error {
	s := c.definition
	if s.Slot == "" {
		return nil
	} else if s.Store != c.DB.Metastore().ID() {
		c.notify(pgerr.Notice, `replication slot "%s" stays on the publisher, since this data directory is a copy`, s.Slot)
		return nil
	}
	if err := c.local.RequireAlone("DROP SUBSCRIPTION"); err != nil {
		return err
	}
	switch err := dropSlots(c.ctx, s); {
	case pgerr.Is(err, pgerr.UndefinedObject):
		c.notify(pgerr.Notice, `replication slot "%s" does not exist on the publisher`, s.Slot)
	case errors.Is(err, publisher.ErrRemote):
		return pgerr.From(err).WithHint("If the publisher is gone for good, run ALTER SUBSCRIPTION ... DISABLE, then ALTER SUBSCRIPTION ... SET (slot_name = NONE), and drop it again.")
	case err != nil:
		return err
	default:
		c.notify(pgerr.Notice, `dropped replication slot "%s" on publisher`, s.Slot)
	}
	return nil
}
