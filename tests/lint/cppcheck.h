/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Stand-ins for the macros of headers that cppcheck doesn't read. */

#define KCGMAP_VERSION "0"
#define SEC(name)
#define __user
#define __rcu
#define ____cacheline_aligned_in_smp
#define ____cacheline_aligned

#define EACH(item, from) for (item = first(from); item; item = following(item))
#define css_for_each_descendant_pre(item, root) EACH(item, root)
#define for_each_process_thread(group, item) for (group = first(0); (item = following(group));)
#define for_each_thread(group, item) EACH(item, group)
#define hash_for_each_possible(table, item, member, key) EACH(item, table[key])
#define list_for_each_entry(item, head, member) EACH(item, head)
#define list_for_each_entry_safe(item, next, head, member) \
	for (item = first(head); (next = following(item)); item = next)
#define llist_for_each_entry_safe(item, next, head, member) \
	for (item = first(head); (next = following(item)); item = next)
#define json_array_foreach(array, i, item) for (i = 0; (item = element(array, i)); i++)
#define json_object_foreach(object, key, item) for (key = first(object); (item = following(key));)
