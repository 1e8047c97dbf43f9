/* A baseline that can be read can be written and read again, and nothing changes on the way. */
#include <stdlib.h>

#include "model/baseline.h"
#include "model/changes.h"
#include "support/fuzz.h"

static struct census *parse(const void *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	FILE *file = fmemopen((void *)data, size, "r");
	struct census *census = baseline_read(file, "baseline", &error);

	fclose(file);
	if (!census == !error)
		abort();
	return census;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct census *first = parse(data, size);
	char *text = NULL;

	if (!first)
		return 0;
	FILE *out = open_memstream(&text, &size);
	baseline_write(out, first);
	fclose(out);
	struct census *second = parse(text, size);
	if (!second)
		abort();
	g_autoptr(GArray) changes = changes_between(first, second);
	if (changes->len)
		abort();
	census_free(first);
	census_free(second);
	free(text);
	return 0;
}
