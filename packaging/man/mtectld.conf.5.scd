mtectld.conf(5)

; SPDX-License-Identifier: GPL-2.0-or-later

# NAME

mtectld.conf - which processes mtectld protects, and how

# SYNOPSIS

_/etc/mtectl/mtectld.conf_++
_/etc/mtectl/mtectld.conf.d/\*.conf_

# DESCRIPTION

*mtectld*(8) reads the first file, and then the others in order of name. They
have _Key_=_Value_ lines under a *[Daemon]* heading, or under one *[Rule]*
heading for each rule. Sections, keys and words may be in any letter case, and
*#* begins a comment, except within quotes.

*mtectl check-config* checks the files, and *mtectl reload* applies them. A bad
file is refused with its name, line and cause, and the last good policy stays in
force. A file may have 1 MiB and a setting 195 bytes, and there may be 1,000
rules.

# RULES

A rule has exactly one of *Unit=*, *Executable=* and *CGroup=*. The last rule
that matches a process counts, and those from *mtectl enable --unit* come last.
A process that starts under a rule is protected before its first allocation.
*mtectl status* lists those that could not be, with the reason.

*Unit=*_name_
	A service or scope. A template stands for all of its instances.

*Executable=*_path_
	An absolute path. Symbolic links are followed.

*CGroup=*_path_
	A cgroup such as _/db.slice_, with all below it.

*Mode=*sync|async|asymm|off
	How tags are checked; *off* exempts. The default is *sync*, which also takes
	the place of a mode that the CPU lacks. After an asynchronous fault the rule
	moves to *sync*, so that the next report has an address.

*Audit=*yes|no
	Record faults and let the program carry on. The default is *no*.

*Stacks=*yes|no
	Record where blocks are allocated and freed. The default is *yes*.

*HeapOnly=*yes|no
	Tag only what comes from *malloc*(3), and leave the server's own allocators
	as they are. The default is *no*.

*Force=*yes|no
	Protect even a program with a component that tags are known to break. The
	default is *no*.

*Percent=*_number_
	The share of hosts on which the rule applies, in steps of 0.01. Each host has
	a fixed rank, so the hosts of 1 are among those of 10. The default is 100.

# THE DAEMON

*Metrics=*no|yes|_port_|_address_:_port_
	Where to serve Prometheus metrics, which have no authentication. *yes* means
	127.0.0.1:9748, and a port alone is on loopback. The default is *no*.

*StoreMaxSize=*_size_
	A whole number of *M*, *G* or *T*. The oldest faults are deleted until the
	store fits. The default is 256M.

*StoreMaxAge=*_time_
	Older faults are deleted, but each bug keeps its first fault and its totals.
	Only time in which the host runs counts, whatever its clock is set to.
	The units are those of *systemd.time*(7), and one must be given: *6M* is six
	months, and *6m* six minutes. The default is 90d.

# EXAMPLE

Audit every PostgreSQL cluster on a tenth of the hosts:

```
[Daemon]
Metrics=yes

[Rule]
Unit=postgresql@.service
Audit=yes
Percent=10
```

# SEE ALSO

*mtectl*(1), *mtectld*(8)
