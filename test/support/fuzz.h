/* The entry point of a fuzz target: libFuzzer calls it in `make fuzz`, and fuzz_replay.c calls it
 * with each seed in `make test`. */
#ifndef MEMPROF_TEST_FUZZ_H
#define MEMPROF_TEST_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
