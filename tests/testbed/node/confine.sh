# Makes a folder the root of new namespaces, and runs a command there.
# The arguments are the folder, the user's and the group's ID, and then those of env.
set -e
root=$1 user=$2 group=$3
shift 3

mount --bind "$root" "$root"
cd "$root"
# An earlier command may have left a link in the place of a mount point, which would lead out of the root.
for point in usr dev proc; do test ! -L $point; done
mount --bind -o ro /usr usr
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t tmpfs tmpfs dev
for device in null zero random urandom; do
	touch dev/$device
	mount --bind /dev/$device dev/$device
done
pivot_root . .
umount --lazy .
cd /

# Only the user namespace that has made these mounts can change them, so the command gets another.
exec unshare --map-user="$user" --map-group="$group" env -i "$@"
