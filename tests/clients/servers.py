"""How a test reaches a database, and runs a program on it."""

import contextlib
import dataclasses
import os
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

HERE = Path(__file__).parent
# The tested server's own, for the address 127.0.0.1.
CERTIFICATE = os.environ["TESTED_CERTIFICATE"]
# Only ends a test that hangs.
PATIENCE = 600


@dataclasses.dataclass(frozen=True)
class Database:
    host: str
    port: int
    user: str
    password: str
    name: str

    @staticmethod
    def at(url):
        parts = urlsplit(url)
        return Database(parts.hostname, parts.port, parts.username, parts.password, parts.path[1:])

    @property
    def url(self):
        return f"postgresql://{self.user}:{self.password}@{self.host}:{self.port}/{self.name}"

    @property
    def variables(self):
        names = ("PGHOST", "PGPORT", "PGUSER", "PGPASSWORD", "PGDATABASE")
        return dict(zip(names, map(str, dataclasses.astuple(self)), strict=True))

    @contextlib.contextmanager
    def another(self, name):
        """An empty database on the same server."""
        self.psql("-c", f"CREATE DATABASE {name}")
        yield dataclasses.replace(self, name=name)
        self.psql("-c", f"DROP DATABASE {name} WITH (FORCE)")

    def run(self, *command, folder=None, succeeds=True, **variables):
        """The output of a program, which finds this database in libpq's variables."""
        done = subprocess.run(
            command,
            check=False,
            cwd=folder,
            env=os.environ | self.variables | {"LC_ALL": "C.UTF-8"} | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
        )
        if (done.returncode == 0) != succeeds:
            raise AssertionError(f"{command[0]} ended with status {done.returncode}:\n{done.stdout}")
        return done.stdout

    def tool(self, name, *arguments, **options):
        """The output of one of PostgreSQL's programs."""
        return self.run(Path(os.environ["POSTGRES_BIN"]) / name, *arguments, **options)

    def psql(self, *arguments, **options):
        return self.tool("psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", *arguments, **options)

    def lines(self, sql):
        return self.psql("--no-align", "--tuples-only", "-c", sql).splitlines()
