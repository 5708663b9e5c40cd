# Describes each path that stands on a line of the input, and with the argument "deep" all that is below it. It only reads.
# A path gets four fields that end in NUL: its name, its kind, its details, and its target if it is a link.
depth=$1

describe() {
	kind='' details='' link=''
	if [ -L "$1" ]; then link=$(readlink "$1") || exit; fi
	if [ -d "$1" ]; then
		kind=folder
		if [ -w "$1" ]; then details=writable; fi
	elif [ -f "$1" ]; then
		kind=file details=$(stat -L -c '%a %s %u %g' "$1") || exit
		if [ -r "$1" ]; then details="$details $(sha256sum <"$1")" || exit; fi
	elif [ -e "$1" ]; then
		kind=special
	fi
	printf '%s\0' "$1" "$kind" "$details" "$link"
}

descend() {
	if [ ! -r "$1" ] || [ ! -x "$1" ]; then
		printf '%s: Permission denied\n' "$1" >&2
		exit 1
	fi
	for child in "${1%/}"/* "${1%/}"/.[!.]* "${1%/}"/..?*; do
		if [ -L "$child" ]; then
			printf '%s\0' "$child" special '' ''
		elif [ -e "$child" ]; then
			describe "$child"
			if [ "$kind" = folder ]; then descend "$child"; fi
		fi
	done
}

while IFS= read -r path; do
	case $path in
	/*) ;;
	*) path=${PWD%/}/$path ;;
	esac
	describe "$path"
	if [ "$depth" = deep ] && [ "$kind" = folder ]; then descend "$path"; fi
done
