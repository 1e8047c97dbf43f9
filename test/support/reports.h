/* For fuzz targets: reads a recording from memory and prints every text and JSON report of it. */
#ifndef MEMPROF_TEST_REPORTS_H
#define MEMPROF_TEST_REPORTS_H

#include <stddef.h>
#include <stdint.h>

/* Aborts if a report holds a control character, or a failure comes without a message. */
void reports_print_all(const uint8_t *data, size_t size);

#endif
