// SPDX-License-Identifier: GPL-2.0 OR MIT

package main

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const usage = `Usage: kubectl kcgmap profile [TARGET] [OPTION...] [-- REPORT-OPTION...]
       kubectl kcgmap report  FILE...  [OPTION...] [-- REPORT-OPTION...]
       kubectl kcgmap diff    deployment/NAME | BEFORE AFTER [OPTION...] [-- DIFF-OPTION...]
       kubectl kcgmap top     [TARGET] [OPTION...]
       kubectl kcgmap doctor  [TARGET] [OPTION...]

  profile  record on every node concerned, and print one report
  report   print another report of what "profile --save" has kept
  diff     record a rollout and compare its two newest ReplicaSets, or compare two saved files;
           it takes the options of profile
  top      show who uses the cluster's CPUs, and who waits; 100% is one CPU
  doctor   show what the daemon finds on each node, and the fix for what is wrong

TARGET is POD, TYPE/NAME (deployment/web, sts/db, cronjob/backup, svc/web) or node/NAME...
Without one, -n, -A and -l choose the pods. top and doctor default to the whole cluster.

  -n, --namespace NAME     the target's namespace (default: the context's)
  -A, --all-namespaces     every namespace; without -l, the nodes' own processes too
  -l, --selector LABELS    only pods with these labels
  -o, --output FORMAT      profile, report: table (default), json, csv, folded, svg or pprof
                           top: table (default) or json;  doctor: text (default) or json
  -d, --duration TIME      how long to sample, such as 90s or 2m (profile: 30s; top: 5s)
  -F, --frequency HZ       samples a second on each CPU (profile: 99; top: 997)
  -e, --event EVENT        profile: perf's event, such as page-faults (default cpu-clock)
      --call-graph MODE    profile: perf's way to take stacks (default dwarf,16384);
                           fp is cheaper, but needs frame pointers
      --waiting            profile, report: time spent running, runnable and blocked, and behind whom
      --save FILE          profile: also keep the result, for later reports
      --by KEY,...         top-owner (default), owner, namespace, pod, container, node,
                           comm, qos or label:KEY. For one pod, the default is container.
      --symbols[=N]        profile, report: the top N functions under each row (a table has 5)
      --no-host            profile, report: leave out what runs in no pod
      --parallel N         how many nodes work at once (default 20)
      --timeout TIME       how long to wait for a node or the cluster that is silent (default 2m)
      --release [NS/]NAME  the chart's release, if there are several
      --version            show the version
  -h, --help               show this help

kubectl's own options, such as --context and --kubeconfig, work too; give them after "kcgmap".
Options after -- go to "kcgmap perf report" or "kcgmap perf diff".

Exit status: 0 done, 1 failed, 2 wrong usage, 3 reported without some nodes.

Example: kubectl kcgmap profile deployment/checkout -n shop --duration 30s -o svg >flame.svg
`

type options struct {
	command  string
	operands []string // targets, or saved profiles

	namespace     string
	allNamespaces bool
	selector      string

	duration  time.Duration
	frequency int
	events    []string
	callGraph string
	waiting   bool

	format  string
	by      string
	symbols string   // the whole option, as "kcgmap perf report" takes it
	report  []string // other options for that
	save    string

	parallel       int
	timeout        time.Duration
	requestTimeout time.Duration // 0 for none
	release        string
	kubectl        []string
}

var reportFormats = []string{"table", "json", "csv", "folded", "svg", "pprof"}

// formats has each command's formats, the default first.
var formats = map[string][]string{
	"profile": reportFormats,
	"report":  reportFormats,
	"diff":    reportFormats,
	"top":     {"table", "json"},
	"doctor":  {"text", "json"},
}

var longNames = map[string]string{
	"-A": "--all-namespaces", "-d": "--duration", "-e": "--event", "-F": "--frequency", "-h": "--help",
	"-l": "--selector", "-n": "--namespace", "-o": "--output", "-s": "--server", "-v": "--v",
}

// kubectlOptions are those for the connection that take a value.
var kubectlOptions = []string{
	"--as", "--as-group", "--as-uid", "--cache-dir", "--certificate-authority", "--client-certificate",
	"--client-key", "--cluster", "--context", "--kubeconfig", "--server", "--tls-server-name", "--token",
	"--user", "--v",
}

func contains(list []string, word string) bool {
	for _, element := range list {
		if element == word {
			return true
		}
	}
	return false
}

func parseNumber(text string, most int) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 || number > most {
		return 0, usageErrorf("'%s' is not a number from 1 to %d", text, most)
	}
	return number, nil
}

// As for kubectl, a bare number is seconds.
func parseDuration(text string) (time.Duration, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}

func parseTime(text string) (time.Duration, error) {
	d, err := parseDuration(text)
	if err != nil || d < time.Second || d > time.Hour || d%time.Second != 0 {
		return 0, usageErrorf("'%s' is not a time from 1s to 1h, such as 30s or 1m30s", text)
	}
	return d, nil
}

var callGraphModes = regexp.MustCompile(`^(lbr|(fp|dwarf)(,[0-9]+)?)$`)

// setValue reports whether name is an option that takes a value, and if so takes it.
func (o *options) setValue(name, value string) (known bool, err error) {
	switch name {
	case "--namespace":
		o.namespace = value
	case "--selector":
		o.selector = value
	case "--output":
		o.format = value
	case "--duration":
		o.duration, err = parseTime(value)
	case "--frequency":
		o.frequency, err = parseNumber(value, 100000)
	case "--event":
		o.events = append(o.events, value)
	case "--call-graph":
		o.callGraph = value
		if !callGraphModes.MatchString(value) {
			err = usageErrorf("'%s' is not fp, dwarf, dwarf,BYTES or lbr", value)
		}
	case "--save":
		o.save = value
		if value == "" {
			err = usageErrorf("the file's name is empty")
		}
	case "--by":
		o.by = value
	case "--parallel":
		o.parallel, err = parseNumber(value, 1000)
	case "--timeout":
		o.timeout, err = parseTime(value)
	case "--release":
		o.release = value
	case "--request-timeout":
		if o.requestTimeout, err = parseDuration(value); err != nil || o.requestTimeout < 0 {
			err = usageErrorf("'%s' is not a time, such as 30s, or 0 for no limit", value)
		}
	default:
		if !contains(kubectlOptions, name) {
			return false, nil
		}
		o.kubectl = append(o.kubectl, name+"="+value)
	}
	return true, err
}

// setSwitch reports whether word is an option that needs no value, and if so takes it.
func (o *options) setSwitch(word string) bool {
	if long, ok := longNames[word]; ok {
		word = long
	}
	switch name, _, _ := strings.Cut(word, "="); {
	case word == "--help" || word == "--version":
		o.command = word[2:]
	case word == "--all-namespaces":
		o.allNamespaces = true
	case word == "--waiting":
		o.waiting = true
	case word == "--no-host":
		o.report = append(o.report, word)
	case name == "--symbols":
		o.symbols = word
	case name == "--insecure-skip-tls-verify":
		o.kubectl = append(o.kubectl, word)
	default:
		return false
	}
	return true
}

// takeOption takes --name=value, --name value, -nvalue, -n=value or -n value off the start of args.
func (o *options) takeOption(args []string) (rest []string, err error) {
	given, value, attached := strings.Cut(args[0], "=")
	name := given
	if !strings.HasPrefix(given, "--") && len(given) >= 2 {
		given, attached = args[0][:2], len(args[0]) > 2
		name, value = longNames[given], strings.TrimPrefix(args[0][2:], "=")
	}
	rest = args[1:]
	if !attached && len(rest) > 0 {
		value, rest, attached = rest[0], rest[1:], true
	}
	known, err := o.setValue(name, value)
	switch {
	case !known:
		return nil, usageErrorf("unknown option '%s'", given)
	case !attached:
		return nil, usageErrorf("option '%s' needs a value", given)
	case err != nil:
		return nil, &statusError{exitUsage, given + ": " + err.Error()}
	}
	return rest, nil
}

func parseOptions(args []string) (o *options, err error) {
	o = &options{parallel: 20, timeout: 2 * time.Minute, requestTimeout: 30 * time.Second}
	for len(args) > 0 && o.command != "help" && o.command != "version" {
		switch word := args[0]; {
		case word == "--":
			o.report, args = append(o.report, args[1:]...), nil
		case o.setSwitch(word):
			args = args[1:]
		case strings.HasPrefix(word, "-"):
			if args, err = o.takeOption(args); err != nil {
				return nil, err
			}
		case o.command == "":
			o.command, args = word, args[1:]
		default:
			o.operands, args = append(o.operands, word), args[1:]
		}
	}
	if o.command == "help" || o.command == "version" {
		return o, nil
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	o.setDefaults()
	return o, nil
}

// readsFiles reports whether the operands are saved profiles.
func (o *options) readsFiles() bool {
	return o.command == "report" || o.command == "diff" && len(o.operands) == 2
}

func (o *options) check() error {
	known := formats[o.command]
	reports := o.command == "profile" || o.command == "report" || o.command == "diff"
	samples := o.duration != 0 || o.frequency != 0

	switch {
	case o.command == "":
		return usageErrorf("give a command")
	case known == nil:
		return usageErrorf("unknown command '%s'", o.command)
	case o.format != "" && !contains(known, o.format):
		return usageErrorf("the format of %s is one of: %s", o.command, strings.Join(known, " "))
	case o.command == "profile" && o.operands == nil && o.namespace+o.selector == "" && !o.allNamespaces:
		return usageErrorf("say what to profile: a target, -l LABELS, -n NAMESPACE or -A")
	case o.command == "report" && o.operands == nil:
		return usageErrorf("give a file that 'profile --save' has written")
	case o.command == "diff" && (len(o.operands) < 1 || len(o.operands) > 2):
		return usageErrorf("give deployment/NAME, or two files that 'profile --save' has written")
	case o.command == "diff" && (o.by != "" || o.waiting):
		return usageErrorf("diff takes no --by or --waiting")
	case o.readsFiles() && samples:
		return usageErrorf("saved profiles take no --duration or --frequency")
	case o.command == "doctor" && (samples || o.by != ""):
		return usageErrorf("doctor takes no --duration, --frequency or --by")
	case (!reports || o.readsFiles()) && (o.events != nil || o.callGraph != "" || o.save != ""):
		return usageErrorf("--event, --call-graph and --save are for profile")
	case !reports && (o.symbols != "" || o.report != nil || o.waiting):
		return usageErrorf("--symbols, --no-host, --waiting and -- are for profile and report")
	case o.waiting && (o.frequency != 0 || o.events != nil || o.symbols != ""):
		return usageErrorf("--waiting takes no --frequency, --event or --symbols")
	case o.symbols != "" && !contains([]string{"", "table", "json", "csv"}, o.format):
		return usageErrorf("--symbols is for table, json and csv")
	}
	return nil
}

func setDefault[T comparable](value *T, fallback T) {
	var unset T
	if *value == unset {
		*value = fallback
	}
}

func (o *options) setDefaults() {
	setDefault(&o.format, formats[o.command][0])
	if o.command == "top" {
		setDefault(&o.duration, 5*time.Second)
		setDefault(&o.frequency, 997)
		return
	}
	setDefault(&o.duration, 30*time.Second)
	if o.waiting {
		return
	}
	setDefault(&o.frequency, 99)
	// Most distributions' programs have no frame pointers.
	setDefault(&o.callGraph, "dwarf,16384")
	if o.events == nil {
		// Every node has this one, and :I leaves out the idle task.
		o.events = []string{"cpu-clock:I"}
	}
	if o.format == "table" && o.command != "diff" {
		setDefault(&o.symbols, "--symbols")
	}
}
