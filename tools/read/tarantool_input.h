/* The bytes of one of Tarantool's files: ULEB128 numbers and strings, from a file or a pipe.
 * Reads are not checked one by one. Past the end they give zeros, and the first fault sticks until
 * tarantool_input_status is asked, after each record. */
#ifndef MEMPROF_READ_TARANTOOL_INPUT_H
#define MEMPROF_READ_TARANTOOL_INPUT_H

#include "read/decoder.h"

enum {
	TARANTOOL_END = 0x80,       /* of the symbol table, of a Lua stack, and of the file */
	TARANTOOL_NUMBER_SIZE = 10, /* at most */
	TARANTOOL_RESERVE = 64,     /* a byte and six numbers */
	TARANTOOL_BUFFER_SIZE = 1 << 16,
	TARANTOOL_TEXT_LIMIT = 1 << 28,
};

struct tarantool_input {
	const uint8_t *cursor, *end;
	const char *fault; /* what is corrupt */
	FILE *file;
	uint64_t offset; /* of the buffer in the file */
	int io_error;
	bool drained;
	uint8_t buffer[TARANTOOL_BUFFER_SIZE + TARANTOOL_RESERVE];
};

/* The file's magic has been read. */
void tarantool_input_init(struct tarantool_input *input, FILE *file);
void tarantool_input_refill(struct tarantool_input *input);

static inline bool tarantool_input_is_good(const struct tarantool_input *input)
{
	return input->cursor <= input->end && !input->fault;
}

/* Lets the next TARANTOOL_RESERVE bytes be read, if the input is good. */
static inline void tarantool_input_reserve(struct tarantool_input *input)
{
	if (G_UNLIKELY(input->end - input->cursor < TARANTOOL_RESERVE))
		tarantool_input_refill(input);
}

static inline uint8_t tarantool_input_byte(struct tarantool_input *input)
{
	return *input->cursor++;
}

static inline void tarantool_input_refuse(struct tarantool_input *input, const char *fault)
{
	if (tarantool_input_is_good(input))
		input->fault = fault;
}

static inline uint64_t tarantool_input_number(struct tarantool_input *input)
{
	const uint8_t *cursor = input->cursor;
	uint64_t value = 0;
#pragma GCC unroll 10
	for (unsigned i = 0; i < TARANTOOL_NUMBER_SIZE; i++) {
		value |= (uint64_t)(cursor[i] & 0x7f) << 7 * i;
		if (cursor[i] < 0x80) {
			input->cursor = cursor + i + 1;
			return value;
		}
	}
	tarantool_input_refuse(input, "a number is too long");
	return 0;
}

/* Reads a string and interns it. Afterwards the reserve is there again. */
const char *tarantool_input_text(struct tarantool_input *input, struct symbols *symbols);

/* READ_ITEM if all that was read so far is good. */
enum read_status tarantool_input_status(const struct tarantool_input *input, GError **error);
/* After TARANTOOL_END, which must be the file's last byte. */
enum read_status tarantool_input_finish(struct tarantool_input *input, GError **error);

#endif
