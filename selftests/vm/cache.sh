# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Slow things are built once, outside the checkout, under a hash of their recipe.

vm=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
top=$(realpath "$vm/../..")
cache=${MTECTL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/mtectl}
export vm top cache

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# step TITLE LOG COMMAND...: a dot every few seconds, and the log on failure.
step() {
	local title=$1 log=$2 began=$SECONDS ticker status=0
	shift 2
	printf '%s ' "$title" >&2
	while sleep 3 2>&- && kill -0 $$ 2>&-; do printf . >&2; done >/dev/null 9>&- &
	ticker=$!
	"$@" </dev/null >"$log" 2>&1 || status=$?
	kill "$ticker"
	echo " $((SECONDS - began)) s" >&2
	if ((status)); then
		tail -n 40 "$log" >&2
		die "$title failed; the whole log is $log"
	fi
}

# cached NAME TITLE RECIPE [INPUT...]: prints the directory that
# "RECIPE DIRECTORY NAME" has filled, running it only if an input has changed.
cached() {
	local name=$1 title=$2 recipe=$3 key dir
	shift 2
	key=$(cat "$@" | sha256sum | cut -c1-12)
	dir=$cache/$name-$key
	mkdir -p "$cache"
	{
		flock 9
		if [[ ! -e $dir/complete ]]; then
			rm -rf "$dir"
			mkdir "$dir"
			step "$title" "$dir.log" "$recipe" "$dir" "$name"
			touch "$dir/complete"
		fi
	} 9>"$dir.lock"
	echo "$dir"
}

# kernel_config NAME: the options of a kernel that we build. The 64k ones are kept minimal.
kernel_config() {
	cat "$vm/config/guest" "$vm/config/${1%-patched}"
	[[ $1 == 64k* ]] || cat "$vm/config/scenarios"
}

# unpack_debian DIRECTORY PACKAGE-LIST [OPTION...]: every file ends up owned by
# the caller, so that an ordinary user can remove the cache. $suite may name
# another release, and $mirror its only source.
unpack_debian() {
	local dir=$1 packages
	packages=$(grep '^[a-z]' "$2" | paste -sd,)
	shift 2
	mkdir -p "$dir"
	mmdebstrap --include="$packages" --aptopt='Acquire::Retries "3"' "$@" "${suite:-trixie}" - ${mirror:+"$mirror"} |
		tar -x -C "$dir" --no-same-owner --anchored --exclude='./dev/*'
}
