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
/* Offer the flags in @text, a file of flags or of variables that hold them, which it changes. */
void kubelet_flags_offer(struct settings *settings, char *text, const char *origin);

/*
 * Offer what the running kubelet's flags and the node's files say. *@unread becomes NULL, or a
 * message about the first file that they name and we can't read.
 *
 * Return: whether the kubelet or its config file was found.
 * Its process is looked for if *@has_process, which then says whether there is one.
 */
bool kubelet_config_discover(struct settings *settings, bool *has_process, char **unread);

#endif /* KCG_KUBELET_CONFIG_H */
