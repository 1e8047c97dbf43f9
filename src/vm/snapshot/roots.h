/* Writes what is no object: the collector's roots, and the memory of the VM's own structures. */
#ifndef MEMPROF_VM_SNAPSHOT_ROOTS_H
#define MEMPROF_VM_SNAPSHOT_ROOTS_H

#include "vm/snapshot/dump.h"

uint8_t *roots_write(struct dump *dump, uint8_t *at, const lua_State *running);
void roots_write_internals(struct stream *stream, global_State *g);

#endif
