/* Usage: cpu_threads CODE...
 * Runs each piece of Lua in a VM and a thread of its own, all at once, and closes the VMs from the
 * main thread. The global `nested` runs a piece in a new VM on the caller's thread. */
#include <err.h>
#include <pthread.h>

#include <lauxlib.h>
#include <lualib.h>

#define THREADS_MAX 8

static lua_State *run(const char *code);

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as a test nests its code */
static int nested(lua_State *L)
{
	lua_close(run(luaL_checkstring(L, 1)));
	return 0;
}

static lua_State *run(const char *code)
{
	lua_State *L = luaL_newstate();

	luaL_openlibs(L);
	lua_register(L, "nested", nested);
	if (luaL_dostring(L, code))
		errx(1, "%s", lua_tostring(L, -1));
	return L;
}

static void *run_thread(void *code)
{
	return run(code);
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	void *states[THREADS_MAX];

	if (argc > THREADS_MAX)
		errx(2, "too many pieces");
	for (int i = 1; i < argc; i++)
		pthread_create(&threads[i], NULL, run_thread, argv[i]);
	for (int i = 1; i < argc; i++)
		pthread_join(threads[i], &states[i]);
	for (int i = 1; i < argc; i++)
		lua_close(states[i]);
	return 0;
}
