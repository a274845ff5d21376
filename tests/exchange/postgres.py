"""A PostgreSQL server of the tests' own, in a temporary folder."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest


def _programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    # Wine sees that folder too, but cannot run what is in it.
    debians = Path("/usr/lib/postgresql").glob("*/bin/initdb") if os.name == "posix" else ()
    found = shutil.which("initdb") or max(debians, default=None)
    if found is None or find_spec("psycopg") is None:
        give_up = pytest.fail if os.environ.get("PYRPART_REQUIRE_POSTGRES") else pytest.skip
        give_up("PostgreSQL or psycopg is not installed")
    return Path(found).resolve().parent


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running_postgres():
    """A connection to a new server. It listens on a socket in its folder or, on Windows, on loopback."""
    programs = _programs()
    import psycopg

    # PostgreSQL refuses to run as root.
    owner = {"user": "nobody"} if os.name == "posix" and os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        if owner:
            shutil.chown(folder, **owner)

        def run(program, *arguments):
            command = [programs / program, "-D", data, *arguments]
            subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **owner)

        run("initdb", "--auth=trust", "--username=tests", "--encoding=UTF8", "--no-locale", "--no-sync")
        port = _free_port()
        if os.name == "posix":
            address = {"host": folder, "hostaddr": ""}
            listening = f"listen_addresses = ''\nunix_socket_directories = '{folder}'"
        else:
            address = {"host": "127.0.0.1", "hostaddr": "127.0.0.1"}
            listening = "listen_addresses = '127.0.0.1'"
        with (data / "postgresql.conf").open("a", encoding="utf-8") as settings:
            settings.write(f"{listening}\nport = {port}\nfsync = off\njit = off\n")
        run("pg_ctl", "start", "--wait", "--log", Path(folder, "log"))
        try:
            with psycopg.connect(
                **address, port=port, user="tests", dbname="postgres", autocommit=True
            ) as link:
                yield link
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
