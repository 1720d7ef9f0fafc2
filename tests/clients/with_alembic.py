"""Alembic migrates an empty schema to a model, then to a changed one, and each time finds no difference left."""

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata, produce_migrations, render_python_code
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy.dialects import postgresql

from steps import show


def model(changed):
    metadata = sa.MetaData(schema="app")
    sa.Table("teams", metadata, sa.Column("id", sa.Integer, sa.Identity(), primary_key=True), sa.Column("name", sa.Text, unique=True))
    people = sa.Table(
        "people", metadata,
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("email", sa.String(200 if changed else 80), nullable=False, comment="To log in"),
        sa.Column("team", sa.ForeignKey("teams.id", name="in_team", ondelete="SET NULL" if changed else "CASCADE", deferrable=True)),
        sa.Column("rank", sa.Enum("guest", "member", name="rank", schema="app"), server_default="guest"),
        sa.Column("tags", postgresql.ARRAY(sa.Text), server_default="{}"),
        sa.Column("profile", postgresql.JSONB),
        sa.Column("host", postgresql.INET, nullable=not changed),
        sa.Column("letters", sa.Integer, sa.Computed("length(profile ->> 'name')")),
        sa.Column("joined", sa.DateTime(timezone=True), server_default=sa.func.now()),
        sa.Column("deleted", sa.Date),
        sa.CheckConstraint("email LIKE '%@%'", name="is_address"))
    sa.Index("one_email", sa.func.lower(people.c.email), unique=True)
    sa.Index("present", people.c.team, postgresql_where=people.c.deleted.is_(None))
    sa.Index("newest", people.c.joined.desc(), people.c.id, postgresql_include=["team"])
    sa.Index("searched", people.c.profile, postgresql_using="gin", postgresql_ops={"profile": "jsonb_path_ops"})
    if changed:
        people.append_column(sa.Column("score", sa.Numeric(6, 2), server_default="0", nullable=False))
        sa.Index("one_name", people.c.profile["name"].astext, unique=True, postgresql_where=sa.text("rank <> 'guest'"))
    return metadata


def is_ours(name, kind, _):
    return kind != "schema" or name == "app"


with sa.create_engine("postgresql+psycopg://").begin() as connection:
    connection.execute(sa.schema.CreateSchema("app"))
    for metadata in model(changed=False), model(changed=True):
        context = MigrationContext.configure(connection, opts={"include_schemas": True, "include_name": is_ours, "compare_server_default": True})
        migration = render_python_code(produce_migrations(context, metadata).upgrade_ops, migration_context=context)
        print(migration)
        exec("if True:\n    " + migration, {"op": Operations(context), "sa": sa, "postgresql": postgresql, "Text": sa.Text})
        differences = compare_metadata(context, metadata)
        assert not differences, differences
        show(connection.execute(sa.text("INSERT INTO app.people (email, host) SELECT count(*) || '@x', '::1' FROM app.people RETURNING id, email, rank")))
    show(sa.inspect(connection).get_indexes("people", "app"))
