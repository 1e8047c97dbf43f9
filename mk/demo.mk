# `make demo`: records an example and prints its report.
.PHONY: demo
demo: all
	$(BUILD)/bin/luajit examples/demo.lua $(BUILD)/demo.bin
	$(BUILD)/bin/luajit-memprof top $(BUILD)/demo.bin
