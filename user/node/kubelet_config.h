/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the kubelet was told: in /configz, its flags and its config file. */
#ifndef KCG_KUBELET_CONFIG_H
#define KCG_KUBELET_CONFIG_H

#include <jansson.h>

#include "node/settings.h"

/* The KubeletConfiguration in a /configz reply or a config file, or NULL and *@error. */
json_t *kubelet_config_parse(const char *text, char **error);
json_t *kubelet_config_load(const char *path, char **error);

void kubelet_config_offer(struct settings *settings, const json_t *config, const char *origin);
/* Offer the flags in @text, a command line or a file of shell variables, which it changes. */
void kubelet_flags_offer(struct settings *settings, char *text, const char *origin);

/* Offer what the running kubelet's flags and the node's files say. Return: whether any did. */
bool kubelet_config_discover(struct settings *settings);

#endif /* KCG_KUBELET_CONFIG_H */
