"""SQLAlchemy's reflection and ORM, and pandas on top, over both psycopg drivers."""

import pandas
import sqlalchemy as sa
from sqlalchemy import orm

from steps import DOCUMENT, show

pandas.set_option("display.max_columns", None, "display.width", 1000)


class Base(orm.DeclarativeBase):
    pass


class Note(Base):
    __tablename__ = "notes"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    text: orm.Mapped[str] = orm.mapped_column(sa.String(20), index=True, comment="What was said")


def reflect(engine):
    inspector = sa.inspect(engine)
    print(engine.dialect.server_version_info[0], inspector.default_schema_name, "sales" in inspector.get_schema_names())
    for schema in None, "sales":
        tables, views = sorted(inspector.get_table_names(schema)), inspector.get_view_names(schema)
        print(tables, views, sorted(inspector.get_sequence_names(schema)), inspector.get_materialized_view_names(schema),
              inspector.get_foreign_table_names(schema), inspector.get_enums(schema), inspector.get_domains(schema))
        for table in tables + views:
            for aspect in "columns", "foreign_keys", "indexes", "unique_constraints", "check_constraints":
                show(getattr(inspector, f"get_{aspect}")(table, schema))
            print(inspector.get_pk_constraint(table, schema), inspector.get_table_comment(table, schema))
    metadata = sa.MetaData()
    metadata.reflect(engine, schema="sales")
    show(sa.schema.CreateTable(table).compile(engine) for table in metadata.sorted_tables)


def map_objects(engine):
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all(Note(text=f"100% note_{i}") for i in range(5))
        session.commit()
        session.get(Note, 2).text = "changed"
        session.delete(session.get(Note, 3))
        show(session.execute(sa.select(Note.id, Note.text).where(Note.text.contains("% note_", autoescape=True)).order_by(Note.id).limit(9).offset(1)))
    Base.metadata.drop_all(engine)


def query_documents(engine):
    documents = sa.Table("documents", sa.MetaData(), autoload_with=engine, include_columns=["id", "doc", "raw"])
    doc = documents.c.doc
    with engine.connect() as connection:
        connection.execute(documents.insert(), {"id": 10, "doc": DOCUMENT, "raw": DOCUMENT})
        chosen = sa.select(doc["of"]["kind"].astext, doc[("n", 1)], documents.c.raw["n"]).order_by(documents.c.id)
        show(connection.execute(chosen.where(doc.has_key("of"), doc.contains({"n": [None]}))))


def move_frames(engine):
    frame = pandas.read_sql("SELECT * FROM customers WHERE id < %(below)s ORDER BY id", engine, params={"below": 6})
    frame["share"] = frame.credit / 3
    for options in {"if_exists": "replace"}, {"if_exists": "append", "method": "multi", "chunksize": 2}:
        print(frame.to_sql("frame", engine, **options))
    again = pandas.read_sql_table("frame", engine).sort_values("id", ignore_index=True)
    print(again, again.dtypes, [index["name"] for index in sa.inspect(engine).get_indexes("frame")])
    with engine.connect().execution_options(stream_results=True) as connection:
        print([len(chunk) for chunk in pandas.read_sql("SELECT * FROM sales.orders", connection, chunksize=400)])


for driver in "psycopg", "psycopg2":
    engine = sa.create_engine(f"postgresql+{driver}://", pool_pre_ping=True)
    reflect(engine)
    map_objects(engine)
    query_documents(engine)
    move_frames(engine)
