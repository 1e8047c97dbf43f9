/* Encodes allocs, frees and reallocs. The caller has seen that the writer is not full. */
#ifndef MEMPROF_RECORD_EVENTS_H
#define MEMPROF_RECORD_EVENTS_H

#include "record/writer.h"

static ALWAYS_INLINE void events_put(struct writer *writer, struct wire_side *side, unsigned tag,
				     uint32_t site, uint64_t size, uint64_t distance)
{
	uint8_t *first = writer->cursor;
	uint8_t *cursor = first + 1;
	int64_t step = (int64_t)distance >> 3;

	if (site != side->site) {
		side->site = site;
		tag |= WIRE_HAS_SITE;
		cursor = wire_put_varint(cursor, site);
	}
	if (size != side->size) {
		side->size = size;
		tag |= WIRE_HAS_SIZE;
		cursor = wire_put_varint(cursor, size);
	}
	if (unlikely(distance & 7)) {
		tag |= WIRE_UNALIGNED;
		step = (int64_t)distance;
	}
	*first = (uint8_t)tag;
	writer->cursor = cursor;
	writer->address_cursor = wire_put_varint(writer->address_cursor, wire_zigzag(step));
}

static ALWAYS_INLINE void events_put_new(struct writer *writer, unsigned tag, uint32_t site,
					 uint64_t address, uint64_t size)
{
	uint64_t distance = address - writer->allocs.address;

	writer->allocs.address = address + wire_footprint(size);
	events_put(writer, &writer->allocs, tag, site, size, distance);
}

static ALWAYS_INLINE void events_alloc(struct writer *writer, uint32_t site, uint64_t address,
				       uint64_t size)
{
	events_put_new(writer, WIRE_ALLOC, site, address, size);
}

static ALWAYS_INLINE void events_free(struct writer *writer, uint32_t site, uint64_t address,
				      uint64_t size)
{
	uint64_t distance = address + wire_footprint(size) - writer->frees.address;

	writer->frees.address = address;
	events_put(writer, &writer->frees, WIRE_FREE, site, size, distance);
}

static inline void events_realloc(struct writer *writer, uint32_t site, uint64_t old_address,
				  uint64_t old_size, uint64_t address, uint64_t size)
{
	events_put_new(writer, WIRE_REALLOC, site, address, size);
	writer->cursor = wire_put_varint(writer->cursor, old_size);
	writer->address_cursor = wire_put_varint(writer->address_cursor,
						 wire_zigzag((int64_t)(old_address - address)));
}

#endif
