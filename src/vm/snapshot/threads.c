#include "vm/snapshot/threads.h"

#include "vm/categories.h"
#include "vm/snapshot/bridge.h"
#include "vm/walk.h"

struct slots {
	const TValue *first, *end;
	const GCproto *proto; /* that names them, or NULL */
	BCPos position;
};

static uint8_t *write_slots(struct dump *dump, uint8_t *at, const lua_State *thread,
			    struct slots slots)
{
	for (const TValue *slot = slots.first; slot < slots.end; slot++) {
		if (!tvisgcv(slot))
			continue;
		const char *name = slots.proto ? memprof_local_name(slots.proto, slots.position,
								    (BCReg)(slot - slots.first))
					       : NULL;
		if (name) {
			at = dump_text(dump_link(dump, at, REFERENCE_LOCAL, gcval(slot)),
				       text_of(name));
		} else {
			/* Locals come first, so the rest have no names either. */
			slots.proto = NULL;
			at = dump_numbered(dump, at, REFERENCE_SLOT,
					   (uint64_t)(slot - tvref(thread->stack)), slot);
		}
	}
	return at;
}

/* The collector keeps every slot below the top, in use or not, and so does this. */
static uint8_t *write_stack(struct dump *dump, uint8_t *at, const lua_State *thread)
{
	const TValue *end = thread->top;
	struct walk walk = walk_from(thread, thread->base);

	for (; !walk_ended(&walk); walk_up(&walk)) {
		const GCfunc *function = walk_function(&walk);
		struct slots slots = {.first = walk.frame + 1, .end = end};
		if (!function)
			continue;
		if (isluafunc(function)) {
			slots.proto = funcproto(function);
			slots.position = proto_bcpos(slots.proto, walk_pc(&walk, slots.proto)) - 1;
		}
		at = write_slots(dump, dump_link(dump, at, REFERENCE_CALL, function), thread,
				 slots);
		end = walk.frame - 1;
	}
	return write_slots(dump, at, thread, (struct slots){.first = walk.bottom + 1, .end = end});
}

uint8_t *threads_write(struct dump *dump, uint8_t *at, const lua_State *thread, bool dead)
{
	size_t stack = thread->stacksize * sizeof(TValue);
	/* The main thread lies inside the VM's state. */
	size_t own = thread == mainthread(dump->g) ? 0 : sizeof *thread;
	uint32_t category = thread->memprof_category;

	at = dump_object(dump, at, thread, KIND_COROUTINE, category ? SNAPSHOT_HAS_TEXT : 0,
			 own + stack);
	if (category)
		at = dump_text(at, text_of(categories_name(dump->g, category)));
	at = dump_part(dump, at, tvref(thread->stack), stack);
	/* It has no stack if memory ran out as it was made. */
	if (dead || stack == 0)
		return at;
	return dump_link(dump, write_stack(dump, at, thread), REFERENCE_ENVIRONMENT,
			 gcref(thread->env));
}
