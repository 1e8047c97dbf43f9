/* LuaJIT's own headers, as patched. Only src/vm includes this. */
#ifndef MEMPROF_VM_INTERNALS_H
#define MEMPROF_VM_INTERNALS_H

#include <stdbool.h>

#include "lauxlib.h"
#include "lj_obj.h"

#include "lj_frame.h"
#include "lj_gc.h"

#include "format/wire.h"

/* LuaJIT defines it only there. */
#ifndef LJ_TARGET_X64
#define LJ_TARGET_X64 0
#endif

#endif
