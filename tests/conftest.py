import compileall
import gc
import multiprocessing
import os

import pytest

# The tracing libraries bring plugins, which would add seconds to each program and test run that a test starts.
os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
os.environ["PYTEST_ADDOPTS"] = "-p no:braintrust -p no:langsmith_plugin -p no:logfire -p no:pytest_logfire"


@pytest.fixture
def start_method(request):
    """How the process pool starts its workers. None is the platform's way."""
    multiprocessing.set_start_method(request.param, force=True)
    yield
    multiprocessing.set_start_method(None, force=True)


def pytest_configure(config):
    if config.getoption("--update-cases") and config.getoption("numprocesses", None):
        raise pytest.UsageError("Run --update-cases without -n: workers would overwrite each other's changes.")
    gc.set_threshold(50_000)  # the command itself never collects; here that took a fifth of each run
    if not hasattr(config, "workerinput"):
        # Where Python may not write bytecode, each process that a test starts would compile the tool again.
        for package in ("migrator", "rules"):
            compileall.compile_dir(config.rootpath / package, quiet=2)


def pytest_collection_modifyitems(items):
    # The one long test starts first, or the other workers would wait for it at the end.
    items.sort(key=lambda item: item.path.name != "test_types.py")


def pytest_addoption(parser):
    parser.addoption(
        "--update-cases",
        action="store_true",
        help="Write what the tool does now into fixtures/cases and the rules' examples. Read the diff afterwards.",
    )
