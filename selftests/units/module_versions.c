// SPDX-License-Identifier: GPL-2.0-or-later
/* Requests as an earlier or a later daemon would make them of the real module. */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sys/prctl.h>

#include "kernel/module.h"
#include "program.h"
#include "units.h"

struct later_setting {
	struct mtectl_setting setting;
	uint64_t new_field;
};

struct later_patch {
	struct mtectl_patch patch;
	uint64_t new_field;
};

static struct nl_sock *sock;
static volatile uint32_t words[MTECTL_MAX_PATCHES + 1];

static struct nl_msg *request_about_self(int command)
{
	struct nl_msg *message = nlmsg_alloc_size(1 << 15);
	struct failure failure;
	struct process self;

	sock = nl_socket_alloc();
	ck_assert(!genl_connect(sock) && !process_open(getpid(), &self, &failure));
	ck_assert(genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ,
			      genl_ctrl_resolve(sock, MTECTL_GENL_NAME), 0, 0, command,
			      MTECTL_GENL_VERSION));
	ck_assert(!nla_put_u32(message, MTECTL_A_PID, self.pid));
	ck_assert(!nla_put_u64(message, MTECTL_A_PID_INODE, self.inode));
	return message;
}

/* Returns the kernel's own error number, which libnl would translate. */
static int send_request(struct nl_msg *message)
{
	struct sockaddr_nl sender;
	unsigned char *answer;

	ck_assert_int_gt(nl_send_auto(sock, message), 0);
	ck_assert_int_gt(nl_recv(sock, &sender, &answer, NULL), 0);
	return ((struct nlmsgerr *)NLMSG_DATA(answer))->error;
}

static int send_setting(const void *setting, size_t size)
{
	struct nl_msg *message = request_about_self(MTECTL_CMD_SET);

	ck_assert(!nla_put(message, MTECTL_A_SETTING, (int)size, setting));
	return send_request(message);
}

/* An @element_size of 0 is left out, as the first daemon did. */
static int send_patches(const void *patches, size_t size, uint32_t element_size)
{
	struct nl_msg *message = request_about_self(MTECTL_CMD_INJECT);

	ck_assert(!nla_put(message, MTECTL_A_PATCHES, (int)size, patches));
	if (element_size)
		ck_assert(!nla_put_u32(message, MTECTL_A_PATCH_SIZE, element_size));
	return send_request(message);
}

UNIT(a_setting_can_grow)
{
	struct later_setting later = { { .mode = MTECTL_CHECK_SYNC }, 1 };

	ck_assert_int_eq(send_setting(&later, sizeof(later)), -E2BIG);
	ck_assert_int_eq(send_setting(&later, MTECTL_SETTING_SIZE_VER0 - 1), -ERANGE);
	ck_assert_int_eq(prctl(PR_GET_TAGGED_ADDR_CTRL, 0, 0, 0, 0), 0);
	later.new_field = 0;
	ck_assert_int_eq(send_setting(&later, sizeof(later)), 0);
	ck_assert(prctl(PR_GET_TAGGED_ADDR_CTRL, 0, 0, 0, 0) & PR_MTE_TCF_SYNC);
	ck_assert_int_eq(send_setting(&later, MTECTL_SETTING_SIZE_VER0), 0);
}

UNIT(the_elements_of_an_array_can_grow)
{
	struct later_patch later[] = { { { (uintptr_t)&words[0], 0, 1 }, 0 },
				       { { (uintptr_t)&words[1], 0, 2 }, 1 } };
	struct mtectl_patch first = { (uintptr_t)&words[0], 1, 3 };

	ck_assert_int_eq(send_patches(later, sizeof(later), sizeof(later[0])), -E2BIG);
	ck_assert_uint_eq(words[0], 0);
	later[1].new_field = 0;
	ck_assert_int_eq(send_patches(later, sizeof(later), sizeof(later[0])), 0);
	ck_assert(words[0] == 1 && words[1] == 2);

	ck_assert_int_eq(send_patches(&first, MTECTL_PATCH_SIZE_VER0, 8), -EINVAL);
	ck_assert_int_eq(send_patches(&first, MTECTL_PATCH_SIZE_VER0, 24), -EINVAL);
	ck_assert_int_eq(send_patches(&first, MTECTL_PATCH_SIZE_VER0, 0), 0);
	ck_assert_uint_eq(words[0], 3);
}

UNIT(a_client_can_learn_what_the_module_supports)
{
	static const struct mtectl_patch too_many[MTECTL_MAX_PATCHES + 1];
	struct module *module;

	ck_assert_int_eq(module_connect(&module), 0);
	ck_assert_uint_eq(module_features(module), MTECTL_FEATURE_SIZES | MTECTL_FEATURE_REINJECT |
							   MTECTL_FEATURE_EVENTS |
							   MTECTL_FEATURE_SLOT_MAP);
	ck_assert_int_eq(send_patches(too_many, sizeof(too_many), 0), -ERANGE);
}
