/* Encodes allocs, frees and reallocs. The caller has seen that the writer is not full.
 * In a tight loop an event repeats the last one, and takes one byte and a few instructions. */
#ifndef MEMPROF_RECORD_EVENTS_H
#define MEMPROF_RECORD_EVENTS_H

#include "record/writer.h"

/* `edge` is the end of the block that should touch the last one, and `next` its other end. */
void events_put(struct writer *writer, unsigned type, uint32_t site, uint64_t size, uint64_t edge,
		uint64_t next);

static ALWAYS_INLINE bool events_put_repeat(struct writer *writer, unsigned type, uint32_t site,
					    uint64_t size, uint64_t edge, uint64_t next)
{
	struct wire_side *side = type == WIRE_FREE ? &writer->frees : &writer->allocs;

	if (size != side->size || edge != side->address || site != side->site)
		return false;
	side->address = next;
	*writer->cursor++ = (uint8_t)type;
	return true;
}

static ALWAYS_INLINE void events_alloc(struct writer *writer, uint32_t site, uint64_t address,
				       uint64_t size)
{
	uint64_t end = address + wire_footprint(size);

	if (!events_put_repeat(writer, WIRE_ALLOC, site, size, address, end))
		events_put(writer, WIRE_ALLOC, site, size, address, end);
}

/* Writes nothing and returns false unless the free repeats the last one. */
static ALWAYS_INLINE bool events_free_again(struct writer *writer, uint32_t site, uint64_t address,
					    uint64_t size)
{
	return events_put_repeat(writer, WIRE_FREE, site, size, address + wire_footprint(size),
				 address);
}

static ALWAYS_INLINE void events_free(struct writer *writer, uint32_t site, uint64_t address,
				      uint64_t size)
{
	events_put(writer, WIRE_FREE, site, size, address + wire_footprint(size), address);
}

void events_realloc(struct writer *writer, uint32_t site, uint64_t old_address, uint64_t old_size,
		    uint64_t address, uint64_t size);

#endif
