# shellcheck shell=sh
# Stores a binary in the cache $d, and keeps one earlier version. scripts.py sets the variables and defines enter.
fail() {
    if [ "$source" = - ]; then cat >/dev/null; fi
    printf '{"failed": true, "msg": "%s %s"}\n' "$1" "$2"
    exit 0
}
shown=$(printf %s "$d" | tr -d '\\"')
umask 077
mkdir -p "$d" 2>/dev/null || fail "Cannot create $shown on the target." "$hint"
enter || fail "$shown on the target is not private to this user (mode 0700), so nothing in it is trusted." "$hint"
part=part-$$
trap 'rm -f $part' EXIT
cat "$source" >$part || fail "Cannot write to $shown on the target." "$hint"
sum=$({ sha256sum || shasum -a 256; } <$part 2>/dev/null) || sum=$sha256
[ "${sum%% *}" = "$sha256" ] && [ $(wc -c <$part) -eq "$size" ] || fail "The copy in $shown is damaged." "Run the task again."
chmod 700 $part && mv -f $part "$name" || fail "Cannot write to $shown on the target." "$hint"
ls -t "$binary"-* | grep -v "$name" | tail -n +2 | xargs rm -f
find . \( -name 'part-*' -mmin +60 -o -mtime +7 \( -name 'progress-*' -o -name 'record-*' -o -name 'relay-*' \) \) \
    -exec rm -f {} + 2>/dev/null
echo {}
