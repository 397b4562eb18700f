# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# Redis as its makers build it, with jemalloc inside.

# shellcheck source=selftests/servers/redis.sh
. "$SERVERS/redis.sh"
redis_server=/opt/redis/redis-server
