/* Sums a profile's sites into rows: by line, function, file, kind or category. */
#ifndef MEMPROF_MODEL_ROWS_H
#define MEMPROF_MODEL_ROWS_H

#include "model/place.h"
#include "model/profile.h"

enum grouping {
	BY_LINE,
	BY_FUNCTION,
	BY_FILE,
	BY_KIND,
	BY_CATEGORY
};

enum row_order {
	ORDER_BYTES,
	ORDER_COUNT, /* allocs and reallocs */
	ORDER_LIVE,
	ORDER_PEAK,
	ORDER_SAMPLES
};

struct row {
	char *name;
	char *file;         /* NULL if the row is not in a Lua file */
	uint32_t line;      /* in that file; where a function starts; 0 if none */
	struct place place; /* of one of its sites; for a function, its first line */
	struct counts self;
	struct counts *total; /* BY_FUNCTION: with its callees, recursion counted once; else NULL */
	uint32_t main_kind;   /* the enum block_kind with the most allocated bytes */
};

/* Each is a glob, or NULL. A site passes if a frame of its stack matches all that are given. */
struct filter {
	const char *file, *function;
};

/* Rows (struct row *) that own, or allocated, anything; in no order. The filter may be NULL. */
GPtrArray *rows_group(const struct profile *profile, enum grouping grouping,
		      const struct filter *filter);

/* Largest first, by self; ties by total, then by name. */
void rows_sort(GPtrArray *rows, enum row_order order);
uint64_t rows_measure(const struct counts *counts, enum row_order order);

#endif
