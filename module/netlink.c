// SPDX-License-Identifier: GPL-2.0-only
/* The protocol is specified in uapi/mtectl.h. */
#include <linux/compat.h>
#include <linux/sched/signal.h>
#include <net/genetlink.h>

#include "fault.h"
#include "hold.h"
#include "inject.h"
#include "mode.h"
#include "netlink.h"

static struct genl_family family;

/* The leader may have exited while the process lives on. */
static struct task_struct *get_live_thread(u32 number, u64 inode)
{
	struct task_struct *leader, *thread;
	struct pid *pid;

	guard(rcu)();
	pid = find_vpid(number);
	leader = pid && pid->ino == inode ? pid_task(pid, PIDTYPE_TGID) : NULL;
	if (!leader)
		return NULL;
	for_each_thread(leader, thread)
		if (!(thread->flags & PF_EXITING))
			return get_task_struct(thread);
	return NULL;
}

static int check_target(struct task_struct *thread, struct genl_info *info)
{
	if (thread->flags & PF_KTHREAD) {
		GENL_SET_ERR_MSG(info, "it is a kernel thread");
		return -EINVAL;
	}
	if (is_compat_thread(task_thread_info(thread))) {
		GENL_SET_ERR_MSG(info, "it is a 32-bit program");
		return -EINVAL;
	}
	return 0;
}

/* Calls @act with one of the process's threads. While it is changed, the process cannot exec. */
static int with_process(struct genl_info *info,
			int (*act)(struct task_struct *thread, struct genl_info *info))
{
	bool changes = info->genlhdr->cmd != MTECTL_CMD_GET;
	struct task_struct *thread;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, MTECTL_A_PID) ||
	    GENL_REQ_ATTR_CHECK(info, MTECTL_A_PID_INODE))
		return -EINVAL;
	thread = get_live_thread(nla_get_u32(info->attrs[MTECTL_A_PID]),
				 nla_get_u64(info->attrs[MTECTL_A_PID_INODE]));
	if (!thread) {
		GENL_SET_ERR_MSG(info, "the process has exited");
		return -ESRCH;
	}

	err = changes ? down_read_killable(&thread->signal->exec_update_lock) : 0;
	if (!err) {
		err = check_target(thread, info) ?: act(thread, info);
		if (changes)
			up_read(&thread->signal->exec_update_lock);
	}
	put_task_struct(thread);
	return err;
}

static int reply(struct genl_info *info, int attribute, const void *data, size_t size)
{
	struct sk_buff *message = genlmsg_new(nla_total_size_64bit(size), GFP_KERNEL);
	void *header;

	if (!message)
		return -ENOMEM;
	header = genlmsg_iput(message, info);
	if (!header || nla_put_64bit(message, attribute, size, data, MTECTL_A_PAD)) {
		nlmsg_free(message);
		return -EMSGSIZE;
	}
	genlmsg_end(message, header);
	return genlmsg_reply(message, info);
}

static int read_setting(struct task_struct *thread, struct genl_info *info,
			struct mtectl_setting *setting)
{
	const char *problem;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, MTECTL_A_SETTING))
		return -EINVAL;
	nla_memcpy(setting, info->attrs[MTECTL_A_SETTING], sizeof(*setting));
	problem = mode_check_setting(thread, setting, &err);
	if (problem)
		GENL_SET_ERR_MSG_FMT(info, "%s", problem);
	return err;
}

/* The policy has bounded the attribute's length. */
static int read_array(struct genl_info *info, int attribute, void *array, size_t element,
		      unsigned int *count)
{
	const struct nlattr *data = info->attrs[attribute];

	if (GENL_REQ_ATTR_CHECK(info, attribute))
		return -EINVAL;
	if (nla_len(data) % element) {
		NL_SET_ERR_MSG_ATTR(info->extack, data, "not a whole number of elements");
		return -EINVAL;
	}
	*count = nla_memcpy(array, data, nla_len(data)) / element;
	return 0;
}

static int get_process(struct task_struct *thread, struct genl_info *info)
{
	struct mtectl_state state;

	mode_get(thread, &state);
	return state.threads ? reply(info, MTECTL_A_STATE, &state, sizeof(state)) : -ESRCH;
}

static int set_process(struct task_struct *thread, struct genl_info *info)
{
	struct mtectl_setting setting;
	int err = read_setting(thread, info, &setting);

	if (!err)
		mode_set(thread, &setting);
	return err;
}

static int inject_process(struct task_struct *thread, struct genl_info *info)
{
	struct injection *injection __free(kfree) = kzalloc(sizeof(*injection), GFP_KERNEL);
	int err;

	if (!injection)
		return -ENOMEM;
	err = read_setting(thread, info, &injection->setting);
	if (!err)
		err = read_array(info, MTECTL_A_MAPPINGS, injection->mappings,
				 sizeof(struct mtectl_mapping), &injection->mapping_count);
	if (!err)
		err = read_array(info, MTECTL_A_PATCHES, injection->patches,
				 sizeof(struct mtectl_patch), &injection->patch_count);
	return err ?: inject(thread, injection);
}

static int handle(struct sk_buff *skb, struct genl_info *info)
{
	u64 lost;

	/* GENL_ADMIN_PERM has asked for CAP_NET_ADMIN. */
	if (!netlink_capable(skb, CAP_SYS_PTRACE)) {
		GENL_SET_ERR_MSG(info, "CAP_SYS_PTRACE is needed");
		return -EPERM;
	}

	switch (info->genlhdr->cmd) {
	case MTECTL_CMD_GET:
		return with_process(info, get_process);
	case MTECTL_CMD_SET:
		return with_process(info, set_process);
	case MTECTL_CMD_INJECT:
		return with_process(info, inject_process);
	case MTECTL_CMD_RELEASE:
		if (GENL_REQ_ATTR_CHECK(info, MTECTL_A_HOLD))
			return -EINVAL;
		return hold_release(nla_get_u64(info->attrs[MTECTL_A_HOLD]));
	default:
		lost = fault_count_lost();
		return reply(info, MTECTL_A_LOST, &lost, sizeof(lost));
	}
}

static const struct nla_policy policy[MTECTL_A_MAX + 1] = {
	[MTECTL_A_PID] = { .type = NLA_U32 },
	[MTECTL_A_PID_INODE] = { .type = NLA_U64 },
	[MTECTL_A_SETTING] = NLA_POLICY_EXACT_LEN(sizeof(struct mtectl_setting)),
	[MTECTL_A_MAPPINGS] = { .type = NLA_BINARY,
				.len = sizeof_field(struct injection, mappings) },
	[MTECTL_A_PATCHES] = { .type = NLA_BINARY, .len = sizeof_field(struct injection, patches) },
	[MTECTL_A_HOLD] = { .type = NLA_U64 },
};

static const struct genl_small_ops operations[] = {
	{ .cmd = MTECTL_CMD_GET, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = MTECTL_CMD_SET, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = MTECTL_CMD_INJECT, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = MTECTL_CMD_RELEASE, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = MTECTL_CMD_INFO, .doit = handle, .flags = GENL_ADMIN_PERM },
};

static struct genl_family family __ro_after_init = {
	.name = MTECTL_GENL_NAME,
	.version = MTECTL_GENL_VERSION,
	.maxattr = MTECTL_A_MAX,
	.policy = policy,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
};

int netlink_init(void)
{
	return genl_register_family(&family);
}

void netlink_exit(void)
{
	genl_unregister_family(&family);
}
