/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note OR MIT */
/*
 * The three interfaces of mtectl.ko: generic netlink, a device and tracepoints.
 *
 * Generic netlink
 * ===============
 * Every command needs CAP_NET_ADMIN and CAP_SYS_PTRACE in the initial user
 * namespace. Unknown attributes and flags are refused.
 *
 * A structure grows only at its end, and 0 in a new field means what its absence
 * did. So the module accepts one that is shorter than its own, down to the first
 * published size, and a longer one whose extra bytes are 0 (E2BIG otherwise).
 * MAPPING_SIZE and PATCH_SIZE give the size of an array's elements, and default
 * to the first published size. A client must likewise accept a reply that is
 * longer or shorter than it expects, or has attributes that it does not know.
 *
 * A process is named by MTECTL_A_PID together with MTECTL_A_PID_INODE, the
 * inode number of a pidfd for it. Linux never reuses that number, so a request
 * for a process that has exited fails with ESRCH whoever has its pid now.
 *
 * MTECTL_CMD_GET      PID, PID_INODE -> STATE
 *	Never waits for the process, whatever locks that holds.
 * MTECTL_CMD_SET      PID, PID_INODE, SETTING
 *	On return the setting holds for every thread, running or being created.
 *	The tagged address ABI is turned on and stays on, because tagged
 *	pointers outlive checking. EOPNOTSUPP, here and wherever else a setting
 *	is applied: abi.tagged_addr_disabled is set, and the process lacks the ABI.
 * MTECTL_CMD_INJECT   PID, PID_INODE, [SETTING], [MAPPINGS, [MAPPING_SIZE]], [PATCHES, [PATCH_SIZE]]
 *	Maps files into the process. Then, while none of its threads can run or
 *	fork, replaces 32-bit words of private memory, code or data, in the order
 *	given, and applies SETTING. All of it happens or none. Without SETTING the
 *	mode and the tagged address ABI stay as they are.
 *	EEXIST: an address is taken. ESTALE: a word is not as expected.
 *	EFAULT: a word is not in private memory. EBUSY: another process shares the
 *	address space, or a thread could not be held.
 * MTECTL_CMD_RELEASE  HOLD
 *	Lets a process go that is held for a fault or an event. ENOENT: it was not
 *	held any longer, so it may have run while it was read or changed.
 * MTECTL_CMD_INFO     -> LOST, MISSED, FEATURES
 * MTECTL_CMD_LISTEN   EVENTS
 *	Makes this socket the listener, which answers process events, or changes
 *	the kinds that it gets. When the socket is closed, their holds end at once.
 *	EBUSY: another socket is the listener.
 *
 * /dev/mtectl
 * ===========
 * Lets anyone act on their own process, and on no other.
 *
 * The mtectl:mtectl_fault tracepoint
 * ==================================
 * Fires in the faulting thread before any signal is delivered. Its argument is
 * a struct mtectl_fault, which a raw_tp.w BPF program may write to.
 *
 * Process events
 * ==============
 * Two tracepoints let the listener act on a process before it runs on. Each
 * fires in the thread concerned, with a struct mtectl_event that a raw_tp.w BPF
 * program may write to.
 *
 * mtectl:mtectl_exec fires at every exec. Unless a probe sets @accepted, that
 * exec is no event.
 *
 * mtectl:mtectl_event fires before the thread returns to user space. If a probe
 * sets @accepted, the thread waits for a RELEASE of @hold; after a filter with
 * SECCOMP_FILTER_FLAG_TSYNC, all threads do. An event that is not accepted, or
 * not released within MTECTL_EVENT_TIMEOUT_MS, is missed: the thread runs on, and
 * the tracepoint fires once more, with a @hold of 0. The holds from an exec up to
 * and including its first load call share one such time-out. The host's PID 1 is
 * never held.
 *
 * A missed load call, with or without a listener, turns the checks of all
 * threads off, because the new code may not be fit for them. That happens before
 * the tracepoint fires for the second time, and sets MTECTL_STATE_UNANSWERED.
 */
#ifndef _UAPI_MTECTL_H
#define _UAPI_MTECTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define MTECTL_GENL_NAME "mtectl"
#define MTECTL_GENL_VERSION 1

enum mtectl_command {
	MTECTL_CMD_GET = 1,
	MTECTL_CMD_SET,
	MTECTL_CMD_INJECT,
	MTECTL_CMD_RELEASE,
	MTECTL_CMD_INFO,
	MTECTL_CMD_LISTEN,
};

enum mtectl_attribute {
	MTECTL_A_PID = 1,   /* u32, in the caller's pid namespace */
	MTECTL_A_PID_INODE, /* u64 */
	MTECTL_A_SETTING,   /* struct mtectl_setting */
	MTECTL_A_STATE,	    /* struct mtectl_state */
	MTECTL_A_MAPPINGS,  /* array of struct mtectl_mapping */
	MTECTL_A_PATCHES,   /* array of struct mtectl_patch */
	MTECTL_A_HOLD,	    /* u64, from struct mtectl_fault or struct mtectl_event */
	MTECTL_A_LOST,	    /* u64: faults that never reached the tracepoint */
	MTECTL_A_PAD,
	MTECTL_A_MAPPING_SIZE, /* u32 */
	MTECTL_A_PATCH_SIZE,   /* u32 */
	MTECTL_A_FEATURES,     /* u64: MTECTL_FEATURE_*; the first module did not send it */
	MTECTL_A_MISSED,       /* u64: process events that were missed */
	MTECTL_A_EVENTS,       /* u32: 1 << enum mtectl_event_kind, for each kind */
	MTECTL_A_MAX = MTECTL_A_EVENTS,
};

/* Structures can grow, and MAPPING_SIZE and PATCH_SIZE are known. */
#define MTECTL_FEATURE_SIZES (1U << 0)
/* INJECT needs no SETTING, and takes more than 16 mappings and 128 patches. */
#define MTECTL_FEATURE_REINJECT (1U << 1)
/* LISTEN and process events. */
#define MTECTL_FEATURE_EVENTS (1U << 2)
/* The module reads struct mtectl_slot_map. */
#define MTECTL_FEATURE_SLOT_MAP (1U << 3)

/* The first published sizes. */
#define MTECTL_SETTING_SIZE_VER0 8
#define MTECTL_MAPPING_SIZE_VER0 32
#define MTECTL_PATCH_SIZE_VER0 16

/* The values of SCTLR_EL1.TCF0. */
enum mtectl_check {
	MTECTL_CHECK_OFF,
	MTECTL_CHECK_SYNC,
	MTECTL_CHECK_ASYNC,
	MTECTL_CHECK_ASYMM,
};

/* Record faults and let the access through. Inherited by fork, cleared by exec. */
#define MTECTL_SET_AUDIT (1U << 0)
/* Change nothing if any thread has the tagged address ABI or a mode already. */
#define MTECTL_SET_ONCE (1U << 1)

struct mtectl_setting {
	__u32 mode;  /* enum mtectl_check */
	__u32 flags; /* MTECTL_SET_* */
};

#define MTECTL_STATE_AUDIT (1U << 0)
#define MTECTL_STATE_MIXED (1U << 1)	   /* threads differ; mode is the first one's */
#define MTECTL_STATE_TAGGED_ADDR (1U << 2) /* some thread has the tagged address ABI */
#define MTECTL_STATE_TRACED (1U << 3)	   /* some thread is under ptrace */
/* Checks are off because a load call was missed. The next setting clears this. */
#define MTECTL_STATE_UNANSWERED (1U << 4)
/* The process has used a stripped pointer. Until it execs, no setting turns checks on. */
#define MTECTL_STATE_STRIPPED (1U << 5)

struct mtectl_state {
	__u32 mode;  /* enum mtectl_check */
	__u32 flags; /* MTECTL_STATE_* */
	__u32 threads;
	__u32 reserved;
};

#define MTECTL_MAX_MAPPINGS 64
#define MTECTL_MAX_PATCHES 1024

/* Always MAP_PRIVATE, and never over an existing mapping. */
struct mtectl_mapping {
	__u64 address;
	__u64 size;
	__u64 offset;
	__s32 fd; /* the caller's; -1 for zeroes */
	__u32 prot;
};

struct mtectl_patch {
	__u64 address;
	__u32 expected;
	__u32 replacement;
};

/* Applies the setting, and returns what is then in force. */
struct mtectl_request {
	struct mtectl_setting setting;
	struct mtectl_state state;
};

#define MTECTL_IOC_GET _IOR(0xb9, 0x40, struct mtectl_state)
#define MTECTL_IOC_SET _IOWR(0xb9, 0x41, struct mtectl_request)

#define MTECTL_COPY_UNIT 512
#define MTECTL_COPY_MAX_SIZE (2U << 20)
#define MTECTL_COPY_MAX_COUNT 64

/*
 * A pread() that also gives the memory the tag of @address, whatever tag it
 * had. @result is @size, or else an error, after which any part of the memory
 * may have new contents and the new tag:
 *
 * EAGAIN   use pread(): the file is not buffered on ext4 or tmpfs, the data is
 *          not in the page cache and did not stay there when read, or @offset
 *          is not a multiple of MTECTL_COPY_UNIT
 * ENODATA  the file ends before the range does, or came to during the copy
 * EFAULT   the caller cannot write to the memory
 * EINTR    the caller is being killed
 * Others   as for pread()
 */
struct mtectl_copy {
	__u64 address; /* a multiple of 16, with a tag */
	__u64 offset;
	__u32 size; /* a multiple of MTECTL_COPY_UNIT */
	__s32 fd;
	__s32 result;
	__u32 flags; /* none yet */
};

/* Copies are made in any order. The call fails only if the batch itself is bad. */
struct mtectl_batch {
	__u64 copies; /* the address of an array of struct mtectl_copy */
	__u32 count;
	__u32 flags; /* none yet */
};

#define MTECTL_IOC_COPY _IOW(0xb9, 0x42, struct mtectl_batch)

enum mtectl_fault_kind {
	MTECTL_FAULT_SYNC,
	MTECTL_FAULT_ASYNC,   /* has no address */
	MTECTL_FAULT_SYSCALL, /* a tag fault in the kernel's access */
	MTECTL_FAULT_PAGE,    /* a PROT_MTE page without any access right, or a hole in the heap */
};

#define MTECTL_TAG_WINDOW 48
#define MTECTL_TAG_UNKNOWN 0xff
#define MTECTL_HOLD_TIMEOUT_MS 3000
#define MTECTL_HOLD_LIMIT_MS 30000

/*
 * mtectl's libraries add this to PROT_NONE for the pages that they make trap,
 * so that those can be told from a program's own. It is PROT_BTI, which has no
 * effect on pages that cannot be executed.
 */
#define MTECTL_PROT_TRAP 0x10

/* The address is in a page with MTECTL_PROT_TRAP, or in one that the heap has unmapped. */
#define MTECTL_FAULT_ON_TRAP (1U << 0)
/*
 * The fault is a bug that ends in SIGSEGV, so its hold may wait its turn in a
 * burst: the time-out starts again with each RELEASE for a fault of the same
 * user, up to MTECTL_HOLD_LIMIT_MS in all.
 */
#define MTECTL_FAULT_CAN_WAIT (1U << 1)
/* No bug, and no signal: see struct mtectl_slot_map. */
#define MTECTL_FAULT_STRIPPED (1U << 2)

struct mtectl_fault {
	__u64 address; /* without its tag */
	__u64 pc;
	__u64 lr;
	__u64 thread_pointer;
	__u64 pid_inode;
	__u64 hold;    /* unique; names the hold if one is asked for */
	__s32 syscall; /* -1 unless the kernel made the access */
	__u32 owner;   /* who may debug the process: its uid, or 0 */
	__u8 kind;     /* enum mtectl_fault_kind */
	__u8 mode;     /* enum mtectl_check */
	__u8 audit;
	__u8 write;
	__u8 pointer_tag;
	/* Set by a probe: stop all threads until RELEASE or the time-out. */
	__u8 want_hold;
	__u8 flags; /* MTECTL_FAULT_ON_TRAP and so on */
	__u8 reserved;
	/* One for each granule; the faulting one is at MTECTL_TAG_WINDOW / 2. */
	__u8 tags[MTECTL_TAG_WINDOW];
};

/*
 * A process announces that it has loaded code with a "load call":
 *
 *	mmap(NULL, 4096, PROT_NONE, MAP_ANONYMOUS, MTECTL_LOAD_FD, 0)
 *
 * With neither MAP_PRIVATE nor MAP_SHARED this fails with EINVAL, module or no
 * module, and any sandbox that can load a library allows it.
 */
#define MTECTL_LOAD_FD (-0x6d7465)

enum mtectl_event_kind {
	MTECTL_EVENT_EXEC,
	MTECTL_EVENT_LOAD,
	/*
	 * A new seccomp filter, or strict mode, in a process that has the tagged
	 * address ABI or is between a held exec and its first load call.
	 */
	MTECTL_EVENT_FILTER,
};

#define MTECTL_EVENT_TIMEOUT_MS 1700

struct mtectl_event {
	__u64 pid_inode;
	__u64 hold;
	__u32 kind;	/* enum mtectl_event_kind */
	__u32 accepted; /* set by a probe */
};

/*
 * A tagging heap lies from a floor, which is a power of two, to 1.25 times that.
 * It describes its small blocks in a page near the top of this range, which may be
 * PROT_NONE. For those blocks, the module then does the following.
 *
 * - An access through a pointer with tag 0 is reported once, with
 *   MTECTL_FAULT_STRIPPED, and succeeds. The process's checks are turned off.
 *   In a thread that has had SIGSEGV for a fault, nothing is reported, and only
 *   that thread's checks are off, until its signal handler returns.
 * - If a page of a live block was discarded, it gets its tags and canary back at
 *   the next access. A page that mremap() moved elsewhere loses its tags.
 * - After an asynchronous fault that is explained so, or that ends in SIGSEGV,
 *   the mode is sync.
 * - The signal for a page fault has the pointer's tag in si_addr.
 */
#define MTECTL_HEAP_FLOOR_MIN (1ULL << 38)
#define MTECTL_HEAP_FLOOR_MAX (1ULL << 46)
#define MTECTL_SLOT_MAP_SIZE 65536
#define MTECTL_SLOT_MAP_ADDRESS(floor) ((floor) + (floor) / 4 - MTECTL_SLOT_MAP_SIZE)
#define MTECTL_SLOT_MAP_MAGIC 0x70616d746f6c73ULL

/* It can grow: the rest of its page is 0. */
struct mtectl_slot_map {
	__u64 magic;
	__u64 low, high; /* the addresses of small blocks, present and future */

	/*
	 * A span is a row of equal slots. The address of its description, or 0, is
	 * the __u64 at units + (address >> unit_shift) * unit_size.
	 */
	__u64 units;
	__u32 unit_shift, unit_size;

	/* Offsets in a span's description. */
	__u16 span_start;      /* of a __u64: the first slot's address */
	__u16 span_slot_size;  /* of a __u32 */
	__u16 span_slot_count; /* of a __u16 */
	__u16 span_states;     /* of a __u64: the address of a __u16 for each slot */
	/* The same for each block's size, a __u32. 0 if no block can fill a page. */
	__u16 span_sizes;

	/* In a slot's state: a bit that is set unless it is live, and where its tag is. */
	__u16 state_free;
	__u8 state_tag_shift;
	__u8 canary; /* each byte from a block's end to the end of that granule */
	__u8 reserved[2];
};

#endif
