# SPDX-License-Identifier: GPL-2.0 OR MIT
# make install and make uninstall. docs/install.md describes the variables.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
DKMS ?= yes
# A node needs no Go, so the kubectl plugin comes along only where it can be built.
GO ?= go
PLUGIN ?= $(if $(filter install,$(MAKECMDGOALS)),$(if $(findstring go1.18,$(shell \
	$(GO) list -f '{{context.ReleaseTags}}' unsafe 2>/dev/null)),yes,no),yes)

INSTALL_VARIABLES := VERSION SONAME OUT DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR DATADIR DKMS PLUGIN

.PHONY: install uninstall
install: user $(if $(filter yes,$(PLUGIN)),plugin)
install uninstall:
	@$(foreach v,$(INSTALL_VARIABLES),$(v)='$($(v))') packaging/install.sh $@
