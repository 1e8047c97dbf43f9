/* The profiler's part of one call of lua_load. It lies inside LexState. */
#ifndef MEMPROF_VM_LOAD_H
#define MEMPROF_VM_LOAD_H

#include <stddef.h>
#include <stdint.h>

struct memprof_load {
	struct memprof_load *outer;
	struct constructor *constructors; /* of the functions that are being parsed */
	size_t constructor_count, constructor_capacity;
	uint64_t size;      /* of the source read so far */
	uint64_t digest[8]; /* room for xxHash's state, whose header LuaJIT need not see */
};

#endif
