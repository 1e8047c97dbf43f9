# What the build takes from Debian: the packages in packages.txt, and LuaJIT's source.
SOURCES ?= build/source
LUAJIT ?= luajit

.PHONY: deps
deps:
	scripts/install-packages packages.txt
	$(if $(LUAJIT_SRC),,@$(MAKE) --no-print-directory -s $(SOURCES)/$(LUAJIT)/src/lua.h)

.PRECIOUS: $(SOURCES)/%/src/lua.h
$(SOURCES)/%/src/lua.h:
	scripts/fetch-source $* $(SOURCES)/$*
