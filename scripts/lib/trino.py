"""Throwaway Trino nodes on the loopback interface."""

import contextlib
import json
import os
import subprocess
import time
import urllib.request

from servers import Server, free_port

START_SECONDS = 300


def postgresql_catalog(server):
    return {"connector.name": "postgresql", "connection-url": f"jdbc:postgresql://127.0.0.1:{server.port}/postgres", "connection-user": "postgres"}


class Trino(Server):
    """One node, from a conda environment that has trino-server. catalogs has the properties of each, by name.
    It is a worker if it is given a coordinator, and otherwise a coordinator, which does the work too unless told not to."""

    def __init__(self, prefix, catalogs, coordinator=None, works=True, java=("-Xmx2G",)):
        super().__init__()
        self.prefix, self.catalogs, self.port, self.java = prefix, catalogs, free_port(), java
        self.home, self.url = prefix / "opt/trino-server", f"http://127.0.0.1:{self.port}"
        self.role = {"coordinator": "false", "discovery.uri": coordinator.url} if coordinator else {
            "coordinator": "true", "discovery.uri": self.url, "node-scheduler.include-coordinator": str(works).lower()}
        self.statistics = {}  # of the last query

    def prepare(self):
        (self.folder / "plugin").mkdir()
        for connector in {properties["connector.name"] for properties in self.catalogs.values()}:
            (self.folder / "plugin" / connector).symlink_to(self.home / "plugin" / connector)
        (self.folder / "etc/catalog").mkdir(parents=True)
        self.write("etc/config.properties", self.role | {
            "http-server.http.port": self.port, "node.environment": "check", "node.bind-ip": "127.0.0.1", "node.internal-address": "127.0.0.1",
            "plugin.dir": self.folder / "plugin"})
        for name, properties in self.catalogs.items():
            self.write(f"etc/catalog/{name}.properties", properties)

    def write(self, name, properties):
        (self.folder / name).write_text("".join(f"{key}={value}\n" for key, value in properties.items()))

    def start(self):
        command = [self.prefix / "bin/java", *self.java, "-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties",
                   "-cp", self.home / "lib/*", "io.trino.server.TrinoServer"]
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, env=os.environ | {"AWS_EC2_METADATA_DISABLED": "true"})
        deadline = time.monotonic() + START_SECONDS
        while "SERVER STARTED" not in self.log():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Trino did not start:\n{self.log()}")
            time.sleep(0.5)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def query(self, sql, catalog=None):
        """Returns the rows. With a catalog, tables are looked for in its schema public."""
        direct, rows = urllib.request.build_opener(urllib.request.ProxyHandler({})), []
        headers = {"X-Trino-User": "check", "X-Trino-Time-Zone": "UTC", "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"}
        request = urllib.request.Request(f"{self.url}/v1/statement", sql.encode(), headers | ({"X-Trino-Catalog": catalog, "X-Trino-Schema": "public"} if catalog else {}))
        while request:
            with direct.open(request) as response:
                page = json.load(response)
            if "error" in page:
                failure, reasons = page["error"]["failureInfo"], []
                while failure:
                    failure, reasons = failure.get("cause"), [*reasons, failure.get("message", failure["type"])]
                raise RuntimeError(f"{sql}: {': '.join(reasons)}")
            rows += page.get("data", [])
            request, self.statistics = page.get("nextUri"), page["stats"]
        return rows


@contextlib.contextmanager
def with_worker(prefix, catalogs, java):
    """Gives a coordinator that leaves all reading to a worker in another process."""
    with Trino(prefix, catalogs, works=False, java=java) as coordinator, Trino(prefix, catalogs, coordinator, java=java):
        yield coordinator
