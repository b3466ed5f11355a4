# SPDX-License-Identifier: GPL-2.0 OR MIT

kcgmap_version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)

obj-m := kcgmap.o
kcgmap-y := $(addprefix kmod/,cache.o export.o farewell.o format.o ioctl.o main.o mapping.o names.o \
	netlink.o notify.o owner.o probes.o proc.o resolve.o row.o shared/classify.o \
	shared/nodes.o table.o task.o text.o view.o workload.o)
obj-m += $(if $(KCGMAP_KUNIT),tests/kunit/)

ccflags-y := -I$(obj)/kmod -DKCGMAP_VERSION='"$(kcgmap_version)"'
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $(src)/kmod/compat/probe.sh $@ $(KERNELRELEASE) $(CC) $(c_flags)

$(obj)/kmod/probed.h: $(src)/kmod/compat/probe.c $(src)/kmod/compat/probe.sh FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/,$(kcgmap-y)): $(obj)/kmod/probed.h
targets += kmod/probed.h
clean-files += kmod/probed.h

# The kfuncs need the module's own BTF, which kbuild makes only if the headers come with vmlinux.
ifeq ($(CONFIG_DEBUG_INFO_BTF_MODULES)$(wildcard $(objtree)/vmlinux),y)
always-y += kmod/btf.stamp
$(obj)/kmod/btf.stamp: $(obj)/kcgmap.o
	$(Q)$(CONFIG_SHELL) $(src)/kmod/compat/btf.sh $< $(obj)/kmod/probed.h
	$(Q)touch $@
endif

ifneq ($(KCGMAP_KUNIT),)
$(obj)/tests/kunit: $(obj)/kmod/probed.h
endif
