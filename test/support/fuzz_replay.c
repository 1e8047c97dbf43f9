/* Gives each file named on the command line to a fuzz target, and reports in TAP. */
#include "support/fuzz.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		g_autofree char *contents = NULL;
		g_autoptr(GError) error = NULL;
		size_t size;

		if (!g_file_get_contents(argv[i], &contents, &size, &error)) {
			printf("not ok %d - %s\n", i, error->message);
			return EXIT_FAILURE;
		}
		/* A copy without GLib's closing NUL lets ASan see a read past the end. */
		g_autofree uint8_t *data = g_memdup2(contents, size);

		fprintf(stderr, "replaying %s\n", argv[i]);
		LLVMFuzzerTestOneInput(data ? data : (const uint8_t *)"", size);
		printf("ok %d - %s\n", i, argv[i]);
		fflush(stdout);
	}
	return EXIT_SUCCESS;
}
