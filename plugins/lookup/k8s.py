# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a cluster, by running the binary of the k8s modules on the controller."""

from collections.abc import Mapping
from typing import Any

from ..plugin_utils.lookups import ModuleLookup


class LookupModule(ModuleLookup):
    binary, module = "k8s", "k8s_lookup"
    # A kubeconfig for EKS logs in with the variables of AWS.
    login_variables = ("KUBECONFIG", "K8S_AUTH_", "AWS_")
    paths = ("src", "kubeconfig")

    def run(self, _terms: list[object], variables: Mapping[str, Any] | None = None, **options: object) -> list[Any]:
        return self.look_up(options, variables)
