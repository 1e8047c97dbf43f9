#include "vm/cpu/backlog.h"

#include <sys/mman.h>

#include "format/checksum.h"

#define CAPACITY_MIN ((size_t)1 << 20)
#define CAPACITY_MAX ((size_t)1 << 28)

/* The longer samples have waited, the longer a slice is. A program that never collects thus needs
 * room for the logarithm of its running time. */
#define SLICE_MIN 100000U /* microseconds */
#define SLICES_IN_WAIT 16U

bool backlog_open(struct backlog *backlog)
{
	void *memory = mmap(NULL, CAPACITY_MIN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	if (memory == MAP_FAILED)
		return false;
	backlog->memory = memory;
	backlog->capacity = CAPACITY_MIN;
	return true;
}

void backlog_close(struct backlog *backlog)
{
	if (backlog->memory)
		munmap(backlog->memory, backlog->capacity);
}

/* mremap is a bare system call, and so as safe in a signal handler as write is. */
static bool resize(struct backlog *backlog, size_t capacity)
{
	void *memory = mremap(backlog->memory, backlog->capacity, capacity, MREMAP_MAYMOVE);

	if (memory == MAP_FAILED)
		return false;
	backlog->memory = memory;
	backlog->capacity = capacity;
	return true;
}

static void advance_slice(struct backlog *backlog, uint64_t now)
{
	uint64_t length = now - backlog->slice;

	if (backlog->size == 0)
		backlog->first_slice = backlog->slice = now;
	else if (length > SLICE_MIN && length > (now - backlog->first_slice) / SLICES_IN_WAIT)
		backlog->slice = now;
}

bool backlog_add(struct backlog *backlog, const struct sample *sample, uint64_t intervals,
		 uint64_t microseconds)
{
	size_t size = sample_size(sample->count);
	size_t entry_size = sizeof(struct backlog_entry) + size;
	uint32_t *offset = &backlog->index[XXH32(sample, size, 0) % BACKLOG_INDEX_SIZE];
	struct backlog_entry *entry = (struct backlog_entry *)(backlog->memory + *offset);

	advance_slice(backlog, microseconds);
	if (*offset + entry_size <= backlog->size && entry->microseconds == backlog->slice &&
	    memcmp(entry + 1, sample, size) == 0) {
		entry->intervals += intervals;
		return true;
	}
	if (backlog->size + entry_size > backlog->capacity &&
	    (backlog->capacity == CAPACITY_MAX || !resize(backlog, 2 * backlog->capacity)))
		return false;
	*offset = (uint32_t)backlog->size;
	entry = (struct backlog_entry *)(backlog->memory + *offset);
	*entry = (struct backlog_entry){intervals, backlog->slice};
	memcpy(entry + 1, sample, size);
	backlog->size += entry_size;
	return true;
}

bool backlog_add_library(struct backlog *backlog, const struct library *library, uint32_t *number)
{
	uint32_t digest = library_digest(library);
	size_t size = strlen(library->name) + 1;

	for (*number = 0; *number < backlog->library_count; ++*number)
		if (backlog->libraries[*number].digest == digest &&
		    strcmp(backlog->libraries[*number].name, library->name) == 0)
			return true;
	if (*number == BACKLOG_LIBRARIES || size > BACKLOG_PATH_SIZE)
		return false;
	backlog->libraries[*number].digest = digest;
	memcpy(backlog->libraries[*number].name, library->name, size);
	backlog->library_count++;
	return true;
}

const struct backlog_entry *backlog_next(const struct backlog *backlog,
					 const struct backlog_entry *entry)
{
	const char *next =
		entry ? (const char *)(entry + 1) + sample_size(backlog_sample(entry)->count)
		      : backlog->memory;

	return next < backlog->memory + backlog->size ? (const struct backlog_entry *)next : NULL;
}

void backlog_clear(struct backlog *backlog)
{
	memset(backlog->index, 0, sizeof backlog->index);
	backlog->size = 0;
	if (backlog->capacity > CAPACITY_MIN)
		resize(backlog, CAPACITY_MIN);
}
