"""The tests that take `connect` run on SQLite, or on the server that `--postgresql` names."""

import sqlite3

import psycopg
import pytest


def pytest_addoption(parser):
    parser.addoption("--postgresql", metavar="HOST:PORT")


@pytest.fixture
def connect(request, tmp_path):
    """Opens another connection to one database, which starts empty."""
    if not (address := request.config.getoption("postgresql", None)):
        return lambda: sqlite3.connect(tmp_path / "shop.db")
    with psycopg.connect(f"postgresql://postgres@{address}", autocommit=True) as server:
        server.execute(f"CREATE DATABASE {tmp_path.name}")
    return lambda: psycopg.connect(f"postgresql://postgres@{address}/{tmp_path.name}")
