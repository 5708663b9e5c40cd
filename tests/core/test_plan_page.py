"""plan.html in a real browser."""

from testbed.browser import chromium

HOSTILE = '</script></pre><img src=x onerror="document.title=1"><b>\u202e'
TAB, ENTER = "\ue004", "\ue007"
SHOWN = "[...document.querySelectorAll('details:not([hidden]) > summary')].map((s) => s.firstChild.data.trim())"


def test_the_page_holds_all_of_the_plan_and_works_by_keyboard(site):
    many = {f"key{n}": f"value{n}" for n in range(3000)}
    site.ansible.play([site.thing("old", {"text": "one\ntwo\nthree"})])
    site.plan(
        [
            site.thing("old", {"text": "one\n2\nthree"}),
            site.thing("large", many),
            site.thing("hostile", {HOSTILE: HOSTILE}, title=HOSTILE),
            {"name": HOSTILE, "ansible.builtin.command": "true"},
        ]
    )
    with chromium(site.folder / "browser") as browser:
        browser.open(site.file.with_suffix(".html"))
        text = browser.evaluate("document.body.textContent")
        assert text.index("Dangers") < text.index("Changes")
        assert all(value in text for value in many.values())
        assert "<img src=x onerror=" in text
        assert "\u202e" not in text
        assert browser.evaluate("[document.querySelectorAll('img, b, link').length, document.scripts.length]") == [0, 1]
        assert browser.evaluate("performance.getEntriesByType('resource').length") == 0

        browser.press("/value2999")
        assert browser.evaluate(SHOWN) == ["add Thing large"]
        assert browser.evaluate("document.querySelector('details[open] .found').textContent").endswith('"value2999"\n')
        browser.press("\ue003" * 9 + TAB + "m")
        assert browser.evaluate(SHOWN) == ["modify Thing old"]
        browser.press(TAB + "thing l")
        assert browser.evaluate(SHOWN) == []
        browser.press(TAB * 2 + ENTER)
        assert browser.evaluate("document.querySelectorAll('details[open]').length") == 0

        for scheme, colour in {"dark": "rgb(13, 17, 23)", "light": "rgb(255, 255, 255)"}.items():
            browser.prefer(scheme)
            assert browser.evaluate("getComputedStyle(document.body).backgroundColor") == colour
