/* Takes a sample inside the signal handler. It unwinds the C stack, and wherever that passes
 * through the interpreter or a trace, puts in the Lua frames that are running there. */
#ifndef MEMPROF_VM_CPU_CAPTURE_H
#define MEMPROF_VM_CPU_CAPTURE_H

#include <ucontext.h>

#include "vm/cpu/backlog.h"

/* `sample` has room for WIRE_STACK_MAX frames. The backlog learns the libraries. Returns false if
 * the stack cannot be trusted: then only the sample's state counts. */
bool capture_sample(global_State *g, const ucontext_t *context, struct backlog *backlog,
		    struct sample *sample);

#endif
