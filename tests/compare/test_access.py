"""Logging in through libpq, and PostgreSQL's run-time parameters in all their spellings."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import psycopg
from psycopg.sql import SQL, Literal

from servers import PostgreSQL, Winnow


def log_in(server, **options):
    psycopg.connect(server.dsn, **options).close()


class Login(unittest.TestCase):
    def test_passwords_are_prepared_as_libpq_does(self):
        passwords = ["a\u200bb", "a\u2150b", "a\u00adb", "\u00ad", "a\u1806b", "\u2168", "e\u0301", "e\u0340", "a\u3000b", "\u0627a\u0628",
                     "\u0627\u0031", "\u0627\u00a0\u0628", "\u2135\u00a0", "\ufb01\U0001f600", "\ufb01\x07"]
        with Winnow() as winnow, winnow.connect() as admin:
            admin.execute("CREATE USER ann")
            for password in passwords:
                with self.subTest(ascii(password)):
                    admin.execute(SQL("ALTER USER ann PASSWORD {}").format(Literal(password)))
                    log_in(winnow, user="ann", password=password)

    def test_clients_that_hash_the_password_themselves(self):
        with Winnow() as winnow:
            def answer_twice(password, *command):
                # Without a terminal of its own, the prompt reads standard input.
                subprocess.run(command, input=f"{password}\n" * 2, text=True, check=True, capture_output=True, start_new_session=True)

            answer_twice("first", "createuser", "-h", "127.0.0.1", "-p", str(winnow.port), "-U", "postgres", "-P", "ann")
            log_in(winnow, user="ann", password="first")
            answer_twice("second", "psql", "-X", "-d", winnow.dsn, "-c", r"\password ann")
            log_in(winnow, user="ann", password="second")

    def test_channel_binding_under_each_signature(self):
        pss = ["-newkey", "rsa:2048", "-sigopt", "rsa_padding_mode:pss", "-sigopt"]
        for options in (["-newkey", "rsa:2048"], [*pss, "rsa_pss_saltlen:max"], [*pss, "rsa_pss_saltlen:20", "-sha384"],
                        [*pss, "rsa_pss_saltlen:digest", "-sha512"]):
            with self.subTest(options), tempfile.TemporaryDirectory() as folder:
                cert, key = Path(folder, "cert.pem"), Path(folder, "key.pem")
                subprocess.run(["openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost", "-out", cert, "-keyout", key, *options],
                               check=True, capture_output=True)
                with Winnow("--tls-cert", cert, "--tls-key", key) as winnow:
                    winnow.run("CREATE USER ann PASSWORD 'right'")
                    log_in(winnow, user="ann", password="right", sslmode="require", channel_binding="require")

    @unittest.skipUnless(sys.platform == "linux" and os.geteuid() == 0, "only root can act as another account")
    def test_another_account_needs_a_password(self):
        with Winnow() as winnow:
            winnow.run("CREATE USER ann PASSWORD 'right'")

            def as_nobody(more):
                return subprocess.run([shutil.which("psql"), "-Xw", "-d", f"{winnow.dsn} {more}", "-c", "SELECT"],
                                      user="nobody", cwd="/", env={}, capture_output=True).returncode

            self.assertEqual([as_nobody(""), as_nobody("password=guess"), as_nobody("user=ann password=right")], [2, 2, 0])


NUMBERS = ["0", "1", "-1", "7.5", "010", "0x40", " 100 ", "1e3", "2147483648", "1.5MB", "1024 kB", "3GB", "1mb", "100B", "1.5s", "2 min",
           "1500us", "1d", "", "on"]
SWITCHES = ["on", "OFF", "true", "f", "yes", "n", "1", "0", "of", "o", "2", "debug", ""]
# These end a session that is as slow as a test may be, or depend on the machine, on how PostgreSQL was built or on the transaction.
UNCOMPARED = {"statement_timeout", "idle_session_timeout", "idle_in_transaction_session_timeout", "max_stack_depth", "default_toast_compression",
              "wal_compression", "tcp_keepalives_count", "tcp_keepalives_idle", "tcp_keepalives_interval", "tcp_user_timeout",
              "log_statement_stats", "transaction_isolation", "transaction_read_only", "transaction_deferrable", "exit_on_error"}


class Parameters(unittest.TestCase):
    def test_each_takes_what_postgresql_takes_or_refuses_it_clearly(self):
        with PostgreSQL() as postgres, Winnow() as winnow, postgres.connect() as theirs, winnow.connect() as ours:
            described = "SELECT name, vartype, unit, context, enumvals, reset_val FROM pg_settings WHERE context ~ 'user|backend'"
            known = {row[0]: row[1:4] for row in ours.execute(described)}
            parameters = theirs.execute(described).fetchall()
            self.assertEqual({row[0]: known.get(row[0]) for row in parameters}, {row[0]: row[1:4] for row in parameters})

            def outcome(connection, name, value):
                try:
                    with connection.transaction(force_rollback=True):
                        return connection.execute("SELECT set_config(%s, %s, false)", [name, value]).fetchone()[0]
                except psycopg.Error as error:
                    return error.sqlstate

            differences = []
            for name, kind, _, context, choices, default in parameters:
                if "user" == context.removeprefix("super") and kind != "string":
                    self.assertNotEqual(outcome(ours, name, default), "0A000", name)
                for value in {"integer": NUMBERS, "real": NUMBERS, "bool": SWITCHES, "enum": SWITCHES + (choices or [])}.get(kind, []):
                    if name not in UNCOMPARED and (got := outcome(ours, name, value)) not in ("0A000", want := outcome(theirs, name, value)):
                        differences.append((name, value, got, want))
            self.assertEqual(differences, [])
