// SPDX-License-Identifier: GPL-2.0-or-later
/* Each server's pool functions, as a module or plugin would call them. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "probe.h"

#define SERVER __attribute__((__weak__))
#define LARGE 6000

struct ngx_cleanup {
	void (*handler)(void *data);
	void **data;
};

extern size_t ngx_pagesize SERVER;
void *ngx_create_pool(size_t size, void *log) SERVER;
void ngx_reset_pool(void *pool) SERVER;
void ngx_destroy_pool(void *pool) SERVER;
void *ngx_palloc(void *pool, size_t size) SERVER;
void *ngx_pnalloc(void *pool, size_t size) SERVER;
void *ngx_pcalloc(void *pool, size_t size) SERVER;
long ngx_pfree(void *pool, void *object) SERVER;
struct ngx_cleanup *ngx_pool_cleanup_add(void *pool, size_t size) SERVER;
void *ngx_array_create(void *pool, size_t count, size_t size) SERVER;
void *ngx_array_push(void *array) SERVER;

static _Thread_local int cleanups_run;

static void *nginx_create(void)
{
	static size_t quiet_log[16];

	return ngx_create_pool(4096, quiet_log);
}

static char *nginx_bad_pointer(void *pool, const char *bug, size_t size)
{
	char *object;

	if (!strcmp(bug, "past_unaligned"))
		return (char *)ngx_pnalloc(pool, size) + size;
	if (!strcmp(bug, "past_cleanup_data"))
		return (char *)ngx_pool_cleanup_add(pool, size)->data + size;
	CHECK(!strcmp(bug, "after_free"));
	object = ngx_pcalloc(pool, size);
	ngx_pfree(pool, object);
	return object + 8;
}

/* Reads an object of the pool that is ending, and makes another. */
static void nginx_cleanup(void *data)
{
	memset(ngx_palloc(*(void **)data, 40), 0, 40);
	cleanups_run++;
}

static void nginx_use_correctly(void)
{
	void *pool = nginx_create(), *other = nginx_create(), *array, *buffer;
	struct ngx_cleanup *cleanup;

	for (size_t size = 1; size < LARGE; size += 1 + size / 4) {
		char *object;

		ngx_pfree(pool, memset(ngx_palloc(pool, size), 1, size));
		object = ngx_pcalloc(pool, size);
		CHECK(!object[0] && !memcmp(object, object + 1, size - 1));
	}

	buffer = ngx_palloc(pool, LARGE);
	CHECK(ngx_pfree(other, buffer) && ngx_pfree(pool, (char *)buffer + 16));
	CHECK(!ngx_pfree(pool, buffer));
	CHECK(ngx_pfree(pool, buffer) && ngx_pfree(pool, pool));

	array = ngx_array_create(other, 0, 64);
	for (int i = 0; i < 5; i++)
		memset(ngx_array_push(array), 1, 64);

	cleanup = ngx_pool_cleanup_add(pool, sizeof(pool));
	cleanup->handler = nginx_cleanup;
	*cleanup->data = pool;
	cleanups_run = 0;
	ngx_destroy_pool(pool);
	ngx_destroy_pool(other);
	CHECK(cleanups_run == 1);
}

static const struct allocator nginx = { nginx_create,	  ngx_palloc,	     ngx_reset_pool,
					ngx_destroy_pool, nginx_bad_pointer, nginx_use_correctly };

int apr_initialize(void) SERVER;
int apr_pool_create_ex(void **pool, void *parent, void *on_failure, void *allocator) SERVER;
void apr_pool_tag(void *pool, const char *tag) SERVER;
void apr_pool_clear(void *pool) SERVER;
void apr_pool_destroy(void *pool) SERVER;
void *apr_palloc(void *pool, size_t size) SERVER;
void *apr_pmemdup(void *pool, const void *from, size_t size) SERVER;
char *apr_psprintf(void *pool, const char *format, ...) SERVER;
void apr_pool_cleanup_register(void *pool, void *data, int (*plain)(void *data),
			       int (*in_child)(void *data)) SERVER;
int apr_allocator_create(void **allocator) SERVER;
void apr_allocator_owner_set(void *allocator, void *pool) SERVER;
void apr_allocator_mutex_set(void *allocator, void *mutex) SERVER;
int apr_thread_mutex_create(void **mutex, unsigned int flags, void *pool) SERVER;

static void *apr_create_in(void *parent, void *allocator)
{
	void *pool;

	CHECK(!apr_pool_create_ex(&pool, parent, NULL, allocator));
	apr_pool_tag(pool, "probe");
	return pool;
}

static void *apr_create(void)
{
	return apr_create_in(NULL, NULL);
}

static OWN_FRAME char *apr_bad_pointer(void *pool, const char *bug, size_t size)
{
	char *object;

	if (!strcmp(bug, "past_printed"))
		return apr_psprintf(pool, "%*d", (int)size - 1, 7) + size;
	CHECK(!strcmp(bug, "after_ancestor"));
	object = apr_palloc(apr_create_in(apr_create_in(pool, NULL), NULL), size);
	apr_pool_clear(pool);
	return object + 8;
}

static int apr_cleanup(void *data)
{
	CHECK(!strcmp(apr_psprintf(*(void **)data, "%s %d", "cleanup", 1), "cleanup 1"));
	cleanups_run++;
	return 0;
}

static void apr_use_correctly(void)
{
	void *allocator, *mutex, *pool, *child, *handle;

	/* As in httpd, the pool owns its allocator, and has that allocator's mutex. */
	CHECK(!apr_allocator_create(&allocator));
	pool = apr_create_in(NULL, allocator);
	apr_allocator_owner_set(allocator, pool);
	CHECK(!apr_thread_mutex_create(&mutex, 0, pool));
	apr_allocator_mutex_set(allocator, mutex);

	for (size_t length = 1; length < 20000; length += length < 300 ? 1 : length) {
		const char *string = apr_psprintf(pool, "%*d", (int)length, 7);

		CHECK(strlen(string) == length && string[length - 1] == '7');
	}

	child = apr_create_in(pool, NULL);
	handle = apr_pmemdup(pool, &pool, sizeof(pool));
	apr_pool_cleanup_register(child, handle, apr_cleanup, apr_cleanup);
	apr_pool_cleanup_register(pool, handle, apr_cleanup, apr_cleanup);
	cleanups_run = 0;
	apr_pool_destroy(pool);
	CHECK(cleanups_run == 2);
}

static const struct allocator apr = { apr_create,	apr_palloc,	 apr_pool_clear,
				      apr_pool_destroy, apr_bad_pointer, apr_use_correctly };

/* Larger than any release's MEM_ROOT. */
struct root {
	size_t words[16];
};

#define MY_KEEP_PREALLOC 1
#define MY_MARK_BLOCKS_FREE 2
#define MY_THREAD_SPECIFIC 0x10000

void init_alloc_root(unsigned int key, void *root, size_t block_size, size_t preallocated,
		     unsigned long flags) SERVER;
void *alloc_root(void *root, size_t size) SERVER;
void free_root(void *root, unsigned long flags) SERVER;
void root_make_savepoint(void *root, void *savepoint) SERVER;
void root_free_to_savepoint(const void *savepoint) SERVER;
void set_malloc_size_cb(void (*count)(long long bytes, char is_thread_specific)) SERVER;

static long long counted[2];

static void count_memory(long long bytes, char is_thread_specific)
{
	counted[!!is_thread_specific] += bytes;
}

static void *mariadb_create(void)
{
	void *root = malloc(sizeof(struct root));

	init_alloc_root(0, root, 4096, 1024, MY_THREAD_SPECIFIC);
	return root;
}

static void mariadb_reset(void *root)
{
	free_root(root, MY_KEEP_PREALLOC);
}

static void mariadb_destroy(void *root)
{
	free_root(root, 0);
	free(root);
}

static char *mariadb_bad_pointer(void *root, const char *bug, size_t size)
{
	struct root savepoint;
	char *object;

	if (!strcmp(bug, "after_savepoint")) {
		root_make_savepoint(root, &savepoint);
		object = alloc_root(root, size);
		root_free_to_savepoint(&savepoint);
	} else {
		CHECK(!strcmp(bug, "after_marking_free"));
		object = alloc_root(root, size);
		free_root(root, MY_MARK_BLOCKS_FREE);
	}
	return object + 8;
}

static void mariadb_use_correctly(void)
{
	struct root root, savepoint, *moved;
	char *first;

	set_malloc_size_cb(count_memory);
	init_alloc_root(0, &root, 4096, 1024, MY_THREAD_SPECIFIC);
	first = memset(alloc_root(&root, 24), 1, 24);
	/* As a table does, the root moves into one of its own objects. */
	moved = alloc_root(&root, sizeof(root));
	*moved = root;
	for (int i = 0; i < 1000; i++)
		alloc_root(moved, 200);
	CHECK(counted[true] > 200000 && counted[true] < 300000 && !counted[false]);

	if (root_make_savepoint) {
		root_make_savepoint(moved, &savepoint);
		alloc_root(moved, 24);
		root_free_to_savepoint(&savepoint);
	}
	CHECK(first[23] == 1);
	root = *moved;
	free_root(&root, 0);
	CHECK(!counted[true]);
	set_malloc_size_cb(NULL);
}

static const struct allocator mariadb = { mariadb_create,      alloc_root,
					  mariadb_reset,       mariadb_destroy,
					  mariadb_bad_pointer, mariadb_use_correctly };

/* The words of MySQL's MEM_ROOT that its inline functions set. */
enum {
	BLOCK_SIZE = 3,
	FIRST_BLOCK_SIZE,
	MAX_CAPACITY,
	ALLOCATED_SIZE
};

void *mysql_alloc(void *root, size_t size) __asm__("_ZN8MEM_ROOT5AllocEm") SERVER;
void mysql_clear(void *root) __asm__("_ZN8MEM_ROOT5ClearEv") SERVER;
void mysql_clear_for_reuse(void *root) __asm__("_ZN8MEM_ROOT13ClearForReuseEv") SERVER;
void mysql_claim(void *root, bool claim) __asm__("_ZN8MEM_ROOT5ClaimEb") SERVER;
bool mysql_force_block(void *root, size_t size) __asm__("_ZN8MEM_ROOT13ForceNewBlockEm") SERVER;

static void *mysql_create(void)
{
	struct root *root = malloc(sizeof(*root));

	*root = (struct root){ { [BLOCK_SIZE] = 4096, [FIRST_BLOCK_SIZE] = 4096 } };
	return root;
}

static void mysql_destroy(void *root)
{
	mysql_clear(root);
	free(root);
}

static void mysql_use_correctly(void)
{
	struct root *root = mysql_create(), *moved;
	size_t count = 0;

	root->words[MAX_CAPACITY] = 100000;
	while (mysql_alloc(root, 200))
		count++;
	CHECK(count > 450 && count <= 500);
	mysql_clear(root);
	CHECK(!root->words[ALLOCATED_SIZE]);

	moved = mysql_alloc(root, sizeof(*root));
	*moved = *root;
	free(root);
	CHECK(!mysql_force_block(moved, 100));
	memset(mysql_alloc(moved, 100), 1, 100);
	memset(mysql_alloc(moved, LARGE), 1, LARGE);
	mysql_claim(moved, true);
	mysql_clear(moved);
}

static const struct allocator mysql = { mysql_create,  mysql_alloc, mysql_clear_for_reuse,
					mysql_destroy, NULL,	    mysql_use_correctly };

const struct allocator *find_allocator(void)
{
	if (ngx_palloc) {
		ngx_pagesize = 4096;
		return &nginx;
	}
	if (apr_palloc) {
		CHECK(!apr_initialize());
		return &apr;
	}
	if (alloc_root)
		return &mariadb;
	return mysql_alloc ? &mysql : NULL;
}
