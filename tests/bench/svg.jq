# SPDX-License-Identifier: GPL-2.0 OR MIT
# The cost of one lookup as a chart: a dot for each method, on a logarithmic axis.

def ours: ["samples", "sample", "lookup", "cgroup", "single_row"];
def theirs: ["hash", "bpf", "pidfd", "proc"];
def x: 260 + (log10 - 1) * 115 | round;
def grouped: round | tostring | sub("(?<a>[0-9])(?<b>[0-9]{3})$"; "\(.a),\(.b)");
def text($x; $y; $attributes): "<text x=\"\($x)\" y=\"\($y)\"\($attributes)>\(@html)</text>";

. as $run
| [.rows[] | select(.name | IN(ours[], theirs[])) | select(.figures != [])
	| .value = .figures[0].value] | sort_by(.value) as $rows
| (56 + 26 * ($rows | length)) as $bottom
| "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"760\" height=\"\($bottom + 30)\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\">",
"<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>",
("One lookup on Linux \($run.kernel), in \($rows[0].unit) (logarithmic; fewer is better)"
	| text(14; 28; " font-size=\"15\" font-weight=\"bold\"")),
(10, 100, 1000, 10000, 100000 | x as $x
	| "<path d=\"M\($x) 48V\($bottom)\" stroke=\"#ddd\"/>",
	(grouped | text($x; $bottom + 18; " text-anchor=\"middle\" fill=\"#666\""))),
($rows | to_entries[] | (66 + 26 * .key) as $y | .value | (.value | x) as $x
	| (if .name | IN(ours[]) then "#0b62c4" else "#777" end) as $colour
	| (.what | text(240; $y + 4; " text-anchor=\"end\"")),
	"<circle cx=\"\($x)\" cy=\"\($y)\" r=\"6\" fill=\"\($colour)\"/>",
	(.value | grouped | text($x + 11; $y + 4; ""))),
"</svg>"
