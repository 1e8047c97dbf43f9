/* Usage: counting SCRIPT OUT
 * A host with an allocator of its own, which counts what it is asked for during a recording, and
 * prints that as JSON. SCRIPT returns a function to call and a body for coroutines. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

enum {
	WORK = 1, /* the stack slots */
	COROUTINE_BODY,
	START,
	STOP,
	COROUTINES = 50,
	API_ROUNDS = 100,
};

struct tally {
	size_t allocs, reallocs, frees, allocated_bytes, freed_bytes;
};

static struct tally tally, by_api;

static void *counting_alloc(void *context, void *block, size_t old_size, size_t size)
{
	struct tally *counts = context;

	counts->allocs += !block && size;
	counts->reallocs += block && size;
	counts->frees += block && !size;
	counts->allocated_bytes += size;
	counts->freed_bytes += old_size;
	if (size)
		return realloc(block, size);
	free(block);
	return NULL;
}

static void check(lua_State *L, int status, int expected)
{
	if (status != expected)
		errx(1, "status %d: %s", status, lua_tostring(L, -1));
}

static void call_memprof(lua_State *L, int arguments)
{
	check(L, lua_pcall(L, arguments, 2, 0), 0);
	check(L, lua_toboolean(L, -2), 1);
	lua_pop(L, 2);
}

static void add_to_api_since(struct tally before)
{
	by_api.allocs += tally.allocs - before.allocs;
	by_api.allocated_bytes += tally.allocated_bytes - before.allocated_bytes;
}

/* Leaves each coroutine suspended, so that the last thread to run is one that gets freed. */
static void resume_and_drop_coroutines(lua_State *L)
{
	lua_gc(L, LUA_GCSTOP, 0);
	for (int i = 0; i < COROUTINES; i++) {
		struct tally before = tally;
		lua_State *coroutine = lua_newthread(L);

		add_to_api_since(before);
		lua_pushvalue(L, COROUTINE_BODY);
		lua_xmove(L, coroutine, 1);
		check(coroutine, lua_resume(coroutine, 0), LUA_YIELD);
		check(coroutine, lua_resume(coroutine, 0), LUA_YIELD);
		lua_pop(L, 1);
	}
	lua_gc(L, LUA_GCCOLLECT, 0);
	lua_gc(L, LUA_GCCOLLECT, 0);
}

static void allocate_through_the_api(lua_State *L)
{
	struct tally before = tally;

	lua_gc(L, LUA_GCSTOP, 0);
	for (int i = 0; i < API_ROUNDS; i++) {
		lua_createtable(L, 30, 4);
		lua_newuserdata(L, (size_t)i);
		lua_pop(L, 2);
	}
	lua_pushliteral(L, "a string that only the host makes");
	lua_pop(L, 1);
	add_to_api_since(before);
}

static void assert_own_allocator(lua_State *L)
{
	void *context;

	if (lua_getallocf(L, &context) != counting_alloc || context != &tally)
		errx(1, "lua_getallocf does not give the host's allocator");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: counting SCRIPT OUT");

	lua_State *L = lua_newstate(counting_alloc, &tally);
	luaL_openlibs(L);
	check(L, luaL_dofile(L, argv[1]), 0);
	check(L, luaL_dostring(L, "return misc.memprof.start, misc.memprof.stop"), 0);

	lua_pushvalue(L, START);
	lua_pushstring(L, argv[2]);
	call_memprof(L, 1);
	tally = (struct tally){0};
	assert_own_allocator(L);

	lua_pushvalue(L, WORK);
	check(L, lua_pcall(L, 0, 0, 0), 0);
	resume_and_drop_coroutines(L);
	allocate_through_the_api(L);

	struct tally total = tally;
	lua_pushvalue(L, STOP);
	call_memprof(L, 0);
	lua_close(L);

	printf("{\"total\": {\"allocs\": %zu, \"reallocs\": %zu, \"frees\": %zu, "
	       "\"allocated_bytes\": %zu, \"freed_bytes\": %zu},\n",
	       total.allocs, total.reallocs, total.frees, total.allocated_bytes, total.freed_bytes);
	printf(" \"host\": {\"allocs\": %zu, \"allocated_bytes\": %zu}}\n", by_api.allocs,
	       by_api.allocated_bytes);
	return 0;
}
