import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    """No test sees the user's data or cache, or reaches the network."""
    for module in ("files", "movielens"):
        monkeypatch.setattr(f"morlrun.datasets.{module}.user_cache_path", lambda _: tmp_path / "c")
    monkeypatch.delenv("MORLRUN_DATA", raising=False)
    monkeypatch.setenv("MORLRUN_OFFLINE", "1")
    return tmp_path / "c"
