import pandas as pd
import pytest

from tests.runtime.conftest import bucket, s3_endpoint

__all__ = ["bucket", "s3_endpoint"]


@pytest.fixture(scope="session")
def adult(shared_data):
    return pd.read_parquet(shared_data / "adult/scored.parquet")
