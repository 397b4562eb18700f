/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note OR MIT */
/*
 * The three interfaces of mtectl.ko: generic netlink, a device and a tracepoint.
 *
 * Generic netlink
 * ===============
 * Every command needs CAP_NET_ADMIN and CAP_SYS_PTRACE in the initial user
 * namespace. Unknown attributes and flags are refused.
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
 * MTECTL_CMD_INJECT   PID, PID_INODE, SETTING, MAPPINGS, PATCHES
 *	Maps files into the process, applies SETTING, then replaces instructions
 *	in the order given while its threads are held. All of it happens or none.
 *	EEXIST: an address is taken. ESTALE: an instruction is not as expected.
 *	EBUSY: another process shares the address space.
 * MTECTL_CMD_RELEASE  HOLD
 *	Lets a process go that is held for a fault. ENOENT: it was not held any
 *	longer, so whatever was read from it may be newer than the fault.
 * MTECTL_CMD_INFO     -> LOST
 *
 * /dev/mtectl
 * ===========
 * Lets anyone act on their own process, and on no other.
 *
 * The mtectl:mtectl_fault tracepoint
 * ==================================
 * Fires in the faulting thread before any signal is delivered. Its argument is
 * a struct mtectl_fault, which a raw_tp.w BPF program may write to.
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
};

enum mtectl_attribute {
	MTECTL_A_PID = 1,   /* u32, in the caller's pid namespace */
	MTECTL_A_PID_INODE, /* u64 */
	MTECTL_A_SETTING,   /* struct mtectl_setting */
	MTECTL_A_STATE,	    /* struct mtectl_state */
	MTECTL_A_MAPPINGS,  /* array of struct mtectl_mapping */
	MTECTL_A_PATCHES,   /* array of struct mtectl_patch */
	MTECTL_A_HOLD,	    /* u64, from struct mtectl_fault */
	MTECTL_A_LOST,	    /* u64: faults that never reached the tracepoint */
	MTECTL_A_PAD,
	MTECTL_A_MAX = MTECTL_A_PAD,
};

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

struct mtectl_state {
	__u32 mode;  /* enum mtectl_check */
	__u32 flags; /* MTECTL_STATE_* */
	__u32 threads;
	__u32 reserved;
};

#define MTECTL_MAX_MAPPINGS 16
#define MTECTL_MAX_PATCHES 128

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
	MTECTL_FAULT_SYSCALL, /* the kernel made the access */
	MTECTL_FAULT_PAGE,    /* a PROT_MTE page without any access right */
};

#define MTECTL_TAG_WINDOW 48
#define MTECTL_TAG_UNKNOWN 0xff
#define MTECTL_HOLD_TIMEOUT_MS 3000

struct mtectl_fault {
	__u64 address; /* without its tag */
	__u64 pc;
	__u64 lr;
	__u64 thread_pointer;
	__u64 pid_inode;
	__u64 hold; /* unique; names the hold if one is asked for */
	__s32 syscall;
	__u32 owner; /* who may debug the process: its uid, or 0 */
	__u8 kind;   /* enum mtectl_fault_kind */
	__u8 mode;   /* enum mtectl_check */
	__u8 audit;
	__u8 write;
	__u8 pointer_tag;
	/* Set by a probe: stop all threads until RELEASE or the time-out. */
	__u8 want_hold;
	__u8 reserved[2];
	/* One for each granule; the faulting one is at MTECTL_TAG_WINDOW / 2. */
	__u8 tags[MTECTL_TAG_WINDOW];
};

#endif
