#include "model/leaks.h"

#include <string.h>

#include "model/place.h"

enum {
	HALF_WAY = HISTORY_PARTS / 2 - 1, /* the parts that end there */
	THREE_QUARTERS = HISTORY_PARTS * 3 / 4 - 1,
	FEW_BLOCKS = 4, /* for each file */
	MANY_BLOCKS = 16,
	SMALLEST_DOUBLING = 1024,
};

struct key {
	node_id node;
	struct place place;
	uint32_t kind;
};

struct leaks {
	bool by_line;
	GHashTable *watches; /* struct key -> its number */
};

static guint key_hash(gconstpointer data)
{
	const struct key *key = data;
	return (key->node.value + place_hash(&key->place)) * KIND_COUNT + key->kind;
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(struct key)) == 0;
}

struct leaks *leaks_new(bool by_line)
{
	struct leaks leaks = {by_line, g_hash_table_new_full(key_hash, key_equal, g_free, NULL)};
	return g_memdup2(&leaks, sizeof leaks);
}

void leaks_free(struct leaks *leaks)
{
	g_hash_table_unref(leaks->watches);
	g_free(leaks);
}

static uint32_t watch_of(struct leaks *leaks, const struct symbols *symbols, site_id id)
{
	const struct site *site = symbols_site(symbols, id);
	struct key key = {.kind = site->kind};
	if (leaks->by_line)
		key.place = place_of_site(symbols, id);
	else
		key.node = site->node;
	gpointer number;
	if (!g_hash_table_lookup_extended(leaks->watches, &key, NULL, &number)) {
		number = GUINT_TO_POINTER(g_hash_table_size(leaks->watches));
		g_hash_table_insert(leaks->watches, g_memdup2(&key, sizeof key), number);
	}
	return GPOINTER_TO_UINT(number);
}

static void add_watch(const struct profile *profile, site_id site, GArray *numbers, void *data)
{
	uint32_t number = watch_of(data, profile->symbols, site);
	g_array_append_val(numbers, number);
}

void leaks_prepare(struct leaks *leaks, struct profile_options *options)
{
	options->follow_frees = true;
	options->history = true;
	options->watches_of = add_watch;
	options->data = leaks;
}

/* The parts, after the first, in which what it never fell below rose by 2% or more. */
static int count_steps(const struct watch *watch)
{
	const float *floor = watch->floor_bytes;
	int steps = 0;
	for (int part = 1; part < HISTORY_PARTS; part++)
		steps += floor[part] - floor[part - 1] >= floor[HISTORY_PARTS - 1] / 50;
	return steps;
}

static bool has_survivors_of_each_quarter(const struct watch *watch)
{
	double all = 0, fewest = G_MAXDOUBLE;
	for (int part = 0; part < HISTORY_PARTS; part += 2) {
		double quarter = watch->survivors[part] + watch->survivors[part + 1];
		all += quarter;
		fewest = MIN(fewest, quarter);
	}
	return all >= MANY_BLOCKS && fewest >= all / 10;
}

static double survivor_count(const struct watch *watch)
{
	double count = 0;
	for (int part = 0; part < HISTORY_PARTS; part++)
		count += watch->survivors[part];
	return count;
}

static enum trend judge_history(const struct watch *watch, const struct profile *profile)
{
	const float *floor = watch->floor_bytes;
	float live = floor[HISTORY_PARTS - 1];
	bool few = counts_round(survivor_count(watch)) <=
		   (uint64_t)FEW_BLOCKS * profile->recordings->len;
	bool rose_late = floor[THREE_QUARTERS] < live * 0.95f;
	int steps = count_steps(watch);
	/* Under steady growth, the last doubling may be as early as half way. */
	if (few && live >= SMALLEST_DOUBLING && steps >= 2 && floor[HALF_WAY] <= live * 0.75f)
		return TREND_DOUBLING;
	/* Garbage hides a slow leak from the floors, but not from the ages of the survivors. */
	if ((!few && rose_late && steps >= 3) || has_survivors_of_each_quarter(watch))
		return TREND_GROWING;
	return rose_late ? TREND_RECENT : TREND_FILLED_ONCE;
}

static enum trend judge(const struct leak *leak, const struct profile *profile)
{
	if (place_is_of_the_vm(profile->symbols, place_of_node(profile->symbols, leak->node)))
		return TREND_VM;
	enum trend trend = judge_history(leak->watch, profile);
	if (profile->collected)
		return trend;
	/* Only a block that has outlived a whole collection is known to have been in use. A growing
	 * heap doubles between collections, so most blocks of a true leak are younger than that. */
	double old = (double)leak->watch->old_blocks / survivor_count(leak->watch);
	return old >= (trend_grows(trend) ? 0.125 : 0.5) ? trend : TREND_UNKNOWN;
}

static bool is_prominent(const struct leak *leak, uint64_t total)
{
	return trend_grows(leak->trend) && leak->counts.live_bytes >= total / 100;
}

static int compare_leaks(gconstpointer left, gconstpointer right, gpointer total)
{
	const struct leak *a = left, *b = right;
	int result = is_prominent(b, *(uint64_t *)total) - is_prominent(a, *(uint64_t *)total);
	uint64_t first = a->counts.live_bytes, second = b->counts.live_bytes;
	return result ? result : (first < second) - (first > second);
}

GArray *leaks_list(struct leaks *leaks, const struct profile *profile, const struct filter *filter)
{
	const struct symbols *symbols = profile->symbols;
	GArray *list = g_array_new(false, true, sizeof(struct leak));
	g_autofree bool *passes = filter_nodes(filter, symbols);
	g_autofree guint *positions = g_new0(guint, symbols_site_count(symbols)); /* from 1 */
	uint64_t total = 0;
	for (site_id id = {0}; id.value < symbols_site_count(symbols); id.value++) {
		const struct site *site = symbols_site(symbols, id);
		const struct counts *counts = profile_counts(profile, id);
		if (!counts->live_bytes || !passes[site->node.value])
			continue;
		uint32_t number = watch_of(leaks, symbols, id);
		if (!positions[number]) {
			struct leak leak = {.node = leaks->by_line ? place_node_of_site(symbols, id)
								   : site->node,
					    .kind = site->kind,
					    .watch = profile_watch(profile, number)};
			leak.trend = judge(&leak, profile);
			g_array_append_val(list, leak);
			positions[number] = list->len;
		}
		counts_add(&g_array_index(list, struct leak, positions[number] - 1).counts, counts);
		total += counts->live_bytes;
	}
	g_array_sort_with_data(list, compare_leaks, &total);
	return list;
}
