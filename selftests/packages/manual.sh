# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Not for the guest; see "manual".

SHARE=/tmp/root/usr/share

verbs() {
	mtectl --help | sed -nE 's/^  ([a-z][a-z-]*).*/\1/p' | sort -u
}

options() {
	mtectl --help | grep -oE -- '--[a-z][a-z-]*' | sort -u
}

# The extra words make every verb fail before it does anything.
options_of() {
	local option
	for option in $(options); do
		case $option in
		--mode) set -- "$1" --mode=sync ;;
		--since | --until) set -- "$1" "$option=today" ;;
		--pid | --unit | --db | --why) set -- "$1" "$option=1" ;;
		*) set -- "$1" "$option" ;;
		esac
		expect_status 2 mtectl "$@" --no-legend one two 2>refusal
		grep -q -- "does not take $option;" refusal || echo "$option"
	done
}

words() {
	sort -u | xargs
}

# expect_names PAGE NAME...
expect_names() {
	local name text
	text=$(sed 's/\\f[BIR]//g; s/\\&//g; s/\\-/-/g' "$1")
	(($# > 1))
	for name in "${@:2}"; do
		grep -qwF -- "$name" <<<"$text" || fail "${1##*/} does not have $name"
	done
}

test_man_pages() {
	local symbol keys
	# shellcheck disable=SC2046
	expect_names $SHARE/man/man1/mtectl.1 $(verbs) $(options)
	for symbol in $(nm -D --defined-only /tmp/root/usr/lib/libmtectl.so | sed -n 's/.* T \([a-z_]*\).*/\1/p'); do
		expect_names "$SHARE/man/man3/$symbol.3" "$symbol"
	done
	[[ $symbol ]]

	# An unknown key is answered with the known ones.
	printf '[%s]\nNothing=1\n' Rule >rule.conf
	printf '[%s]\nNothing=1\n' Daemon >daemon.conf
	keys=$({ mtectl check-config rule.conf || mtectl check-config daemon.conf || true; } 2>&1 |
		sed -n 's/.* takes //p' | grep -oE '[A-Z][A-Za-z]+')
	scdoc <"$TOP/packaging/man/mtectld.conf.5.scd" >mtectld.conf.5
	# shellcheck disable=SC2086
	expect_names mtectld.conf.5 $keys
	sed -n '/^\.nf/,/^\.fi/{/^\./d; s/\\&//g; p}' mtectld.conf.5 >example.conf
	grep -q Unit= example.conf
	mtectl check-config example.conf
}

# These print what the shell offers at the end of a line.
offered_by_bash() {
	read -ra COMP_WORDS <<<"${1//=/ = }"
	[[ $1 != *' ' ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	# shellcheck source=/dev/null
	. $SHARE/bash-completion/completions/mtectl
	"$(complete -p mtectl | awk '{ print $3 }')" || true
	printf '%s\n' "${COMPREPLY[@]}"
}

offered_by_zsh() {
	zsh -f "$TOP/selftests/packages/offered.zsh" $SHARE/zsh/vendor-completions "$1" | sed 's/=$//; s/^--.*=//'
}

expect_completion() {
	local offered=offered_by_$1 verb
	expect_equal "$($offered 'mtectl ' | words)" "$(verbs | words)"
	for verb in $(verbs); do
		expect_equal "$verb $($offered "mtectl $verb --" | words)" \
			"$verb $({ options_of "$verb" && echo --help; } | words)"
	done

	mkdir bin
	printf '#!/bin/sh\necho redis-server.service loaded; echo ssh.service loaded\n' | install /dev/stdin bin/systemctl
	PATH=$PWD/bin:$PATH
	touch fleet.db
	expect_equal "$($offered 'mtectl enable --mode asy' | words)" "asymm async"
	expect_equal "$($offered 'mtectl enable --mode=sy')" sync
	expect_equal "$($offered 'mtectl enable --mode sync --unit re')" redis-server.service
	expect_equal "$($offered 'mtectl bugs --db fle')" fleet.db
	expect_equal "$($offered 'mtectl import --db other.db fle')" fleet.db
	expect_equal "$($offered 'mtectl run --audit -- systemct')" systemctl
	expect_equal "$($offered 'mtectl run --mode sync systemct')" systemctl
	expect_equal "$($offered 'mtectl run -- cat fle')" fleet.db
}

test_bash() {
	expect_completion bash
	offered_by_bash 'mtectl status --pid ' >pids
	grep -qx $$ pids
}

test_zsh() {
	expect_completion zsh
}
