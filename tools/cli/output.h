/* The file of -o. It takes the place of an older one only when all of it has been written, and
 * never that of an input. */
#ifndef MEMPROF_CLI_OUTPUT_H
#define MEMPROF_CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct output {
	FILE *file;
	const char *path;
	char *target, *temporary; /* NULL for standard output, a pipe or a device */
};

/* Whether `path` can be written and is neither Lua source nor an input, under any name. Call it
 * before a long read. `-` is standard output, or input. In all of these, false follows a message.
 */
bool output_check(const char *path, char *const *inputs, int input_count);

/* For an output that is no recording itself: in `-o *.bin`, the first input would be lost. */
bool output_spares_recordings(const char *path);

/* Does output_check, and opens output->file. One of the next two must follow if it succeeds. */
bool output_open(struct output *output, const char *path, char *const *inputs, int input_count);
bool output_commit(struct output *output);
void output_discard(struct output *output);

#endif
