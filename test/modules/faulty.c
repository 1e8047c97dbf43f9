/* Preloaded, it makes malloc and write fail on request. Scripts set its variables through the FFI.
 */
#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's own names */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *realloc(void *block, size_t size);

int faulty_allocations_left = -1; /* before all of them fail; negative: none fails */
int faulty_writes;                /* when set, each write is interrupted once, and then short */
int faulty_count;                 /* of the faults made */

static int runs_out(void)
{
	if (faulty_allocations_left != 0) {
		faulty_allocations_left -= faulty_allocations_left > 0;
		return 0;
	}
	faulty_count++;
	errno = ENOMEM;
	return 1;
}

void *malloc(size_t size)
{
	return runs_out() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return runs_out() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	return runs_out() ? NULL : __libc_realloc(block, size);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int descriptor, const void *bytes, size_t size)
{
	if (faulty_writes && faulty_count++ % 2 == 0) {
		errno = EINTR;
		return -1;
	}
	return syscall(SYS_write, descriptor, bytes, faulty_writes && size > 7 ? size / 3 : size);
}
