/* What a Check program needs: it defines test_suite(), and unit_main.c runs that. */
#ifndef MEMPROF_TEST_UNIT_H
#define MEMPROF_TEST_UNIT_H

#include <check.h>

Suite *test_suite(void);

#endif
