/* Reads a text file that people edit, however it was saved: with any line ends, a byte order mark,
 * or as UTF-16. Every error that comes from here names the file. */
#ifndef MEMPROF_READ_LINES_H
#define MEMPROF_READ_LINES_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#define LINES_SIZE_LIMIT (64 << 20)

struct lines {
	const char *name;
	char *text, *next;
	unsigned number; /* of the line that was read last */
};

/* Reads to the end of the file, and leaves it open. `what` is "budget", for messages. */
bool lines_read(struct lines *lines, FILE *file, const char *name, const char *what,
		GError **error);
void lines_clear(struct lines *lines);

/* The next line that is not blank, without the space around it; NULL after the last. */
char *lines_next(struct lines *lines);

/* Sets an error that starts with the file and the current line, and returns false. */
bool lines_fail(const struct lines *lines, GError **error, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

#endif
