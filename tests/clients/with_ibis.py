"""ibis, which compiles dataframe expressions to SQL."""

import os

import ibis
import pandas
from ibis import _

connection = ibis.postgres.connect(host=os.environ["PGHOST"], port=os.environ["PGPORT"], database="clients")
print(connection.list_tables(), connection.list_tables(database="sales"), connection.current_database, connection.current_catalog)
print(connection.table("every_type").schema())
customers, orders = connection.table("customers"), connection.table("orders", database="sales")
local = ibis.memtable(pandas.DataFrame({"status": ["new", "paid"], "weight": [0.5, 2.0]}))

for expression in [
    orders.join(customers, orders.customer == customers.id).group_by("country")
    .agg(n=_.count(), total=(_.price * _.quantity).sum(), middle=_.quantity.median(), spread=_.quantity.std().round(6), kinds=_.status.nunique())
    .order_by("country"),
    orders.mutate(place=ibis.row_number().over(group_by="status", order_by=[_.price.desc(), _.id])).filter(_.place < 2).order_by("id"),
    orders.group_by(month=_.placed.truncate("M")).agg(high=_.quantity.quantile(0.9), paid=_.count(where=_.status == "paid")).order_by("month").limit(3),
    orders.join(local, "status").group_by("status").agg(weighed=(_.quantity * _.weight).sum()).order_by("status"),
    customers.select(upper=_.name.upper(), number=_.name.re_extract(r"(\d+)", 1), day=_.joined.day_of_week.index(), text=_.joined.strftime("%Y/%m/%d"),
                     part=_.name.split(" ")[1]).order_by("upper").limit(3),
    connection.sql("SELECT status, avg(price)::numeric(8,2) AS mean FROM sales.orders GROUP BY 1").order_by("status"),
    connection.create_table("few", orders.filter(_.id < 4)).order_by("id"),
    connection.create_table("made", local, overwrite=True).order_by("status"),
]:
    print(expression.schema(), expression.to_pandas().to_string(), sep="\n")
connection.insert("made", local)
print(connection.create_view("seen", connection.table("made")).count().execute())
connection.drop_view("seen")
connection.drop_table("made")
