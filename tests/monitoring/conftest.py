import pytest

import evalreport


@pytest.fixture
def week(tmp_path):
    """One run of a job that keeps its history in the test's folder."""

    def week(run_id, frame, **config):
        config = {"label": "y", "score": "s", "history": tmp_path / "history"} | config
        return evalreport.evaluate({key: own for key, own in config.items() if own}, {"test": frame}, run_id=run_id)

    return week
