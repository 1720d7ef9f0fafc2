"""pgcli connects, reads all that it completes from, and runs its own versions of psql's commands."""

import os

from pgcli.completion_refresher import CompletionRefresher
from pgcli.pgcompleter import PGCompleter
from pgcli.pgexecute import PGExecute
from pgspecial import PGSpecial
from prompt_toolkit.document import Document

from steps import show

session = PGExecute(os.environ["PGDATABASE"], os.environ["PGUSER"], "", os.environ["PGHOST"], os.environ["PGPORT"])
special = PGSpecial()
list(session.run("""
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE DOMAIN amount AS numeric CHECK (VALUE > 0);
    CREATE MATERIALIZED VIEW sales.counted AS SELECT customer, count(*) FROM sales.orders GROUP BY 1;
    CREATE FUNCTION sales.since(day date, most int DEFAULT 5) RETURNS TABLE (id bigint, placed date) LANGUAGE sql
        AS 'SELECT id, placed FROM sales.orders WHERE placed >= day LIMIT most'"""))

completer = PGCompleter(smart_completion=True, pgspecial=special)
for refresh in CompletionRefresher.refreshers.values():
    refresh(completer, session)
for text in ("SELECT * FROM sales.", "SELECT * FROM sales.orders o JOIN customers c ON ", "SELECT * FROM sales.counted c WHERE c.",
             "SELECT * FROM sales.since(current_date) s WHERE s.", "SELECT 1::public.", "INSERT INTO parcels ("):
    show(sorted(completion.text for completion in completer.get_completions(Document(text), None)))

for command in r"\dt", r"\d parcels", r"\d sales.orders", r"\dm sales.*", r"\di", r"\dT", r"\dD", r"\df sales.*", r"\sf sales.since", r"\dp sales.*":
    for _, rows, header, status, *_ in session.run(command, special):
        show([command, header, *(rows or []), status])
