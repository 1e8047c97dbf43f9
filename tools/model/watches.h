/* Follows the bytes that each watch holds, while one file is read: the most, and their history.
 * The length of a stream is not known ahead, so the history is kept in eras, each an eighth longer
 * than the one before, and is cut into equal parts at the end. */
#ifndef MEMPROF_MODEL_WATCHES_H
#define MEMPROF_MODEL_WATCHES_H

#include "model/profile.h"

/* Enough for 2^64 allocations. Eras count from 1. */
#define ERA_LIMIT 512

struct level {
	double bytes, most;
	double least; /* in this era */
};

struct watches {
	const struct profile *profile;
	GArray *levels;  /* struct level, for each watch */
	GArray *pasts;   /* the least of recent eras, for each watch */
	GArray *members; /* uint32_t: lists of watches, each ended by WATCHES_END */
	uint32_t era;
	uint64_t era_starts[ERA_LIMIT + 1]; /* in allocations */
};

#define WATCHES_END UINT32_MAX
/* The list of a site that has not been asked for its watches; it is empty. */
#define WATCHES_UNKNOWN 0

void watches_init(struct watches *watches, const struct profile *profile);
void watches_clear(struct watches *watches);

/* Asks for a site's watches, and returns the list's number. */
uint32_t watches_list(struct watches *watches, site_id site);

/* How many more allocations this era takes, after starting a new one if that is due. */
uint64_t watches_advance(struct watches *watches, uint64_t allocations);

/* At the end of the file: adds its results to `results` (struct watch). Then each live block is
 * given to watches_add_survivor. */
void watches_finish(struct watches *watches, uint64_t allocations, GArray *results);
void watches_add_survivor(const struct watches *watches, uint32_t list, uint32_t era, bool old,
			  GArray *results);

#define WATCHES_EACH(number, watches, list)                                                        \
	for (const uint32_t *number = &g_array_index((watches)->members, uint32_t, list);          \
	     *number != WATCHES_END; number++)

static inline void watches_gain(struct watches *watches, uint32_t list, double bytes)
{
	WATCHES_EACH (number, watches, list) {
		struct level *level = &g_array_index(watches->levels, struct level, *number);
		level->bytes += bytes;
		level->most = MAX(level->most, level->bytes);
	}
}

static inline void watches_lose(struct watches *watches, uint32_t list, double bytes)
{
	WATCHES_EACH (number, watches, list) {
		struct level *level = &g_array_index(watches->levels, struct level, *number);
		level->bytes -= bytes;
		level->least = MIN(level->least, level->bytes);
	}
}

/* A realloc is one step: no watch sees both of its blocks, or neither. */
void watches_move(struct watches *watches, uint32_t old_list, double old_bytes, uint32_t new_list,
		  double new_bytes);

#endif
