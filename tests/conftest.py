import gc
import logging
import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Set before any of these tools starts, so that nothing leaves the loopback interface.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing-secret",
    AWS_DEFAULT_REGION="us-east-1",
    MLFLOW_DISABLE_TELEMETRY="true",
    DVC_NO_ANALYTICS="1",
)


def pytest_collection_finish():
    """The libraries are loaded by now, and the garbage collector need not search them again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def weasyprint_stays_silent(request, caplog):
    yield
    logged = [
        entry for entry in caplog.get_records("call") if entry.name == "weasyprint" and entry.levelno >= logging.WARNING
    ]
    assert not logged or "provokes_weasyprint" in request.keywords, [entry.getMessage() for entry in logged]
