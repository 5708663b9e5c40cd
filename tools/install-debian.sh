#!/bin/sh
# Installs what only the system can provide: the real sudo for the tests of become, and a browser and a reader of PDFs
# for those of the plan's page. Where that cannot be done, those tests say so.
missing=
command -v sudo >/dev/null || missing=sudo
command -v chromedriver >/dev/null || missing="$missing chromium chromium-driver"
command -v pdftotext >/dev/null || missing="$missing poppler-utils"
if [ -n "$missing" ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    echo "Installing for the tests:" $missing
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 install --no-install-recommends $missing >/dev/null
fi
exit 0
