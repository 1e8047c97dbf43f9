/* What the patches call to make a run repeatable. doc/repeatable.md explains each measure.
 * The mode belongs to the process, since LuaJIT hashes a key without its VM at hand. */
#ifndef MEMPROF_VM_REPEATABLE_HOOKS_H
#define MEMPROF_VM_REPEATABLE_HOOKS_H

#include "lj_obj.h"

enum repeatable_mode {
	REPEATABLE_OFF,
	REPEATABLE_COMPILED,
	REPEATABLE_INTERPRETED
};

/* It is set before the first VM is made, and never changes. */
LJ_NOAPI enum repeatable_mode memprof_repeatable;
LJ_NOAPI enum repeatable_mode memprof_choose_repeatable(void);

/* Compiled code hashes objects by their addresses, so in this mode the JIT must never run. */
#define memprof_interprets() LJ_UNLIKELY(memprof_repeatable == REPEATABLE_INTERPRETED)

#define memprof_seed(state)                                                                        \
	(memprof_choose_repeatable() ? (lj_prng_seed_fixed(state), 1) : lj_prng_seed_secure(state))

/* At the end of each cycle of the collector. */
LJ_NOAPI void memprof_set_gc_clock(global_State *g);

LJ_NOAPI unsigned memprof_string_tag(global_State *g, const char *bytes, size_t length);
LJ_NOAPI uint32_t memprof_string_id(const char *bytes, size_t length);
#define memprof_new_string(L, bytes, length)                                                       \
	lj_mem_realloc_as(L, NULL, 0, lj_str_size(length),                                         \
			  LJ_UNLIKELY(memprof_repeatable)                                          \
				  ? memprof_string_tag(G(L), bytes, length)                        \
				  : KIND_STRING)

LJ_NOAPI void memprof_number_object(global_State *g, cTValue *value);
LJ_NOAPI uint32_t memprof_key_hash(uint64_t key);
LJ_NOAPI const void *memprof_shown_address(global_State *g, cTValue *value, const void *address);
#define memprof_hashgcref(table, key)                                                              \
	(memprof_interprets() ? hashmask(table, memprof_key_hash(gcrefu(key)))                     \
			      : hashgcref(table, key))

LJ_NOAPI void *memprof_heap_address(void *hint, size_t size);

/* How many draws it takes to place machine code depends on where the VM itself was mapped. */
LJ_NOAPI uint64_t memprof_spare_random(void);
#define memprof_code_random(state)                                                                 \
	(memprof_repeatable ? memprof_spare_random() : lj_prng_u64(state))

/* In repeatable.inc: whether this is `require`, `dofile` or one of their like. */
LJ_NOAPI int memprof_is_loader(const GCfunc *function);

#endif
