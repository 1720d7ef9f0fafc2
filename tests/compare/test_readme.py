"""Types the README's commands, in order, in a copy of the source. Only the ports differ, since the usual ones may be taken."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path

from servers import ROOT, START_SECONDS, STOP_SECONDS, free_port

# The first two commands are indented, and not fenced: one of them runs the tests.
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
KEEPS_RUNNING = "# keeps running"


class Readme(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in subprocess.check_output(["git", "ls-files", "-z", "--", ":!tests"], cwd=ROOT, text=True).split("\0")[:-1]:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, self.folder / name)
        self.ports = {usual: str(free_port()) for usual in ["5433", "9433", "5544"]}
        # With -trimpath, Go finds in its cache what it compiled in another folder.
        self.environment = {**os.environ, "WINNOW_LISTEN": f"127.0.0.1:{self.ports['5433']}", "PGPORT": self.ports["5433"],
                            "PSQLRC": os.devnull, "GOFLAGS": "-trimpath"}
        self.psql = None

    def type(self, command, **options):
        done = subprocess.run(["bash", "-c", command], cwd=self.folder, env=self.environment, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        self.assertEqual(0, done.returncode, f"{command}\n{done.stdout}")
        return done.stdout

    def type_sql(self, script):
        return self.type(self.psql + " -v ON_ERROR_STOP=1", input=script)

    def leave_running(self, command):
        log = self.enterContext(tempfile.NamedTemporaryFile("r"))
        process = subprocess.Popen(["bash", "-c", command], cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        self.addCleanup(process.wait, STOP_SECONDS)
        self.addCleanup(process.send_signal, signal.SIGTERM)
        self.wait_until(lambda: "ready to accept connections" in Path(log.name).read_text() or process.poll() is not None)
        self.assertIsNone(process.poll(), Path(log.name).read_text())

    def wait_until(self, holds):
        deadline = time.monotonic() + START_SECONDS
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_commands(self):
        text = (ROOT / "README.md").read_text()
        self.assertEqual(["go run ./cmd/winnow demo", "go test ./..."], re.findall(r"^    (\S.*?) *(?:#.*)?$", FENCED.sub("", text), re.MULTILINE))
        printed = ""
        for language, block in FENCED.findall(re.sub("|".join(self.ports), lambda usual: self.ports[usual[0]], text)):
            self.assertIn(language, ["sh", "sql"])
            if language == "sql":
                printed += self.type_sql(block)
                continue
            for line in block.splitlines():
                if KEEPS_RUNNING in line:
                    self.leave_running(line)
                elif line.startswith("psql ") and " -c " not in line:
                    self.psql = line.partition("#")[0]
                else:
                    printed += self.type(line)

        pages = [(int(read), int(total)) for read, total in re.findall(r"pages (\d+)/(\d+)", printed)]
        (before, total), (after, _), (indexed, _) = pages
        self.assertTrue(before > 0.8 * total and after <= 2 and indexed <= 2, printed)
        self.assertRegex(printed, r"(?s)Not Skipped.*sort_by")
        self.wait_until(lambda: "100000" in self.type_sql("SELECT count(*) FROM orders"))
        self.assertIn("1000000", self.type_sql("SELECT count(*) FROM archive"))
        site = f"http://127.0.0.1:{self.ports['9433']}"
        self.assertIn(b"<script", urllib.request.urlopen(site).read())
        token = json.load(urllib.request.urlopen(f"{site}/iceberg/v1/oauth/tokens", b"grant_type=client_credentials&client_id=postgres&client_secret="))
        self.assertIn("access_token", token)
