# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Other projects' own tests pass when they are protected, and give no report. See upstream/run.

# passes COMMAND...: in audit mode, so that one fault does not hide the next.
passes() {
	local known status=0
	known=$(last_fault)
	mtectl run --audit -- "$@" || status=$?
	expect_equal "$(faults_after "$known")" ""
	expect_equal "$status" 0
}

# python_passes RELEASE VERSION TEST...
python_passes() {
	cp -r "/mnt/share/$1/usr" .
	expect_equal "$(mtectl run -- "usr/bin/python$2" -c 'print(id(object()) >> 56 > 0)')" True
	# Those tests need gcc and ld, which the guest lacks.
	passes "usr/bin/python$2" -m test --ignore 'test_find_library_with_*' "${@:3}"
}

test_python_3_13() {
	python_passes trixie 3.13 test_{sqlite3,ctypes,list,dict,struct,memoryview,generators,descr,csv,pyexpat}
}

test_python_3_11() {
	python_passes bookworm 3.11 test_{ctypes,list,dict,csv}
}

test_redis() {
	local tcl=/mnt/share/trixie/usr unit units=()
	cp -r /mnt/share/redis/tests .
	mkdir src
	ln -s /usr/bin/redis-{server,cli} src
	for unit in type/{string,incr,list-2,hash,set,stream-cgroups} keyspace multi dump bitfield pubsub sort; do
		units+=(--single "unit/$unit")
	done
	LD_LIBRARY_PATH=$tcl/lib/aarch64-linux-gnu TCL_LIBRARY=$tcl/share/tcltk/tcl8.6 \
		passes $tcl/bin/tclsh8.6 tests/test_helper.tcl --clients 1 --tags -slow --dont-clean --quiet "${units[@]}"
}
