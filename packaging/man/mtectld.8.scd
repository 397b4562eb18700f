mtectld(8)

; SPDX-License-Identifier: GPL-2.0-or-later

# NAME

mtectld - turn on memory tagging in processes, and record their faults

# SYNOPSIS

*systemctl start mtectld*

# DESCRIPTION

mtectld carries out the requests of *mtectl*(1) and the rules in its
configuration, and turns tag faults into reports. It needs the kernel module
mtectl.ko. While it is stopped, processes stay protected until they load a
library, and their faults are kept for it.

A process that a rule covers is held as it starts, and protected before its first
allocation. If mtectld is down or does not answer, the process starts
unprotected within 2 s, and is attached to later.

At boot, ordinary services wait for mtectld, for 20 s at most. If there are
rules it starts even if it is not enabled, unless it is masked.

Root may do everything. Other users may see their own processes and faults.

A request may have 16 KiB. Root may have 1,024 connections, another user 16, and
all other users together 64.

# FILES

_/etc/mtectl/mtectld.conf_, _/etc/mtectl/mtectld.conf.d/\*.conf_
	Rules and settings; see *mtectld.conf*(5).

_/run/mtectl/io.mtectl_
	The varlink socket. *varlinkctl introspect* describes it.

_/var/lib/mtectl/faults.db_
	The faults, in SQLite.

_/var/lib/mtectl/policy.conf_
	The policy in force, with the rules from *mtectl enable --unit*.

_/sys/fs/bpf/mtectl/_
	The probes, and the faults that wait for mtectld.

# UNLOADING THE MODULE

```
systemctl stop mtectld.socket mtectl-probes && rmmod mtectl
```

Enforcing processes stay protected. Audited ones stop checking. After
*systemctl start mtectld*, which loads the installed module, rules apply again;
what *mtectl enable --pid --audit* set has to be set again.

# SEE ALSO

*mtectl*(1), *mtectld.conf*(5)
