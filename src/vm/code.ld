/* Brackets the code of LuaJIT and of the profiler, which may be linked into a larger program. */
SECTIONS {
	.text : {
		HIDDEN(memprof_code_start = .);
		*(.text)
		HIDDEN(memprof_code_end = .);
	}
}
