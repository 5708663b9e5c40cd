# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads stack outputs, by running the module cfn_output_info on the controller."""

from collections.abc import Mapping
from typing import Any

from ..plugin_utils.lookups import ModuleLookup


class LookupModule(ModuleLookup):
    binary, module, key = "cfn_changeset", "cfn_output_info", "outputs"
    login_variables = ("AWS_",)

    def run(self, terms: list[object], variables: Mapping[str, Any] | None = None, **options: object) -> list[str]:
        return self.look_up({**options, "names": terms}, variables)
