"""Drives Debian's Chromium through its WebDriver, with no network."""

import base64
import contextlib
import json
import os
import shutil
import subprocess
import urllib.request

from testbed import machine
from testbed.processes import accepts, free_port, server

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
]


class Browser:
    def __init__(self, url):
        self._url = url

    def call(self, path, method="POST", **body):
        request = urllib.request.Request(self._url + path, json.dumps(body).encode(), method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)["value"]

    def open(self, path):
        self.call("/url", url=path.as_uri())

    def evaluate(self, expression):
        return self.call("/execute/sync", script=f"return {expression}", args=[])

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def click(self, selector, index=0):
        """Clicks as a user does, so it fails if the element is hidden or covered."""
        (element,) = self.call("/elements", using="css selector", value=selector)[index].values()
        self.call(f"/element/{element}/click")

    def prefer(self, scheme):
        self._command("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def resize(self, width, height, *, mobile=False):
        self._command(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=mobile
        )

    def disable_scripts(self):
        self._command("Emulation.setScriptExecutionDisabled", value=True)

    def printed(self):
        """Prints the page to a PDF, and returns its text."""
        if not (reader := shutil.which("pdftotext")):
            machine.lacks("a printed page is read with Debian's package poppler-utils")
        document = base64.b64decode(self.call("/print"))
        return subprocess.run([reader, "-", "-"], input=document, capture_output=True, check=True).stdout.decode()

    def _command(self, name, **params):
        return self.call("/goog/cdp/execute", cmd=name, params=params)


@contextlib.contextmanager
def chromium(folder):
    if not (driver := shutil.which("chromedriver")):
        machine.lacks("the plan's page is tested in Debian's packages chromium and chromium-driver")
    port = free_port()
    # Chromium's own sandbox does not start for root.
    flags = [*FLAGS, f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    with server([driver, f"--port={port}"], folder, lambda: accepts(port)):
        wanted = {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}
        session = Browser(f"http://127.0.0.1:{port}").call("/session", capabilities=wanted)["sessionId"]
        browser = Browser(f"http://127.0.0.1:{port}/session/{session}")
        try:
            yield browser
        finally:
            browser.call("", method="DELETE")
