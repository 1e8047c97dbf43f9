/* Names C functions from the symbols of their ELF files on this machine, static ones included.
 * A file counts only if it has the build id that was recorded. */
#ifndef MEMPROF_READ_ELF_NAMES_H
#define MEMPROF_READ_ELF_NAMES_H

#include "read/symbols.h"

struct elf_names;

struct elf_names *elf_names_new(void);
void elf_names_free(struct elf_names *names);

/* Gives the function a symbol, if it has none and its library has one for it. */
void elf_names_fill(struct elf_names *names, struct symbols *symbols, struct function *function);

#endif
