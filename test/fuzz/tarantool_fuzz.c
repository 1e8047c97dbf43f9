/* Tarantool's files, through the model and the reports. */
#include "support/fuzz.h"
#include "support/reports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	reports_print_all(data, size);
	return 0;
}
