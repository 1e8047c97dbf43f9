/* The checksum of headers, blocks and sources: XXH32, compiled in so that no library is linked. */
#ifndef MEMPROF_FORMAT_CHECKSUM_H
#define MEMPROF_FORMAT_CHECKSUM_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#endif
