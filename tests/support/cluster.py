"""A Dask scheduler and workers on loopback, started as a user starts them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from tests.support.paths import ROOT
from tests.support.server import wait_until

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_IMPATIENT = {  # so that the tests which kill workers are quick
    "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "5s",
}
_HIDING = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']


def can_hide(folder):
    command = [*_HIDING, folder, "true"]
    return (
        bool(shutil.which("unshare"))
        and not subprocess.run(command, capture_output=True).returncode
    )


class Cluster:
    """Where the system allows it, its processes see an empty folder in place of `hidden`."""

    def __init__(self, folder, hidden):
        self.folder, self._started = folder, []
        self.hides = can_hide(hidden)
        self._prefix = [*_HIDING, hidden] if self.hides else []
        self._file = folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", "0", **_IMPATIENT)

    @property
    def address(self):
        wait_until(lambda: self._file.exists() and self._file.read_text().rstrip().endswith("}"))
        return json.loads(self._file.read_text())["address"]

    def add_worker(self, name, *options, **variables):
        """Its processes find its name in $WORKER."""
        options = ["--nthreads", "1", "--local-directory", self.folder / name, *options]
        variables = {"PYTHONPATH": str(ROOT), "WORKER": name} | variables
        return self._dask("worker", *options, **variables)

    def stop(self, *processes):
        for process in processes or self._started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _dask(self, command, *options, **variables):
        arguments = [sys.executable, "-m", "dask", command, "--scheduler-file", self._file]
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [*self._prefix, *arguments, *_LOOPBACK, *options],
                cwd=self.folder,
                env={"PATH": os.environ["PATH"], "HOME": str(self.folder), **variables},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._started.append(process)
        return process


class Tap:
    """Stands between csbench and the scheduler, keeps all that csbench sends, and can be cut."""

    def __init__(self, address):
        self.sent = []
        self._port = int(address.rpartition(":")[2])
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.address = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def count(self, data):
        return sum(stream.count(data) for stream in self.sent)

    def cut(self):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while ours := self._listener.accept()[0]:
                theirs = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [ours, theirs]
                self.sent.append(bytearray())
                for ends in ((ours, theirs, self.sent[-1]), (theirs, ours, bytearray())):
                    threading.Thread(target=_relay, args=ends, daemon=True).start()


def _relay(source, target, kept):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            kept += data
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
