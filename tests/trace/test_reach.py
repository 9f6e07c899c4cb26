"""Code that no import or call spells out may still see a value. Each program says whether it sees `SPEC` or `ask`."""

import pytest

from migrator.calls.sdk import SDK
from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.project.workspace import Workspace
from migrator.trace.tracer import Tracer
from migrator.trace.values import How, Unknown
from tests.trees import plant

PLUGIN = "SPEC = {}\ndef ask(question): ...\nask(1)\n"
IMPORTS = "import importlib, importlib.util, inspect, pkgutil, runpy, sys\nname = input()\n"
BOTH, SPEC, ASK, NEITHER = {"SPEC", "ask"}, {"SPEC"}, {"ask"}, set()
ELSEWHERE = {
    'print(importlib.import_module(f"plugins.{name}").SPEC)': SPEC,
    'importlib.import_module("plugins." + name).ask(2)': ASK,
    'print(importlib.import_module(f".{name}", "plugins").SPEC)': SPEC,
    'print(importlib.import_module(f"{__name__}.{name}").SPEC)': NEITHER,
    'print(importlib.import_module(f"locales.{name}").SPEC)': NEITHER,
    'for one in ("json", "csv"):\n    print(vars(importlib.import_module(one)))': NEITHER,
    "print(importlib.import_module(name).__version__)": NEITHER,
    "importlib.import_module(name)": NEITHER,
    "def load():\n    return __import__(name)\nprint(load().SPEC)": SPEC,
    "print(getattr(importlib.import_module(name), name))": BOTH,
    "getattr(importlib.import_module(name), name)(2)": ASK,
    'print(getattr(importlib.import_module(name), "SPEC", None))': SPEC,
    'print(getattr(importlib.import_module(name), f"tool_{name}"))': NEITHER,
    "print(inspect.getmembers(sys.modules[name]))": BOTH,
    "print(vars(sys.modules[__name__]))": NEITHER,
    'print(runpy.run_path(name)["SPEC"])': SPEC,
    'print(importlib.util.module_from_spec(importlib.util.spec_from_file_location("x", name)).SPEC)': SPEC,
    'print(importlib.util.module_from_spec(importlib.util.spec_from_file_location("x", d / "a.py")).SPEC)': NEITHER,
    "from plugins import clock\nprint(vars(clock))": BOTH,
    "from plugins import clock\nclock.__dict__[name](2)": ASK,
    "import plugins.clock\ndef take(module):\n    print(getattr(module, name))\ntake(plugins.clock)": BOTH,
    "from plugins import clock\nprint(getattr(clock, 'other'))": NEITHER,
    "import plugins\nprint(getattr(plugins, name).SPEC)": SPEC,
    "from plugins.clock import SPEC, ask\nglobals()[name](2)": ASK,
    "print(globals()[name])": NEITHER,
}
AT_HOME = {
    "globals()[name](2)": ASK,
    "tool = globals().get(name)\nif tool:\n    tool(2)": ASK,
    "print(globals()[name])": BOTH,
    'print("{SPEC}".format(**globals()))': BOTH,
    'print("x" in globals())': NEITHER,
    "getattr(sys.modules[__name__], name)(2)": ASK,
    'eval(f"{name}(2)")': ASK,
    "print(eval(name))": NEITHER,
}


def traced(folder, files):
    plant(folder, files)
    return Tracer(Workspace(Project.find([folder], Settings())), SDK)


def seen(folder, plugin, main):
    tracer = traced(folder, {"plugins/__init__.py": "", "plugins/clock.py": plugin, "main.py": main})
    spec, ask = tracer.workspace.module(folder / "plugins/clock.py").root.children[:2]
    is_read = any(use.how is not How.MOVED for use in tracer.uses(spec["value"]))
    return {name for name, is_seen in {"SPEC": is_read, "ask": len(tracer.callers(ask)) > 1}.items() if is_seen}


@pytest.mark.parametrize(("code", "expected"), ELSEWHERE.items())
def test_from_another_file(tmp_path, code, expected):
    assert seen(tmp_path, PLUGIN, f"{IMPORTS}{code}\n") == expected


@pytest.mark.parametrize(("code", "expected"), AT_HOME.items())
def test_from_its_own_file(tmp_path, code, expected):
    assert seen(tmp_path, f"{PLUGIN}{IMPORTS}{code}\n", "") == expected


def has_unknown_callers(folder, text, name):
    tracer = traced(folder, {"main.py": text})
    function = next(node for node in tracer.workspace.module(folder / "main.py").names[name] if node.get("body"))
    return any(isinstance(caller, Unknown) for caller in tracer.callers(function))


@pytest.mark.parametrize(
    ("code", "is_unknown"),
    [
        ("getattr(Tool(), input())(2)", True),
        ("getattr(Tool(), 'do_' + input())(2)", False),
        ("getattr(Base(), input())(2)", False),
        ("import inspect\nprint(inspect.getmembers(Tool))", True),
        ("import operator\noperator.methodcaller('ask', 2)(Tool())", True),
    ],
)
def test_a_method_that_is_called_by_name(tmp_path, code, is_unknown):
    text = f"class Base: ...\nclass Tool(Base):\n    def ask(self, question): ...\nTool().ask(1)\n{code}\n"

    assert has_unknown_callers(tmp_path, text, "ask") is is_unknown


@pytest.mark.parametrize(
    ("base", "code", "is_unknown"),
    [
        ("...", "[cls(2) for cls in Base.__subclasses__()]", True),
        ("...", "Exception.__subclasses__()", False),
        ("def __init_subclass__(cls):\n        ALL.append(cls)", "", True),
    ],
)
def test_a_class_that_is_found_through_its_base(tmp_path, base, code, is_unknown):
    text = f"class Base:\n    {base}\nclass Tool(Base):\n    def __init__(self, spec): ...\nTool(1)\n{code}\n"

    assert has_unknown_callers(tmp_path, text, "__init__") is is_unknown


@pytest.mark.parametrize(
    ("decorator", "is_watched"),
    [
        ("retry", False),
        ("retry(stop=stop_after_attempt(max_results) | stop_after_delay(9), wait=wait_fixed(1) + wait_none())", False),
        ("retry(retry=retry_if_exception(lambda error: error.status), before_sleep=before_sleep_log(log, 1))", False),
        ("retry(before_sleep=lambda state: print(state.attempt_number, state.outcome.exception()))", False),
        ("retry(**{'stop': stop_after_attempt(3)})", False),
        ("retry(retry=cut)", True),
        ("retry(retry=retry_if_exception_type() | cut)", True),
        ("retry(retry=retry_any(retry_if_exception_type(), cut))", True),
        ("retry(**dict(retry=cut))", True),
        ("retry(**load())", True),
        ("retry(after=lambda state: print(state.outcome.result()))", True),
        ("retry(before=lambda state: print(state.args))", True),
        ("retry(before_sleep=print)", True),
        ("retry(retry_error_callback=lambda state: CANNED)", True),
        ("backoff.on_exception(backoff.expo, OSError, giveup=lambda error: error.code)", False),
        ("backoff.on_exception(backoff.expo, OSError, on_backoff=[lambda details: print(details['tries'])])", False),
        ("backoff.on_exception(backoff.expo, OSError, on_backoff=lambda details: print(details['kwargs']))", True),
        ("retrying.retry(stop_max_attempt_number=3)", False),
        ("retrying.retry(**{'retry_on_result': bool})", True),
    ],
)
def test_a_retry_decorator_is_transparent_unless_it_is_given_code_that_looks(tmp_path, decorator, is_watched):
    names = "retry, retry_any, retry_if_exception, retry_if_exception_type, retry_if_result, before_sleep_log"
    text = (
        f"import backoff, retrying\nfrom tenacity import {names}\n"
        "from tenacity import stop_after_attempt, stop_after_delay, wait_fixed, wait_none\n"
        f"cut = retry_if_result(lambda reply: reply.choices)\n@{decorator}\ndef ask(question): ...\nask(1)\n"
    )

    assert has_unknown_callers(tmp_path, text, "ask") is is_watched


def test_a_function_that_is_run_with_other_retries(tmp_path):
    text = "import tenacity\n@tenacity.retry\ndef ask(question): ...\nask(1)\nask.retry_with(reraise=True)(2)\n"

    assert has_unknown_callers(tmp_path, text, "ask")
