/* Tells the strings whose length depends on where the program lies, or on its line numbers: paths
 * into its folders, module search paths, and positions in error messages. */
#ifndef MEMPROF_VM_REPEATABLE_PATHS_H
#define MEMPROF_VM_REPEATABLE_PATHS_H

#include <stdbool.h>
#include <stddef.h>

/* Notes the working folder, and those of the absolute paths on the command line. Call it once. */
void paths_find_roots(void);

bool paths_in_text(const char *text, size_t length);

#endif
