/* Keeps addresses from steering a repeatable run. The heap is mapped at a fixed place, and an
 * object that becomes a key or is printed gets a number, which stands in for its address. */
#ifndef MEMPROF_VM_REPEATABLE_ADDRESSES_H
#define MEMPROF_VM_REPEATABLE_ADDRESSES_H

#include "vm/internals.h"

/* For each new block, before LuaJIT fills it. */
void addresses_clear_number(void *block, size_t size, unsigned kind);

/* Between the collector's marking and its sweep. It does nothing unless objects have numbers. */
void addresses_forget_dead_keys(global_State *g);

#endif
