# SPDX-License-Identifier: GPL-2.0 OR MIT
# make install and make uninstall. docs/install.md describes the variables.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
DKMS ?= yes

INSTALL_VARIABLES := VERSION SONAME OUT DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR DATADIR DKMS

.PHONY: install uninstall
install: user
install uninstall:
	@$(foreach v,$(INSTALL_VARIABLES),$(v)='$($(v))') packaging/install.sh $@
