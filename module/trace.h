/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's tracepoints. uapi/mtectl.h specifies them. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mtectl

#if !defined(MTECTL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define MTECTL_TRACE_H

#include <linux/tracepoint.h>

#include "uapi/mtectl.h"

/* clang-format off */
DECLARE_EVENT_CLASS(mtectl_fault_class,
		    TP_PROTO(struct mtectl_fault *fault),
		    TP_ARGS(fault),
		    TP_STRUCT__entry(__field(u64, address)
				     __field(u64, pc)
				     __field(u8, kind)
				     __field(u8, write)
				     __field(u8, pointer_tag)
				     __array(u8, tags, MTECTL_TAG_WINDOW)),
		    TP_fast_assign(__entry->address = fault->address;
				   __entry->pc = fault->pc;
				   __entry->kind = fault->kind;
				   __entry->write = fault->write;
				   __entry->pointer_tag = fault->pointer_tag;
				   memcpy(__entry->tags, fault->tags, MTECTL_TAG_WINDOW);),
		    TP_printk("kind=%s access=%s address=%#llx pc=%#llx pointer_tag=%x tags=%s",
			      __print_symbolic(__entry->kind, { 0, "sync" }, { 1, "async" },
					       { 2, "syscall" }, { 3, "page" }),
			      __entry->kind == 1 ? "unknown" : __entry->write ? "write" : "read",
			      __entry->address, __entry->pc, __entry->pointer_tag,
			      __print_hex(__entry->tags, MTECTL_TAG_WINDOW)));

DECLARE_EVENT_CLASS(mtectl_event_class,
		    TP_PROTO(struct mtectl_event *event),
		    TP_ARGS(event),
		    TP_STRUCT__entry(__field(u64, hold)
				     __field(u32, kind)),
		    TP_fast_assign(__entry->hold = event->hold;
				   __entry->kind = event->kind;),
		    TP_printk("kind=%s hold=%llu",
			      __print_symbolic(__entry->kind, { 0, "exec" }, { 1, "load" },
					       { 2, "filter" }),
			      __entry->hold));

/* Only the BPF pass over this header knows writable events. */
#ifdef DEFINE_EVENT_WRITABLE
DEFINE_EVENT_WRITABLE(mtectl_fault_class, mtectl_fault,
		      TP_PROTO(struct mtectl_fault *fault), TP_ARGS(fault),
		      sizeof(struct mtectl_fault));
DEFINE_EVENT_WRITABLE(mtectl_event_class, mtectl_exec,
		      TP_PROTO(struct mtectl_event *event), TP_ARGS(event),
		      sizeof(struct mtectl_event));
DEFINE_EVENT_WRITABLE(mtectl_event_class, mtectl_event,
		      TP_PROTO(struct mtectl_event *event), TP_ARGS(event),
		      sizeof(struct mtectl_event));
#else
DEFINE_EVENT(mtectl_fault_class, mtectl_fault,
	     TP_PROTO(struct mtectl_fault *fault), TP_ARGS(fault));
DEFINE_EVENT(mtectl_event_class, mtectl_exec,
	     TP_PROTO(struct mtectl_event *event), TP_ARGS(event));
DEFINE_EVENT(mtectl_event_class, mtectl_event,
	     TP_PROTO(struct mtectl_event *event), TP_ARGS(event));
#endif
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
