mtectl(1)

; SPDX-License-Identifier: GPL-2.0-or-later

# NAME

mtectl - catch heap bugs in running processes with Arm memory tagging

# SYNOPSIS

*mtectl* [_command_] [_option_...]

# COMMANDS

*status* [*--pid* _N_]
	What is protected, and whether since its start, as the kernel sees it; and
	why a process that a rule covers is not. This is the default.

*enable* *--pid* _N_ | *--unit* _U_
	Protects a running process, or a service now and at every later start.

*disable* *--pid* _N_ | *--unit* _U_
	Undoes that.

*run* -- _command_...
	Becomes _command_. It and its children are protected from their first
	allocation.

*faults*, *bugs*, *watch*
	List faults, list them grouped by bug, or print them as they happen.

*show* _ID_
	The report on a fault, or on a bug's first fault.

*export*, *import* *--db* _file_ [_path_...], *report*
	Write faults as JSON lines; merge those, or journals, into a store; write
	an HTML page that ranks the bugs.

*reload*, *check-config* [_file_...]
	Apply the daemon's configuration, or check it without the daemon.

*doctor*
	What this host can do, and how to fix what it cannot.

# OPTIONS

*--mode* sync|async|asymm|off
	How tags are checked. In sync mode, the default, the bad access does not
	happen and the thread gets SIGSEGV.

*--audit*
	Record faults and let the program carry on.

*--no-stacks*
	Do not record where blocks are allocated and freed.

*--heap-only*
	Tag only what comes from *malloc*(3), and leave the server's own allocators,
	such as PostgreSQL's memory contexts, as they are.

*--force*
	Protect even a program with a component that tags are known to break.
	It may then crash, hang or give wrong answers.

*--why* _text_
	The reason for a change, for the journal.

*--since* _time_, *--until* _time_, *--unit* _U_, *--pid* _N_
	Select faults. A time is like "2027-01-31 14:00", "today" or "-2h".

*--db* _file_
	Read this store instead of the daemon's.

*--json*, *--no-legend*
	One object on each line; no headings.

*--help*, *--version*
	Print a summary of this page, or the version.

# EXIT STATUS

0 for done, 1 for failed, 2 for wrong usage. A command that fails changes
nothing.

# SEE ALSO

*mtectld*(8), *mtectld.conf*(5), *mtectl_mode*(3), *mtectl_pool*(3)
