// Populates an in-memory database, and queries it through indexes, joins, windows, triggers and JSON.
#include <sqlite3.h>
#include <stdio.h>

static const char script[] =
    "CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT UNIQUE, shelf INT, price REAL);"
    "CREATE TABLE removed(name); CREATE INDEX by_shelf ON item(shelf, price);"
    "CREATE TRIGGER keep AFTER DELETE ON item BEGIN INSERT INTO removed VALUES (old.name); END;"
    "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 5000)"
    "  INSERT INTO item SELECT i, printf('%x-%d', i * 7919, i), i % 13, (i * 37 % 1009) / 8.0 FROM n;"
    "BEGIN; UPDATE item SET price = -price; ROLLBACK; DELETE FROM item WHERE name LIKE '%a_1%';"
    "SELECT shelf, count(*), avg(price), max(name) FROM item GROUP BY shelf HAVING shelf % 3;"
    "SELECT a.id, b.name FROM item a JOIN item b ON b.id = a.shelf * 100 WHERE a.price > 125 ORDER BY 2, 1 LIMIT 9;"
    "SELECT sum(price) OVER (PARTITION BY shelf ORDER BY id ROWS 3 PRECEDING) FROM item ORDER BY id LIMIT 9;"
    "SELECT json_group_array(name) ->> 2, date('2000-02-28', count(*) || ' days') FROM removed;"
    "PRAGMA integrity_check;";

static int print_row(void *unused, int count, char **values, char **names) {
  for (int column = 0; column < count; column++)
    printf("%s=%s ", names[column], values[column]);
  return putchar('\n') == EOF;
}

int main(void) {
  sqlite3 *database;
  if (sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, print_row, 0, 0)) {
    fprintf(stderr, "%s\n", sqlite3_errmsg(database));
    return 1;
  }
  return sqlite3_close(database);
}
