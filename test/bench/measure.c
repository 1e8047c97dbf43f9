/* Usage: measure OUT COMMAND...
 * Runs COMMAND and writes "CPU_SECONDS WALL_SECONDS PEAK_RSS_BYTES" to OUT. GNU time rounds to
 * 10 ms, which is longer than many a parse. */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: measure OUT COMMAND...");

	double start = now();
	pid_t child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}

	int status;
	struct rusage usage;
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		err(2, "%s", argv[2]);

	double wall = now() - start;
	FILE *out = fopen(argv[1], "w");
	if (!out)
		err(2, "%s", argv[1]);
	fprintf(out, "%f %f %ld\n", seconds(usage.ru_utime) + seconds(usage.ru_stime), wall,
		usage.ru_maxrss * 1024);
	if (fclose(out) != 0)
		err(2, "%s", argv[1]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
