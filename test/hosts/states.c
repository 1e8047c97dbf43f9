/* Usage: states (a|b CODE)...
 * Runs each piece of code in one of two VMs, closes both, and ends without exit handlers. */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

int main(int argc, char **argv)
{
	lua_State *a = luaL_newstate(), *b = luaL_newstate();

	luaL_openlibs(a);
	luaL_openlibs(b);
	for (int i = 1; i + 1 < argc; i += 2) {
		lua_State *L = strcmp(argv[i], "a") == 0 ? a : b;
		const char *code = argv[i + 1];

		if (luaL_loadbuffer(L, code, strlen(code), L == a ? "@a.lua" : "@b.lua") ||
		    lua_pcall(L, 0, 0, 0))
			errx(1, "%s", lua_tostring(L, -1));
	}
	lua_close(a);
	lua_close(b);
	fflush(stdout);
	_exit(0);
}
