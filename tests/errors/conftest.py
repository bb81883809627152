from modelling.conftest import one_thread  # noqa: F401
from review.browser import chromium, visit  # noqa: F401
