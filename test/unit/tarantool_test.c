#include <string.h>

#include "support/story.h"
#include "support/unit.h"

#define SYMBOLS "ljs\3\0\0\0"
#define EVENTS "\x80ljm\3\0\0\0"

static struct profile *read_bytes(const void *bytes, size_t size, GError **error)
{
	struct profile *profile = profile_new(NULL);
	struct reader *reader = reader_open_stream(fmemopen((void *)bytes, size, "rb"), "bytes",
						   profile->symbols, error);
	if (!reader || !profile_read_from(profile, reader, error))
		g_clear_pointer(&profile, profile_free);
	reader_close(reader);
	return profile;
}

START_TEST(every_cut_gives_the_events_before_it)
{
	g_autofree char *bytes = NULL;
	gsize size;
	ck_assert(g_file_get_contents("test/fixtures/tarantool-memory-3.bin", &bytes, &size, NULL));
	uint64_t allocs = 0;
	for (size_t length = DECODER_MAGIC_SIZE; length <= size; length++) {
		struct profile *profile = read_bytes(bytes, length, NULL);
		ck_assert_msg(profile && profile->complete == (length == size), "at %zu", length);
		ck_assert(profile->total.allocs == allocs || profile->total.allocs == allocs + 1);
		allocs = profile->total.allocs;
		profile_free(profile);
	}
	ck_assert_uint_eq(allocs, 8);
}
END_TEST

START_TEST(bad_file_says_what_it_is)
{
#define BAD(bytes, code)                                                                           \
	{                                                                                          \
		bytes, sizeof(bytes) - 1, READ_ERROR_##code                                        \
	}
	static const struct {
		const char *bytes;
		size_t size;
		int code;
	} files[] = {
		BAD("local a", FOREIGN),
		BAD("lj", CORRUPT),
		BAD("ljs\4\0\0\0", NEWER),
		BAD("ljs\2\0\0\0", FOREIGN),
		BAD(SYMBOLS "\x80ljm\4\0\0\0\x80", NEWER),
		BAD(SYMBOLS "\x80xyz\3\0\0\0\x80", CORRUPT),
		BAD(SYMBOLS "\7", CORRUPT),
		BAD(SYMBOLS "\1\1\xff\xff\xff\xff\x7f", CORRUPT),
		BAD(SYMBOLS EVENTS "\x15\1\1\x80", CORRUPT),
		BAD(SYMBOLS EVENTS "\4\x80", CORRUPT),
		BAD(SYMBOLS EVENTS "\5\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\1\1\x80", CORRUPT),
		BAD(SYMBOLS EVENTS "\x80\5\1\1\x80", CORRUPT),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autoptr(GError) error = NULL;
		ck_assert_ptr_null(read_bytes(files[i].bytes, files[i].size, &error));
		ck_assert_msg(error->code == files[i].code, "file %zu: %s", i, error->message);
		ck_assert(g_str_has_prefix(error->message, "bytes: "));
	}
}
END_TEST

START_TEST(name_and_events_may_span_many_buffers)
{
	g_autoptr(GString) file = g_string_new_len(SYMBOLS "\0\1\x80\x80\x10=", 13);
	g_autofree char *name = g_strnfill((1 << 18) - 1, 'x');
	g_string_append(file, name);
	g_string_append_len(file, "\0" EVENTS, 9);
	for (int i = 0; i < 50000; i++)
		g_string_append(file, "\x09\1\2\x88\1\3\6\x88\1\3\x09\1\2\x88\1\3\6\x88\1\3");
	g_string_append_c(file, (char)0x80);
	struct profile *profile = read_bytes(file->str, file->len, NULL);
	g_autoptr(GPtrArray) rows = rows_group(profile, BY_FILE, NULL);
	ck_assert(profile->complete);
	ck_assert_uint_eq(story_row(rows, name)->self.allocated_bytes, 300000);
	ck_assert_uint_eq(profile->total.live_bytes, 0);
	profile_free(profile);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests = tcase_create("tarantool");
	tcase_set_timeout(tests, 60);
	tcase_add_test(tests, every_cut_gives_the_events_before_it);
	tcase_add_test(tests, bad_file_says_what_it_is);
	tcase_add_test(tests, name_and_events_may_span_many_buffers);
	Suite *suite = suite_create("tarantool");
	suite_add_tcase(suite, tests);
	return suite;
}
