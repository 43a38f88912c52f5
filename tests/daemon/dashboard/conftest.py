import pytest

from tests.support.dashboard import empty_store


@pytest.fixture
def store(tmp_path):
    with empty_store(tmp_path) as opened:
        yield opened
