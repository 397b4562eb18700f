// SPDX-License-Identifier: GPL-2.0-or-later
/* The varlink interface, as "varlinkctl introspect" shows it. */
#include "api/interface.h"

#define NOTE SD_VARLINK_FIELD_COMMENT
#define FIELD(name, type, flags) SD_VARLINK_DEFINE_FIELD(name, SD_VARLINK_##type, flags)
#define INPUT(name, type, flags) SD_VARLINK_DEFINE_INPUT(name, SD_VARLINK_##type, flags)
#define OUTPUT(name, type, flags) SD_VARLINK_DEFINE_OUTPUT(name, SD_VARLINK_##type, flags)
#define OPTIONAL SD_VARLINK_NULLABLE
#define ARRAY SD_VARLINK_ARRAY

/* clang-format off */
#define QUERY_INPUTS \
	NOTE("Microseconds since the epoch"), INPUT(since, INT, OPTIONAL), \
	INPUT(until, INT, OPTIONAL), INPUT(pid, INT, OPTIONAL), \
	INPUT(unit, STRING, OPTIONAL), INPUT(bug, STRING, OPTIONAL)

#define CHANGE_INPUTS \
	NOTE("Either a pid or a unit"), INPUT(pid, INT, OPTIONAL), INPUT(unit, STRING, OPTIONAL), \
	NOTE("For the journal"), INPUT(why, STRING, OPTIONAL)

#define CHANGE_OUTPUTS \
	NOTE("For a pid"), SD_VARLINK_DEFINE_OUTPUT_BY_TYPE(status, Status, OPTIONAL), \
	NOTE("For a unit: its own name, and its processes"), OUTPUT(unit, STRING, OPTIONAL), \
	SD_VARLINK_DEFINE_OUTPUT_BY_TYPE(processes, Status, ARRAY | OPTIONAL)

#define LAST_OUTPUT NOTE("The highest id in the store"), OUTPUT(last, INT, 0)

#define BACKLOG_OUTPUTS \
	NOTE("Faults that the caller asks about and that are not stored yet"), OUTPUT(pending, INT, 0), \
	NOTE("Those of them that wait for the store or other users"), OUTPUT(foreign, INT, 0), \
	NOTE("Faults that will never be stored"), OUTPUT(dropped, INT, 0)

static SD_VARLINK_DEFINE_STRUCT_TYPE(Status,
	FIELD(pid, INT, 0),
	FIELD(name, STRING, OPTIONAL),
	FIELD(exe, STRING, OPTIONAL),
	FIELD(unit, STRING, OPTIONAL),
	NOTE("off, sync, async, asymm, or mixed if the threads differ"),
	FIELD(mode, STRING, 0),
	FIELD(audit, BOOL, 0),
	NOTE("Every thread checks tags, and new blocks get them"),
	FIELD(protected, BOOL, 0),
	NOTE("Why it is not protected"),
	FIELD(reason, STRING, OPTIONAL),
	NOTE("It is protected, and has been since before its first allocation"),
	FIELD(from_start, BOOL, 0),
	NOTE("Who tags: mtectl, own, none, or unknown if the process hangs"),
	FIELD(heap, STRING, 0),
	FIELD(stacks, BOOL, 0),
	FIELD(threads, INT, 0),
	NOTE("What the program is known to carve up itself"),
	FIELD(carves, STRING, OPTIONAL),
	FIELD(heap_only, BOOL, 0),
	NOTE("Servers' own allocators whose objects get tags, and those that were found and cannot"),
	FIELD(adapters, STRING, ARRAY),
	FIELD(uncovered_allocators, STRING, ARRAY),
	NOTE("Its data in memory that tags protect, and the rest"),
	FIELD(tagged_bytes, INT, OPTIONAL),
	FIELD(uncovered_bytes, INT, OPTIONAL),
	NOTE("Parts of the rest: large blocks, which are checked only at their ends, and shared memory"),
	FIELD(large_bytes, INT, OPTIONAL),
	FIELD(shared_bytes, INT, OPTIONAL));

static SD_VARLINK_DEFINE_METHOD(Enable,
	CHANGE_INPUTS,
	NOTE("sync (the default), async, asymm or off"),
	INPUT(mode, STRING, OPTIONAL),
	INPUT(audit, BOOL, OPTIONAL),
	NOTE("True by default"),
	INPUT(stacks, BOOL, OPTIONAL),
	NOTE("Even if the program has a component that tags are known to break"),
	INPUT(force, BOOL, OPTIONAL),
	NOTE("Leave the server's own allocators as they are"),
	INPUT(heap_only, BOOL, OPTIONAL),
	CHANGE_OUTPUTS);

static SD_VARLINK_DEFINE_METHOD(Disable,
	CHANGE_INPUTS,
	CHANGE_OUTPUTS);

static SD_VARLINK_DEFINE_METHOD(Reload,
	INPUT(why, STRING, OPTIONAL));

static SD_VARLINK_DEFINE_METHOD(ListProcesses,
	NOTE("Without it, every process that uses tags or that a rule covers"),
	INPUT(pid, INT, OPTIONAL),
	SD_VARLINK_DEFINE_OUTPUT_BY_TYPE(processes, Status, ARRAY));

static SD_VARLINK_DEFINE_METHOD(ListFaults,
	QUERY_INPUTS,
	INPUT(id, INT, OPTIONAL),
	NOTE("The last id of the previous page"),
	INPUT(after, INT, OPTIONAL),
	NOTE("With a bug: only its earliest fault"),
	INPUT(first, BOOL, OPTIONAL),
	NOTE("One page, in order of id, each as from 'mtectl faults --json'"),
	OUTPUT(faults, OBJECT, ARRAY),
	LAST_OUTPUT,
	BACKLOG_OUTPUTS);

static SD_VARLINK_DEFINE_METHOD(ListBugs,
	QUERY_INPUTS,
	NOTE("Each as from 'mtectl bugs --json'"),
	OUTPUT(bugs, OBJECT, ARRAY),
	LAST_OUTPUT,
	BACKLOG_OUTPUTS);

static SD_VARLINK_DEFINE_METHOD(DescribeBug,
	QUERY_INPUTS,
	NOTE("The ten hosts and the ten builds with the most faults"),
	OUTPUT(hosts, OBJECT, ARRAY),
	OUTPUT(builds, OBJECT, ARRAY),
	NOTE("Counts in 60 steps from since to until"),
	OUTPUT(timeline, OBJECT, ARRAY),
	LAST_OUTPUT,
	BACKLOG_OUTPUTS);

static SD_VARLINK_DEFINE_METHOD(Wait,
	NOTE("From the previous reply to ListFaults"),
	INPUT(last, INT, 0));

static SD_VARLINK_DEFINE_METHOD(Describe,
	NOTE("Asks for 'forbidden': whether a preloaded heap would set its mode by /dev/mtectl"),
	INPUT(device, BOOL, OPTIONAL),
	OUTPUT(version, STRING, 0),
	NOTE("Why no process can be protected on this host"),
	OUTPUT(problem, STRING, OPTIONAL),
	NOTE("The modes that caught a real fault"),
	OUTPUT(modes, STRING, ARRAY),
	NOTE("A system call that a preloaded heap needs, and the caller's seccomp filter forbids"),
	OUTPUT(forbidden, STRING, OPTIONAL),
	BACKLOG_OUTPUTS);

static SD_VARLINK_DEFINE_ERROR(NoSuchProcess, FIELD(message, STRING, 0));
static SD_VARLINK_DEFINE_ERROR(HostUnable, FIELD(message, STRING, 0));
static SD_VARLINK_DEFINE_ERROR(Failed, FIELD(message, STRING, 0));

SD_VARLINK_DEFINE_INTERFACE(io_mtectl, INTERFACE,
	SD_VARLINK_INTERFACE_COMMENT("Memory tagging for running processes. Only root may change "
				     "anything; other users see their own processes."),
	&vl_type_Status,
	SD_VARLINK_SYMBOL_COMMENT("Protects a process or unit, or changes how. A failure changes nothing."),
	&vl_method_Enable,
	&vl_method_Disable,
	&vl_method_Reload,
	&vl_method_ListProcesses,
	&vl_method_ListFaults,
	&vl_method_ListBugs,
	&vl_method_DescribeBug,
	SD_VARLINK_SYMBOL_COMMENT("Returns once the store has a newer fault."),
	&vl_method_Wait,
	&vl_method_Describe,
	&vl_error_NoSuchProcess,
	&vl_error_HostUnable,
	&vl_error_Failed);
/* clang-format on */
