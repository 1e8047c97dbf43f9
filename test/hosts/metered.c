/* Usage: metered SCRIPT
 * A host whose allocator refuses large blocks. The global `metered` returns the bytes that it has
 * handed out and taken back. */
#include <err.h>
#include <stdlib.h>

#include <lauxlib.h>
#include <lualib.h>

#define BLOCK_LIMIT (1U << 24)

static size_t allocated, freed;

static void *metered_alloc(void *context, void *block, size_t old_size, size_t size)
{
	(void)context;
	if (size > BLOCK_LIMIT)
		return NULL;
	allocated += size;
	freed += old_size;
	if (size)
		return realloc(block, size);
	free(block);
	return NULL;
}

static int metered(lua_State *L)
{
	lua_pushnumber(L, (lua_Number)allocated);
	lua_pushnumber(L, (lua_Number)freed);
	return 2;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: metered SCRIPT");
	lua_State *L = lua_newstate(metered_alloc, NULL);
	luaL_openlibs(L);
	lua_register(L, "metered", metered);
	if (luaL_dofile(L, argv[1]))
		errx(1, "%s", lua_tostring(L, -1));
	lua_close(L);
	return 0;
}
