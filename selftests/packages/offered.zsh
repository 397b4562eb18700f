# SPDX-License-Identifier: GPL-2.0-or-later
# offered.zsh DIRECTORY LINE: types LINE into an interactive zsh that has the completions
# of DIRECTORY, inserts every match, and prints those, one on each line.
zmodload zsh/zpty
cat >.zshrc <<-EOF
	fpath=($1 \$fpath)
	autoload -U compinit && compinit -u -d $PWD/compdump
	insert_all() { _main_complete; compstate[insert]=all; compstate[list]= }
	zle -C insert-all complete-word insert_all
	bindkey '^I' insert-all
	mtectl() { print -rl -- mtectl "\$@" >typed; exit }
	PS1=ready
EOF
rm -f typed
zpty shell ZDOTDIR=$PWD TERM=xterm zsh -d -i
zpty -r shell screen '*ready*'
zpty -w shell "$2"$'\t'
while zpty -r shell screen; do :; done
tail -n +${#${(s: :)${:-${2}x}}} typed
