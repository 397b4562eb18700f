-- SPDX-License-Identifier: GPL-2.0-or-later
INSERT INTO new_order SELECT ROUND * SCALE * 100 + value, (value * 613 + ROUND) % (SCALE * 600)
	FROM generate_series(0, SCALE * 100 - 1);
INSERT INTO payment SELECT (value * 389 + ROUND) % (SCALE * 600), value % 5000 FROM generate_series(1, SCALE * 100);
-- Delivery, order status and stock level.
UPDATE orders SET carrier = ROUND WHERE carrier IS NULL AND id % 3;
SELECT sum(amount * line), max(name) FROM customer JOIN orders ON customer = customer.id
	JOIN order_line ON order_id = orders.id WHERE customer.id % 10 = ROUND;
SELECT count(DISTINCT item) FROM order_line JOIN stock ON id = item
	WHERE order_id >= ROUND * SCALE * 100 AND quantity < 20;

INSERT INTO review SELECT group_concat('word' || (item % 997), ' ') FROM order_line
	WHERE order_id >= ROUND * SCALE * 100 GROUP BY order_id;
SELECT sum((SELECT count(*) FROM review WHERE review MATCH 'word' || value || ' OR word9' || (value % 10) || '*'))
	FROM generate_series(100, 110);
SELECT rowid, snippet(review, 0, '[', ']', '', 4) FROM review('word1*') ORDER BY rank, rowid LIMIT 3;

SELECT count(*), sum(value) FROM history, json_each(detail, '$.sums');
SELECT length(json_group_array(json_set(detail, '$.round', ROUND))) FROM history WHERE detail ->> 'name' < 'name5';
SELECT 'done';
