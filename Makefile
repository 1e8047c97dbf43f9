# luajit-memprof. The variables are described in doc/building.md; each file in mk/ has one job.
VERSION := $(shell cat VERSION)
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= $(CROSS)pkg-config
ifeq ($(origin CC),default)
CC = $(CROSS)gcc
endif

WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla $(if $(WERROR),-Werror)
SANITIZERS = $(if $(SANITIZE),-fsanitize=address$(COMMA)undefined -fno-sanitize-recover=all)
COMMA := ,
OWN_CFLAGS = -std=gnu11 -D_GNU_SOURCE -DMEMPROF_VERSION='"$(VERSION)"' -Isrc $(WARNINGS) \
	$(SANITIZERS) $(CPPFLAGS) $(CFLAGS)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean

include mk/tools.mk
include $(filter-out mk/tools.mk,$(sort $(wildcard mk/*.mk)))

clean:
	rm -rf $(BUILD)
