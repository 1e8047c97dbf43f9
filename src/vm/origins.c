#include "vm/origins.h"

#include <stdlib.h>
#include <string.h>

#include "record/grow.h"
#include "vm/protos.h"

/* A frame and its callers within one trace. Origins are numbered from 1. The prototypes that they
 * name are constants of the trace or of its parents, and so live as long as it can run. */
struct origin {
	struct frame frame;
	uint32_t caller;
};

struct trace_map {
	uint64_t serial;
	uint32_t instruction_count;
	const uint32_t *origin_of; /* by instruction */
	const uint32_t *code_end;  /* by instruction: ascending offsets in the machine code */
	struct origin origins[];
};

struct origins {
	struct trace_map **maps; /* by trace number */
	size_t map_capacity;

	/* The trace that is being compiled. */
	struct origin *origins;
	uint32_t *origin_of, *code_end;
	size_t origin_count, origin_capacity, origin_of_capacity, code_end_capacity;
	uint32_t current;                 /* the origin of what is emitted now */
	size_t assigned;                  /* instructions that have an origin */
	uint32_t path[ORIGIN_FRAMES_MAX]; /* the last origin made, outermost frame first */
	size_t path_length;
	bool failed;
};

static struct origins *origins_of(jit_State *J)
{
	struct origins *origins = memprof_vm(J2G(J))->origins;
	return origins && !origins->failed ? origins : NULL;
}

static const struct trace_map *map_of(global_State *g, const GCtrace *trace)
{
	const struct origins *origins = memprof_vm(g)->origins;
	return origins && trace->traceno < origins->map_capacity ? origins->maps[trace->traceno]
								 : NULL;
}

/* Gives the current origin to the instructions before `end` that have none. If the compiler has
 * rolled instructions back, they lose theirs. */
static bool assign(struct origins *origins, IRRef end)
{
	size_t count = end - REF_BIAS;

	if (!GROW(origins->origin_of, origins->origin_of_capacity, count))
		return !(origins->failed = true);
	for (size_t i = origins->assigned; i < count; i++)
		origins->origin_of[i] = origins->current;
	origins->assigned = count;
	return true;
}

static bool same_frame(const struct frame *a, const struct frame *b)
{
	return a->fast == b->fast && a->line == b->line && a->type == b->type;
}

/* Makes the frames, innermost first, the current origin. It shares callers with the last one. */
static void enter(struct origins *origins, const struct frame *frames, size_t count)
{
	uint32_t caller = 0;
	size_t depth = 0;

	if (!GROW(origins->origins, origins->origin_capacity, origins->origin_count + count)) {
		origins->failed = true;
		return;
	}
	while (depth < count && depth < origins->path_length &&
	       same_frame(&origins->origins[origins->path[depth] - 1].frame,
			  &frames[count - 1 - depth]))
		caller = origins->path[depth++];
	for (; depth < count; depth++) {
		origins->origins[origins->origin_count++] =
			(struct origin){frames[count - 1 - depth], caller};
		caller = origins->path[depth] = (uint32_t)origins->origin_count;
	}
	origins->path_length = count;
	origins->current = caller;
}

void memprof_trace_begins(jit_State *J)
{
	struct memprof_vm *vm = memprof_vm(J2G(J));

	if (!vm->origins && !(vm->origins = calloc(1, sizeof *vm->origins)))
		return;
	vm->origins->origin_count = vm->origins->assigned = vm->origins->path_length = 0;
	vm->origins->current = 0;
	vm->origins->failed = false;
}

void memprof_recorded(jit_State *J, IRRef first, const BCIns *pc, BCReg baseslot)
{
	struct origins *origins = origins_of(J);
	struct frame frames[ORIGIN_FRAMES_MAX];
	size_t count = 0;

	if (!origins || !assign(origins, first))
		return;
	struct walk walk = walk_from(J->L, J->L->base);
	const TValue *lowest = walk.frame - (baseslot - 1 - LJ_FR2);
	for (walk.pc = pc + 1; !walk_ended(&walk) && count < ORIGIN_FRAMES_MAX; walk_up(&walk)) {
		if (walk.frame < lowest)
			break;
		frames[count] = walk_frame(&walk);
		count += frames[count].type != FRAME_OF_NOTHING;
	}
	enter(origins, frames, count);
}

/* A side trace builds again what its parent had sunk. */
void memprof_replays(jit_State *J, const GCtrace *parent, IRRef ref)
{
	struct origins *origins = origins_of(J);
	struct frame frames[ORIGIN_FRAMES_MAX];

	if (origins && assign(origins, J->cur.nins))
		enter(origins, frames,
		      origins_frames(J2G(J), parent, ref, parent->snap[J->exitno].ref, frames));
}

void memprof_unrolls(jit_State *J, IRRef ref)
{
	struct origins *origins = origins_of(J);

	if (origins && assign(origins, J->cur.nins))
		origins->current = origins->origin_of[ref - REF_BIAS];
}

void memprof_assembly_begins(jit_State *J)
{
	struct origins *origins = origins_of(J);
	size_t count = J->cur.nins - REF_BIAS;

	memprof_vm(J2G(J))->code_ends = NULL;
	if (!origins || !assign(origins, J->cur.nins))
		return;
	origins->failed = !GROW(origins->code_end, origins->code_end_capacity, count);
	if (!origins->failed)
		memprof_vm(J2G(J))->code_ends =
			memset(origins->code_end, 0, count * sizeof(uint32_t));
}

void memprof_trace_saved(jit_State *J)
{
	struct origins *origins = origins_of(J);

	if (!origins || !GROW(origins->maps, origins->map_capacity, J->cur.traceno + 1U))
		return;
	size_t count = origins->assigned;
	size_t origins_size = origins->origin_count * sizeof(struct origin);
	struct trace_map *map = malloc(sizeof *map + origins_size + 2 * count * sizeof(uint32_t));
	if (!map)
		return;

	uint32_t *origin_of = (uint32_t *)(map->origins + origins->origin_count);
	uint32_t *code_end = origin_of + count;
	uint32_t start = (uint32_t)((const char *)J->cur.mcode - (const char *)J->mcarea);
	*map = (struct trace_map){++memprof_vm(J2G(J))->last_serial, (uint32_t)count, origin_of,
				  code_end};
	if (origins_size)
		memcpy(map->origins, origins->origins, origins_size);
	memcpy(origin_of, origins->origin_of, count * sizeof *origin_of);
	uint32_t end = 0;
	for (size_t i = 0; i < count; i++)
		code_end[i] = end =
			origins->code_end[i] > start ? origins->code_end[i] - start : end;
	origins->maps[J->cur.traceno] = map;
}

void memprof_trace_freed(global_State *g, TraceNo number)
{
	struct origins *origins = memprof_vm(g)->origins;

	if (!origins || number >= origins->map_capacity || !origins->maps[number])
		return;
	struct trace_map *map = origins->maps[number];
	origins->maps[number] = NULL;
	free(map);
	memprof_vm(g)->code_deaths++;
}

/* Only a flush gives the addresses of machine code back. */
void memprof_traces_flushed(global_State *g)
{
	struct memprof_vm *vm = memprof_vm(g);

	for (TraceNo number = 1; vm->origins && number < vm->origins->map_capacity; number++)
		memprof_trace_freed(g, number);
	code_has_moved(vm);
}

void origins_free(global_State *g)
{
	struct origins *origins = memprof_vm(g)->origins;

	if (!origins)
		return;
	memprof_traces_flushed(g);
	memprof_vm(g)->origins = NULL;
	free(origins->maps);
	free(origins->origins);
	free(origins->origin_of);
	free(origins->code_end);
	free(origins);
}

IRRef origins_ref_at(global_State *g, const GCtrace *trace, uintptr_t address)
{
	const struct trace_map *map = map_of(g, trace);
	uintptr_t offset = address - (uintptr_t)trace->mcode;
	uint32_t low = 0;

	for (uint32_t high = map ? map->instruction_count - 1 : 0; low < high;) {
		uint32_t middle = (low + high) / 2;
		if (map->code_end[middle] > offset)
			high = middle;
		else
			low = middle + 1;
	}
	return REF_BIAS + low;
}

static uint32_t origin_at(const struct trace_map *map, IRRef ref)
{
	uint32_t index = ref - REF_BIAS;

	if (!map)
		return 0;
	return map->origin_of[index < map->instruction_count ? index : map->instruction_count - 1];
}

bool origins_knows(global_State *g, const GCtrace *trace, IRRef ref)
{
	return origin_at(map_of(g, trace), ref) != 0;
}

size_t origins_frames(global_State *g, const GCtrace *trace, IRRef ref, IRRef now,
		      struct frame frames[ORIGIN_FRAMES_MAX])
{
	const struct trace_map *map = map_of(g, trace);
	size_t count = 0;

	for (uint32_t id = origin_at(map, ref); id; id = map->origins[id - 1].caller)
		frames[count++] = map->origins[id - 1].frame;
	if (count == 0) {
		/* The trace's head; or there is no map, and so no line to trust. */
		frames[count++] = frame_at(gco2pt(gcref(trace->startpt)),
					   mref(trace->startpc, const BCIns) + 1);
		frames[0].line = map ? frames[0].line : 0;
	}
	/* Since then the trace may have returned from its first frame, which lowers its base. */
	for (; ref < now && count < ORIGIN_FRAMES_MAX; ref++) {
		const IRIns *instruction = &trace->ir[ref];
		if (instruction->o == IR_RETF)
			frames[count++] = frame_at(gco2pt(ir_kgc(&trace->ir[instruction->op1])),
						   ir_kptr(&trace->ir[instruction->op2]));
	}
	return count;
}

uint64_t origins_serial(global_State *g, const GCtrace *trace)
{
	const struct trace_map *map = map_of(g, trace);
	return map ? map->serial : 0;
}

const GCtrace *origins_trace_at(global_State *g, uintptr_t address)
{
	const jit_State *J = G2J(g);
	/* On x64 the VM's state names the running trace. */
	MSize first = LJ_TARGET_X64 && g->vmstate > 0 ? (MSize)g->vmstate : 1;

	for (MSize i = 0; i < J->sizetrace; i++) {
		const GCtrace *trace = (const GCtrace *)gcref(J->trace[(first + i) % J->sizetrace]);
		if ((first + i) % J->sizetrace != 0 && trace && trace != &J->cur &&
		    address - (uintptr_t)trace->mcode < trace->szmcode)
			return trace;
	}
	return NULL;
}
