import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from migrator.project.requirements.versions import Range


@pytest.mark.parametrize(
    ("text", "floor", "raised", "barrier"),
    [
        ("", "1.66.0", ">=1.66.0", None),
        ("*", "1.66.0", ">=1.66.0", None),
        (">=1.2", "1.66.0", ">=1.66.0", None),
        ("> 1.2, < 2", "1.66.0", ">= 1.66.0, < 2", None),
        ("<2", "1.66.0", ">=1.66.0,<2", None),
        ("==1.59.6", "1.66.0", "==1.66.0", None),
        ("1.59.6", "1.66.0", "1.66.0", None),
        ("==1.*", "1.66.0", "==1.*,>=1.66.0", None),
        ("==1.50.*", "1.66.3", "==1.66.*,>=1.66.3", None),
        ("~=1.50", "1.66.0", "~=1.66", None),
        ("~=1.50.2", "1.66.3", "~=1.66.3", None),
        ("^1.3", "1.66.0", "^1.66.0", None),
        ("~1.3", "1.66.0", "~1.66", None),
        (">=1.0,<1.60", "1.66.0", ">=1.66.0,<2", "an upper bound"),
        ("<=1.55", "1.66.0", ">=1.66.0,<2", "an upper bound"),
        ("<1", "1.66.0", ">=1.66.0,<2", "an upper bound"),
        ("==0.28.1", "1.66.0", "==1.66.0", "a major version"),
        ("^0.28.0", "1.66.0", "^1.66.0", "a major version"),
        ("^1.70", "2.0.0", "^2.0.0", "a major version"),
        (">=1.70,<2", "3.14.1", ">=3.14.1,<4", "a major version"),
        ("==1.99.2", "1.66.0", "==1.99.3", None),
        ("==1.70.0", "1.99.2", "==1.99.3", None),
        (">=1.70,<=1.99.2", "1.66.0", ">=1.70,<=1.99.2,!=1.99.2", None),
    ],
)
def test_raising(text, floor, raised, barrier):
    versions, floor = Range(text), Version(floor)
    assert not versions.guarantees(floor)
    assert (versions.raised(floor), versions.barrier(floor)) == (raised, barrier)


@pytest.mark.parametrize("text", [">=1.66", "==1.99.1", "^2.1", "~=1.70.0", "==2.*", "=1.70", "^1.70 || ^2"])
def test_a_high_enough_range_is_left(text):
    assert Range(text).guarantees(Version("1.66.0"))


VERSIONS = st.sampled_from(["0.28.1", "1.0", "1.59.6", "1.66", "1.66.3", "1.99.2", "1.99.3", "2.0.0", "3.14"])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["==", ">=", ">", "~=", "^", "~"]), VERSIONS, st.none() | VERSIONS, VERSIONS)
def test_a_raised_range_holds_its_floor_and_can_be_installed(operator, low, cap, floor):
    capped = cap and Version(cap) > Version(low)
    floor = Version(floor)
    raised = Range(Range(operator + low + (f",<{cap}" if capped else "")).raised(floor))
    assert raised.guarantees(floor)
    assert raised.reaches(floor)
