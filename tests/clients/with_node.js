// node-postgres, which sends every parameter as text of no type, and whose cursor uses Flush without Sync.
const { Pool } = require("pg");
const Cursor = require("pg-cursor");

const show = (value) => console.dir(value, { depth: null, breakLength: Infinity });

async function main() {
  const pool = new Pool({ max: 1 });
  const client = await pool.connect();
  client.on("notice", (notice) => show(notice.message));

  const values = [10, true, -3, 2n ** 62n, 0.5, -1e-300, "1.50", 1e4, "é😀", "ten", "a", Buffer.from([0, 255]), "1901-02-03", "23:59",
    new Date(-1), new Date(1e12), "1 mon", "a0eebc999c0b4ef8bb6d6bb9bd380a11"];
  show((await client.query(`INSERT INTO every_type VALUES (${values.map((_, i) => `$${i + 1}`)})`, values)).rowCount);
  for (const limit of [4, 1]) {
    const text = "SELECT *, ARRAY[t, NULL] AS list FROM every_type WHERE id = ANY ($1) ORDER BY id LIMIT $2";
    const { rows, fields } = await client.query({ name: "listed", text, values: [[1, 2, 3, 10], limit] });
    show(rows);
    show(fields.map((f) => [f.name, f.columnID, f.dataTypeID, f.dataTypeSize, f.dataTypeModifier].join(" ")));
  }
  await client.query("INSERT INTO lists VALUES (10, $1, $2)", [["é", null, '"'], [[1], [2]]]);
  show((await client.query("TABLE lists ORDER BY id")).rows);
  await client.query("INSERT INTO documents VALUES (10, $1, $2)", [{ of: { kind: "😀" }, n: [1, null] }, { b: "x", a: [] }]);
  show((await client.query("SELECT *, doc ->> $1 AS n FROM documents WHERE id < 3 OR doc @> $2 ORDER BY id", ["n", { n: [1] }])).rows);
  show((await client.query("DROP TABLE IF EXISTS nothing; SELECT 1 AS one; UPDATE customers SET active = false")).map((r) => [r.command, r.rowCount]));
  await client.query("SELECT $1::int", ["word"]).catch((error) => show([error.code, error.message]));

  const whole = client.query(new Cursor("SELECT id FROM sales.orders WHERE status = $1 ORDER BY id", ["paid"]));
  for (let rows; (rows = await whole.read(100)).length > 0; ) show([rows.length, rows[0]]);
  const abandoned = client.query(new Cursor("SELECT id FROM customers ORDER BY id"));
  show(await abandoned.read(2));
  await abandoned.close();
  await client.query(new Cursor("SELECT 1 / (id - 3) FROM customers")).read(100).catch((error) => show(error.code));

  client.release();
  show((await pool.query("SELECT count(*) FROM customers WHERE active = $1", [false])).rows);
  await pool.end();
}

main();
