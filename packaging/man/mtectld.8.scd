mtectld(8)

; SPDX-License-Identifier: GPL-2.0-or-later

# NAME

mtectld - turn on memory tagging in processes, and record their faults

# SYNOPSIS

*systemctl start mtectld*

# DESCRIPTION

mtectld carries out the requests of *mtectl*(1) and the rules in its
configuration, and turns tag faults into reports. It needs the kernel module
mtectl.ko. Processes stay protected while it is stopped, and their faults are
kept for it.

Root may do everything. Other users may see their own processes and faults.

# FILES

_/etc/mtectl/mtectld.conf_, _/etc/mtectl/mtectld.conf.d/\*.conf_
	Rules and settings. *mtectl check-config* checks them.

_/run/mtectl/io.mtectl_
	The varlink socket. *varlinkctl introspect* describes it.

_/var/lib/mtectl/faults.db_
	The faults, in SQLite.

# UNLOADING THE MODULE

```
systemctl stop mtectld.socket mtectl-probes && rmmod mtectl
```

Enforcing processes stay protected. Audited ones stop checking.

# SEE ALSO

*mtectl*(1)
