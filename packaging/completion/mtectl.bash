# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

_mtectl_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_mtectl_files() {
	compopt -o filenames 2>/dev/null
	_mtectl_offer -f
}

_mtectl_value() {
	case $1 in
	--mode) _mtectl_offer -W 'sync async asymm off' ;;
	--since | --until) _mtectl_offer -W 'today yesterday' ;;
	--db) _mtectl_files ;;
	--pid) _mtectl_offer -W "$(cd /proc && echo [0-9]*)" ;;
	--unit)
		# Not through compgen, which would take the escapes out of the names.
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(systemctl list-units --all --type=service,scope --plain --no-legend 2>/dev/null |
			prefix=${current//\\\\/\\} awk 'substr($1, 1, length(ENVIRON["prefix"])) == ENVIRON["prefix"] { print $1 }')
		;;
	esac
}

# _mtectl_command INDEX: the command that "run" starts has a completion of its own.
_mtectl_command() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif (($1 == COMP_CWORD)); then
		_mtectl_offer -c
	else
		_mtectl_files
	fi
}

_mtectl() {
	local setting='--mode --audit --no-stacks --heap-only --force' change='--pid --unit --why --json'
	local query='--pid --unit --since --until --db' table='--json --no-legend'
	local -A options=(
		[status]="--pid $table" [enable]="$change $setting" [disable]=$change [run]=$setting
		[faults]="$query $table" [bugs]="$query $table" [show]='--json --db'
		[watch]='--pid --unit --since --json' [export]="$query --json" [import]=--db
		[report]=$query [reload]=--why [check-config]='' [doctor]=''
	)
	local current=${COMP_WORDS[COMP_CWORD]} verb='' pending='' word i
	COMPREPLY=()

	# Bash makes three words of --mode=sync.
	[[ $current != = ]] || current=
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $pending ]]; then
			[[ $word == = ]] || pending=
		elif [[ $word =~ ^--(pid|unit|mode|since|until|db|why)$ ]]; then
			pending=$word
		elif [[ $verb == run && $word == -- ]]; then
			_mtectl_command $((i + 1))
			return
		elif [[ $verb == run && $word != -* ]]; then
			_mtectl_command $i
			return
		elif [[ ! $verb && $word != -* ]]; then
			verb=$word
		fi
	done

	if [[ $pending ]]; then
		_mtectl_value "$pending"
	elif [[ ! $verb && $current == -* ]]; then
		_mtectl_offer -W "${options[status]} --help --version"
	elif [[ ! $verb ]]; then
		_mtectl_offer -W "${!options[*]}"
	elif [[ $verb == run && $current != -* ]]; then
		_mtectl_command "$COMP_CWORD"
	elif [[ $verb =~ ^(import|check-config)$ && $current != -* ]]; then
		_mtectl_files
	else
		_mtectl_offer -W "${options[$verb]:-} --help"
	fi
}

complete -F _mtectl mtectl
