"""Real servers for one test: each a process with its own folder and a port on loopback, to start, kill and start again."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from types import MappingProxyType

import psycopg

PASSWORD = "medlar-7Qx2-compote"
POSTGRES_BIN = Path(os.environ.get("POSTGRES_BIN", "/usr/lib/postgresql/15/bin"))
# Only ends a test that hangs.
PATIENCE = int(os.environ.get("PATIENCE", "120"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(look, wanted):
    """Waits until `look()` gives `wanted`. A table that a source or a sink has yet to create counts as not yet."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(psycopg.errors.UndefinedTable):
            if look() == wanted:
                return
        time.sleep(0.05)
    found = look()
    assert found == wanted, f"{found!r:.3000} is not {wanted!r:.3000}"


@contextlib.contextmanager
def running():
    """Gives a function that starts a server, and ends all those afterwards."""
    with tempfile.TemporaryDirectory(prefix="weir-federation-") as folder:
        # Some servers run as accounts of their own.
        Path(folder).chmod(0o711)
        servers = []

        def start(kind, *arguments):
            servers.append(kind(Path(folder) / f"{kind.__name__.lower()}-{len(servers)}", *arguments))
            return servers[-1].start()

        yield start
        for server in servers:
            server.kill()
        for server in servers:
            if isinstance(server, Weir) and server.log.exists():
                log = server.log.read_text(errors="replace")
                print(log[-3000:])
                assert "panicked" not in log


class Client:
    """A session on Weir or PostgreSQL."""

    def __init__(self, url):
        self.raw = psycopg.connect(url, autocommit=True, prepare_threshold=None)

    def run(self, sql, parameters=None):
        return self.raw.execute(sql, parameters)

    def lines(self, sql):
        """Each row as the server's text, with `|` between its values."""
        result = self.run(sql).pgresult
        cells = ([result.get_value(row, at) for at in range(result.nfields)] for row in range(result.ntuples))
        return ["|".join("NULL" if cell is None else cell.decode() for cell in row) for row in cells]

    def one(self, sql):
        (line,) = self.lines(sql)
        return line

    def fails(self, sql, code=None, words=""):
        """Gives the error's whole text."""
        try:
            self.run(sql)
        except psycopg.Error as error:
            assert code in (None, error.sqlstate) and words in str(error), f"{error.sqlstate}: {error}"
            return str(error)
        raise AssertionError(f"no error from: {sql}")


class Server:
    """A kind of server gives `command` and `is_ready`, and may give `prepare`."""

    # The account that runs it when the tests are root's.
    account = None
    environment = MappingProxyType({})

    def __init__(self, folder, *arguments):
        self.folder, self.arguments, self.port = folder, arguments, free_port()
        self.log, self.process = folder / "log", None
        self.user = self.account if os.geteuid() == 0 else None
        folder.mkdir()
        if self.user:
            shutil.chown(folder, self.user)
        self.prepare()

    def prepare(self):
        pass

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                env={**os.environ, **self.environment},
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + PATIENCE
        while not self.is_ready():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()[-2000:]
            time.sleep(0.05)
        return self

    def kill(self, how=signal.SIGKILL):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)

    def restart(self):
        self.kill()
        return self.start()

    @contextlib.contextmanager
    def frozen(self):
        """It keeps its sockets open, and answers nothing."""
        family = [self.process.pid, *self.children()]
        signal_all(family, signal.SIGSTOP)
        try:
            yield
        finally:
            signal_all(family, signal.SIGCONT)

    def children(self):
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        found = []
        for path in lists:
            with contextlib.suppress(OSError):
                found += map(int, path.read_text().split())
        return found


def signal_all(processes, how):
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, how)


class SqlServer(Server):
    """One that speaks PostgreSQL's protocol. Its superuser is `weir`."""

    @property
    def url(self):
        return f"postgresql://weir:{PASSWORD}@127.0.0.1:{self.port}/{self.database}?sslmode=disable"

    def connect(self):
        return Client(self.url)

    def is_ready(self):
        with contextlib.suppress(psycopg.OperationalError):
            self.connect().raw.close()
            return True
        return False

    def link(self, client, name, more=""):
        """Creates a connection to this server, on the client's. `more` is further options, after a comma."""
        client.run(f"CREATE CONNECTION {name} WITH (type = '{self.kind}', url = '{self.url}'{more})")


class Weir(SqlServer):
    kind = database = "weir"
    environment = MappingProxyType({"WEIR_PASSWORD": PASSWORD})

    def prepare(self):
        self.data, self.files = self.folder / "data", self.folder / "files"
        self.files.mkdir()

    def command(self):
        places = ["--data", self.data, "--files", self.files, "--listen", f"127.0.0.1:{self.port}"]
        return [os.environ["WEIR_BINARY"], "serve", "--http", "off", *places, *self.arguments]


class Postgres(SqlServer):
    """Its arguments are settings: `wal_level=logical`."""

    kind = database = account = "postgres"

    def prepare(self):
        self.data, password = self.folder / "data", self.folder / "password"
        password.write_text(PASSWORD)
        login = ["-U", "weir", "-A", "scram-sha-256", "--pwfile", password]
        command = [POSTGRES_BIN / "initdb", "-D", self.data, *login, "-E", "UTF8", "--locale=C.UTF-8", "-N"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "timezone=UTC"]
        settings += [f"port={self.port}", *self.arguments]
        return [POSTGRES_BIN / "postgres", "-D", self.data, *(f"--{setting}" for setting in settings)]

    def kill(self, how=signal.SIGQUIT):
        """With no checkpoint, so that it must recover. SIGKILL would leave its backends behind."""
        super().kill(how)
