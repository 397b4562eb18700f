# SPDX-License-Identifier: GPL-2.0-only
obj-m := mtectl.o
mtectl-y := $(addprefix module/, \
	audit.o copy.o device.o fault.o hold.o inject.o main.o mode.o netlink.o probe.o tags.o work.o)
ccflags-y := -I$(src)/module
