"""Runs the program in `tokio-postgres`, which `cargo xtask clients` has built."""

import os


def test_an_application(database):
    database.run(os.environ["TOKIO_POSTGRES_CLIENT"], database.url)
