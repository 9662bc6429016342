from tests.runtime.conftest import bucket, proxy, s3_endpoint, store

__all__ = ["bucket", "proxy", "s3_endpoint", "store"]
