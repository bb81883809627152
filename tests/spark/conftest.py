import importlib.util
import shutil

import pytest


@pytest.fixture(scope="session")
def java(needs):
    needs(shutil.which("java"), "Java")
    needs(importlib.util.find_spec("pyspark"), 'PySpark, from the "spark" extra')


@pytest.fixture(scope="session")
def spark(java, tmp_path_factory):
    """A user's own session, in a zone that would show if it leaked into a result."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "America/Sao_Paulo",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
