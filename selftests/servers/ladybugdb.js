// SPDX-License-Identifier: GPL-2.0-or-later
// ladybugdb.js MODULE DATABASE: runs each line of the input as a query.
const { Connection, Database } = require(process.argv[2]);
const connection = new Connection(new Database(process.argv[3], 512 << 20), 2);

require('readline').createInterface({ input: process.stdin }).on('line', query => {
	for (const row of connection.querySync(query).getAllSync())
		console.log(Object.values(row).join('|'));
});
