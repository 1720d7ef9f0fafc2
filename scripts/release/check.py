"""Installs Winnow as a stranger would, from an archive and with `go install`, and runs the demo and the console from each.

    scripts/release/build dist
    scripts/dev/with-tools python scripts/release/check.py dist
"""

import argparse
import os
import re
import subprocess
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from servers import ROOT, free_port


def output(*command, cwd=ROOT, **options):
    return subprocess.run(command, cwd=cwd, check=True, text=True, stdout=subprocess.PIPE, **options).stdout.strip()


def expect(holds, failure):
    if not holds:
        raise SystemExit(f"check: {failure}")


def from_archive(dist, folder):
    output("sha256sum", "--check", "SHA256SUMS", cwd=dist)
    (archive,) = dist.glob(f"winnow-*-linux-{output('go', 'env', 'GOHOSTARCH')}.tar.gz")
    with tarfile.open(archive) as unpacked:
        unpacked.extractall(folder, filter="data")
    return folder / archive.name.removesuffix(".tar.gz") / "winnow"


def from_git(commit, folder):
    """Has Go fetch the module from this repository, in place of the host that its path names."""
    module = output("go", "list", "-m")
    environment = {**os.environ, "GOBIN": str(folder), "GOPRIVATE": module, "GIT_ALLOW_PROTOCOL": "file", "GIT_CONFIG_COUNT": "1",
                   "GIT_CONFIG_KEY_0": f"url.{ROOT.as_uri()}.insteadOf", "GIT_CONFIG_VALUE_0": f"https://{module}"}
    output("go", "install", f"{module}/cmd/winnow@{commit}", cwd=folder, env=environment)
    return folder / "winnow"


def try_out(program, commit, folder):
    version = output(program, "--version", cwd=folder)
    tags = output("git", "tag", "--points-at", commit).split()
    expect(any(name in version for name in [commit[:12], *tags]), f"the version does not tell the commit: {version}")
    page = f"127.0.0.1:{free_port()}"
    command = [program, "demo", "--serve", "--listen", f"127.0.0.1:{free_port()}", "--http", page]
    with subprocess.Popen(command, cwd=folder, text=True, stdout=subprocess.PIPE) as demo:
        try:
            expect(any(page in line for line in demo.stdout), "the demo did not tell the console's address")
            html = urllib.request.urlopen(f"http://{page}/").read().decode()
            scripts = re.findall(r'<script[^>]* src="/?([^"]+)"', html)
            expect(scripts and all(urllib.request.urlopen(f"http://{page}/{script}").read() for script in scripts), "the console has no script")
        finally:
            demo.terminate()
    expect(demo.returncode == 0, f"the demo ended with status {demo.returncode}")
    print(f"The demo and the console run from {program}: {version}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dist", type=lambda path: Path(path).resolve(), help="the folder that scripts/release/build filled")
    commit = output("git", "rev-parse", "HEAD")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in from_archive(parser.parse_args().dist, folder), from_git(commit, folder):
            try_out(program, commit, folder)


if __name__ == "__main__":
    main()
