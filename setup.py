"""Refuses to build a package that would lack its templates or its catalogue."""

from pathlib import Path

from setuptools import setup

for link in ("gencore/templates", "gencore/instances"):
    if not Path(link).is_dir():
        raise SystemExit(
            f"{link} should be a symbolic link to a folder, but git checked it out as a file. "
            "Run `git config --global core.symlinks true` and clone again."
        )

setup()
