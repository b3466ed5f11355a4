# SPDX-License-Identifier: GPL-2.0 OR MIT
# From the programs' lines to the report: each row's figures at each size, its target and verdict.

(input | fromjson) as $run
| [inputs | capture("^(?<name>[a-z0-9_]+) (?<threads>[0-9]+) (?<value>-?[0-9.]+)$")
	| .threads |= tonumber | .value |= tonumber] as $lines
| (if $run.clock == "wall" then "ns" else "instructions" end) as $time
| [$lines[] | select(.name == "lookup").threads] as $sizes

| def figures($name): [$lines[] | select(.name == $name) | {threads, value}];
def first_of($name): figures($name)[0].value;
def row($name; $what; $unit): {name: $name, what: $what, unit: $unit, figures: figures($name)};
def derived($name; $what; $unit; $value):
	{name: $name, what: $what, unit: $unit, figures: [{threads: 0, value: $value}]};
def beside($baseline): .figures[] |= (.threads as $threads
	| .times_cheaper = (figures($baseline)[] | select(.threads == $threads).value) / .value);
def aim($target; met): .target = $target | .met = (.figures != [] and met);
def also($target; met): if .figures[1] then .target += ", " + $target | .met = (.met and met) else . end;
def cheaper($times): aim("\($times)x"; all(.figures[]; .times_cheaper >= $times));
def at_most($limit): aim("at most \($limit)"; all(.figures[]; .value <= $limit));
def no_slower_than($name):
	aim("hash table's"; all([.figures, figures($name)] | transpose[]; .[0].value <= .[1].value));
def growth: .figures[1].value / .figures[0].value;
def linear: also("linear"; growth <= 1.25);
def lookup($name; $what): row($name; $what; $time) | beside("proc");
def native($name; $what): row("native_" + $name; $what; "ns") | beside("native_proc");
def added($name): first_of($name + "_with") - first_of($name + "_without");
def nothing($name; $what):
	derived($name + "_added"; $what; $time; added($name)) | aim("nothing"; .figures[0].value < 1);

def beside_ended($name; $what):
	row($name + "_none"; $what; $time),
	row($name + "_ended"; "the same, beside 12,700 ended workloads"; $time),
	(derived($name + "_ratio"; "the second, beside the first"; "times";
		first_of($name + "_ended") / first_of($name + "_none")) | at_most(2));

def section($title; rows): rows | .section = $title;

$run + {threads: $sizes, rows: [
	section("Short-lived pods' samples that are placed 5 s late";
		row("late_sample"; "kcgmap_lookup_sample"; "%"),
		row("late_thread"; "kcgmap_lookup_at, no cgroup id"; "%"),
		row("late_proc"; "/proc/PID/cgroup"; "%"),
		row("late_walked"; "a private map, walking at a miss"; "%"),
		row("late_watched"; "a private map, with inotify"; "%"),
		row("late_samples"; "samples"; ""),
		row("late_delay"; "their mean delay"; "s")),
	section("One sample, beside /proc/PID/cgroup";
		(lookup("sample"; "kcgmap_lookup_sample") | at_most(40)),
		(lookup("sample_no_cgroup"; "  with no cgroup id") | at_most(40)),
		(lookup("sample_unused"; "  of a hierarchy without pods") | at_most(50)),
		lookup("sample_no_thread"; "  with no thread"),
		lookup("sample_moved"; "  whose thread has moved or is another"),
		(lookup("samples"; "kcgmap_lookup_samples") | at_most(20)),
		(lookup("samples_no_cgroup"; "  with no cgroup id") | at_most(20)),
		(lookup("samples_unused"; "  of a hierarchy without pods") | at_most(20)),
		lookup("samples_no_thread"; "  with no thread"),
		lookup("samples_moved"; "  whose thread has moved or is another")),
	section("One lookup, beside /proc/PID/cgroup";
		(lookup("lookup"; "kcgmap_lookup") | cheaper(500) | also("flat"; growth <= 1.05)),
		(lookup("lookup_at"; "kcgmap_lookup_at") | cheaper(400)),
		(lookup("batch"; "kcgmap_lookup_batch") | cheaper(800)),
		(lookup("batch_at"; "kcgmap_lookup_batch, with times") | cheaper(800)),
		(lookup("cgroup"; "kcgmap_lookup_cgroup") | at_most(45)),
		lookup("describe"; "kcgmap_describe, cached"),
		lookup("ioctl"; "the lookup ioctl"),
		(lookup("single_row"; "one row of /proc/kcgmap, read and parsed") | cheaper(8)),
		lookup("fallback"; "kcgmap_lookup without the module"),
		lookup("hash"; "a warm hash table in the process"),
		lookup("bpf"; "a BPF hash map through bpf(2)"),
		lookup("pidfd"; "PIDFD_GET_INFO"),
		lookup("proc_unparsed"; "/proc/PID/cgroup, read only"),
		row("proc"; "/proc/PID/cgroup, read and parsed"; $time)),
	section("Every process, per process, beside a walk of /proc";
		(row("text"; "/proc/kcgmap in 64 KiB reads"; $time) | beside("walk") | cheaper(15) | linear),
		(row("text_4k"; "/proc/kcgmap in 4 KiB reads"; $time) | beside("walk") | cheaper(15) | linear),
		row("walk"; "/proc/*/cgroup"; $time)),
	section("The filter of kcgmap cgroupmap, per event";
		(row("filter_chosen"; "in a chosen pod"; $time) | at_most(160)),
		(row("filter_other"; "elsewhere"; $time) | at_most(160))),
	section("Cost to a process that has a handle";
		row("fork_with"; "its fork, exit and wait"; $time),
		(derived("fork_ratio"; "the same, beside a plain one"; "times";
			first_of("fork_with") / first_of("fork_without")) | at_most(1.1)),
		(row("handle_resident"; "resident size, after one lookup"; "MiB") | at_most(2)),
		row("handle_resident_all"; "the same, after one of each thread"; "MiB"),
		row("first_touch"; "a lookup that first touches a page"; $time)),
	section("Cost to the node";
		row("fork_without"; "fork, exit and wait"; $time),
		derived("probe"; "the fork probe"; $time; added("probes")),
		(derived("fork_added"; "added to fork and exit"; "%";
			100 * added("probes") / first_of("fork_without")) | at_most(0.2)),
		row("syscall_without"; "a system call"; $time),
		nothing("syscall"; "added to a system call"),
		row("switch_without"; "a context switch"; $time),
		nothing("switch"; "added to a context switch"),
		row("rmdir_shallow_without"; "removing a cgroup at depth 5"; $time),
		derived("rmdir_shallow_added"; "added to that"; $time; added("rmdir_shallow")),
		row("rmdir_deep_without"; "removing a cgroup at depth 2,001"; $time),
		derived("rmdir_deep_added"; "added to that"; $time; added("rmdir_deep")),
		(row("memory"; "module memory, all containers named"; "MiB") | at_most(48)),
		(row("memory_longest"; "the same with the longest names"; "MiB") | at_most(128))),
	section("The longest time with interrupts off";
		(row("irq_reading"; "reading the text, describing"; $time) | at_most(0)),
		row("irq_fork"; "a fork"; $time),
		row("irq_new_container"; "a move into a new container"; $time),
		row("irq_longest_path"; "the same, 128 levels and 4 KiB deep"; $time),
		row("irq_many_threads"; "the same, of 1,000 threads"; $time),
		row("irq_rmdir"; "removing a container's cgroup"; $time),
		row("irq_naming"; "naming a workload"; $time),
		row("irq_setting"; "changing a node's setting"; $time),
		row("irq_rename"; "renaming a populated v1 cgroup"; $time),
		row("irq_load"; "loading"; $time),
		row("irq_unload"; "unloading"; $time)),
	section("The BPF table";
		(row("own_lookup_bpf"; "kcgmap_lookup"; $time)
			| aim("module + 10%"; .figures[0].value <= 1.1 * first_of("own_lookup_module"))),
		derived("bpf_program"; "the fork program"; $time; added("wakeup")),
		(derived("bpf_fork_added"; "added to fork and exit"; "%";
			100 * added("wakeup") / first_of("fork_without")) | at_most(0.5)),
		row("fork_bpf"; "a reader's fork, exit and wait"; $time),
		((["syscall", "a system call"], ["switch", "a context switch"]) as [$name, $what]
			| derived("bpf_\($name)_added"; "added to \($what)"; $time;
				first_of($name + "_bpf") - first_of($name + "_without"))
			| aim("nothing"; .figures[0].value < 1)),
		(row("bpf_memory"; "kernel memory"; "MiB") | at_most(48))),
	section("The daemon";
		row("reply_mb"; "the kubelet's reply"; "MB"),
		(row("sync"; "the first sync, per pod"; $time)
			| if .figures[1] then aim("linear"; growth <= 1.25) else . end),
		(row("resident"; "peak resident size, with the module"; "MiB") | at_most(32)),
		(row("resident_bpf"; "the same with the BPF table"; "MiB") | at_most(32)),
		(row("idle_writes"; "netlink writes when nothing changed"; "") | at_most(0))),
	section("The daemon beside 1,000 containers";
		(["module", "the module"], ["module_listen", "the module, --listen"],
				["bpf", "BPF"], ["bpf_listen", "BPF, --listen"]) as [$name, $what]
			| (row("full_idle_" + $name; "an idle second: " + $what; $time) | at_most(1000000)),
				(row("full_pod_" + $name; "a short pod: " + $what; $time) | at_most(5000000))),
	section("Following changes on an empty node";
		beside_ended("watch"; "kcgmap watch, for one short container"),
		beside_ended("daemon"; "the daemon, for one short container"),
		beside_ended("idle"; "the daemon, for one idle second")),
	section("On this machine itself, with thread ids in runs of ten, as on a node";
		native("runs_sample"; "kcgmap_lookup_sample"),
		native("runs_sample_cold"; "the same, cold caches"),
		native("runs_samples"; "kcgmap_lookup_samples"),
		(native("runs_samples_cold"; "the same, cold caches") | no_slower_than("native_runs_hash_cold")),
		native("runs_hash"; "a hash table in the process"),
		native("runs_hash_cold"; "the same, cold caches")),
	section("The same with scattered thread ids, and cold caches";
		native("sample_cold"; "kcgmap_lookup_sample"),
		native("huge_cold"; "the same, if the table had huge pages"),
		native("samples_cold"; "kcgmap_lookup_samples"),
		native("hash_cold"; "a hash table in the process"),
		row("native_proc"; "/proc/PID/cgroup, read and parsed"; "ns"))
]}
