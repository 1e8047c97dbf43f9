#include "record/events.h"

/* Codes an address that is not the expected one, and returns the bits for the tag. */
static ALWAYS_INLINE unsigned put_miss(struct writer *writer, struct wire_side *side, uint64_t edge)
{
	uint64_t from_expected = wire_zigzag((int64_t)(edge - side->address));
	uint64_t from_other = wire_zigzag((int64_t)(edge - side->other));
	unsigned tag = from_other < from_expected ? WIRE_FROM_OTHER : 0;
	uint64_t distance = from_other < from_expected ? from_other : from_expected;

	side->other = side->address;
	if (distance == 0)
		return tag;
	/* The zigzag of a whole number of words ends in 0000 or 1111, and sheds three of them. */
	if (likely(((distance + 1) & 14) == 0))
		distance >>= 3;
	else
		tag |= WIRE_UNALIGNED;
	writer->address_cursor = wire_put_varint(writer->address_cursor, distance);
	return tag | WIRE_HAS_DISTANCE;
}

void events_put(struct writer *writer, unsigned type, uint32_t site, uint64_t size, uint64_t edge,
		uint64_t next)
{
	struct wire_side *side = type == WIRE_FREE ? &writer->frees : &writer->allocs;
	uint64_t expected = side->address;
	unsigned tag = edge == expected ? type : type | put_miss(writer, side, edge);
	uint8_t *first = writer->cursor;
	uint8_t *cursor = first + 1;

	side->address = next;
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
	writer->cursor = cursor;
	*first = (uint8_t)tag;
}

void events_realloc(struct writer *writer, uint32_t site, uint64_t old_address, uint64_t old_size,
		    uint64_t address, uint64_t size)
{
	events_put(writer, WIRE_REALLOC, site, size, address, address + wire_footprint(size));
	writer->cursor = wire_put_varint(writer->cursor, old_size);
	writer->address_cursor = wire_put_varint(writer->address_cursor,
						 wire_zigzag((int64_t)(old_address - address)));
}
