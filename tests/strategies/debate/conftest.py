from tests.support.model_server import server

__all__ = ["server"]
