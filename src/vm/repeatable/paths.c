#include "vm/repeatable/paths.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROOTS_MAX 16
/* A longer string is the program's data, whatever it mentions. */
#define TEXT_MAX 4096

static struct root {
	char *path;
	size_t length;
} roots[ROOTS_MAX];
static size_t root_count;

static void add_root(const char *path, size_t length)
{
	if (length > 1 && root_count < ROOTS_MAX &&
	    (roots[root_count].path = strndup(path, length)))
		roots[root_count++].length = length;
}

void paths_find_roots(void)
{
	char folder[PATH_MAX];
	char *word = NULL;
	size_t capacity = 0;

	if (getcwd(folder, sizeof folder))
		add_root(folder, strlen(folder));
	FILE *words = fopen("/proc/self/cmdline", "re");
	if (!words)
		return;
	while (getdelim(&word, &capacity, 0, words) > 0)
		if (*word == '/' && access(word, F_OK) == 0)
			add_root(word, (size_t)(strrchr(word, '/') - word));
	free(word);
	fclose(words);
}

static bool is_in_name(char c)
{
	return isalnum((unsigned char)c) || c == '.' || c == '_' || c == '-';
}

/* A folder such as /app is also how a URL starts, so there the next name must exist. */
static bool is_path(const struct root *root, const char *start, const char *end)
{
	const char *at = start + root->length;
	char path[TEXT_MAX + 1];

	if (at == end || *at != '/')
		return at == end || !is_in_name(*at);
	if (strchr(root->path + 1, '/'))
		return true;
	for (at++; at < end && is_in_name(*at);)
		at++;
	snprintf(path, sizeof path, "%.*s", (int)(at - start), start);
	return access(path, F_OK) == 0;
}

static bool has_root(const struct root *root, const char *text, const char *end)
{
	for (const char *at = text; (at = memmem(at, (size_t)(end - at), root->path, root->length));
	     at++)
		if ((at == text || !is_in_name(at[-1])) && is_path(root, at, end))
			return true;
	return false;
}

/* "a.lua:12:", as LuaJIT starts a message. */
static bool has_position(const char *text, const char *end)
{
	static const char suffix[] = ".lua:";

	while ((text = memmem(text, (size_t)(end - text), suffix, strlen(suffix)))) {
		const char *digits = text += strlen(suffix);
		while (text < end && isdigit((unsigned char)*text))
			text++;
		if (text > digits && text < end && *text == ':')
			return true;
	}
	return false;
}

bool paths_in_text(const char *text, size_t length)
{
	static const char pattern[] = "/?.";

	if (length > TEXT_MAX)
		return false;
	if (has_position(text, text + length))
		return true;
	if (!memchr(text, '/', length))
		return false;
	for (size_t i = 0; i < root_count; i++)
		if (has_root(&roots[i], text, text + length))
			return true;
	return memmem(text, length, pattern, strlen(pattern)) != NULL;
}
