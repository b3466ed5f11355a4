// SPDX-License-Identifier: GPL-2.0 OR MIT
// Keeps Node busy for some seconds.
function price(order) {
	return order.items.map(item => item.count * item.cents).reduce((a, b) => a + b, 0);
}

function serve(id) {
	const items = Array.from({ length: 50 }, (_, i) => ({ name: `item ${i}`, count: i, cents: id }));
	return price(JSON.parse(JSON.stringify({ id, items }))) + items.map(item => item.name).sort().length;
}

function turn() {
	for (let i = 0; i < 200; i++)
		serve(i);
	if (process.cpuUsage().user < 1e6 * process.argv[2])
		setImmediate(turn);
}
turn();
