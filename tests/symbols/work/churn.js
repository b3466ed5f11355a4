// SPDX-License-Identifier: GPL-2.0 OR MIT
// Compiles one function after another, and lets each be collected, so that V8 uses addresses again.
// While the function NAME_work runs, the comm is w.NAME.
async function main() {
	for (const name of 'abcdefghijkl') {
		let work = eval(`(function ${name}_work(n) { let x = 1; while (n--) x = (x * 31 + n) % 999983; return x; })`);
		process.title = `w.${name}`;
		for (const end = Date.now() + 500; Date.now() < end;)
			for (let i = 0; i < 50; i++)
				work(2000);
		process.title = 'between';
		work = null;
		await new Promise(resolve => setTimeout(resolve, 10));
		gc();
		gc();
	}
}
main();
