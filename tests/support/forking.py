"""Starts `bardo` in a fork of a process that has already imported it, which saves half of a fleet's start."""

import multiprocessing
import os
import subprocess
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


def _main(arguments, environment, out, err):
    from bardo_cli.__main__ import main

    for stream, path in ((sys.stdout, out), (sys.stderr, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), stream.fileno())
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["bardo", *arguments]
    main()


class Forked:
    """The part of `subprocess.Popen` that a fleet uses. Unlike a real start, it runs no exit handlers."""

    def __init__(self, arguments, environment, out, err):
        self._process = _CONTEXT.Process(target=_main, args=(arguments, environment, out, err))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("bardo", timeout)
        return self.poll()
