"""plan.html in a real browser."""

import json
import re

import pytest

from testbed.browser import chromium
from testbed.playbooks import Ansible
from testbed.tasks import command

HOSTILE = '</script></pre><img src=x onerror="document.title=1"><b>\u202e'
TAB, ENTER, BACKSPACE = "\ue004", "\ue007", "\ue003"
DESKTOP, PHONE = (1280, 800), (390, 844)
SHOWN = "[...document.querySelectorAll('section .what')].filter((e) => e.checkVisibility()).map((e) => e.textContent)"
OPEN = "[...document.querySelectorAll('details[open]')].map((block) => block.id)"
CONTROLS = "['search', 'place', 'action', 'target'].map((id) => document.getElementById(id).value)"
# Whether the middle of an element's first line is on the screen, with nothing over it.
IN_SIGHT = """((element) => {
  const box = element.getClientRects()[0];
  return element.contains(document.elementFromPoint(box.left + box.width / 2, box.top + 8));
})"""
# Hosts that work at the same time come in either order in a plan.
IN_TURN = "--forks=1"
SETTINGS = {f"key{n}": f"value{n}" for n in range(300)}


def release(version, replicas):
    """The tasks that take each host's namespace to a version. The second loses a claim and a file."""
    container = {
        "name": "web",
        "image": f"shop/web:{version}",
        "env": [{"name": k, "value": f"{v}.{version}"} for k, v in SETTINGS.items()],
    }
    pod = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}}
    web = {"kind": "Deployment", "apiVersion": "apps/v1", "metadata": {"name": "web"}}
    web["spec"] = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": pod}
    claim = {"kind": "PersistentVolumeClaim", "apiVersion": "v1", "metadata": {"name": "uploads"}}
    claim["spec"] = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    is_first = version == 1
    return [
        {"name": "Roll out", "gantry.deploy.k8s": {"namespace": "{{ space }}", "definition": web}},
        {
            "name": "Storage",
            "gantry.deploy.k8s": {
                "namespace": "{{ space }}",
                "definition": claim,
                "state": "present" if is_first else "absent",
            },
        },
        {
            "name": "Banner",
            "ansible.builtin.file": {
                "path": "{{ inventory_hostname }}.txt",
                "state": "touch" if is_first else "absent",
            },
        },
        command("Migrate", "echo kubectl -n {{ space }} exec web -- migrate"),
    ]


@pytest.fixture(scope="module")
def upgrade(cluster, collections, tmp_path_factory):
    """The path of the page for an upgrade of two hosts, each in a namespace of its own."""
    folder = tmp_path_factory.mktemp("upgrade")
    with Ansible(folder, collections) as ansible:
        local = ansible.hosts.pop("localhost")
        ansible.hosts = {host: local | {"space": cluster.new_namespace()} for host in ("staging", "production")}
        ansible.env["KUBECONFIG"] = str(cluster.kubeconfig)
        ansible.play(release(1, 8))
        ansible.plan(release(2, 2), IN_TURN)
    return folder / "plan.html"


@pytest.fixture
def browser(tmp_path):
    with chromium(tmp_path / "browser") as running:
        running.resize(*DESKTOP)
        yield running


def text_of(browser, selector):
    return browser.evaluate(f"document.querySelector('{selector}').textContent")


def is_in_sight(browser, selector):
    return browser.evaluate(f"{IN_SIGHT}(document.querySelector('{selector}'))")


def choose(browser, control, text):
    options = browser.evaluate(f"[...document.getElementById('{control}').options].map((option) => option.text)")
    browser.click(f"#{control} option", next(i for i, option in enumerate(options) if option.startswith(text)))


def test_the_page_holds_all_of_the_plan_and_works_by_keyboard(site, browser):
    many = {f"key{n}": f"value{n}" for n in range(3000)}
    site.ansible.hosts = {HOSTILE.replace("/", ""): site.ansible.hosts["localhost"]}
    site.ansible.play([site.thing("old", {"text": "one\ntwo\nthree"})])
    site.plan(
        [
            site.thing("old", {"text": "one\n2\nthree"}),
            site.thing("large", many),
            site.thing("hostile", {HOSTILE: HOSTILE, "image": HOSTILE}, title=HOSTILE),
            {"name": HOSTILE, "ansible.builtin.command": "true"},
        ]
    )
    browser.open(site.file.with_suffix(".html"))
    text = browser.evaluate("document.body.textContent")
    assert text.index("Dangers") < text.index("Changes")
    assert all(value in text for value in many.values())
    assert "<img src=x onerror=" in text
    assert "\u202e" not in text
    assert browser.evaluate("[document.querySelectorAll('img, b, link').length, document.scripts.length]") == [0, 1]
    assert browser.evaluate("performance.getEntriesByType('resource').length") == 0

    browser.press("/value2999")
    assert [heading.split()[:3] for heading in browser.evaluate(SHOWN)] == [["add", "Thing", "large"]]
    assert text_of(browser, "details[open] .found").endswith('"value2999"\n')
    browser.press(BACKSPACE * 9 + TAB * 2 + "m")
    assert [heading.split()[:3] for heading in browser.evaluate(SHOWN)] == [["modify", "Thing", "old"]]
    browser.press(TAB + "thing l")
    assert browser.evaluate(SHOWN) == []
    browser.press(TAB * 2 + ENTER)
    assert browser.evaluate(OPEN) == []

    for scheme, colour in {"dark": "rgb(13, 17, 23)", "light": "rgb(255, 255, 255)"}.items():
        browser.prefer(scheme)
        assert browser.evaluate("getComputedStyle(document.body).backgroundColor") == colour


def test_the_first_screen_says_what_goes_where_as_the_other_two_files_do(upgrade, browser):
    browser.open(upgrade)
    in_sight = f"[...document.querySelectorAll('#overview li')].filter({IN_SIGHT}).map((line) => line.textContent)"
    lines = browser.evaluate(in_sight)
    assert lines.count("image web:1 → 2") == lines.count("replicas 8 → 2 for web") == 2
    assert lines.count("remove PersistentVolumeClaim uploads") == 2
    (loss,) = (line for line in lines if line.startswith("Its data is lost"))
    assert re.search(r"staging, namespace test-\d+ and production, namespace test-\d+: remove Persist", loss)

    plan = json.loads(upgrade.with_suffix(".json").read_text())
    assert {danger["where"]["host"] for danger in plan["dangers"] if danger["risk"] == "data"} == {
        "staging",
        "production",
    }
    values = [(p["where"]["host"], v["after"]) for p in plan["places"] for v in p["values"] if v["name"] == "image"]
    assert sorted(values) == [("production", "shop/web:2"), ("staging", "shop/web:2")]
    assert upgrade.with_suffix(".md").read_text().count("**image** `web:1` → `2`") == 2

    total = sum(map(int, re.findall(r"\d+", text_of(browser, "h1"))))
    assert text_of(browser, "#count") == f"{total} of {total} changes shown"
    assert text_of(browser, "section small") == "302 fields"


def test_the_search_and_the_filters_find_places_tasks_and_modules(upgrade, browser):
    browser.open(upgrade)
    everything, open_at_first = browser.evaluate(SHOWN), browser.evaluate(OPEN)
    in_production = [heading for heading in everything if "production" in heading]
    assert len(in_production) == len(everything) / 2 >= 4
    for text, wanted in {
        "prod": in_production,
        "storage": everything[2:4],
        "gantry.deploy.k8s": everything[:4],
        "production web:2": everything[1:2],
    }.items():
        browser.press("/" + text)
        assert browser.evaluate(SHOWN) == wanted, text
        assert is_in_sight(browser, ".current")
        browser.press(BACKSPACE * len(text) + TAB)

    browser.press("/value299.2")
    for number, block in [(1, "change-1-1"), (2, "change-2-1"), (1, "change-1-1")]:
        assert text_of(browser, "#matches") == f"match {number} of 2"
        assert is_in_sight(browser, f"#{block} .current")
        assert is_in_sight(browser, f"#{block} .place")
        browser.press(ENTER)
    browser.click("#previous")
    assert text_of(browser, "#matches") == "match 1 of 2"
    browser.press("/" + BACKSPACE * 10)
    assert browser.evaluate(OPEN) == open_at_first

    choose(browser, "place", "production, everywhere")
    assert browser.evaluate(SHOWN) == in_production
    choose(browser, "action", "remove")
    claim, banner = browser.evaluate(SHOWN)
    assert (claim.split()[:2], banner.split()[0]) == (["REMOVE", "PersistentVolumeClaim"], "REMOVE")
    assert text_of(browser, "#count").startswith("2 of ")


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_each_dangers_link_shows_its_change_under_its_place(upgrade, browser, size):
    browser.resize(*size, mobile=size == PHONE)
    browser.open(upgrade)
    assert browser.evaluate("document.documentElement.scrollWidth") <= size[0]
    links = "[...document.querySelectorAll('#dangers a.place')]"
    dangers = browser.evaluate(
        f"{links}.map((a) => [a.textContent, a.closest('li').firstChild.textContent.toLowerCase()])"
    )
    assert len(dangers) == len(json.loads(upgrade.with_suffix(".json").read_text())["dangers"]) == 8
    for index, (place, reason) in enumerate(dangers):
        browser.click("#dangers a.place", index)
        is_task = browser.evaluate("document.querySelector('.marked').tagName") == "SECTION"
        heading = ".marked h3" if is_task else ".marked[open] summary"
        assert place in text_of(browser, heading)
        assert is_in_sight(browser, heading)
        assert ("Migrate" if is_task else reason) in text_of(browser, ".marked").replace("Retain", "retain")
        assert browser.evaluate("document.querySelector('.marked').contains(document.activeElement)")
        browser.call("/back")


def test_back_keeps_the_filters_and_the_keyboards_place(upgrade, browser):
    browser.open(upgrade)
    choose(browser, "place", "staging, everywhere")
    browser.press("/uploads")
    controls, shown = browser.evaluate(CONTROLS), browser.evaluate(SHOWN)
    browser.evaluate(
        "(window.left = [...document.querySelectorAll('#data a')].find((a) => /production/.test(a.text))).focus()"
    )
    browser.press(ENTER)
    assert browser.evaluate(CONTROLS) == [""] * 4
    assert "production" in text_of(browser, ".marked summary")

    browser.call("/back")
    assert (browser.evaluate(CONTROLS), browser.evaluate(SHOWN)) == (controls, shown)
    assert browser.evaluate("document.activeElement === window.left")
    browser.call("/refresh")
    assert (browser.evaluate(CONTROLS), browser.evaluate(SHOWN)) == (controls, shown)
    browser.open(upgrade.with_suffix(".json"))
    browser.call("/back")
    assert (browser.evaluate(CONTROLS), browser.evaluate(SHOWN)) == (controls, shown)
    assert len(shown) == 1


def test_a_filter_keeps_its_place_when_the_plan_is_made_again(site, browser):
    local = site.ansible.hosts["localhost"]
    page, tasks = site.file.with_suffix(".html"), [command("Migrate", "true")]
    site.ansible.hosts = {"staging": local, "production": local}
    site.ansible.plan(tasks, IN_TURN)
    browser.open(page)
    choose(browser, "place", "production")
    site.ansible.hosts = {"canary": local, "staging": local, "production": local}
    site.ansible.plan(tasks, IN_TURN)
    browser.call("/refresh")
    assert [heading.split()[-1] for heading in browser.evaluate(SHOWN)] == ["production"]
    assert text_of(browser, "#count") == "1 of 3 changes shown"


@pytest.mark.parametrize("has_script", [True, False])
def test_a_print_holds_the_whole_plan(upgrade, browser, has_script):
    if not has_script:
        browser.disable_scripts()
    browser.open(upgrade)
    if has_script:
        browser.press("/uploads")
    was_open = browser.evaluate(OPEN)
    printed = browser.printed()
    for value in SETTINGS.values():
        assert printed.count(f'"{value}.1"') == printed.count(f'"{value}.2"') == 2, value
    assert browser.evaluate(OPEN) == was_open
