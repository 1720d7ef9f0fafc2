"""Everything that a server says in reply to a statement, in a form that can be compared."""

from dataclasses import dataclass, field

from psycopg.pq import DiagnosticField, ExecStatus


@dataclass
class Answer:
    columns: list = field(default_factory=list)  # name, type OID and type modifier
    rows: list = field(default_factory=list)  # text, or None for NULL
    tag: str = ""
    sqlstate: str = ""
    message: str = field(default="", compare=False)


def ask(connection, sql, copy_data=""):
    """Sends one simple query through libpq itself, so that nothing is converted on the way."""
    libpq, answer = connection.pgconn, Answer()
    libpq.nonblocking = 0
    libpq.send_query(sql.encode())
    while result := libpq.get_result():
        if result.status == ExecStatus.COPY_IN:
            libpq.put_copy_data(copy_data.encode())
            libpq.put_copy_end()
        elif result.status == ExecStatus.COPY_OUT:
            while (chunk := libpq.get_copy_data(0))[0] > 0:
                answer.rows.append(bytes(chunk[1]))
        elif result.status == ExecStatus.FATAL_ERROR:
            code = result.error_field(DiagnosticField.SQLSTATE) or b"connection lost"
            answer = Answer(sqlstate=code.decode(), message=result.error_message.decode())
        else:
            columns = range(result.nfields)
            answer.columns = [(result.fname(c), result.ftype(c), result.fmod(c)) for c in columns]
            answer.rows += [tuple(result.get_value(r, c) for c in columns) for r in range(result.ntuples)]
            answer.tag = (result.command_status or b"").decode()
    return answer
