/* LuaJIT's own headers, as patched. Only src/vm includes this. */
#ifndef MEMPROF_VM_INTERNALS_H
#define MEMPROF_VM_INTERNALS_H

#include <stdbool.h>

#include "lauxlib.h"
#include "lj_obj.h"

#include "lj_frame.h"
#include "lj_gc.h"

#include "format/wire.h"

#endif
