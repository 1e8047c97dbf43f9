/* What the CPU profiler's tests need from C: sources of many samples, and C frames to find. */
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "lauxlib.h"

#define TRAP_FLAG 0x100
#define NANOSECONDS 1000000000L

int luaopen_cpu_probe(lua_State *L);
int cpu_probe_apply(int (*callback)(int), int value);
unsigned cpu_probe_burn(unsigned rounds);

static struct sigaction samplers;
static timer_t storm_timer;
static long storm_gap;
static volatile sig_atomic_t stepping, hosts_signals;

/* The gap starts after the sample, so that the program goes on however long one takes. */
static void on_storm(int number, siginfo_t *info, void *context)
{
	static uint32_t random = 1;

	samplers.sa_sigaction(number, info, context);
	random = random * 1664525U + 1013904223U;
	struct itimerspec next = {.it_value.tv_nsec = storm_gap + (random >> 20)};
	timer_settime(storm_timer, 0, &next, NULL);
}

static void borrow_sampler(int number, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};

	sigfillset(&action.sa_mask);
	sigaction(SIGPROF, NULL, &samplers);
	sigaction(number, &action, NULL);
}

/* storm(microseconds) takes a sample after every such gap; storm() ends that. */
static int storm(lua_State *L)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};

	if (lua_isnoneornil(L, 1))
		return timer_delete(storm_timer);
	storm_gap = (long)luaL_checkinteger(L, 1) * 1000;
	borrow_sampler(SIGUSR1, on_storm);
	if (timer_create(CLOCK_MONOTONIC, &event, &storm_timer) != 0)
		return luaL_error(L, "no timer");
	return raise(SIGUSR1);
}

#ifdef __x86_64__
static void on_step(int number, siginfo_t *info, void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

	*flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
	samplers.sa_sigaction(number, info, context);
}

/* step(true) takes a sample at every instruction, until step(false). */
static int step(lua_State *L)
{
	stepping = lua_toboolean(L, 1);
	if (!stepping)
		return 0;
	borrow_sampler(SIGTRAP, on_step);
	return raise(SIGTRAP);
}
#endif

__attribute__((noinline)) unsigned cpu_probe_burn(unsigned rounds)
{
	volatile unsigned sum = 0;

	for (unsigned i = 0; i < rounds; i++)
		sum = sum * 3 + i;
	return sum;
}

int cpu_probe_apply(int (*callback)(int), int value)
{
	return callback(value) + 1;
}

static int burn_in_module(lua_State *L)
{
	lua_pushnumber(L, cpu_probe_burn((unsigned)luaL_checkinteger(L, 1)));
	return 1;
}

static int call_from_module(lua_State *L)
{
	lua_call(L, lua_gettop(L) - 1, 1);
	return 1;
}

static int resume_from_module(lua_State *L)
{
	lua_pushinteger(L, lua_resume(lua_tothread(L, 1), 0));
	return 1;
}

static int yield_from_module(lua_State *L)
{
	return lua_yield(L, 0);
}

static double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / NANOSECONDS;
}

/* The thread's CPU time; seconds(true) may be 10 ms old. On a busy machine each reading may end the
 * thread's turn, and one that keeps reading is then never running at the kernel's tick. */
static int thread_seconds(lua_State *L)
{
	static _Thread_local double seconds, read_at;

	if (!lua_toboolean(L, 1) || seconds_on(CLOCK_MONOTONIC) > read_at + 0.01) {
		seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID);
		read_at = seconds_on(CLOCK_MONOTONIC);
	}
	lua_pushnumber(L, seconds);
	return 1;
}

/* Returns whether a wait that SA_RESTART does not cover ran its course. */
static int wait_briefly(lua_State *L)
{
	lua_pushboolean(L, poll(NULL, 0, (int)luaL_checkinteger(L, 1)) == 0);
	return 1;
}

static void on_hosts_signal(int number)
{
	(void)number;
	hosts_signals++;
}

/* Gives SIGPROF a handler of the host's, and blocks it if asked to. */
static int handle(lua_State *L)
{
	sigset_t set;

	sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_hosts_signal}, NULL);
	sigemptyset(&set);
	sigaddset(&set, SIGPROF);
	return sigprocmask(lua_toboolean(L, 1) ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

/* Returns who handles SIGPROF, whether it is blocked, and how often the host's handler has run. */
static int signal_state(lua_State *L)
{
	struct sigaction action;
	sigset_t set;

	sigaction(SIGPROF, NULL, &action);
	sigprocmask(SIG_BLOCK, NULL, &set);
	lua_pushstring(L, action.sa_handler == on_hosts_signal ? "host"
			  : action.sa_handler == SIG_DFL       ? "default"
							       : "other");
	lua_pushboolean(L, sigismember(&set, SIGPROF));
	lua_pushinteger(L, hosts_signals);
	return 3;
}

int luaopen_cpu_probe(lua_State *L)
{
	static const luaL_Reg functions[] = {
		{"storm", storm},
#ifdef __x86_64__
		{"step", step},
#endif
		{"burn", burn_in_module},
		{"call", call_from_module},
		{"resume", resume_from_module},
		{"yield", yield_from_module},
		{"seconds", thread_seconds},
		{"wait", wait_briefly},
		{"handle", handle},
		{"signal_state", signal_state},
		{NULL, NULL},
	};

	luaL_newlib(L, functions);
	return 1;
}
