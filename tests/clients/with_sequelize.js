// Sequelize describes tables, and alters its own to fit a model.
const { DataTypes, Sequelize } = require("sequelize");

const show = (value) => console.dir(value, { depth: null, breakLength: Infinity });

async function main() {
  const { PGDATABASE, PGUSER, PGHOST, PGPORT } = process.env;
  const db = new Sequelize(PGDATABASE, PGUSER, null, { dialect: "postgres", host: PGHOST, port: PGPORT, logging: false, define: { timestamps: false } });
  const tables = db.getQueryInterface();
  // Sequelize would make a missing enum with DO, which is PL/pgSQL. It adds labels in plain SQL.
  await db.query("CREATE TYPE enum_badges_rank AS ENUM ('guest')");
  for (const ranks of [["guest", "member"], ["guest", "helper", "member"]]) {
    const Team = db.define("team", { name: { type: DataTypes.STRING(10 * ranks.length), unique: "one_name", comment: "As shown" } });
    const Person = db.define("person", {
      tags: DataTypes.ARRAY(DataTypes.TEXT), profile: DataTypes.JSONB, stay: DataTypes.RANGE(DataTypes.DATEONLY),
      ...(ranks.length > 2 && { host: DataTypes.INET }),
    }, { indexes: [{ fields: ["profile"], using: "gin" }] });
    Person.belongsTo(Team, { onDelete: "CASCADE" });
    await db.sync({ alter: true });
    await db.define("badge", { rank: DataTypes.ENUM(ranks) }).sync();
    db.modelManager.removeModel(db.model("badge"));
    const [team] = await Team.upsert({ name: "first" });
    await Person.create({ tags: ranks, profile: { age: 3 }, stay: ["2024-01-01", "2024-02-01"], teamId: team.id });
    show(await Person.findAll({ include: Team, where: { "profile.age": 3 }, order: ["id"], raw: true }));
  }
  for (const table of ["people", "teams", "badges", "customers", "parcels", "every_type"]) {
    // It asks for columns and labels in no order.
    const columns = Object.entries(await tables.describeTable(table)).sort(([a], [b]) => a.localeCompare(b));
    show(columns.map(([name, column]) => ({ name, ...column, special: column.special.sort() })));
    show(await tables.showIndex(table));
    show(await tables.getForeignKeyReferencesForTable(table));
  }
  await db.close();
}

main();
