/* Reuses a finished coroutine, as nginx's pool does. */
#include "lauxlib.h"
#include "lua.h"

int luaopen_pool(lua_State *L);

/* Only OpenResty's branch has it, and a module must load in either. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
__attribute__((weak)) void lua_resetthread(lua_State *L, lua_State *thread);

/* pool.reuse(thread, function) */
static int reuse(lua_State *L)
{
	lua_State *thread = lua_tothread(L, 1);

	if (!lua_resetthread || !thread)
		return luaL_error(L, "needs lua_resetthread and a coroutine");
	lua_resetthread(L, thread);
	lua_xmove(L, thread, 1);
	return 0;
}

int luaopen_pool(lua_State *L)
{
	lua_newtable(L);
	lua_pushcfunction(L, reuse);
	lua_setfield(L, -2, "reuse");
	return 1;
}
