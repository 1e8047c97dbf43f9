/* Writes a coroutine: its stack frame by frame, with the names of its locals. */
#ifndef MEMPROF_VM_SNAPSHOT_THREADS_H
#define MEMPROF_VM_SNAPSHOT_THREADS_H

#include "vm/snapshot/dump.h"

uint8_t *threads_write(struct dump *dump, uint8_t *at, const lua_State *thread, bool dead);

#endif
