"""Tests that need a program which may not be installed."""

import os

import pytest


def require(program, name):
    """Return `program`. If it is missing, skip the test, or fail it in CI."""
    if program:
        return program
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")
