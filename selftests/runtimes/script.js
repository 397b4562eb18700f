// SPDX-License-Identifier: GPL-2.0-or-later
// For Node and for SpiderMonkey's shell. The loop is hot enough to be compiled.
console.log('ready');
if (globalThis.readline)
	readline();
else
	require('fs').readSync(0, Buffer.alloc(1));

const records = new Map();
let sum = 0;
for (let i = 0; i < 4000; i++) {
	const bytes = new Uint8Array(1 + i % 300).fill(i);
	const record = JSON.parse(JSON.stringify({ name: 'name'.repeat(i % 20) + i, last: bytes.at(-1) }));
	records.set(i % 500, record);
	sum += record.last + record.name.search(/e\d+$/) + Number(BigInt(i) ** 5n % 97n);
}
console.log(sum, records.size);
