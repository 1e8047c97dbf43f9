/* A Lua C module that allocates, and that calls back into Lua. */
#include <lauxlib.h>
#include <lua.h>

int luaopen_maker(lua_State *L);

/* maker.userdata(count) makes so many. */
static int make_userdata(lua_State *L)
{
	for (lua_Integer i = luaL_checkinteger(L, 1); i > 0; i--) {
		lua_newuserdata(L, 100);
		lua_pop(L, 1);
	}
	return 0;
}

/* maker.call(f) calls f. */
static int make_call(lua_State *L)
{
	lua_call(L, 0, 0);
	return 0;
}

int luaopen_maker(lua_State *L)
{
	static const luaL_Reg functions[] = {
		{"userdata", make_userdata},
		{"call", make_call},
		{NULL, NULL},
	};

	luaL_register(L, "maker", functions);
	return 1;
}
