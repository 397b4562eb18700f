// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "base/cleanup.h"
#include "server/waiters.h"

int waiters_add(struct waiters *waiters, sd_varlink *link)
{
	sd_varlink **links = reallocarray(waiters->links, waiters->count + 1, sizeof(void *));

	if (!links)
		return -ENOMEM;
	waiters->links = links;
	links[waiters->count++] = sd_varlink_ref(link);
	return 0;
}

void waiters_remove(struct waiters *waiters, sd_varlink *link)
{
	for (size_t i = 0; i < waiters->count; i++) {
		if (waiters->links[i] == link) {
			waiters->links[i] = waiters->links[--waiters->count];
			sd_varlink_unref(link);
			return;
		}
	}
}

void waiters_wake(struct waiters *waiters)
{
	for (size_t i = 0; i < waiters->count; i++)
		sd_varlink_reply(waiters->links[i], NULL);
	waiters_free(waiters);
}

void waiters_free(struct waiters *waiters)
{
	while (waiters->count)
		sd_varlink_unref(waiters->links[--waiters->count]);
	free(TAKE(waiters->links));
}
