// SPDX-License-Identifier: GPL-2.0-or-later
/* Netlink requests to the kernel module. Each blocks until the module has answered. */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdatomic.h>
#include <string.h>

#include "base/cleanup.h"
#include "kernel/module.h"

/* Room for the headers and the process's name. */
#define MESSAGE_BASE_SIZE 128

DEFINE_CLEANUP(struct nl_msg *, nlmsg_free)
DEFINE_CLEANUP(struct nl_cb *, nl_cb_put)

struct module {
	struct nl_sock *socket;
	int family;
	bool is_listener;
};

/* A listener keeps the module loaded, so meanwhile other connections need not ask for these. */
static atomic_int known_family;
static _Atomic uint64_t known_features;

struct attribute {
	int type;
	void *data;
	size_t size;
};

struct exchange {
	const struct attribute *answer;
	char reason[128];
	int result; /* positive until the kernel has replied */
};

int module_connect(struct module **module)
{
	__cleanup(module_disconnectp) struct module *connected = calloc(1, sizeof(*connected));
	int on = 1, fd;

	if (connected)
		connected->socket = nl_socket_alloc();
	if (!connected || !connected->socket)
		return -ENOMEM;
	if (genl_connect(connected->socket))
		return -ENOTCONN;

	fd = nl_socket_get_fd(connected->socket);
	if (setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		return -errno;
	connected->family = known_family;
	if (!connected->family)
		connected->family = genl_ctrl_resolve(connected->socket, MTECTL_GENL_NAME);
	if (connected->family < 0)
		return -ENOENT;
	*module = TAKE(connected);
	return 0;
}

void module_disconnect(struct module *module)
{
	if (!module)
		return;
	if (module->is_listener) {
		known_family = 0;
		known_features = 0;
	}
	nl_socket_free(module->socket);
	free(module);
}

static int on_answer(struct nl_msg *message, void *data)
{
	const struct attribute *answer = ((struct exchange *)data)->answer;
	struct nlattr *found =
		answer ? nlmsg_find_attr(nlmsg_hdr(message), GENL_HDRLEN, answer->type) : NULL;

	if (!found)
		return NL_OK;
	/* Another version's structure may be shorter or longer than ours. */
	memset(answer->data, 0, answer->size);
	nla_memcpy(answer->data, found, (int)answer->size);
	return NL_OK;
}

static int on_ack(struct nl_msg *message, void *data)
{
	((struct exchange *)data)->result = 0;
	return NL_STOP;
}

static int on_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *data)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN);
	struct nlattr *reason = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	struct exchange *exchange = data;

	if (reason)
		nla_strlcpy(exchange->reason, reason, sizeof(exchange->reason));
	exchange->result = error->error;
	return NL_STOP;
}

static size_t message_size(const struct attribute *attributes)
{
	size_t size = MESSAGE_BASE_SIZE;

	for (; attributes && attributes->type; attributes++)
		size += nla_total_size((int)attributes->size);
	return size;
}

static struct nl_msg *compose(struct module *module, int command, const struct process *process,
			      const struct attribute *attributes)
{
	__cleanup(nlmsg_freep) struct nl_msg *message = nlmsg_alloc_size(message_size(attributes));

	if (!message || !genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, module->family, 0, 0,
				     command, MTECTL_GENL_VERSION))
		return NULL;
	if (process && (nla_put_u32(message, MTECTL_A_PID, process->pid) ||
			nla_put_u64(message, MTECTL_A_PID_INODE, process->inode)))
		return NULL;
	for (; attributes && attributes->type; attributes++)
		if (nla_put(message, attributes->type, (int)attributes->size, attributes->data))
			return NULL;
	return TAKE(message);
}

/* @attributes ends with a type of 0. @failure is for requests about a @process. */
static int request(struct module *module, int command, const struct process *process,
		   const struct attribute *attributes, const struct attribute *answer,
		   struct failure *failure)
{
	__cleanup(nlmsg_freep) struct nl_msg *message =
		compose(module, command, process, attributes);
	__cleanup(nl_cb_putp) struct nl_cb *callbacks = nl_cb_alloc(NL_CB_DEFAULT);
	struct exchange exchange = { .answer = answer, .result = 1 };

	if (!message || !callbacks || nl_send_auto(module->socket, message) < 0) {
		exchange.result = -ENOMEM;
	} else {
		nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_answer, &exchange);
		nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_ack, &exchange);
		nl_cb_err(callbacks, NL_CB_CUSTOM, on_error, &exchange);
	}
	while (exchange.result > 0)
		if (nl_recvmsgs(module->socket, callbacks) < 0 && exchange.result > 0)
			exchange.result = -EIO;

	if (!exchange.result || !process)
		return exchange.result;
	if (*exchange.reason)
		return fail(failure, exchange.result, "process %d: %s", process->pid,
			    exchange.reason);
	return fail(failure, exchange.result, "the kernel module failed on process %d: %m",
		    process->pid);
}

int module_get(struct module *module, const struct process *process, struct mtectl_state *state,
	       struct failure *failure)
{
	struct attribute answer = { MTECTL_A_STATE, state, sizeof(*state) };

	return request(module, MTECTL_CMD_GET, process, NULL, &answer, failure);
}

int module_set(struct module *module, const struct process *process, struct mtectl_setting setting,
	       struct failure *failure)
{
	struct attribute attributes[] = { { MTECTL_A_SETTING, &setting, sizeof(setting) }, {} };

	return request(module, MTECTL_CMD_SET, process, attributes, NULL, failure);
}

int module_inject(struct module *module, const struct process *process,
		  const struct mtectl_setting *setting, const struct injection *injection,
		  struct failure *failure)
{
	uint32_t mapping_size = sizeof(struct mtectl_mapping);
	uint32_t patch_size = sizeof(struct mtectl_patch);
	struct attribute attributes[6] = {
		{ MTECTL_A_MAPPINGS, (void *)injection->mappings,
		  injection->mapping_count * mapping_size },
		{ MTECTL_A_PATCHES, (void *)injection->patches,
		  injection->patch_count * patch_size },
	};
	struct attribute *next = &attributes[2];
	uint64_t features = module_features(module);
	int err;

	if (setting)
		*next++ = (struct attribute){ MTECTL_A_SETTING, (void *)setting, sizeof(*setting) };
	if (features & MTECTL_FEATURE_SIZES) {
		*next++ = (struct attribute){ MTECTL_A_MAPPING_SIZE, &mapping_size,
					      sizeof(uint32_t) };
		*next++ = (struct attribute){ MTECTL_A_PATCH_SIZE, &patch_size, sizeof(uint32_t) };
	}

	err = request(module, MTECTL_CMD_INJECT, process, attributes, NULL, failure);
	if (!(features & MTECTL_FEATURE_REINJECT) &&
	    (err == -ERANGE || (err == -EINVAL && !setting)))
		return fail(failure, -EOPNOTSUPP,
			    "the loaded kernel module is too old for process %d; reload it",
			    process->pid);
	return err;
}

int module_release(struct module *module, uint64_t hold)
{
	struct attribute attributes[] = { { MTECTL_A_HOLD, &hold, sizeof(hold) }, {} };

	return request(module, MTECTL_CMD_RELEASE, NULL, attributes, NULL, NULL);
}

int module_listen(struct module *module, uint32_t events)
{
	struct attribute attributes[] = { { MTECTL_A_EVENTS, &events, sizeof(events) }, {} };
	int err = request(module, MTECTL_CMD_LISTEN, NULL, attributes, NULL, NULL);

	if (err)
		return err;
	module->is_listener = true;
	known_features = module_features(module);
	known_family = module->family;
	return 0;
}

static uint64_t read_info(struct module *module, int attribute)
{
	uint64_t value = 0;
	struct attribute answer = { attribute, &value, sizeof(value) };

	request(module, MTECTL_CMD_INFO, NULL, NULL, &answer, NULL);
	return value;
}

uint64_t module_features(struct module *module)
{
	uint64_t features = known_features;

	return features ? features : read_info(module, MTECTL_A_FEATURES);
}

uint64_t module_count_lost(struct module *module)
{
	return read_info(module, MTECTL_A_LOST);
}

uint64_t module_count_missed(struct module *module)
{
	return read_info(module, MTECTL_A_MISSED);
}
