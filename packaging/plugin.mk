# SPDX-License-Identifier: GPL-2.0 OR MIT
# make plugin builds the kubectl plugin for this machine, and make krew for every system.

GO ?= go
# Where the archives of "make krew" will be published.
KREW_URL ?= https://example.org/kcgmap
PLUGIN_BUILD = CGO_ENABLED=0 $(GO) build -buildvcs=false -trimpath '-ldflags=-s -w -X main.version=$(VERSION)'
PRODUCTS += $(OUT)/kubectl-kcgmap

.PHONY: plugin krew
plugin: $(OUT)/kubectl-kcgmap

$(OUT)/kubectl-kcgmap: $(wildcard packaging/kubectl/*.go) packaging/kubectl/go.mod dkms.conf
	cd packaging/kubectl && $(PLUGIN_BUILD) -o $(abspath $@)
	@touch $@

krew:
	@mkdir -p $(DIST)
	packaging/kubectl/release.sh $(VERSION) '$(KREW_URL)' $(DIST) $(PLUGIN_BUILD)
