"""Fixtures that run the clkit executable. CLKIT names it; CLKIT_DATA names the folder of sample files."""

import os
from pathlib import Path

import pytest
from support import ROOT, Clkit


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """One kernel cache for the whole run, since each program takes a second or two to compile."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def clkit(tmp_path, shared_cache, monkeypatch):
    """The command, run in an empty folder that is also the test's working directory."""
    monkeypatch.chdir(tmp_path)
    return Clkit(CLKIT_CACHE_DIR=shared_cache)


DATA = Path(os.environ.get("CLKIT_DATA", ROOT.parent / "shared" / "data")).resolve()


@pytest.fixture
def data():
    if not DATA.is_dir():
        pytest.skip(f"no sample files in {DATA}; set CLKIT_DATA")
    return DATA
