-- SPDX-License-Identifier: GPL-2.0-or-later
-- After TPC-H: each round loads more, and then runs queries 1, 3, 13 and 18.
CREATE TABLE IF NOT EXISTS customer(id INT PRIMARY KEY, name TEXT, segment INT);
CREATE TABLE IF NOT EXISTS orders(id INT PRIMARY KEY, customer INT, day DATE, comment TEXT);
CREATE TABLE IF NOT EXISTS lineitem(order_id INT, line INT, quantity INT, price DECIMAL(12, 2),
	discount DECIMAL(4, 2), flag TEXT, shipped DATE, PRIMARY KEY(order_id, line));
INSERT INTO customer SELECT i, 'Customer number ' || i, i % 5 FROM range((ROUND - 1) * SCALE * 150, ROUND * SCALE * 150) t(i);
INSERT INTO orders SELECT i, i * 7919 % (ROUND * SCALE * 150), DATE '1992-01-01' + (i * 31 % 2400)::INT,
	'request ' || i * i % 9973 || ' is pending' FROM range((ROUND - 1) * SCALE * 1500, ROUND * SCALE * 1500) t(i);
INSERT INTO lineitem SELECT id, line, 1 + (id * 13 + line * 7) % 50, 900 + id * line % 9000, id % 11 / 100,
	chr(65 + id % 3), day + (line * 17)::INT FROM orders, range(4) t(line) WHERE id >= (ROUND - 1) * SCALE * 1500;

SELECT flag, sum(quantity), sum(price * (1 - discount)), count(*) FROM lineitem
	WHERE shipped <= DATE '1998-09-02' GROUP BY ALL ORDER BY ALL;
SELECT sum(price * (1 - discount)) revenue, order_id, day FROM customer JOIN orders ON customer.id = orders.customer
	JOIN lineitem ON order_id = orders.id WHERE segment = 1 GROUP BY ALL ORDER BY revenue DESC, order_id LIMIT 10;
SELECT placed, count(*) FROM (SELECT name, count(orders.id) placed FROM customer LEFT JOIN orders
	ON customer.id = orders.customer AND comment NOT LIKE '%7%pending' GROUP BY name) GROUP BY ALL ORDER BY ALL;
SELECT count(*), max(name), sum(orders.id) FROM customer JOIN orders ON customer.id = orders.customer
	WHERE orders.id IN (SELECT order_id FROM lineitem GROUP BY ALL HAVING sum(quantity) > 140);

UPDATE orders SET comment = 'shipped' WHERE id % 97 = ROUND;
DELETE FROM lineitem WHERE order_id % 101 = ROUND;
SELECT * FROM orders WHERE id = 97 + ROUND;
CHECKPOINT;
SELECT 'done';
