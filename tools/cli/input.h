/* Loads the recordings that a command was given, with the options that all reports take. */
#ifndef MEMPROF_CLI_INPUT_H
#define MEMPROF_CLI_INPUT_H

#include "model/profile.h"
#include "report/source.h"

/* Tables for cli_parse. */
extern const GOptionEntry input_window_options[]; /* --from, --to */
extern const GOptionEntry input_source_options[]; /* --source-root */

/* Merges the files, within the user's window, showing progress on a terminal. It warns of each
 * cut-off file. NULL follows a message: exit with EXIT_BAD_INPUT. `options` may be NULL. */
struct profile *input_load(char *const *paths, int count, const struct profile_options *options);

/* sources_new with the user's roots. */
struct sources *input_sources(const struct profile *profile);

#endif
