# SPDX-License-Identifier: GPL-2.0-or-later
# The front door. Meson builds user space and Kbuild the module; see README.md.
.PHONY: help demo check bench deb format module clean

KDIR ?= /lib/modules/$(shell uname -r)/build

help:
	@echo 'make demo             protect a running Redis in an arm64 guest, and catch a bug'
	@echo 'make check [S=SUITE]  linters, unit tests and guest scenarios'
	@echo 'make bench [B=NAME]   measurements beside the peers'
	@echo 'make deb              Debian 13 packages, into build/deb'
	@echo 'make format           apply clang-format'
	@echo 'make module           build mtectl.ko for this machine, or for KDIR'

demo:
	@selftests/vm/run -- /usr/libexec/mtectl/selftests/demo

check:
	@selftests/check $(S)

bench:
	@selftests/bench/run $(B)

deb:
	@packaging/build-debs

format:
	@git ls-files -zco --exclude-standard '*.c' '*.h' '*.cc' | selftests/vm/toolbox xargs -0 clang-format -i

module:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean:
	rm -rf build
