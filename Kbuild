# SPDX-License-Identifier: GPL-2.0-only
obj-m := mtectl.o
mtectl-y := $(addprefix module/, \
	audit.o copy.o device.o event.o fault.o hold.o inject.o main.o mode.o \
	netlink.o probe.o repair.o signal_address.o slot_map.o tags.o work.o)
ccflags-y := -I$(src)/module
# For compat.h. Sparse has no __has_include().
ccflags-y += $(if $(wildcard $(srctree)/include/trace/events/mte.h),-DHAVE_MTE_EVENTS)
