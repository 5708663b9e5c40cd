#!/bin/sh
# Unpacks Debian's ansible-core into a conda environment, since conda-forge does not have the newest.
#
# apt fetches it from the machine's own mirror and checks it against Debian's signed index. It keeps its state in a
# temporary folder, so this needs no root and changes nothing else. On a machine that cannot have the package, the
# reason goes in the file `unavailable`, and the tests that need it give that reason.
set -eu
prefix=$(realpath "$1")
series=$2
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

give_up() {
    echo "ansible-core $series comes from Debian, and $1" | tee "$prefix/unavailable" >&2
    exit 0
}

# Prints the mirrors from which this machine takes Debian itself.
mirrors() {
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # These are apt's variables.
    apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 'Component: main' |
        grep -E "^($codename|oldstable|stable|testing|unstable|sid) " | cut -d' ' -f2 | sort -u
}

# Runs apt-get or apt-cache on the sources and the state in $work.
private() {
    "$@" -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$work/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$work" \
        -o APT::Default-Release= -o APT::Sandbox::User="$(id -un)"
}

# Debian keeps one version in each suite, so an exact one would soon be gone. This prints the oldest on offer that is
# not before the series, which keeps to that series for as long as any suite has it.
choose_version() {
    for version in $(private apt-cache madison ansible-core | cut -d'|' -f2); do
        if dpkg --compare-versions "$version" ge "$series" && dpkg --compare-versions "$version" lt-nl "${best-}"; then
            best=$version
        fi
    done
    echo "${best-}"
}

command -v apt-get >/dev/null && [ -f $keyring ] || give_up "this machine lacks apt or Debian's keyring"
[ -n "$(mirrors)" ] || give_up "this machine's apt sources name no mirror of it"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial
for mirror in $(mirrors); do
    for suite in unstable testing stable; do
        echo "deb [signed-by=$keyring target=Packages] $mirror $suite main"
    done
done >sources.list
private apt-get update || true # A mirror may lack a suite. apt uses no index that it could not verify.
version=$(choose_version)
[ -n "$version" ] || give_up "this machine's mirror has no signed index that lists it"
private apt-get download "ansible-core=$version"

dpkg-deb --extract ansible-core_*.deb root
site=$("$prefix/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -R root/usr/lib/python3/dist-packages/. "$site"
sed -i "1c#!$prefix/bin/python" root/usr/bin/*
cp root/usr/bin/* "$prefix/bin"
rm -f "$prefix/unavailable"
echo "Unpacked Debian's ansible-core $version."
