"""An earlier release, built from the repository's history and run in processes of its own."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASES = sorted(path.parent.name for path in HERE.glob("*/surface.txt"))
"""The commit of each release. Its recordings are in the folder of that name."""


class Release:
    def __init__(self, commit, folder):
        self.commit, self.source, installed = commit, folder / "source", folder / "installed"
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
        assert archive.returncode == 0, (
            f"this test needs the commit {commit}, so run it in a clone with its history (`git fetch --unshallow`): "
            f"{archive.stderr.decode()}"
        )
        self.source.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", self.source], input=archive.stdout, check=True)
        # A wheel has the release's own entry points. On the path, it hides today's packages and their metadata.
        build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
        subprocess.run(build, cwd=self.source, check=True, capture_output=True)
        (wheel,) = folder.glob("*.whl")
        with zipfile.ZipFile(wheel) as packages:
            packages.extractall(installed)
        self.installed = installed
        self.environment = {"PYTHONPATH": os.pathsep.join([str(installed), str(ROOT)]), "PYTHONDONTWRITEBYTECODE": ""}
        self.program = [sys.executable, "-m", "tests.released.command"]

    def python(self, *arguments, **environment):
        """What Python prints, when it imports Bardo from this release."""
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | self.environment | environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def bardo(self, *arguments, **environment):
        return self.python(*self.program[1:], *arguments, **environment)
