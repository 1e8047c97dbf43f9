/* Gives the id of the site that is allocating right now. A cache, keyed by a hash of the raw
 * program counters on the stack, spares nearly every event the work of naming its frames. */
#ifndef MEMPROF_VM_SITES_H
#define MEMPROF_VM_SITES_H

#include "vm/names.h"
#include "vm/shadow.h"

struct sites {
	struct map cache;
	unsigned depth;
	uint32_t collector; /* the site of its frees */
	uint64_t salt;      /* the VM's, when the cache was last empty */
	bool sees_all;
	bool shallow; /* the last stack that was walked was not cut, so the shadow may serve */
	struct names names;
	struct shadow shadow;
	struct stack stack;
};

/* `sees_all`: every allocation will be looked up. A failure is left in the stream. */
void sites_init(struct sites *sites, global_State *g, struct stream *stream, unsigned depth,
		bool sees_all);
void sites_free(struct sites *sites);

/* L is NULL for a free that no thread asked for. It leaves room in the writer for one event. */
uint32_t sites_find(struct sites *sites, const lua_State *L, unsigned tag, uint32_t category);

/* The same with no category. Without stacks, a trace's return address alone is the key. */
static ALWAYS_INLINE uint32_t sites_find_quickly(struct sites *sites, const lua_State *L,
						 global_State *g, unsigned tag)
{
	if (trace_is_running(g) && sites->depth == 0) {
		uint64_t key = trace_return_address(g) + memprof_vm(g)->code_salt;
		uint32_t site = map_probe(&sites->cache, key, tag)->value;
		if (likely(site))
			return site;
	}
	return sites_find(sites, L, tag, 0);
}

#endif
