"""Throwaway Winnow, PostgreSQL and MinIO servers on the loopback interface, for tests and benchmarks."""

import atexit
import functools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path

import psycopg

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("WINNOW_SHARED", ROOT.parent / "shared"))
BINARY = os.environ.get("WINNOW_BINARY")
START_SECONDS = 60
STOP_SECONDS = 60

# The user's own variables must not redirect or reconfigure a test.
for _name in [name for name in os.environ if name.startswith(("PG", "WINNOW_", "AWS_", "MINIO_"))]:
    del os.environ[_name]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull)


def needs_shared(test):
    """Marks a test, or a class of them, that is left out by name where the folder of outside cases and data is missing."""
    if SHARED.is_dir():
        return test
    print(f"left out, since {SHARED} is missing: {test.__module__}.{test.__qualname__}", file=sys.stderr)
    return unittest.skip(f"{SHARED} is missing")(test)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@functools.cache
def winnow_binary():
    """Returns the program that WINNOW_BINARY names, or else builds the checkout, into a folder outside it."""
    if BINARY:
        return Path(BINARY).resolve()
    folder = tempfile.mkdtemp(prefix="winnow-build-")
    atexit.register(shutil.rmtree, folder)
    subprocess.run(["go", "build", "-o", folder, "./cmd/winnow"], cwd=ROOT, check=True)
    return Path(folder) / "winnow"


class Server:
    """A server process with a temporary folder. As a context manager it starts, and leaves nothing behind."""

    stop_signal = signal.SIGTERM
    user = None
    fixed_port = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="winnow-test-"))
        self.data = self.folder / "data"
        self.port = self.process = None

    def __enter__(self):
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            shutil.rmtree(self.folder)

    def prepare(self):
        """Readies the data directory."""

    def command(self):
        raise NotImplementedError

    @property
    def dsn(self):
        return f"host=127.0.0.1 port={self.port} user=postgres dbname=postgres client_encoding=UTF8"

    def log(self):
        return (self.folder / "log").read_text()

    def probe(self):
        """Fails unless the server is ready."""
        self.connect().close()

    def start(self):
        self.port = self.fixed_port or free_port()
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log, stderr=log, user=self.user)
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return self.probe()
            except (psycopg.OperationalError, OSError) as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{self.log()}") from error
                time.sleep(0.02)

    def stop(self):
        """Stops the server, and fails unless it exits cleanly."""
        process, self.process = self.process, None
        if process is None:
            return
        process.send_signal(self.stop_signal)
        try:
            status = process.wait(STOP_SECONDS)
        finally:
            process.kill()
        if status != 0:
            raise RuntimeError(f"the server exited with status {status}:\n{self.log()}")

    def restart(self):
        self.stop()
        self.start()

    def connect(self, **options):
        return psycopg.connect(self.dsn, autocommit=True, prepare_threshold=None, **options)

    def psql(self, *arguments, input=""):
        """Returns what psql prints, errors included, and fails if its status is not zero."""
        done = subprocess.run(["psql", "-X", "-d", self.dsn, *arguments], input=input, encoding="utf-8",
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode != 0:
            raise RuntimeError(f"psql {' '.join(arguments)} failed:\n{done.stdout}")
        return done.stdout

    def run(self, script):
        """Runs a psql script, and fails at its first error."""
        return self.psql("-q", "-v", "ON_ERROR_STOP=1", input=script)


class Winnow(Server):
    def __init__(self, *flags, environment=None, data=None, port=None):
        """A data directory that is given outlives the server."""
        super().__init__()
        self.data = data or self.data
        self.fixed_port = port
        self.flags = flags
        self.environment = [f"{name}={value}" for name, value in (environment or {}).items()]

    def command(self):
        return ["env", *self.environment, winnow_binary(), "serve", "--data", self.data,
                "--listen", f"127.0.0.1:{self.port}", *self.flags]


class PostgreSQL(Server):
    """PostgreSQL 16 as Winnow claims to behave: UTF8, collation C, a UTF-8 ctype and UTC."""

    stop_signal = signal.SIGINT  # SIGTERM would wait for the clients
    user = "nobody" if os.geteuid() == 0 else None

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        subprocess.run(["initdb", "--pgdata", self.data, "--username", "postgres", "--auth", "trust", "--no-sync",
                        "--encoding", "UTF8", "--locale", "C", "--lc-ctype", "C.UTF-8"],
                       cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def command(self):
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": "",
                    "timezone": "UTC", "fsync": "off"}
        return ["postgres", "-D", self.data, *(f"--{name}={value}" for name, value in settings.items())]


class MinIO(Server):
    """A real S3 server with one empty bucket. It keeps its port across restarts, and asks no other host for anything."""

    bucket, region = "lake", "us-east-1"
    access_key, secret_key = "winnow-test-key", "winnow-test-secret"

    def __init__(self, port=None):
        super().__init__()
        self.fixed_port = port or free_port()

    def prepare(self):
        (self.data / self.bucket).mkdir(parents=True)

    def command(self):
        return ["env", f"HOME={self.folder}", f"MINIO_ROOT_USER={self.access_key}", f"MINIO_ROOT_PASSWORD={self.secret_key}",
                "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
                "minio", "server", "--quiet", "--address", f"127.0.0.1:{self.port}", self.data]

    def probe(self):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.endpoint}/minio/health/cluster").close()

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.fixed_port}"

    @property
    def environment(self):
        """The variables that lead a program here."""
        return {"AWS_ENDPOINT_URL": self.endpoint, "AWS_REGION": self.region,
                "AWS_ACCESS_KEY_ID": self.access_key, "AWS_SECRET_ACCESS_KEY": self.secret_key}

    def filesystem(self):
        """Returns pyarrow's view of it, in which a path starts with the bucket."""
        from pyarrow import fs
        return fs.S3FileSystem(endpoint_override=self.endpoint, region=self.region, access_key=self.access_key, secret_key=self.secret_key)


def psql_literal(text):
    """Quotes a path or other text for a psql meta-command."""
    return "'" + str(text).replace("'", "''") + "'"
