#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# usage: flame.sh [DIR for screenshots]
# The flame graph in headless Chromium, driven with real clicks and keys through WebDriver.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"
# shellcheck source=tests/perf-lib.sh
. "$TESTS/perf-lib.sh"

work=$(mktemp -d) shots=${1-} url=''
trap 'curl -s -X DELETE "$url" >/dev/null; kill "$driver"; wait; rm -rf "$work"' EXIT

post() { # PATH JSON
	curl -sS --noproxy '*' -d "$2" "$url$1" | jq -rc .value
}

evaluate() { # EXPRESSION
	post /execute/sync "$(jq -n --arg js "return $1" '{script: $js, args: []}')"
}

click() { # SELECTOR
	local element

	element=$(post /element "$(jq -n --arg css "$1" '{using: "css selector", value: $css}')" | jq -r '.[]')
	post "/element/$element/click" '{}' >/dev/null
}

press() { # KEYS
	post /actions "$(jq -n --arg keys "$1" '{actions: [{type: "key", id: "keys",
		actions: [$keys | split("")[] | {type: ("keyDown", "keyUp"), value: .}]}]}')" >/dev/null
}

width() { # NAME
	evaluate "Math.round(document.querySelector('[data-name=\"$1\"] rect').getBoundingClientRect().width)"
}

screenshot() { # NAME
	[ -z "$shots" ] || curl -s --noproxy '*' "$url/screenshot" | jq -r .value | base64 -d >"$shots/$1.png"
}

report=(kcgmap perf report --force -i "$TESTS/fixtures/perf/format-1.data")
"${report[@]}" -o svg >"$work/flame.svg" 2>/dev/null
"${report[@]}" -o folded >"$work/folded" 2>/dev/null
chromedriver --port=0 >"$work/driver.log" 2>&1 &
driver=$!
await 30 grep -q 'successfully on port' "$work/driver.log"
url=http://127.0.0.1:$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' "$work/driver.log")/session
flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
	--disable-component-update --disable-sync '--window-size=1240,800' "--user-data-dir=$work/profile")
[ "$EUID" != 0 ] || flags+=(--no-sandbox)
url+=/$(post '' "$(printf '%s\n' "${flags[@]}" | jq -Rn --arg binary "$(type -P chromium)" \
	'{capabilities: {alwaysMatch: {"goog:chromeOptions": {$binary, args: [inputs]}}}}')" | jq -r .sessionId)
post /url "{\"url\":\"file://$work/flame.svg\"}" >/dev/null

total=$(samples <"$work/folded")
shop=$(((2 * 1180 * $(samples '^shop;' <"$work/folded") / total + 1) / 2))
check_eq "a frame's width is its share of the samples" "$shop" "$(width shop)"
# Two lines of the header say that this recording has broken stacks.
check_eq 'the namespaces come right below the header and the root, however deep the stacks' 111 \
	"$(evaluate 'document.querySelector("[data-name=shop] rect").y.baseVal.value')"
screenshot whole
click '[data-name="sidecar"] rect'
check_eq 'a click widens a frame and its ancestors, and hides the others' '1180 1180 0' \
	"$(width sidecar) $(width shop) $(width batch)"
check_match 'the frame under the pointer is described' ' \([0-9]+ samples, ' \
	"$(evaluate 'document.getElementById("details").textContent')"
screenshot zoomed
click '#reset'
check_eq 'reset shows the whole again' "$shop" "$(width shop)"
click '#search'
press '^w.(job|web)'
check_eq 'a search marks its frames' 'w.job,w.web' \
	"$(evaluate '[...document.querySelectorAll(".match")].map(g => g.dataset.name).sort().join()')"
check_eq 'and gives their share' \
	"$(awk "BEGIN { printf \"matched: %.2f%%\", 100 * $(samples ';w\.(job|web);' <"$work/folded") / $total }")" \
	"$(evaluate 'document.getElementById("matched").textContent')"
screenshot search
check_eq 'nothing else was loaded, and no script failed' '0 []' \
	"$(evaluate 'performance.getEntriesByType("resource").length') $(post /se/log '{"type":"browser"}')"
finish
