#include "model/watches.h"

/* The first part ends 18 eras before the last. */
#define ERAS_KEPT 24

struct past {
	float least[ERAS_KEPT];
};

static const uint32_t end_of_list = WATCHES_END;

void watches_init(struct watches *watches, const struct profile *profile)
{
	*watches = (struct watches){.profile = profile,
				    .levels = g_array_new(false, true, sizeof(struct level)),
				    .pasts = g_array_new(false, true, sizeof(struct past)),
				    .members = g_array_new(false, false, sizeof(uint32_t)),
				    .era = 1};
	g_array_append_val(watches->members, end_of_list);
}

void watches_clear(struct watches *watches)
{
	g_array_unref(watches->levels);
	g_array_unref(watches->pasts);
	g_array_unref(watches->members);
}

uint32_t watches_list(struct watches *watches, site_id site)
{
	const struct profile_options *options = &watches->profile->options;
	g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(uint32_t));
	options->watches_of(watches->profile, site, numbers, options->data);

	uint32_t list = watches->members->len;
	g_array_append_vals(watches->members, numbers->data, numbers->len);
	g_array_append_val(watches->members, end_of_list);
	WATCHES_EACH (number, watches, list) {
		if (*number >= watches->levels->len)
			g_array_set_size(watches->levels, *number + 1);
	}
	return list;
}

void watches_move(struct watches *watches, uint32_t old_list, double old_bytes, uint32_t new_list,
		  double new_bytes)
{
	watches_gain(watches, old_list, -old_bytes);
	watches_gain(watches, new_list, new_bytes);
	watches_lose(watches, old_list, 0);
}

static void end_era(struct watches *watches, uint64_t allocations)
{
	g_array_set_size(watches->pasts, watches->levels->len);
	for (guint i = 0; i < watches->levels->len; i++) {
		struct level *level = &g_array_index(watches->levels, struct level, i);
		struct past *past = &g_array_index(watches->pasts, struct past, i);
		past->least[watches->era % ERAS_KEPT] = (float)level->least;
		level->least = level->bytes;
	}
	watches->era_starts[++watches->era] = allocations;
}

static uint64_t era_end(const struct watches *watches)
{
	uint64_t start = watches->era_starts[watches->era];
	return start + start / 8 + 1;
}

uint64_t watches_advance(struct watches *watches, uint64_t allocations)
{
	if (allocations >= era_end(watches))
		end_era(watches, allocations);
	return era_end(watches) - allocations;
}

static double part_end(const struct watches *watches, int part)
{
	return (double)watches->era_starts[watches->era] * (part + 1) / HISTORY_PARTS;
}

static void add_floors(const struct watches *watches, guint number, struct watch *result)
{
	const struct past *past = &g_array_index(watches->pasts, struct past, number);
	float least = (float)g_array_index(watches->levels, struct level, number).bytes;
	uint32_t era = watches->era - 1;
	result->floor_bytes[HISTORY_PARTS - 1] += least;
	for (int part = HISTORY_PARTS - 2; part >= 0; part--) {
		for (; era > 0 && watches->era - era <= ERAS_KEPT &&
		       (double)watches->era_starts[era + 1] > part_end(watches, part);
		     era--)
			least = MIN(least, past->least[era % ERAS_KEPT]);
		result->floor_bytes[part] += least;
	}
}

void watches_finish(struct watches *watches, uint64_t allocations, GArray *results)
{
	bool history = watches->profile->options.history;
	if (history)
		end_era(watches, allocations);
	g_array_set_size(results, MAX(results->len, watches->levels->len));
	for (guint i = 0; i < watches->levels->len; i++) {
		struct watch *result = &g_array_index(results, struct watch, i);
		result->most_bytes +=
			counts_round(g_array_index(watches->levels, struct level, i).most);
		if (history)
			add_floors(watches, i, result);
	}
}

/* An era that straddles parts is shared between them. */
void watches_add_survivor(const struct watches *watches, uint32_t list, uint32_t era, bool old,
			  GArray *results)
{
	double start = (double)watches->era_starts[era], end = (double)watches->era_starts[era + 1];
	WATCHES_EACH (number, watches, list)
		g_array_index(results, struct watch, *number).old_blocks += old;
	int part = (int)(start / part_end(watches, 0));
	for (; part < HISTORY_PARTS && part_end(watches, part - 1) < end; part++) {
		double overlap =
			MIN(end, part_end(watches, part)) - MAX(start, part_end(watches, part - 1));
		WATCHES_EACH (number, watches, list)
			g_array_index(results, struct watch, *number).survivors[part] +=
				overlap / (end - start);
	}
}
