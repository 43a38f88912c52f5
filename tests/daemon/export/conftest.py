from tests.adapters.store.conftest import cluster, postgres_url  # noqa: F401
