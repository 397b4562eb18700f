SELECT flag, sum(quantity), sum(price), sum(price * (1 - discount)), avg(price), count(*)
	FROM items WHERE shipped < date '2023-12-01' - ROUND GROUP BY flag ORDER BY flag;
SELECT sum(price * discount) FROM items
	WHERE shipped >= date '2021-01-01' + ROUND AND discount BETWEEN 0.03 AND 0.07 AND quantity < 24;
SELECT name, sum(price * (1 - discount)) AS revenue FROM customers JOIN items ON customer = customers.id
	WHERE nation > ROUND GROUP BY name ORDER BY revenue DESC, name LIMIT 5;
SELECT extract(year FROM shipped), count(DISTINCT customer), max(comment) FROM items GROUP BY 1 ORDER BY 1;
SELECT sum(id * place) FROM
	(SELECT id, rank() OVER (PARTITION BY quantity ORDER BY price, id) AS place FROM items) ranked;
SELECT md5(string_agg(upper(substr(comment, ROUND, 8)), ',' ORDER BY comment)) FROM items WHERE comment LIKE '%a%';
SELECT count(*) FROM customers
	WHERE NOT EXISTS (SELECT FROM items WHERE customer = customers.id AND quantity > 45 + ROUND);
