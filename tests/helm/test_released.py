"""What release 0.1.0 stored opens whole. The fixtures are files and objects as its binary wrote them."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from helm.release import settings

FIXTURES = Path(__file__).parent / "fixtures/0.1.0"


@pytest.mark.parametrize("kind", ["plain", "post-rendered"])
def test_release_mark(web, cluster, modules, tmp_path, kind):
    """The chart has a random subchart, so only a mark that is understood spares it an upgrade."""
    stored = json.loads((FIXTURES / f"record-{kind}.json").read_text())
    web.namespace, web.chart = stored["metadata"]["namespace"], FIXTURES / "chart"
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": web.namespace}})
    web.create("secrets", stored)
    original = web.record(1)
    renderer = tmp_path / "render"
    renderer.write_text("#!/bin/sh\nsed s/red/green/\n")
    renderer.chmod(0o755)
    options = {"post_renderer": renderer if kind == "post-rendered" else None}
    web.assert_converged(values={"count": 1000000}, **options)

    assert settings(web.run(values={"count": 2}, **options))["reason"][1] == "the values differ"
    assert "apply_method" not in web.record(2)
    assert web.record(1) == original | {"info": original["info"] | {"status": "superseded"}}
    modules.run("helm_rollback", web.target)
    assert web.record(3)["gantry"] == original["gantry"] | {"revision": 3}
    web.assert_converged(values={"count": 1000000}, **options)


def test_list_of_repositories(modules, repository):
    path = Path(modules.env["HELM_CONFIG_HOME"], "repositories.yaml")
    path.parent.mkdir(parents=True)
    shutil.copy(FIXTURES / "repositories.yaml", path)
    original = yaml.safe_load(path.read_text())
    private = original["repositories"][1]
    same = {key: private[key] for key in ("name", "url", "username", "password")}
    assert not modules.run("helm_repository", same | {"pass_credentials": True, "skip_tls_certs_check": True})[
        "changed"
    ]
    modules.run("helm_repository", {"name": "new", "url": repository.url})
    modules.run("helm_repository", {"name": "new", "state": "absent"})
    assert path.read_text() == (FIXTURES / "repositories.yaml").read_text()
