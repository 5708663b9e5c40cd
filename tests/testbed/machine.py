"""What a test does when the machine cannot be given something that it needs."""

import os

import pytest


def lacks(reason):
    """Skips the test with the reason. In CI, where every test must run, it fails."""
    if os.environ.get("CI"):
        pytest.fail(f"CI runs every test, but {reason}", pytrace=False)
    pytest.skip(reason)
