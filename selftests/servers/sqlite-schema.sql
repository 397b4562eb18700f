-- SPDX-License-Identifier: GPL-2.0-or-later
-- After TPC-C. Inserting into a view runs a transaction's statements, which are compiled once.
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE district(id INTEGER PRIMARY KEY, next_order INT, ytd INT);
CREATE TABLE customer(id INTEGER PRIMARY KEY, district INT, name TEXT, balance INT, data TEXT);
CREATE INDEX customer_name ON customer(district, name);
CREATE TABLE stock(id INTEGER PRIMARY KEY, price INT, quantity INT, data TEXT);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, number INT, carrier INT);
CREATE INDEX orders_customer ON orders(customer);
CREATE TABLE order_line(order_id INT, line INT, item INT, amount INT, PRIMARY KEY(order_id, line));
CREATE TABLE history(customer INT, amount INT, detail TEXT);
CREATE VIRTUAL TABLE review USING fts5(body);

CREATE VIEW new_order AS SELECT 0 id, 0 customer;
CREATE TRIGGER on_new_order INSTEAD OF INSERT ON new_order BEGIN
	UPDATE district SET next_order = next_order + 1 WHERE id = new.customer % 10;
	INSERT INTO orders SELECT new.id, new.customer, next_order, NULL FROM district WHERE id = new.customer % 10;
	INSERT INTO order_line SELECT new.id, value, id, price * value FROM generate_series(1, 5 + new.id % 11)
		CROSS JOIN stock ON id = (new.id * 7919 + value * 104729) % (SCALE * 2000);
	UPDATE stock SET quantity = iif(quantity > 15, quantity - 5, quantity + 86)
		WHERE id IN (SELECT item FROM order_line WHERE order_id = new.id);
END;

CREATE VIEW payment AS SELECT 0 customer, 0 amount;
CREATE TRIGGER on_payment INSTEAD OF INSERT ON payment BEGIN
	UPDATE district SET ytd = ytd + new.amount WHERE id = new.customer % 10;
	UPDATE customer SET balance = balance - new.amount, data = substr(new.amount || ' ' || data, 1, 400)
		WHERE id = new.customer;
	INSERT INTO history SELECT id, new.amount, json_object('name', name, 'sums', json_array(balance, new.amount))
		FROM customer WHERE id = new.customer;
END;

INSERT INTO district SELECT value, 1, 0 FROM generate_series(0, 9);
INSERT INTO customer SELECT value, value % 10, 'name' || (value * 31 % 1000), 0, printf('%300d', value)
	FROM generate_series(0, SCALE * 600 - 1);
INSERT INTO stock SELECT value, 1 + value * 37 % 100, 10 + value % 90, printf('%250d', value)
	FROM generate_series(0, SCALE * 2000 - 1);
SELECT 'done';
