# SPDX-License-Identifier: GPL-2.0 OR MIT
# The report as a table.

def grouped: tostring | until(test("[0-9]{4}") | not; sub("(?<a>[0-9])(?<b>[0-9]{3})(?<c>,|$)"; "\(.a),\(.b)\(.c)"));
def number:
	if fabs >= 100 then round | grouped
	elif fabs >= 2 then . * 10 | round / 10 | tostring
	elif fabs >= 1 then . * 100 | round / 100 | tostring
	else . * 1000 | round / 1000 + 0 | tostring end;
def spaces($count): [range($count) | " "] | join("");
def left($width): . + spaces($width - length);
def right($width): spaces($width - length) + .;
def line: (.[0] | left(42)) + (.[1] | right(10)) + (.[2] | right(10)) + "  " + (.[3] | left(12))
	+ (.[4] | right(9)) + "  " + (.[5] | left(17)) + .[6] | sub(" +$"; "");

# A figure that doesn't depend on the size goes in the first column.
def figure(size): first(.figures[] | select(.threads | size).value | number) // "";

.threads[0] as $base
| "Linux \(.kernel), cgroup v2. The first size is 250 pods and 1,000 containers.", "",
(["threads", ($base, .threads[1] // "" | grouped), "", "cheaper", "target", ""] | line),
(.rows as $rows | range($rows | length) as $i | $rows[$i]
	| (select($i == 0 or .section != $rows[$i - 1].section) | .section),
	if .figures == [] then "  \(.what | left(40))not on this kernel"
	else ["  " + .what, figure(. <= $base), figure(. > $base), .unit,
		(.figures[0].times_cheaper | if . then number + "x" else "" end), .target // "",
		(if .target == null then "" elif .met then "met" else "MISSED" end)] | line end),
"", "\([.rows[] | select(.met)] | length) targets met, \([.rows[] | select(.met == false)] | length) missed"
