/* What the luajit executable gains: -tm, -ts, --help and --version. */
#ifndef MEMPROF_VM_LAUNCHER_H
#define MEMPROF_VM_LAUNCHER_H

/* Returns only if the first argument is none of them. */
void memprof_launch_tool(char **argv);

#endif
