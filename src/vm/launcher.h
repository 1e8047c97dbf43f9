/* What the luajit executable gains: -tm and -ts. */
#ifndef MEMPROF_VM_LAUNCHER_H
#define MEMPROF_VM_LAUNCHER_H

/* Becomes the parser that the first argument names; returns if it names none. */
void memprof_launch_tool(char **argv);

#endif
