"""Imports point one way, and quick commands stay light."""

import ast
import functools
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import qcode

SOURCE = Path(qcode.__file__).parent
BASICS = {"errors", "text", "reporting", "programs", "store"}


@functools.cache
def imports_in(file):
    """Also those inside functions."""
    names = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return names


def imported_by(package):
    return {name for file in (SOURCE / package).rglob("*.py") for name in imports_in(file)}


def parts_used_by(package):
    return {name.split(".")[1] for name in imported_by(package) if name.startswith("qcode.")} - {package}


@pytest.mark.parametrize("package", ["store", "engine", "tmux"])
def test_the_lowest_layers_know_no_feature(package):
    assert parts_used_by(package) <= BASICS


def test_nothing_imports_the_command_line_or_the_sidecar():
    for package in (path.parent.name for path in SOURCE.glob("*/__init__.py")):
        assert not parts_used_by(package) & {"cli", "sidecar"}


def test_no_module_imports_itself_by_way_of_others():
    files = {
        ".".join(file.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in SOURCE.rglob("*.py")
    }
    needs = {
        module: {name if name in files else name.rpartition(".")[0] for name in imports_in(file)}
        for module, file in files.items()
    }
    # Text asks the settings for its language, and the settings' errors are text.
    needs["qcode.text"].remove("qcode.store.preferences")
    graphlib.TopologicalSorter(needs).prepare()


def test_the_guest_needs_only_the_standard_library():
    assert not parts_used_by("guest")
    assert {name.split(".")[0] for name in imported_by("guest")} <= {*sys.stdlib_module_names, "qcode"}


@pytest.mark.parametrize(
    ("modules", "heavy"),
    [
        ("qcode.cli.reattach, qcode.cli.quick_shell", "click httpx questionary rich asyncio"),
        ("qcode.cli.root, qcode.cli.opening, qcode.cli.tab, qcode.cli.popups", "httpx questionary rich asyncio"),
        ("qcode.qcli.command", "click httpx rich asyncio prompt_toolkit"),
        ("qcode.cli.panel", "httpx questionary rich asyncio textual"),
    ],
)
def test_quick_commands_load_no_heavy_library(modules, heavy):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert not set(loaded.split()) & set(heavy.split())
