// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family: parses requests and answers them. uapi/mtectl.h specifies it. */
#include <linux/compat.h>
#include <linux/sched/signal.h>
#include <net/genetlink.h>

#include "event.h"
#include "fault.h"
#include "hold.h"
#include "inject.h"
#include "mode.h"
#include "netlink.h"

#define FEATURES                                                                  \
	(MTECTL_FEATURE_SIZES | MTECTL_FEATURE_REINJECT | MTECTL_FEATURE_EVENTS | \
	 MTECTL_FEATURE_SLOT_MAP)

/* An attribute that is an array of structures. */
struct array_type {
	int attribute;
	int size_attribute;
	size_t first_size; /* of an element, as first published */
	size_t size;
	unsigned int max_count;
};

static const struct array_type mappings_type = {
	.attribute = MTECTL_A_MAPPINGS,
	.size_attribute = MTECTL_A_MAPPING_SIZE,
	.first_size = MTECTL_MAPPING_SIZE_VER0,
	.size = sizeof(struct mtectl_mapping),
	.max_count = MTECTL_MAX_MAPPINGS,
};

static const struct array_type patches_type = {
	.attribute = MTECTL_A_PATCHES,
	.size_attribute = MTECTL_A_PATCH_SIZE,
	.first_size = MTECTL_PATCH_SIZE_VER0,
	.size = sizeof(struct mtectl_patch),
	.max_count = MTECTL_MAX_PATCHES,
};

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

typedef int (*process_fn)(struct task_struct *thread, struct genl_info *info);

static int act_on(struct task_struct *thread, struct genl_info *info, process_fn act)
{
	int err = check_target(thread, info);

	return err ? err : act(thread, info);
}

static int act_without_exec(struct task_struct *thread, struct genl_info *info, process_fn act)
{
	int err = down_read_killable(&thread->signal->exec_update_lock);

	if (err)
		return err;
	err = act_on(thread, info, act);
	up_read(&thread->signal->exec_update_lock);
	return err;
}

/* Calls @act with one of the process's threads. While it is changed, the process cannot exec. */
static int with_process(struct genl_info *info, process_fn act)
{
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

	if (info->genlhdr->cmd == MTECTL_CMD_GET)
		err = act_on(thread, info, act);
	else
		err = act_without_exec(thread, info, act);
	put_task_struct(thread);
	return err;
}

struct reply_attribute {
	int type;
	const void *data;
	size_t size;
};

static int reply(struct genl_info *info, const struct reply_attribute *attributes, size_t count)
{
	struct sk_buff *message;
	size_t i, size = 0;
	void *header;

	for (i = 0; i < count; i++)
		size += nla_total_size_64bit(attributes[i].size);
	message = genlmsg_new(size, GFP_KERNEL);
	if (!message)
		return -ENOMEM;
	header = genlmsg_iput(message, info);
	if (!header)
		goto too_small;
	for (i = 0; i < count; i++)
		if (nla_put_64bit(message, attributes[i].type, attributes[i].size,
				  attributes[i].data, MTECTL_A_PAD))
			goto too_small;
	genlmsg_end(message, header);
	return genlmsg_reply(message, info);

too_small:
	nlmsg_free(message);
	return -EMSGSIZE;
}

/* Reads a structure of another version, by the rules of copy_struct_from_user(). */
static int read_struct(struct genl_info *info, void *to, size_t size, const void *from,
		       size_t given)
{
	if (given > size && memchr_inv(from + size, 0, given - size)) {
		GENL_SET_ERR_MSG(info, "the request uses a field that this module does not know");
		return -E2BIG;
	}
	memcpy_and_pad(to, size, from, given, 0);
	return 0;
}

static int read_setting(struct task_struct *thread, struct genl_info *info,
			struct mtectl_setting *setting)
{
	const struct nlattr *given = info->attrs[MTECTL_A_SETTING];
	const char *reason;
	int err;

	err = read_struct(info, setting, sizeof(*setting), nla_data(given), nla_len(given));
	if (err)
		return err;
	err = mode_check_setting(thread, setting, &reason);
	if (err)
		GENL_SET_ERR_MSG_FMT(info, "%s", reason);
	return err;
}

/* Returns the number of elements. The caller passes @array to kvfree(), even after an error. */
static int read_array(struct genl_info *info, const struct array_type *type, void **array)
{
	const struct nlattr *data = info->attrs[type->attribute];
	const struct nlattr *size = info->attrs[type->size_attribute];
	size_t given = size ? nla_get_u32(size) : type->first_size;
	unsigned int i, count;

	if (!data)
		return 0;
	if (given < type->first_size || nla_len(data) % given) {
		NL_SET_ERR_MSG_ATTR(info->extack, data, "not a whole number of elements");
		return -EINVAL;
	}
	count = nla_len(data) / given;
	if (count > type->max_count) {
		NL_SET_ERR_MSG_ATTR(info->extack, data, "too many elements");
		return -ERANGE;
	}

	*array = kvmalloc_array(count, type->size, GFP_KERNEL);
	if (!*array)
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		int err = read_struct(info, *array + i * type->size, type->size,
				      nla_data(data) + i * given, given);

		if (err)
			return err;
	}
	return count;
}

static int get_process(struct task_struct *thread, struct genl_info *info)
{
	struct mtectl_state state;
	const struct reply_attribute attribute = { MTECTL_A_STATE, &state, sizeof(state) };

	mode_get(thread, &state);
	return state.threads ? reply(info, &attribute, 1) : -ESRCH;
}

static int set_process(struct task_struct *thread, struct genl_info *info)
{
	struct mtectl_setting setting;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, MTECTL_A_SETTING))
		return -EINVAL;
	err = read_setting(thread, info, &setting);
	if (err)
		return err;
	mode_set(thread, &setting);
	return 0;
}

static int inject_process(struct task_struct *thread, struct genl_info *info)
{
	void *mappings __free(kvfree) = NULL;
	void *patches __free(kvfree) = NULL;
	struct injection injection = {};
	struct mtectl_setting setting;
	int result;

	if (info->attrs[MTECTL_A_SETTING]) {
		result = read_setting(thread, info, &setting);
		if (result)
			return result;
		injection.setting = &setting;
	}

	result = read_array(info, &mappings_type, &mappings);
	if (result < 0)
		return result;
	injection.mappings = mappings;
	injection.mapping_count = result;

	result = read_array(info, &patches_type, &patches);
	if (result < 0)
		return result;
	injection.patches = patches;
	injection.patch_count = result;
	return inject(thread, &injection);
}

static int send_info(struct genl_info *info)
{
	u64 lost = fault_count_lost(), missed = event_count_missed(), features = FEATURES;
	const struct reply_attribute attributes[] = {
		{ MTECTL_A_LOST, &lost, sizeof(lost) },
		{ MTECTL_A_MISSED, &missed, sizeof(missed) },
		{ MTECTL_A_FEATURES, &features, sizeof(features) },
	};

	return reply(info, attributes, ARRAY_SIZE(attributes));
}

static int handle(struct sk_buff *skb, struct genl_info *info)
{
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
	case MTECTL_CMD_LISTEN:
		if (GENL_REQ_ATTR_CHECK(info, MTECTL_A_EVENTS))
			return -EINVAL;
		return event_listen(genl_info_net(info), info->snd_portid,
				    nla_get_u32(info->attrs[MTECTL_A_EVENTS]));
	default:
		return send_info(info);
	}
}

static const struct nla_policy policy[MTECTL_A_MAX + 1] = {
	[MTECTL_A_PID] = { .type = NLA_U32 },
	[MTECTL_A_PID_INODE] = { .type = NLA_U64 },
	[MTECTL_A_SETTING] = NLA_POLICY_MIN_LEN(MTECTL_SETTING_SIZE_VER0),
	[MTECTL_A_MAPPINGS] = { .type = NLA_BINARY },
	[MTECTL_A_MAPPING_SIZE] = { .type = NLA_U32 },
	[MTECTL_A_PATCHES] = { .type = NLA_BINARY },
	[MTECTL_A_PATCH_SIZE] = { .type = NLA_U32 },
	[MTECTL_A_HOLD] = { .type = NLA_U64 },
	[MTECTL_A_EVENTS] = { .type = NLA_U32 },
};

static const struct genl_small_ops operations[] = {
	{ .cmd = MTECTL_CMD_GET, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = MTECTL_CMD_SET, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = MTECTL_CMD_INJECT, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = MTECTL_CMD_RELEASE, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = MTECTL_CMD_INFO, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = MTECTL_CMD_LISTEN, .doit = handle, .flags = GENL_ADMIN_PERM },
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
