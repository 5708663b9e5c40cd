# SPDX-License-Identifier: GPL-3.0-or-later
"""Builds a kustomization, by running the binary kustomize on the controller."""

from collections.abc import Mapping
from typing import Any

from ..plugin_utils.lookups import ModuleLookup


class LookupModule(ModuleLookup):
    binary, module = "kustomize", "kustomize_lookup"
    paths = ("dir",)

    def run(self, terms: list[object], variables: Mapping[str, Any] | None = None, **options: object) -> list[str]:
        builds = [{"dir": term, **options} for term in terms] or [options]
        return [text for build in builds for text in self.look_up(build, variables)]
