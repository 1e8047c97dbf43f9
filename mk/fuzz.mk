# `make fuzz`: runs each test/fuzz/NAME_fuzz.c under libFuzzer, ASan and UBSan, from the seeds in
# test/fuzz/seeds/NAME/. New inputs and findings stay in $(BUILD)/fuzz/runs/NAME/.
FUZZ_SECONDS ?= 60
FUZZ_NAMES = $(patsubst test/fuzz/%_fuzz.c,%,$(call chosen,test/fuzz,_fuzz.c))

.PHONY: fuzz fuzz-runs
fuzz:
	@$(if $(FUZZ_NAMES),,echo 'test/fuzz has no such target' >&2; exit 2)
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang SANITIZE=1 \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' fuzz-runs

fuzz-runs:
	@$(MAKE) --no-print-directory $(FUZZ_NAMES:%=fuzz-run/%)

.PRECIOUS: $(BUILD)/fuzzers/%
$(BUILD)/fuzzers/%: $(BUILD)/test/objects/test/fuzz/%_fuzz.o $(BUILD)/test/support.a $(TOOL_ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

fuzz-run/%: $(BUILD)/fuzzers/%
	@mkdir -p $(BUILD)/runs/$*/corpus
	G_SLICE=always-malloc $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -print_final_stats=1 \
		-artifact_prefix=$(BUILD)/runs/$*/ $(FUZZ_FLAGS) $(BUILD)/runs/$*/corpus \
		test/fuzz/seeds/$*
