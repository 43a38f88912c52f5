from itertools import count

import psycopg
import pytest

from tests.support.programs import postgresql
from tribunal.adapters.store.queries import StoreIdentity
from tribunal.adapters.store.store import Store

PAPER = StoreIdentity("paper", "binanceusdm")
_numbers = count()


@pytest.fixture(scope="session")
def cluster():
    with postgresql() as address:
        yield address


@pytest.fixture
def postgres_url(cluster):
    name = f"test_{next(_numbers)}"
    with psycopg.connect(f"{cluster}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    yield f"{cluster}/{name}"
    # Its files are cheap to delete now, and dear once they have reached the disk.
    with psycopg.connect(f"{cluster}/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "100% odd? #name.db"


@pytest.fixture(params=["file", "postgres_url"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def store(url):
    with Store.open(url, PAPER) as store:
        yield store
