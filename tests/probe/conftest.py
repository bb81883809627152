import pytest
from review.browser import chromium, visit  # noqa: F401
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """Small fits gain nothing from threads, which spin where cores are shared."""
    import sklearn.ensemble  # noqa: F401  (a limit reaches only the libraries that are loaded)

    with threadpool_limits(1):
        yield
