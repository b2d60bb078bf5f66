"""Every public parameter is documented, and the API reference says what the docstrings say."""

import inspect
import re

import pytest

import planner
from docs import generate_api as reference

METHODS = [each for kind in reference.public(inspect.isclass) for each in reference.methods(kind)]


@pytest.mark.parametrize(
    "function", [*reference.public(inspect.isfunction), *METHODS], ids=lambda f: f.__qualname__
)
def test_every_parameter_is_documented(function):
    parameters = [name for name in inspect.signature(function).parameters if name != "self"]
    assert inspect.getdoc(function)
    assert list(reference.documented_parameters(function)) == parameters


@pytest.mark.parametrize(("name", "supported"), reference.SUPPORTED.items())
def test_every_supported_member_exists_and_is_described(name, supported):
    kind = getattr(planner, name)
    described = [member.name for member in reference.members(kind) if member.doc]
    described += [method.__name__ for method in reference.methods(kind)]
    assert sorted(described) == sorted(supported.split())


def test_each_link_leads_to_one_heading():
    page = reference.page()
    headings = [text.lower().replace(" ", "-") for text in re.findall("^#+ (.*)", page, re.M)]
    assert [link for link in re.findall(r"\]\(#(.*?)\)", page) if headings.count(link) != 1] == []


def test_the_page_is_current():
    is_current = reference.PAGE.read_text("utf-8") == reference.page()
    assert is_current, "Run: python docs/generate_api.py"
