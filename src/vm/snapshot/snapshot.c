#include "vm/snapshot/snapshot.h"

#include <errno.h>

int snapshot_write(lua_State *L, const struct snapshot_options *options)
{
	(void)L;
	(void)options;
	return ENOSYS;
}
